"""Compare regression models, frequentist and Bayesian, from one formula."""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from regcompare.dag import DAG
else:

    def __getattr__(name: str) -> type:
        """Load `DAG` on first use, as networkx is slow to import."""
        if name != "DAG":
            raise AttributeError(f"module 'regcompare' has no attribute {name!r}")
        from regcompare.dag import DAG

        return DAG

    def __dir__() -> list[str]:
        return [*globals(), "DAG"]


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
