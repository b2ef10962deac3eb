"""A short table of what may be wrong with a fit, in plain words.

A check is doubtful when its test has p < 0.01 and, where there is a natural measure, the
departure is large enough to matter: on long data every test rejects something trivial.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from regcompare.design import Rows
from regcompare.design.matrix import beside, gram, sums
from regcompare.design.sample import add_tuples
from regcompare.errors import listing
from regcompare.frequentist.cautions import OVERDISPERSED
from regcompare.frequentist.covariance import ClusterSums
from regcompare.frequentist.influence import fitted_block, mean_part, normal_scores, tails
from regcompare.labels import label

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

ALPHA = 0.01
_SPREAD = 0.2  # SD over mean of the variances that the predictors foretell
_SKEW, _KURTOSIS = 0.5, 1.0
_VIF = 10
_ROWS = 10
_SHAPIRO_ROWS = 5000
_FEWEST_DF = 3


class Check(NamedTuple):
    verdict: str
    value: float
    p_value: float
    finding: str


class Checks(pd.DataFrame):
    """A DataFrame that shows its sentences whole."""

    def __repr__(self) -> str:
        numbers = self.drop(columns="finding").to_string(float_format="{:.3g}".format, na_rep="")
        lines = zip(numbers.splitlines(), ["finding", "", *self["finding"]], strict=True)
        return "\n".join(f"{left}  {right}".rstrip() for left, right in lines)

    def _repr_html_(self) -> str:
        return self.to_html(float_format="{:.3g}".format, na_rep="", border=0)


def check(self: "Fit") -> pd.DataFrame:
    """Check the model's assumptions, and say in plain words what looks wrong.

    Returns
    -------
    DataFrame
        By check (linearity, spread, normality, outliers, influence, collinearity, overdispersion,
        rows per parameter): ``verdict, value, p_value, finding``. The verdict is ``"ok"``,
        ``"doubtful"`` or ``"not checked"``. "ok" means that nothing was found, which on few rows
        is weak evidence.

    Examples
    --------
    >>> import regcompare as rc
    >>> table = rc.ols("sat ~ expend + frac", rc.datasets.load("sat")).fit().check()
    >>> table.loc["linearity", "finding"]
    'The residuals bend with frac. Try a log, a square or a spline.'
    """
    names = ["linearity", "spread", "normality", "outliers", "influence"]
    exact = self.estimate.has_scale and self.deviance <= 1e-20 * self.null_deviance
    if self.df_resid < _FEWEST_DF or exact:
        rows = dict.fromkeys(names, _skipped("The fit leaves too little residual to judge."))
    else:
        each, freq = self.influence(dfbetas=False), self.design.sample.rows.counts
        z = each["quantile_residual"].to_numpy()
        found = [_linearity(self), _spread(self, z), _normality(self, z, freq)]
        rows = dict(zip(names, [*found, _outliers(self, each), _pull(self, each)], strict=True))
    rows["collinearity"] = _collinearity(self)
    rows["overdispersion"] = _overdispersion(self)
    rows["rows per parameter"] = _size(self)
    return Checks(list(rows.values()), pd.Index(list(rows), name="check"))


def _skipped(why: str) -> Check:
    return Check("not checked", np.nan, np.nan, why)


def _judged(doubtful: Any, value: Any, p_value: Any, bad: str, good: str) -> Check:
    return Check("doubtful" if doubtful else "ok", value, p_value, bad if doubtful else good)


def _linearity(fit: "Fit") -> Check:
    """Score tests for adding the square of each numeric term, and of the linear predictor."""
    found, design, triangle = mean_part(fit.estimate), fit.design, fit.likelihood.triangle
    lone = [t.positions[0] for t in design.terms if len(t.positions) == 1]
    single = [design.columns[j] for j in lone if not found.runaway[j].any()]
    columns = [c for c in single if len(c.parts) == 1 and not c.parts[0].contrast]
    means, k, robust = triangle.means(columns), len(found.gamma), fit.cov_type != "nonrobust"
    middle = triangle.means(design.columns) @ fit.beta  # a centred square keeps its digits

    def summarise(rows: Rows) -> tuple:
        at = fitted_block(found, rows)
        eta = at.block.Z @ found.gamma
        M = beside(at.block.Z, rows.matrix(columns, means) ** 2, (eta - middle) ** 2)
        freq, clustered = rows.counts, fit.cov_type == "cluster"
        meat = (
            ClusterSums.of(rows, M, at.score)
            if clustered
            else robust and gram(M, at.score**2 * freq)
        )
        return gram(M, at.weight * freq), sums(at.score * freq, M), meat

    information, score, meat = design.sample.reduce(
        summarise, add_tuples, width=2 * fit.likelihood.width
    )
    # Each column of C makes one square, less its regression on the design.
    C = np.vstack([-found.bread @ (found.bread.T @ information[:k, k:]), np.eye(len(score) - k)])
    variance = np.einsum("ij,ij->j", C, information @ C)
    new = variance > 1e-7 * information.diagonal()[k:]
    new[-1] &= fit.df_model > 1 and not found.runaway.size
    if not new.any():
        return _skipped("The model has no numeric term that could bend further.")
    C, df = C[:, new], fit.df_test
    if robust:
        meat = meat.total().T @ meat.total() if fit.cov_type == "cluster" else meat
        squares = (score @ C) ** 2 / np.einsum("ij,ij->j", C, meat @ C)
    else:
        squares = (score @ C) ** 2 / (variance[new] * fit.scale)
        if np.isfinite(df):  # the t statistic of the refit, exactly so for least squares
            squares, df = squares * (df - 1) / np.maximum(df - squares, 1e-12), df - 1
    t = np.sqrt(squares.max())
    p_value = min(1.0, 2 * new.sum() * special.stdtr(df, -t))
    findings = [f"{label(c.name)}. Try a log, a square or a spline." for c in columns]
    findings.append("the fitted values. Try an interaction or another link.")
    bad = f"The residuals bend with {findings[np.flatnonzero(new)[squares.argmax()]]}"
    return _judged(p_value < ALPHA, t, p_value, bad, "No bend was found in the residuals.")


def _spread(fit: "Fit", z: np.ndarray) -> Check:
    """Koenker's test: regress the squared quantile residuals on the design."""
    if fit.family.discrete:
        return _skipped("The family sets the spread: see overdispersion.")
    basis = fit.likelihood.basis

    def summarise(rows: Rows) -> np.ndarray:
        M = beside(basis.matrix(rows), np.ones(rows.size), z[rows.start :][: rows.size] ** 2)
        return gram(M, rows.counts)

    G = fit.design.sample.reduce(summarise, width=basis.width)
    n, mean, size = G[-2, -2], G[-2, -1] / G[-2, -2], np.sqrt(G.diagonal()[:-1])
    cross = G[:-1, -1] / size
    slopes, _, rank, _ = linalg.lstsq(G[:-1, :-1] / size / size[:, None], cross, cond=1e-10)
    explained, total = max(slopes @ cross - n * mean**2, 0.0), G[-1, -1] - n * mean**2
    if rank < 2 or total < 1e-10 * n:
        return _skipped("There is nothing for the spread to change with.")
    p_value, value = special.chdtrc(rank - 1, n * explained / total), np.sqrt(explained / n) / mean
    bad = "The spread changes with the predictors. " + (
        "Use cov_type='HC3', or model it."
        if fit.cov_type == "nonrobust"
        else "The robust errors allow for it, but observation intervals do not."
    )
    good = "No large change in spread was found."
    return _judged(p_value < ALPHA and value > _SPREAD, value, p_value, bad, good)


def _normality(fit: "Fit", z: np.ndarray, freq: np.ndarray) -> Check:
    from scipy import stats

    if fit.family.discrete:
        return _skipped("A discrete outcome is not meant to be normal.")
    gap = z - np.average(z, weights=freq)
    squares = gap * gap  # a power above 2 is many times slower than products
    second, third, fourth = (np.average(squares * x, weights=freq) for x in (1, gap, squares))
    skew, kurtosis = third / second**1.5, fourth / second**2 - 3
    if fit.nobs <= _SHAPIRO_ROWS:
        p_value = stats.shapiro(np.repeat(z, freq.astype(int))).pvalue
    else:  # Jarque and Bera's test
        p_value = special.chdtrc(2, fit.nobs * (skew**2 / 6 + kurtosis**2 / 24))
    shape = f"skewed to the {'right' if skew > 0 else 'left'}"
    if abs(skew) <= _SKEW:
        shape = "heavy-tailed" if kurtosis > 0 else "flat or in clumps"
    bad = f"The residuals are {shape}, which most affects observation intervals."
    large = abs(skew) > _SKEW or abs(kurtosis) > _KURTOSIS
    good = "The residuals have about the shape that the family expects."
    return _judged(p_value < ALPHA and large, skew, p_value, bad, good)


def _outliers(fit: "Fit", each: pd.DataFrame) -> Check:
    """Bonferroni tests of each row: by t for least squares, else by its tail probability."""
    sample = fit.design.sample
    z, df = np.abs(each["quantile_residual"].to_numpy()), np.inf
    if fit.likelihood.is_linear and "sampling_weights" not in sample.options:
        z, df = np.abs(each["student_residual"].to_numpy()), fit.df_resid - 1
    elif fit.family.discrete:  # with the whole of P(Y = y), so that chance names no row
        chances = tails(fit, sample.rows, each["fitted"].to_numpy())
        z = np.maximum(normal_scores(chances, 0.0), -normal_scores(chances, 1.0)).clip(0)
    if np.isnan(z).all():
        return _skipped("A fractional count has no distribution to lie outside.")
    far = _worst(each.index, z, z > -special.stdtrit(df, ALPHA / 2 / fit.nobs))
    p_value = min(2 * fit.nobs * special.stdtr(df, -np.nanmax(z)), 1.0)
    bad = f"Further out than chance allows: {_rows(far)}. Check the data."
    good = "No row is further out than chance allows."
    return _judged(bool(far), np.nanmax(z), p_value, bad, good)


def _pull(fit: "Fit", each: pd.DataFrame) -> Check:
    distance = each["cooks_distance"].to_numpy()
    limit = special.fdtri(fit.likelihood.basis.rank, fit.df_resid, 0.5)
    strong = _worst(each.index, np.nan_to_num(distance, nan=np.inf), ~(distance <= limit))
    bad = f"The estimates hang on {_rows(strong)}. Compare the fit without."
    return _judged(bool(strong), np.nanmax(distance), np.nan, bad, "No one row decides the fit.")


def _worst(index: pd.Index, size: np.ndarray, marked: np.ndarray) -> list:
    return index[marked][np.argsort(-size[marked])].tolist()


def _rows(labels: list) -> str:
    return f"{'row' if len(labels) == 1 else 'rows'} {listing(labels, 3)}"


def _collinearity(fit: "Fit") -> Check:
    terms = [term for term in fit.design.terms if term.factors]
    if len(terms) < 2 or not fit.design.has_intercept:
        return _skipped("It needs an intercept and two terms.")
    table = fit.vif()
    each = (table["vif"] ** (1 / table["df"].clip(lower=1))).dropna()
    if each.empty:
        return _skipped("Every term is separated.")
    high = each[each > _VIF].sort_values(ascending=False).index.map(label)
    read = [name for term in terms for name in fit.design.variables_of(term)]
    bad = f"Other terms nearly determine {listing(high, 3)}, which widens the intervals."
    if len(read) > len(set(read)):
        bad += " Between a variable and its own powers or interactions, that is harmless."
    good = "No term is nearly determined by the others."
    return _judged(len(high) > 0, each.max(), np.nan, bad, good)


def _overdispersion(fit: "Fit") -> Check:
    outcome, name = fit.likelihood.outcome, fit.family.name
    if name not in ("poisson", "binomial"):
        return _skipped("The family estimates its own spread.")
    if outcome.binary and not outcome.has_weights:
        return _skipped("A 0/1 outcome cannot be overdispersed.")
    if "sampling_weights" in fit.design.sample.options or not fit.df_resid:
        return _skipped("The test needs spare rows and no sampling weights.")
    ratio = fit.estimate.pearson / fit.df_resid
    p_value = special.chdtrc(fit.df_resid, fit.estimate.pearson)
    cure = "family='negative_binomial' or " * (name == "poisson") + "cov_type='HC3'"
    bad = f"The variance is {ratio:.3g} times the {name} one. " + (
        f"Use {cure}." if fit.cov_type == "nonrobust" else "The robust errors allow for it."
    )
    good = f"The variance is not much above the {name} one."
    return _judged(p_value < ALPHA and ratio > OVERDISPERSED, ratio, p_value, bad, good)


def _size(fit: "Fit") -> Check:
    outcome, count, unit = fit.likelihood.outcome, float(fit.nobs), "rows"
    if fit.family.name == "binomial":
        count, unit = outcome.total * min(outcome.mean, 1 - outcome.mean), "of the rarer outcome"
    value = count / fit.likelihood.basis.rank
    good = f"There are {value:,.1f} {unit} for each coefficient."
    bad = f"{good} Under {_ROWS}, estimates are fragile."
    return _judged(value < _ROWS, value, np.nan, bad, good)
