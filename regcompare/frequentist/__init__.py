"""Maximum-likelihood fits, their covariances and their diagnostics."""

from regcompare.frequentist.covariance import needs_robust
from regcompare.frequentist.fit import Fit, fit
from regcompare.frequentist.imported import from_statsmodels, is_statsmodels

__all__ = ["Fit", "fit", "from_statsmodels", "is_statsmodels", "needs_robust"]
