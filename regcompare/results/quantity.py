"""A derived quantity is a function of the coefficients, written once.

A fit pushes it through the delta method and a posterior through its draws; see `Result.infer`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import special

from regcompare.design.matrix import Matrix
from regcompare.errors import RegcompareError, warn

RATIO_LINKS = ("log", "logit", "cloglog")  # under which exp(coefficient) is a ratio
EXACT_CELLS = 50_000_000  # up to this many draws × rows, every draw is used in every row

Transform = Callable[[np.ndarray], np.ndarray]


class Quantity(Protocol):
    """q numbers that depend on the p coefficients."""

    def value(self, beta: np.ndarray) -> np.ndarray:
        """Return (q,) values for one vector of coefficients, or (draws, q) for many."""

    def jacobian(self, beta: np.ndarray) -> np.ndarray:
        """Return the (q, p) derivatives at one vector of coefficients."""


@dataclass(frozen=True)
class Linear:
    """The quantity ``L @ beta + shift``."""

    L: Any  # an array, or for the rows of a design any `Matrix`
    shift: Any = 0.0

    def value(self, beta: np.ndarray) -> np.ndarray:
        return beta @ self.L.T + self.shift

    def jacobian(self, beta: np.ndarray) -> np.ndarray:
        return self.L


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Subtract rows of weights. What cancels must be exactly 0, or it would seem not estimable."""
    return np.where(np.abs(a - b) > 1e-14 * np.abs(a), a - b, 0.0)


def moves_along(L: Matrix, directions: np.ndarray, slack: Any = 0.0) -> np.ndarray:
    """Mark the rows of `L` whose value changes along any of `directions`."""
    if not directions.size:
        return np.zeros(len(L), dtype=bool)
    rounding = 1e-7 * (abs(L) @ np.abs(directions))
    return (np.abs(L @ directions) > rounding + np.reshape(slack, (-1, 1))).any(axis=1)


def evenly(draws: np.ndarray, count: int) -> np.ndarray:
    """Return `count` of the draws, spread evenly over them."""
    return draws[np.arange(count) * len(draws) // count]


class Inference(NamedTuple):
    """Estimates with their errors, limits and tests against 0. A posterior's tests are NaN."""

    estimate: np.ndarray
    std_error: np.ndarray
    conf_low: np.ndarray
    conf_high: np.ndarray
    statistic: np.ndarray
    p_value: np.ndarray

    @classmethod
    def wald(cls, values: np.ndarray, errors: np.ndarray, df: Any, level: float) -> "Inference":
        """Return t intervals and tests, which are normal where `df` is infinite."""
        distinct, which = np.unique(df, return_inverse=True)  # the quantile is slow
        half = -errors * special.stdtrit(distinct, (1 - level) / 2)[which]
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = values / errors
        p_value = 2 * special.stdtr(df, -np.abs(statistic))
        return cls(values, errors, values - half, values + half, statistic, p_value)

    def exponentiated(self) -> "Inference":
        """Return ratios. The error and the test stay on the log scale."""
        with np.errstate(over="ignore"):
            estimate, low, high = np.exp([self.estimate, self.conf_low, self.conf_high])
        return self._replace(estimate=estimate, conf_low=low, conf_high=high)

    def limits_through(self, transform: Transform) -> np.ndarray:
        """Return the (2, q) limits of a `transform` that is monotone on each side of 0."""
        with np.errstate(divide="ignore"):
            low, high = np.sort([transform(self.conf_low), transform(self.conf_high)], axis=0)
            middle = transform(self.estimate)
        # The inverse link passes through infinity at 0, which puts the estimate outside the two.
        across = (self.conf_low < 0) & (self.conf_high > 0)
        above, below = across & (middle > high), across & (middle < low)
        return np.select([above, below], [[high, high + np.inf], [low - np.inf, low]], [low, high])

    def table(self, terms: Sequence[str], level: float) -> pd.DataFrame:
        """Return the tidy table, whose columns are the same everywhere."""
        columns = self._asdict()
        tests = {name: columns.pop(name) for name in ("statistic", "p_value")}
        return pd.DataFrame({"term": list(terms), **columns, "level": level, **tests})


def check_level(level: float | None, alpha: float | None = None) -> float:
    """Return the level of an interval, given as itself or as statsmodels' `alpha`."""
    if level is not None and alpha is not None:
        raise RegcompareError("Give level= or alpha=, not both.")
    name, given = ("level", level) if alpha is None else ("alpha", alpha)
    if given is None:
        return 0.95
    if not (isinstance(given, Real) and 0 < given < 1):
        raise RegcompareError(
            f"{name}={given!r} must lie between 0 and 1. A 95% interval is level=0.95."
        )
    level = float(given if alpha is None else 1 - given)
    if level < 0.2:
        warn(f"{name}={given} asks for a {level:.0%} interval. A 95% interval is level=0.95.")
    return level
