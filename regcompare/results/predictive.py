"""Limits for a new observation: quantiles of the family, mixed over the parameters' uncertainty.

The mixture's distribution function is solved for, not simulated, so the limits need no seed and
lie on smooth curves. The surer a row's parameters are beside its noise, the fewer components its
mixture needs, and on long data one is enough.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from regcompare.design import Rows
from regcompare.design.sample import BLOCK_CELLS
from regcompare.families import Family
from regcompare.results.quantity import evenly
from regcompare.results.simulation import LARGEST_COUNT, distribution

if TYPE_CHECKING:
    from regcompare.results.result import Result

# A row whose doubt (the parameters' variance over the noise's) is below each bound gets this many
# components. The others get every draw of a posterior, or NODES for a fit.
DOUBTS, COMPONENTS, NODES = (5e-4, 0.02, 0.25), (1, 32, 256), 1024


def observation_limits(
    result: "Result", rows: Rows, eta: np.ndarray, sd: np.ndarray, level: float
) -> np.ndarray:
    """Return (2, rows) limits, given the mean and SD of each row's linear predictor."""
    family, link, is_fit = result.family, result.family.link, result.beta.ndim == 1
    w = np.ones(rows.size) if rows.weights is None else rows.weights
    mu, tails = link.inverse(eta), np.array([1 - level, 1 + level]) / 2
    centre = result.log_extra if is_fit else result.log_extra.mean(axis=0)
    noise = family.variance(mu, result.extra_at(rows, centre)[:1]) / w
    if is_fit and family.name == "gaussian":
        error = sd if link.name == "identity" else sd * link.slope(eta)
        return mu + special.stdtrit(result.df_test, tails)[:, None] * np.sqrt(error**2 + noise)

    unsure = ((link.inverse(eta + 3 * sd) - link.inverse(eta - 3 * sd)) / 6) ** 2
    doubt = np.nan_to_num(unsure / noise, nan=np.inf)
    if not is_fit and family.extra:
        extra = result.extra_at(rows, _thinned(result.log_extra, COMPONENTS[1]))
        doubt += np.log(family.variance(mu, extra[:1])).var(axis=0) / 4
    most = NODES if is_fit else len(result.beta)
    counts = np.minimum([*COMPONENTS, most], most)[np.searchsorted(DOUBTS, doubt)]
    counts[np.isnan(eta + sd) | family.outside(eta)] = 0

    limits = np.full((2, rows.size), np.nan)
    for count in np.unique(counts[counts > 0]):
        found = np.flatnonzero(counts == count)
        for at in np.array_split(found, -(-4 * len(found) * count // BLOCK_CELLS)):
            if not len(at):
                continue
            part = rows.select(at)
            if is_fit:
                shape = special.ndtri((np.arange(count)[:, None] + 0.5) / count)
                extra = result.extra_at(part)
            else:
                shape = result.predictor(part).value(evenly(result.beta, count))
                extra = result.extra_at(part, _thinned(result.log_extra, count))
            means = link.inverse(_matched(shape, eta[at], sd[at]))
            spread = np.sqrt(noise[at] + np.minimum(unsure[at], noise[at]))
            limits[:, at] = [
                _quantile(family, means, w[at], extra, mu[at], spread, tail) for tail in tails
            ]
    if family.discrete:  # a limit near the cap on the means says only that it is vast
        limits = np.where(limits > LARGEST_COUNT / 10, [[np.nan], [np.inf]], limits)
    return limits


def _matched(values: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Move and stretch each column to the mean and SD of the draws that it stands for."""
    own = values.std(axis=0)
    return mean + (values - values.mean(axis=0)) * (sd / np.where(own > 0, own, np.inf))


def _thinned(draws: np.ndarray, count: int) -> np.ndarray:
    """Return `count` draws with the mean and covariance of all, as far as so few can have it."""
    few = evenly(draws, count)
    if count <= draws.shape[1] or count == len(draws):
        return _matched(few, draws.mean(axis=0), draws.std(axis=0))
    # Dispersion coefficients can be strongly correlated, so their SDs alone are not enough.
    Q, own = np.linalg.qr(few - few.mean(axis=0))
    R = np.linalg.qr(draws - draws.mean(axis=0), mode="r")
    signs = np.sign(np.diag(own) * np.diag(R))
    return draws.mean(axis=0) + (Q * signs) @ R * np.sqrt(count / len(draws))


def _quantile(
    family: Family,
    means: np.ndarray,
    w: np.ndarray,
    extra: list[np.ndarray],
    mu: np.ndarray,
    spread: np.ndarray,
    tail: float,
) -> np.ndarray:
    """Return one quantile of each row's mixture. `mu` and `spread` say roughly where it lies."""
    if len(means) == 1 and not family.discrete:
        return distribution(family, means, w, extra).ppf(tail)[0]
    z, logged = special.ndtri(tail), family.name == "gamma"
    unit = np.rint(w) if family.name == "binomial" else 1.0
    guess, step = (mu + z * spread) * unit, spread * unit / 4
    if logged:
        guess, step = np.log(mu) + z * spread / mu, step / mu
    elif family.discrete:
        guess, step = (
            np.rint(np.clip(guess, 0, LARGEST_COUNT)),
            np.ceil(np.clip(step / 2, 1, LARGEST_COUNT)),
        )

    def gap(y: np.ndarray, at: np.ndarray) -> np.ndarray:
        own = [x if x.shape[-1] == 1 else x[..., at] for x in extra]
        below = distribution(family, means[:, at], w[at], own).cdf(np.exp(y) if logged else y)
        return np.clip(special.ndtri(below.mean(axis=0)), -9, 9) - z  # near linear in y

    found = _solve(gap, guess, step, family.discrete)
    return np.exp(found) if logged else found / unit


def _solve(
    gap: Callable[[np.ndarray, np.ndarray], np.ndarray],
    guess: np.ndarray,
    step: np.ndarray,
    whole: bool,
) -> np.ndarray:
    """Find, for all rows at once, the least y at which the rising function `gap` reaches 0.

    Growing steps bracket it, then false position closes in. SciPy's vectorised solver needs
    version 1.15 and has no whole-number form.
    """
    ends, gaps = np.full((2, len(guess)), np.nan), np.full((2, len(guess)), np.nan)
    found, at, y = np.full(len(guess), np.nan), np.arange(len(guess)), guess
    for attempt in range(500):
        value = gap(y, at)
        side = (value >= 0).astype(np.intp)
        ends[side, at], gaps[side, at] = y, value
        (low, high), (under, over) = ends[:, at], gaps[:, at]
        done = high - low <= np.maximum(whole, 1e-14 * np.abs(y))
        if not whole:
            done |= np.abs(value) < 1e-7
        found[at[done]] = (high if whole else y)[done]
        # Late on, halve: false position creeps where the function is far from a line.
        share = 0.5 if attempt > 8 and attempt % 2 else under / (under - over)
        inside = low + (high - low) * share
        if whole:
            inside = np.clip(np.ceil(inside), low + 1, high - 1)
        y = np.where(np.isnan(inside), y + (1 - 2 * side) * step[at] * 3.0**attempt, inside)
        going = ~done & ~np.isnan(value)
        at, y = at[going], y[going]
        if not len(at):
            break
    return found
