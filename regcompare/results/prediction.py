"""Predictions for fitted or new rows, in blocks so that memory never holds draws × rows.

On long data a posterior is close to normal, and a row's mean and SD of eta then say all that its
thousands of draws would. `Spread` finds the rows for which that holds; the rest use every draw.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from regcompare.design import Rows
from regcompare.design.design import NewRows
from regcompare.design.matrix import lengths
from regcompare.design.rows import compact_width
from regcompare.design.sample import BLOCK_CELLS, map_blocks
from regcompare.errors import check_choice
from regcompare.results.predictive import observation_limits
from regcompare.results.quantity import EXACT_CELLS, Linear, check_level
from regcompare.results.simulation import observed_rows

if TYPE_CHECKING:
    from regcompare.results.result import Result

_PILOT = 512
_NODES, _MASSES = special.roots_hermitenorm(5)


class Spread:
    """A posterior's linear predictor, row by row. It counts as normal below the SD `normal`."""

    def __init__(self, result: "Result", rows: Rows) -> None:
        self.beta, self.inverse = result.beta, result.family.link.inverse
        self.centre = self.beta.mean(axis=0)
        R: Any = np.linalg.qr(self.beta - self.centre, mode="r")
        self.root = R.T / np.sqrt(len(self.beta))
        self.normal = 0.0
        if rows.size * len(self.beta) > EXACT_CELLS:
            count = min(_PILOT, EXACT_CELLS // len(self.beta))
            picks = np.random.default_rng(0).integers(rows.size, size=count)
            self.normal = self._normal_below(result.predictor(rows.select(picks)))

    def _normal_below(self, pilot: Linear) -> float:
        """Return the least SD at which a pilot row is not normal, or the largest of all."""
        (eta, sd), draws = self.moments(pilot), pilot.value(self.beta)
        z, mu = (draws - eta) / sd, self.inverse(draws)
        # Skewness and excess kurtosis, against what chance gives the worst of so many rows.
        squares, chance = z * z, np.sqrt(6 / len(draws))
        fine = np.abs((squares * z).mean(axis=0)) < 7 * chance
        fine &= np.abs(squares.var(axis=0) - 2) < 24 * chance
        fine &= np.abs(self._normal_mean(eta, sd) - mu.mean(axis=0)) < 0.01 * mu.std(axis=0)
        return float(sd[~fine & (sd > 0)].min(initial=np.inf).clip(max=1.01 * sd.max())) * 0.999

    def _normal_mean(self, eta: np.ndarray, sd: np.ndarray) -> np.ndarray:
        return _MASSES @ self.inverse(eta + _NODES[:, None] * sd) / _MASSES.sum()

    def moments(self, predictor: Linear) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and SD of the draws of eta, which need no draws."""
        return predictor.value(self.centre), lengths(predictor.L, self.root)

    def means(self, predictor: Linear, tails: np.ndarray) -> np.ndarray:
        """Return the posterior mean of each row's mu, and below that its quantiles."""
        eta, sd = self.moments(predictor)
        limits = np.sort(self.inverse(eta + special.ndtri(tails)[:, None] * sd), axis=0)
        found = np.vstack([self._normal_mean(eta, sd), limits])
        rest, shift = np.flatnonzero(sd >= self.normal), np.broadcast_to(predictor.shift, sd.shape)
        step = max(1, BLOCK_CELLS // len(self.beta))
        for at in (rest[i : i + step] for i in range(0, len(rest), step)):
            mu = self.inverse(predictor.L[at] @ self.beta.T + shift[at, None])
            found[0, at] = mu.mean(axis=1)
            if len(tails):
                found[1:, at] = np.quantile(np.sort(mu, axis=1), tails, axis=1)  # sort is SIMD
        return found


def spread_out(values: np.ndarray, new: NewRows) -> np.ndarray:
    """Put values for the complete rows (last axis) among NaN for the others."""
    if new.complete.all():
        return values
    out = np.full((*values.shape[:-1], len(new.complete)), np.nan)
    out[..., new.complete] = values
    return out


def _by_row(
    result: "Result", new: NewRows, compute: Callable[[Rows], np.ndarray], count: int
) -> np.ndarray:
    """Return `count` values for each row, with NaN for the incomplete ones."""
    result.warn_if_unconverged()

    def quietly(rows: Rows) -> np.ndarray:
        with np.errstate(all="ignore"):
            return compute(rows).reshape(count, -1)

    width = compact_width(result.design.columns)
    blocks: Any = map_blocks(quietly, new.rows, width) if new.rows.size else []
    return spread_out(np.hstack([np.empty((count, 0)), *blocks]), new)


def _mean_rule(result: "Result", rows: Rows, fitted: bool) -> Callable[[Linear], np.ndarray]:
    """Return the function that takes a block's linear predictor to its predicted means."""
    link = result.family.link
    if result.beta.ndim == 2 and link.name != "identity":
        with np.errstate(all="ignore"):
            spread = Spread(result, rows)
        return lambda predictor: spread.means(predictor, np.empty(0))[0]
    beta = np.atleast_2d(result.beta).mean(axis=0)
    return lambda predictor: np.where(
        fitted or result.estimable(predictor.L), link.inverse(predictor.value(beta)), np.nan
    )


def predict(self: "Result", newdata: Any = None) -> pd.Series:
    """Return the mean outcome for each row of `newdata`, or for each row that was fitted.

    A posterior gives the posterior mean. A binomial's mean is a probability, and a count's
    includes the row's exposure. A row with a missing predictor gets NaN, as does a new row whose
    mean the data do not determine.
    """
    new = self.design.new_rows(newdata)
    means = _mean_rule(self, new.rows, newdata is None)
    (values,) = _by_row(self, new, lambda rows: means(self.predictor(rows)), 1)
    return pd.Series(values, index=new.index, name=self.design.outcome_name)


def predict_interval(
    self: "Result",
    newdata: Any = None,
    *,
    kind: str = "mean",
    level: float = 0.95,
    weights: float | None = None,
) -> pd.DataFrame:
    """Return each row's predicted mean, with an interval for that mean or for a new observation.

    Parameters
    ----------
    newdata : DataFrame, optional
        As in `predict`. For an observation with precision weights or trials, it needs those
        columns too.
    kind : {"mean", "observation"}, default "mean"
        The interval for the mean is made on the link scale. That for an observation adds the
        family's own noise, and is the exact t interval for a linear fit. A discrete outcome's
        limits are values that it can take, so they cover at least `level`.
    level : float, default 0.95
        The coverage of the intervals.
    weights : float, optional
        One precision weight, or number of trials, for all the observations.

    Returns
    -------
    DataFrame
        ``estimate, conf_low, conf_high``, with the rows and the estimate of `predict`. The limits
        are NaN where the data do not determine the mean.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend", rc.datasets.load("sat")).fit()
    >>> fit.predict_interval({"expend": [6]}, kind="observation").round(0)
       estimate  conf_low  conf_high
    0     964.0     822.0     1106.0
    """
    check_choice("kind", kind, ("mean", "observation"))
    level, link, observed = check_level(level), self.family.link, kind == "observation"
    new = observed_rows(self, newdata, weights) if observed else self.design.new_rows(newdata)
    means = _mean_rule(self, new.rows, newdata is None)
    with np.errstate(all="ignore"):
        spread = Spread(self, new.rows) if self.beta.ndim == 2 else None

    def compute(rows: Rows) -> np.ndarray:
        predictor = self.predictor(rows)
        if spread is not None and not observed:
            return spread.means(predictor, np.array([1 - level, 1 + level]) / 2)
        if spread is not None:
            limits = observation_limits(self, rows, *spread.moments(predictor), level)
            return np.vstack([means(predictor), limits])
        eta = self.infer(predictor, level)
        if observed:
            limits = observation_limits(self, rows, eta.estimate, eta.std_error, level)
        else:
            limits = eta.limits_through(link.inverse)
        return np.vstack([means(predictor), limits])

    columns = ["estimate", "conf_low", "conf_high"]
    return pd.DataFrame(_by_row(self, new, compute, 3).T, index=new.index, columns=columns)
