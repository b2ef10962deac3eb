"""How much the predictors overlap, from the fit's small matrices and no pass over the rows."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import linalg

from regcompare.errors import RegcompareError, warn
from regcompare.solve import Basis

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit


def vif(self: "Fit") -> pd.DataFrame:
    """Return each term's variance inflation factor, with a factor or spline as one term.

    This is the generalized VIF of ``car::vif``, from the classical covariance whatever the
    fit's `cov_type`. ``vif ** (0.5 / df)`` is how many times wider a term's intervals are than
    if it were unrelated to the other terms.

    Returns
    -------
    DataFrame
        By term: ``vif, df``. A term that is exactly collinear with another has infinity, and a
        separated one has NaN.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + salary + ratio", rc.datasets.load("sat")).fit()
    >>> fit.vif()["vif"].round(2).to_dict()
    {'expend': 9.39, 'salary': 8.1, 'ratio': 2.29}
    """
    design, basis = self.design, self.likelihood.basis
    if not design.has_intercept:
        warn(
            "Without an intercept, these VIFs also count the columns' means as collinearity. "
            "Fit the model with one."
        )
    first, runaway = int(design.has_intercept), np.count_nonzero(self.estimate.runaway, axis=1) > 0
    slopes = basis.kept[(basis.kept >= first) & ~runaway[basis.kept]]
    root = (basis.T @ self.estimate.bread[: basis.rank])[slopes]
    U = linalg.qr((root / np.linalg.norm(root, axis=1)[:, None]).T, mode="r")[0][: len(root)]
    inverse = linalg.solve_triangular(U, np.eye(len(U)))

    rows = {}
    for term in design.tested_terms:
        inside = np.isin(np.arange(len(self.beta)), term.positions)
        own = inside[slopes]
        # With V = U'U, the GVIF is det(V[own, own]) * det(inv(V)[own, own]).
        value = np.exp(2 * (_log_volume(U[:, own]) + _log_volume(inverse[own].T)))
        across = basis.null[inside].any(axis=0) & basis.null[first:][~inside[first:]].any(axis=0)
        df = int(inside[basis.kept].sum())
        if runaway[inside].any():
            value = np.nan
        rows[term.name] = (np.inf if across.any() or not df else value, df)
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term"), ["vif", "df"])


def _log_volume(M: np.ndarray) -> float:
    """Return half the log determinant of M'M."""
    return float(np.log(np.abs(linalg.qr(M, mode="r")[0].diagonal())).sum())


def check_explains_variance(fit: "Fit", method: str) -> None:
    """Refuse a model that has no R² about the mean."""
    if not fit.likelihood.is_linear:
        raise RegcompareError(
            f"{method}() needs least squares: the gaussian family, the identity link and no "
            "dispersion=. For other models, anova() gives the deviance that each term explains."
        )
    if not fit.design.has_intercept:
        raise RegcompareError(
            f"{method}() measures variation about the mean, so the model needs an intercept. "
            "Remove the '0 +' or '- 1' from the formula."
        )


def constant_columns(basis: Basis) -> np.ndarray:
    """Return the columns that only repeat the intercept, so that centring leaves rounding error."""
    return basis.aliased[np.count_nonzero(basis.null[1:], axis=0) == 1]


def partial_correlations(self: "Fit") -> pd.DataFrame:
    """Return three correlations of each column with the outcome, for a linear model.

    The fit's weights count, and an offset is first taken off the outcome.

    Returns
    -------
    DataFrame
        By column: `zero_order`, the plain correlation; `partial`, with the other columns
        regressed out of both; and `semipartial`, with them regressed out of the column alone.
        The square of the last is the R² lost without the column. The last two are NaN for
        exactly collinear columns.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> fit.partial_correlations().loc["expend"].round(3).to_dict()
    {'zero_order': -0.381, 'partial': 0.445, 'semipartial': 0.168}
    """
    check_explains_variance(self, "partial_correlations")
    design, basis, triangle = self.design, self.likelihood.basis, self.likelihood.triangle
    X, y = triangle.centred(design.columns), triangle.response(design)[1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        plain = y @ X / (np.linalg.norm(X, axis=0) * np.linalg.norm(y))
        plain[constant_columns(basis)] = np.nan
        # The signed root of the sum of squares that only this column explains.
        own = self.beta / np.linalg.norm(basis.T @ self.estimate.bread, axis=1)
        own[basis.dependent] = np.nan
        table = {
            "zero_order": plain,
            "partial": own / np.sqrt(own**2 + self.deviance),
            "semipartial": own / np.linalg.norm(y),
        }
    return pd.DataFrame(table, pd.Index(design.names, name="term")).iloc[1:]
