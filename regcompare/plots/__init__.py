"""Pictures of results. They fit nothing, and Matplotlib loads on first use."""

from regcompare.plots.chains import corner, trace
from regcompare.plots.change import change, waterfall
from regcompare.plots.checking import checks, predicted, residuals
from regcompare.plots.contributions import added_variable, variance_partition
from regcompare.plots.data_views import correlations, distribution, groups, missing, pairs
from regcompare.plots.densities import areas, prior_posterior
from regcompare.plots.forest import forest
from regcompare.plots.look import Look
from regcompare.plots.regression_lines import lines
from regcompare.plots.replications import predictive
from regcompare.plots.sensitivity import sensitivity
from regcompare.plots.specification import specification
from regcompare.plots.surfaces import link, surface

__all__ = [
    "Look",
    "added_variable",
    "areas",
    "change",
    "checks",
    "corner",
    "correlations",
    "distribution",
    "forest",
    "groups",
    "lines",
    "link",
    "missing",
    "pairs",
    "predicted",
    "predictive",
    "prior_posterior",
    "residuals",
    "sensitivity",
    "specification",
    "surface",
    "trace",
    "variance_partition",
    "waterfall",
]
