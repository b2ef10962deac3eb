"""How strong a confounder that was not measured would have to be to change the conclusion.

For least squares, the bias from an omitted variable is fixed by two partial R²: its share of what
is left of the term, and of what is left of the outcome (Cinelli and Hazlett 2020). For a ratio,
the E-value is the risk ratio that a confounder needs with both (VanderWeele and Ding 2017).
"""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from regcompare.errors import RegcompareError, listing, warn
from regcompare.results.quantity import RATIO_LINKS, check_level

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

RARE = 0.15  # below this share of events, an odds or hazard ratio stands for a risk ratio


class Slope(NamedTuple):
    """A least-squares coefficient with its classical error, on which the algebra rests."""

    position: int
    estimate: float
    error: float
    df: int

    def adjusted(self, r2_term: Any, r2_outcome: Any) -> tuple[Any, Any]:
        """Return the estimate and its error, had a confounder that pulls it to 0 been included."""
        bias = self.error * np.sqrt(self.df * r2_outcome * r2_term / (1 - r2_term))
        error = self.error * np.sqrt((1 - r2_outcome) / (1 - r2_term) * self.df / (self.df - 1))
        return self.estimate - np.sign(self.estimate) * bias, error


def sensitivity(
    self: "Fit", term: str, *, q: float = 1.0, level: float = 0.95, rare: bool | None = None
) -> pd.Series:
    """Return how strong an unmeasured confounder must be to explain a coefficient away.

    Parameters
    ----------
    term : str
        One column, or a term that has one.
    q : float, default 1
        The share of the estimate to be explained away, on the link scale.
    level : float, default 0.95
        The coverage of the interval behind `robustness_value_alpha` and `e_value_limit`.
    rare : bool, optional
        Whether an odds or hazard ratio may be read as a risk ratio. Left out, it may if under 15%
        of the outcomes are events.

    Returns
    -------
    Series
        For a linear model: `partial_r2`, the share of the outcome's remaining variance that the
        term explains; `robustness_value`, the share of both the term's and the outcome's that a
        confounder must explain to remove the estimate; and `robustness_value_alpha`, to bring its
        interval to 0 (NaN with robust errors). For a log, logit or cloglog link: `e_value`, the
        risk ratio that a confounder must have with both, and `e_value_limit`, the same for the
        limit nearer to 1. What does not apply is NaN.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> fit.sensitivity("expend").dropna().round(3).to_dict()
    {'partial_r2': 0.198, 'robustness_value': 0.389, 'robustness_value_alpha': 0.181}
    """
    level = check_level(level)
    if not (isinstance(q, Real) and 0 < q < np.inf):
        raise RegcompareError(f"q={q!r} must be a positive share of the estimate, such as 0.5.")
    names = ["partial_r2", "robustness_value", "robustness_value_alpha", "e_value", "e_value_limit"]
    found = np.full(len(names), np.nan)
    if self.likelihood.is_linear:
        slope = slope_of(self, term)
        j, f = slope.position, abs(slope.estimate) / slope.error / np.sqrt(slope.df)
        found[:2] = f**2 / (1 + f**2), _robustness(q * f, 0.0)
        if self.cov_type == "nonrobust":
            found[2] = _robustness(q * f, critical_t(slope, level) / np.sqrt(slope.df - 1))
    elif self.family.link.name in RATIO_LINKS:
        j = _column(self, term)
        found[3:] = _e_values(self, j, q, level, rare)
    else:
        raise RegcompareError(
            f"Robustness values need least squares, and E-values a ratio, which this "
            f"{self.family.name} fit with the {self.family.link.name} link does not give. Use "
            "ols(), or a log or logit link."
        )
    return pd.Series(found, index=names, name=self.design.names[j])


def sensitivity_bounds(
    self: "Fit",
    term: str,
    benchmark: str | Sequence[str],
    *,
    kd: float | Sequence[float] = (1, 2, 3),
    ky: float | Sequence[float] | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Bound a linear model's bias by that of a confounder some times as strong as a covariate.

    Parameters
    ----------
    term : str
        One column, or a term that has one.
    benchmark : str or list of str
        Covariates of the model, each a benchmark of its own. A factor or a spline counts as one.
    kd, ky : float or list of float
        How many times as much of the term, and of the outcome, the confounder explains as the
        benchmark does. `ky` is `kd` unless given.
    level : float, default 0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        ``term, benchmark, kd, ky, r2_term, r2_outcome, estimate, std_error, conf_low, conf_high``:
        the confounder's two partial R² at most, and the estimate had it been included. With robust
        errors the last three are NaN. A multiple that no confounder can have gives NaN and warns.
    """
    level, slope = check_level(level), slope_of(self, term)
    times_d, times_y = _positive("kd", kd), _positive("ky", kd if ky is None else ky)
    if len(times_d) != len(times_y) and 1 not in (len(times_d), len(times_y)):
        raise RegcompareError("kd= and ky= go in pairs, so give them the same length.")
    times_d, times_y = np.broadcast_arrays(times_d, times_y)
    benchmarks = [benchmark] if isinstance(benchmark, str) else list(benchmark)
    if not benchmarks:
        raise RegcompareError("benchmark= is empty. Name a covariate of the model.")
    tables = []
    for name in benchmarks:
        r2_term, r2_outcome = _bounds(self, slope.position, name, times_d, times_y)
        estimate, error = slope.adjusted(r2_term, r2_outcome)
        error = error if self.cov_type == "nonrobust" else np.nan
        half = critical_t(slope, level) * error
        columns = {
            "term": self.design.names[slope.position],
            "benchmark": name,
            "kd": times_d,
            "ky": times_y,
            "r2_term": r2_term,
            "r2_outcome": r2_outcome,
            "estimate": estimate,
            "std_error": error,
            "conf_low": estimate - half,
            "conf_high": estimate + half,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def slope_of(fit: "Fit", term: str) -> Slope:
    """Return one coefficient of a linear model, or refuse."""
    if not fit.likelihood.is_linear:
        raise RegcompareError(
            "Partial R² bounds hold for least squares alone. Use ols(), or for a ratio, the "
            "E-value from sensitivity()."
        )
    j = _column(fit, term)
    error = np.sqrt(fit.scale) * np.linalg.norm(fit.likelihood.basis.T[j] @ fit.estimate.bread)
    if fit.df_resid < 2 or not error > 0:
        raise RegcompareError(
            "The model leaves no residual variation for a confounder to explain. Drop terms."
        )
    return Slope(j, float(fit.beta[j]), float(error), fit.df_resid)


def critical_t(slope: Slope, level: float) -> float:
    """Return the t quantile of the model that has the confounder as one more column."""
    return float(special.stdtrit(slope.df - 1, (1 + level) / 2))


def _column(fit: "Fit", term: str) -> int:
    design = fit.design
    found = design.find(str(term))
    if len(found) != 1:
        choices = [design.names[j] for j in found] or design.names[design.has_intercept :]
        raise RegcompareError(
            f"{term!r} {'has several columns' if found else 'is not in the model'}, and "
            f"sensitivity is for one coefficient. Choose from {listing(choices, 12)}."
        )
    if found == [0] and design.has_intercept:
        raise RegcompareError("The intercept is not an effect. Name the exposure's term.")
    if not fit.estimable(np.eye(len(fit.beta))[found])[0]:
        raise RegcompareError(f"{term!r} is not estimable here: see the notes in summary().")
    return found[0]


def _positive(name: str, given: Any) -> np.ndarray:
    values = np.atleast_1d(given)
    fine = values.dtype.kind in "fiu" and values.ndim == 1 and values.size > 0
    if not (fine and np.isfinite(values).all() and (values > 0).all()):
        raise RegcompareError(f"{name}={given!r} must be positive, such as 1.")
    return values.astype(float)


def _robustness(f: float, critical: float) -> float:
    """Return the least partial R², with term and outcome both, that brings f to `critical`."""
    gap = f - critical
    if gap <= 0:
        return 0.0
    if f * critical > 1:  # explaining more of the outcome would then only shrink the error
        return (f**2 - critical**2) / (1 + f**2)
    return 2 / (1 + np.sqrt(1 + 4 / gap**2))


def _bounds(
    fit: "Fit", j: int, benchmark: str, kd: np.ndarray, ky: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the confounder's largest partial R² with the term and with the outcome."""
    design, basis, triangle = fit.design, fit.likelihood.basis, fit.likelihood.triangle
    group = design.find(str(benchmark))
    if not group or j in group or (0 in group and design.has_intercept):
        others = [t.name for t in design.terms if t.factors and t.positions != (j,)]
        raise RegcompareError(
            f"The benchmark {benchmark!r} must be another term of the model"
            + (f": {listing(others, 12)}." if others else ", and it has none. Add a covariate.")
        )
    if basis.dependent[group].any():
        raise RegcompareError(f"The benchmark {benchmark!r} is collinear with other terms.")
    X = triangle.rows([design.columns[i] for i in basis.kept], basis.shift)
    own, marked = basis.kept == j, np.isin(basis.kept, group)
    d = _partial_r2(X[:, own][:, 0], X[:, ~own & ~marked], X[:, marked])
    y = _partial_r2(triangle.response(design), X[:, ~marked], X[:, marked])

    r2_term = kd * d / (1 - d)
    if (impossible := r2_term >= 1).any():
        warn(
            f"{benchmark} explains {d:.1%} of what the other covariates leave of "
            f"{design.names[j]}, so no confounder can be {(1 - d) / d:.3g} or more times as "
            "strong, and those rows are NaN. Lower kd."
        )
    kd = np.where(impossible, np.nan, kd)
    # Given the term, a confounder that was independent of the benchmark is no longer so.
    induced = kd * d**2 / ((1 - kd * d) * (1 - d))
    r2_outcome = (np.sqrt(ky) + np.sqrt(induced)) ** 2 / (1 - induced) * y / (1 - y)
    return kd * d / (1 - d), np.minimum(r2_outcome, 1.0)


def _partial_r2(y: np.ndarray, given: np.ndarray, added: np.ndarray) -> float:
    """Return the share of what `given` leaves of y that `added` explains."""
    parts = linalg.qr(np.c_[given, added])[0].T @ y
    rest = parts[given.shape[1] :] ** 2
    return float(rest[: added.shape[1]].sum() / rest.sum())


def _e_values(fit: "Fit", j: int, q: float, level: float, rare: bool | None) -> np.ndarray:
    """Return the E-values of the estimate and of its limit nearer to the null."""
    link, outcome = fit.family.link.name, fit.likelihood.outcome
    if outcome.low < 0:
        raise RegcompareError(f"An E-value needs an outcome of 0 or more, unlike {outcome.name}.")
    found = fit.infer_coefficients(level)
    b = found.estimate[j]
    logs = np.array([b, (found.conf_low if b > 0 else found.conf_high)[j], (1 - q) * b])
    if link != "log" and not (outcome.mean < RARE if rare is None else rare):
        # VanderWeele's approximate risk ratios for a common outcome.
        root = np.exp(logs / 2)
        logs = logs / 2 if link == "logit" else np.log((1 - 0.5**root) / (1 - 0.5 ** (1 / root)))
    ratios = np.exp(np.maximum(np.sign(b) * (logs[:2] - logs[2]), 0))
    return ratios + np.sqrt(ratios * (ratios - 1))
