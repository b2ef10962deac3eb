"""Test each term as a whole.

Every type compares two sub-models, which differ by the term: what else both leave out is all
that sets the types apart. So one number does the work, the loss from leaving out some columns.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import linalg

from regcompare.design.coding import Term
from regcompare.design.rows import Part
from regcompare.errors import RegcompareError, check_choice, listing, warn
from regcompare.frequentist.estimate import is_joint
from regcompare.frequentist.hypotheses import Test, wald_chi_square, whitened
from regcompare.frequentist.refit import refitted_value
from regcompare.results import Linear

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

_OFF_CENTRE = 0.1  # a mean, in SDs

Loss = Callable[[frozenset[int]], tuple[float, int]]


def anova(self: "Fit", *, type: int = 2) -> pd.DataFrame:
    """Test each term as a whole, as R's ``anova`` (type 1) and ``car::Anova`` do.

    The test is F for gaussian and gamma, the likelihood ratio for other families (with theta
    held at its estimate), and Wald's with robust errors.

    Parameters
    ----------
    type : {1, 2, 3}, default 2
        Test a term after those written before it (1), after all that do not contain it (2), or
        after all others (3). Beside an interaction, type 3 depends on the coding, and warns
        unless factors have sum contrasts and numbers are centred.

    Returns
    -------
    DataFrame
        By term: ``sum_sq, df, statistic, p_value, test``. `sum_sq` is the fall in deviance, and
        NaN in a Wald test. Under F tests, a last row ``Residuals`` has the denominator's `df`.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> fit.anova()["statistic"].round(2).to_dict()
    {'expend': 11.63, 'log(frac)': 305.95, 'Residuals': nan}
    """
    check_choice("type", type, (1, 2, 3))
    terms, robust = self.design.tested_terms, self.cov_type != "nonrobust"
    if type == 3:
        _check_coding(self, terms)
    name = ("Wald " if robust else "") + ("chi2" if np.isinf(self.df_test) else "F")
    loss: Loss = functools.cache(functools.partial(_loss, self))
    if type == 1 and self.likelihood.is_linear and not (robust or self.likelihood.basis.null.size):
        loss = _sequential_loss(self, terms)
    rows: dict[str, list] = {}
    for i, term in enumerate(terms):
        absent = {1: terms[i + 1 :], 2: [t for t in terms if t.contains(term)], 3: []}[type]
        without = frozenset(j for t in absent for j in t.positions)
        (more, more_df), (less, less_df) = loss(without.union(term.positions)), loss(without)
        df = more_df - less_df
        gain = float(np.maximum(more - less, 0.0)) if df else np.nan
        with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit, or an aliased term
            test = Test.of(np.float64(gain) / (1.0 if robust else self.scale), df, self.df_test)
        label = "LR chi2" if name == "chi2" else name
        rows[term.name] = [np.nan if robust else gain, df, test.statistic, test.p_value, label]
    if untested := [term for term, row in rows.items() if row[1] and np.isnan(row[2])]:
        warn(
            f"The test of {listing(untested)} is NaN: it involves coefficients that are separated "
            "or decided by one row, or there are too few clusters."
        )
    if np.isfinite(self.df_test):
        left = np.nan if robust else self.estimate.pearson
        rows["Residuals" + "_" * ("Residuals" in rows)] = [left, self.df_test, np.nan, np.nan, ""]
    columns = ["sum_sq", "df", "statistic", "p_value", "test"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term"), columns)


def _loss(fit: "Fit", dropped: frozenset[int]) -> tuple[float, int]:
    """Return the rise in deviance, or the Wald statistic, from dropping columns, and its df."""
    zero = Linear(_restrictions(fit, sorted(dropped)))
    df = len(zero.L)
    if not df:
        return 0.0, 0
    if fit.cov_type != "nonrobust":
        return wald_chi_square(fit, zero), df
    if fit.likelihood.is_linear:
        return float(np.sum(whitened(fit, zero)[0] ** 2)), df
    if df == fit.likelihood.basis.rank and is_joint(fit.likelihood):
        raise RegcompareError("This table needs the model with no terms. Add an intercept.")
    kept = [j for j in range(len(fit.beta)) if j not in dropped]
    value = refitted_value(fit, kept if df < fit.likelihood.basis.rank else [])
    return 2 * (fit.estimate.value - value), df


def _sequential_loss(fit: "Fit", terms: list[Term]) -> Loss:
    """Return `_loss` for the last few terms of a linear model, all from one factorisation."""
    backwards = [j for term in terms[::-1] for j in term.positions]
    squares = whitened(fit, Linear(np.eye(len(fit.beta))[backwards]))[0] ** 2
    return lambda dropped: (float(squares[: len(dropped)].sum()), len(dropped))


def _restrictions(fit: "Fit", dropped: list[int]) -> np.ndarray:
    """Return the estimable combinations of the `dropped` coefficients, (df, p)."""
    basis = fit.likelihood.basis
    L = np.eye(len(fit.beta))[dropped]
    if not basis.null[dropped].any():
        return L
    size = np.linalg.norm(fit.likelihood.triangle.rows(basis.columns), axis=0)
    size[size == 0] = 1.0  # ranks are judged in the columns' own units
    null = basis.null * size[:, None]
    null = null[dropped]
    null = null[:, null.any(axis=0)]
    free = linalg.null_space((null / np.linalg.norm(null, axis=0)).T, rcond=1e-9)
    free[np.abs(free) < 1e-12] = 0.0
    return free.T @ (L * size)


def _check_coding(fit: "Fit", terms: list[Term]) -> None:
    """Warn of terms whose type 3 test is at an arbitrary level of another variable."""
    columns, triangle = fit.design.columns, fit.likelihood.triangle
    alone = {column.parts[0]: column for column in columns if len(column.parts) == 1}

    def centred(part: Part) -> bool:
        if part.contrast:
            return bool(abs(part.coding.sum()) < 1e-8)
        if part not in alone:
            return False
        mean, *rest = triangle.rows([alone[part]])[:, 0]
        return bool(abs(mean) < _OFF_CENTRE * np.linalg.norm(rest))

    arbitrary = [
        term.name
        for term in terms
        if not all(
            centred(part)
            for outer in terms
            if outer.contains(term)
            for j in outer.positions
            for part in columns[j].parts
            if part.factor not in term.factors
        )
    ]
    if arbitrary:
        warn(
            f"Type 3 tests {listing(arbitrary)} only where the other variables of an interaction "
            "are 0 or at their reference level. Write C(g, Sum) and center(x), or use type=2."
        )
