"""Maximum-likelihood fits, their covariances and their diagnostics."""

from regcompare.frequentist.covariance import needs_robust
from regcompare.frequentist.fit import Fit, fit

__all__ = ["Fit", "fit", "needs_robust"]
