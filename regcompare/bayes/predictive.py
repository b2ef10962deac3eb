"""Predictive checks: does a statistic of the data look like one of data that the model made?

A statistic such as the median needs a whole replicate, so the work goes a few replicates at a
time and not in blocks of rows.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from regcompare.design import Sample
from regcompare.design.sample import BLOCK_CELLS, row_values
from regcompare.errors import RegcompareError, check_choice
from regcompare.progress import Progress
from regcompare.results import Result
from regcompare.results.quantity import check_level
from regcompare.results.simulation import observed_rows, replicate, settle_seed

if TYPE_CHECKING:
    from regcompare.bayes.posterior import Posterior

Statistic = str | Callable[[np.ndarray], Any]
Statistics = Statistic | Sequence[Statistic] | Mapping[str, Statistic]

MAX_OBSERVATIONS, MAX_GROUPS, MAX_REPLICATES = 50_000_000, 1000, 100_000
_CELLS = 10**8  # replicates × observations simulated by default


def _variance(y: np.ndarray) -> np.ndarray:
    return y.var(axis=1) * y.shape[1] / (y.shape[1] - 1)  # unlike ddof=1, quiet for a group of one


# Each takes (replicates, observations).
NAMED: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": partial(np.mean, axis=1),
    "median": partial(np.median, axis=1),
    "sd": lambda y: np.sqrt(_variance(y)),
    "var": _variance,
    "iqr": lambda y: np.subtract(*np.quantile(y, [0.75, 0.25], axis=1)),
    "min": partial(np.min, axis=1),
    "max": partial(np.max, axis=1),
    "zeros": lambda y: (y == 0).mean(axis=1),
}


class Replicated(NamedTuple):
    """q statistics: `labels` has their ``statistic, group``, and `values` is (replicates, q)."""

    labels: pd.DataFrame
    observed: np.ndarray
    values: np.ndarray
    size: int  # the observations in a replicate


def predictive_check(
    self: "Posterior",
    statistic: Statistics = ("mean", "sd", "min", "max"),
    *,
    by: Any = None,
    level: float = 0.95,
    draws: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Set a statistic of the outcome against the same statistic of simulated outcomes.

    Parameters
    ----------
    statistic : str, callable, or a list or mapping of them
        ``"mean"``, ``"median"``, ``"sd"``, ``"var"``, ``"iqr"``, ``"min"``, ``"max"``,
        ``"zeros"`` (their share), or a function from an array of outcomes to a number. A binomial
        outcome is a proportion, and a row is repeated as often as its frequency weight.
    by : str or Series, optional
        Check within each group: a column that the model uses, or any Series, aligned by index.
    level : float, default 0.95
        The share of the replicates between the limits.
    draws : int, optional
        How many replicates. The default is 1,000, falling to 100 at a million rows.
    seed : int, optional
        Left out, the posterior's own.

    Returns
    -------
    DataFrame
        ``statistic, group, observed, estimate, conf_low, conf_high, level, p_value``. `estimate`
        is the replicates' mean, and `p_value` the share of them above the observed value, with
        ties counting half. Near 0 or 1, the model misses that feature of the data.

    Examples
    --------
    >>> import regcompare as rc
    >>> post = rc.ols("sat ~ expend", rc.datasets.load("sat")).sample(seed=1)
    >>> post.predictive_check("max")[["statistic", "observed"]]
      statistic  observed
    0       max    1107.0
    """
    level = check_level(level)
    found = replicated_statistics(self, statistic, by=by, draws=draws, seed=seed)
    labels, observed, values, _ = found
    with np.errstate(invalid="ignore"):
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
        p_value = (1 + np.sign(values - observed).mean(axis=0)) / 2
    return labels.assign(
        observed=observed,
        estimate=values.mean(axis=0),
        conf_low=low,
        conf_high=high,
        level=level,
        p_value=p_value,
    )


def replicated_statistics(result: Result, statistic: Statistics, **options: Any) -> Replicated:
    """Return the statistics of the data and of each replicate. `options` go to `replicates`."""
    functions = _functions(statistic)
    y, members, chunks = replicates(result, **options)

    def measure(y: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):  # a group of one, or a wild prior
            groups = [
                y if len(own) == y.shape[1] else y.take(own, axis=1) for own in members.values()
            ]
            found = [f(group) for f in functions.values() for group in groups]
        return np.column_stack(found)

    pairs = [(name, group) for name in functions for group in members]
    labels, observed = pd.DataFrame(pairs, columns=["statistic", "group"]), measure(y[None])[0]
    return Replicated(labels, observed, np.vstack(list(map(measure, chunks))), len(y))


def replicates(
    result: Any,
    *,
    by: Any = None,
    draws: int | None = None,
    seed: int | None = None,
    most: int | None = None,
) -> tuple[np.ndarray, dict[Any, np.ndarray], Iterator[np.ndarray]]:
    """Return the outcomes, each group's positions, and (few, observations) chunks of replicates.

    `result` is a fit or a posterior. `most` keeps only so many observations, chosen at random.
    """
    sample, bayesian = result.design.sample, result.method == "bayesian"
    seed = settle_seed(getattr(result, "seed", 0) if seed is None else seed)
    random = np.random.default_rng([seed, 1])  # apart from the stream that made the draws
    picks, (codes, groups) = _observations(result, most, random), _groups(by, sample)
    rows, codes = observed_rows(result, None, None).rows.select(picks), codes[picks]
    members = {group: own for g, group in enumerate(groups) if len(own := np.where(codes == g)[0])}
    count = min(max(_CELLS // rows.size, 100), 1000) if draws is None else draws
    if not isinstance(count, Integral) or not 1 <= count <= MAX_REPLICATES:
        raise RegcompareError(f"draws={draws!r} must be a whole number up to {MAX_REPLICATES:,}.")
    result.warn_if_unconverged()

    def chunks() -> Iterator[np.ndarray]:
        step = max(4 * BLOCK_CELLS // rows.size, 1)
        parts = np.split(np.arange(count) / count, range(step, count, step))
        with Progress(len(parts), "Simulating") as progress:
            for part in parts:
                few = result
                if bayesian:
                    few = result.at(result.values[(part * len(result.values)).astype(int)])
                blocks = replicate(few, lambda _, y: y, draws=len(part), seed=random, rows=rows)
                yield np.hstack(list(blocks))
                progress.step()

    return result.design.response(sample.rows)[0][picks], members, chunks()


def _observations(result: Result, most: int | None, random: np.random.Generator) -> np.ndarray:
    """Return the row of each observation, or of a random `most` of them."""
    nobs, freq = result.nobs, result.design.sample.rows.freq
    if most is not None and most < nobs:
        picks = np.sort(random.choice(nobs, most, replace=False))
    elif nobs <= MAX_OBSERVATIONS:
        picks = np.arange(nobs)
    else:
        raise RegcompareError(
            f"A predictive check simulates every observation, up to {MAX_OBSERVATIONS:,}, and "
            f"there are {nobs:,}. Check a model of a random part of the data."
        )
    return picks if freq is None else np.searchsorted(np.cumsum(freq), picks, side="right")


def _functions(given: Statistics) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Return each statistic by name, as a function of (replicates, observations)."""
    if not isinstance(given, Mapping):
        each: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        names = [getattr(x, "__name__", "statistic") if callable(x) else str(x) for x in each]
        names = [name.replace("<lambda>", "statistic") for name in names]
        names = [x if names.count(x) == 1 else f"{x} {i}" for i, x in enumerate(names, 1)]
        given = dict(zip(names, each, strict=True))
    if not given:
        raise RegcompareError("statistic= is empty. Name one, such as 'sd', or pass a function.")
    functions: dict[str, Any] = {}
    for name, statistic in given.items():
        if not callable(statistic):
            check_choice("statistic", statistic, NAMED)
        functions[name] = partial(_each, statistic) if callable(statistic) else NAMED[statistic]
    return functions


def _each(statistic: Callable[[np.ndarray], Any], y: np.ndarray) -> np.ndarray:
    values = np.array([statistic(one.copy()) for one in y])  # it may sort in place
    if values.size != len(y) or values.dtype.kind not in "fiub":
        raise RegcompareError(
            "A statistic must take an array of outcomes and return one number, as np.median "
            "does. For several, pass a list of functions."
        )
    return values.astype(float).ravel()


def _groups(by: Any, sample: Sample) -> tuple[np.ndarray, list[Any]]:
    """Return each row's group, or -1 if it is missing, and the groups' labels."""
    if by is None:
        return np.zeros(sample.size, dtype=int), ["all"]
    codes, groups = pd.factorize(row_values(by, sample, "by"), sort=True)
    if not 0 < len(groups) <= MAX_GROUPS:
        raise RegcompareError(
            f"by= has {len(groups):,} groups, and a check takes 1 to {MAX_GROUPS:,}. Bin a "
            "measurement first, as in by=pd.qcut(data['x'], 4)."
        )
    return codes, list(groups)
