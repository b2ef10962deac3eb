"""Compare regression models, frequentist and Bayesian, from one formula."""

from regcompare import datasets, plots
from regcompare.bayes import Posterior
from regcompare.bayes.priors import (
    Cauchy,
    Exponential,
    Flat,
    Gamma,
    HalfCauchy,
    HalfNormal,
    HalfStudentT,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from regcompare.comparison import (
    Comparison,
    SpecificationCurve,
    compare,
    nested,
    specification_curve,
)
from regcompare.dag import DAG
from regcompare.errors import (
    ConvergenceWarning,
    EstimabilityWarning,
    MissingDataWarning,
    RegcompareError,
    RegcompareWarning,
)
from regcompare.frequentist import Fit
from regcompare.model import Model, glm, ols
from regcompare.tables import Table

__version__ = "0.1.0"

__all__ = [
    "DAG",
    "Cauchy",
    "Comparison",
    "ConvergenceWarning",
    "EstimabilityWarning",
    "Exponential",
    "Fit",
    "Flat",
    "Gamma",
    "HalfCauchy",
    "HalfNormal",
    "HalfStudentT",
    "LogNormal",
    "MissingDataWarning",
    "Model",
    "Normal",
    "Posterior",
    "RegcompareError",
    "RegcompareWarning",
    "SpecificationCurve",
    "StudentT",
    "Table",
    "Uniform",
    "compare",
    "datasets",
    "glm",
    "nested",
    "ols",
    "plots",
    "specification_curve",
]
