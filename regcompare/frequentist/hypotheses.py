"""Wald tests of linear hypotheses about the coefficients."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import linalg, special

from regcompare.errors import EstimabilityWarning, RegcompareError, warn
from regcompare.results import Linear
from regcompare.results.hypothesis import linear_hypotheses

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit


class Test(NamedTuple):
    """A test of `df` restrictions: F if `df_resid` is finite, else chi-square."""

    statistic: float
    df: int
    df_resid: float
    p_value: float

    @classmethod
    def of(cls, chi_square: float, df: int, df_resid: float) -> "Test":
        if np.isinf(df_resid):
            return cls(chi_square, df, df_resid, float(special.chdtrc(df, chi_square)))
        F = chi_square / df
        return cls(F, df, df_resid, float(special.fdtrc(df, df_resid, F)))

    @property
    def F(self) -> float:
        """The statistic on the scale of F, whichever its distribution."""
        return self.statistic / self.df if np.isinf(self.df_resid) else self.statistic


def joint_test(self: "Fit", values: np.ndarray, root: np.ndarray) -> Test:
    """Return the Wald test that all `values` are 0, given the root of their covariance."""
    return Test.of(_chi_square(values, root), len(values), self.df_test)


def _chi_square(values: np.ndarray, root: np.ndarray) -> float:
    size = np.linalg.norm(root, axis=1)
    if not (len(values) and np.isfinite(values).all() and size.all()):
        return np.nan
    whitened, _, rank, _ = linalg.lstsq(root / size[:, None], values / size, cond=1e-7)
    return float(whitened @ whitened) if rank == len(values) else np.nan  # too few clusters


def wald_against(self: "Fit", smaller: np.ndarray) -> Test:
    """Return the Wald test that eta lies in the span of `smaller`.

    `smaller` holds independent columns in the rows of the triangle.
    """
    basis = self.likelihood.basis
    beyond = linalg.qr(basis.Q.T @ smaller)[0][:, smaller.shape[1] :].T @ basis.R
    values = beyond @ self.estimate.gamma
    L = linalg.lstsq(basis.T.T, beyond.T)[0].T  # the same restrictions on beta
    if self.runs_away(L).any() or np.isnan(self.errors(L)).any():
        values = values * np.nan
    return self.joint_test(values, beyond @ self.covariance.root[: basis.rank])


def whitened(fit: "Fit", zero: Linear) -> tuple[np.ndarray, np.ndarray]:
    """Restate independent restrictions as orthonormal ones: their values and covariance root.

    Nearly collinear columns then cost no digits, and for least squares the values' squares add
    up to the hypothesis's sum of squares.
    """
    basis = fit.likelihood.basis
    W = linalg.solve_triangular(basis.R, (zero.L @ basis.T).T, trans="T")
    Q, U = linalg.qr(W, mode="economic")
    shift = linalg.solve_triangular(U, np.broadcast_to(zero.shift, len(U)), trans="T")
    rotated = Q.T @ basis.R
    return rotated @ fit.estimate.gamma + shift, rotated @ fit.covariance.root[: basis.rank]


def wald_chi_square(fit: "Fit", zero: Linear) -> float:
    """Return the Wald statistic of independent restrictions; NaN if the data cannot test them."""
    if not fit.estimable(zero.L).all() or np.isnan(fit.errors(zero.L)).any():
        return np.nan
    return _chi_square(*whitened(fit, zero))


def t_test(self: "Fit", r_matrix: Any) -> Any:
    """Test linear hypotheses one at a time, with the fit's own standard errors.

    Parameters
    ----------
    r_matrix : str, list of str, array or tuple
        As in statsmodels: ``"a = b"``, ``"a + b = 1, c = 0"``, a matrix R with one column for
        each coefficient, or ``(R, q)`` for ``R @ params = q``.

    Returns
    -------
    statsmodels ContrastResults
        With `effect` (R @ params), `sd`, `tvalue`, `pvalue`, `conf_int()` and `summary()`.
        What the data do not determine is NaN.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> print(f"{fit.t_test('expend = 5').pvalue:.3f}")
    0.067
    """
    from statsmodels.stats.contrast import ContrastResults

    zero, labels = linear_hypotheses(r_matrix, self.design.names)
    found = self.infer(zero, 0.95)
    if np.isnan(found.std_error).any():
        _warn_untestable()
    parts = {"effect": found.estimate - zero.shift, "sd": found.std_error, "df_denom": self.df_test}
    if np.isinf(self.df_test):
        result = ContrastResults(statistic=found.statistic, distribution="norm", **parts)
    else:
        result = ContrastResults(t=found.statistic, **parts)
    result.c_names = labels
    return result


def f_test(self: "Fit", r_matrix: Any) -> Any:
    """Test linear hypotheses jointly, with the fit's own covariance.

    `r_matrix` is as in `t_test`. A hypothesis that the others imply is not counted.

    Returns
    -------
    statsmodels ContrastResults
        With `fvalue`, `pvalue`, `df_num` and `df_denom`. Where the fit's intervals are normal,
        `df_denom` is infinite, and this is the chi-square test of ``fvalue * df_num``.
    """
    from statsmodels.stats.contrast import ContrastResults

    zero = _independent(linear_hypotheses(r_matrix, self.design.names)[0])
    test = Test.of(wald_chi_square(self, zero), len(zero.L), self.df_test)
    if np.isnan(test.statistic):
        _warn_untestable()
    result = ContrastResults(F=test.F, df_num=test.df, df_denom=test.df_resid)
    result.pvalue = test.p_value  # SciPy's F has no value at infinite degrees of freedom
    return result


def _warn_untestable() -> None:
    warn(
        "The data cannot test this hypothesis, so the result is NaN: it involves coefficients "
        "that are collinear, separated or decided by one row, or there are too few clusters.",
        EstimabilityWarning,
    )


def _independent(zero: Linear) -> Linear:
    """Drop the restrictions that others imply, and refuse ones that contradict each other."""
    size = np.abs(zero.L).max(axis=1)
    L, shift = zero.L / size[:, None], zero.shift / size
    U, order = linalg.qr(L.T, mode="r", pivoting=True)
    kept = order[: np.count_nonzero(np.abs(U.diagonal()) > 1e-12)]
    implied = linalg.lstsq(L[kept].T, L.T)[0].T @ shift[kept]
    if not np.allclose(implied, shift, atol=1e-9 * np.abs(shift).max()):
        raise RegcompareError("These hypotheses contradict each other. Test them with t_test().")
    return Linear(L[kept], shift[kept])
