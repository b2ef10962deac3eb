"""The maximum-likelihood point, in stages that each start from the one before."""

import functools

import numpy as np

from regcompare.design import Rows
from regcompare.design.sample import add_tuples, map_blocks
from regcompare.parallel import thread_map
from regcompare.solve.likelihood import Likelihood
from regcompare.solve.newton import Derivatives, Objective, Optimum, ascent, maximise
from regcompare.solve.triangle import product

_PILOT_ABOVE = 100_000  # rows
_PILOT_SHARE = 16
_COASTING_GAIN = 100
_LOG_REACH = 2.0  # further, and log theta or log nu can land on the plateau at infinity
_LARGEST_LOG_NU = np.log(1e4)


def fit_mean(likelihood: Likelihood) -> Optimum:
    """Maximise over gamma alone, with the extra parameters left out.

    On long counts and events, the value and curvature may be from a few steps before the end.
    """
    if "mean" not in likelihood.memo:  # the fit and the posterior both start here
        likelihood.memo["mean"] = _fit_mean(likelihood)
    return likelihood.memo["mean"]


def constant_start(likelihood: Likelihood) -> np.ndarray:
    """Return the gamma that gives every row about the outcome's mean."""
    return likelihood.level * likelihood.basis.constant(likelihood.triangle.total)


def _fit_mean(likelihood: Likelihood) -> Optimum:
    basis, nobs = likelihood.basis, likelihood.outcome.nobs
    family = likelihood.family
    if family.has_dispersion and family.links[0] == family.link.name == "identity":
        y = likelihood.triangle.response(likelihood.design)
        residual = y - basis.Q @ (basis.Q.T @ y)
        return Optimum(basis.solve(y), -residual @ residual / 2, basis.R.T @ basis.R, True, 0)

    def tolerance(value: float) -> float:
        return _tolerance(likelihood) * (-2 * value / nobs if family.has_dispersion else 1.0)

    start, curvature = _piloted(likelihood, constant_start(likelihood))
    if curvature is not None and likelihood.design.sample.in_memory and not family.has_dispersion:
        coasted = _coast(likelihood, start, curvature)
        if coasted.converged:
            return coasted
        start = coasted.point
    return maximise(likelihood.evaluate, start, tolerance=tolerance)


def extra_start(likelihood: Likelihood, mean: Optimum) -> np.ndarray:
    """Guess the extra parameters by moments. Log theta is infinite without overdispersion."""
    family, nobs = likelihood.family, likelihood.outcome.nobs
    if not family.extra:
        return np.empty(0)
    if family.name == "negative_binomial":
        excess, squares = likelihood.design.sample.reduce(
            lambda rows: _overdispersion(likelihood, rows, mean.point), add_tuples
        )
        return np.array([np.log(squares / excess) if excess > 0 else np.inf])
    typical = 1.0 if family.name == "gamma" else likelihood.outcome.sd or 1.0
    log_sigma = np.log(max(np.sqrt(-2 * mean.value / nobs), 1e-12 * typical))
    if family.name == "gamma":
        return np.array([-2 * log_sigma])
    spread = likelihood.spread
    sigma = (
        [log_sigma] if spread is None else log_sigma * spread.constant(likelihood.triangle.total)
    )
    return np.r_[sigma, [np.log(5.0)] * (len(family.extra) - 1)]


def fit_jointly(likelihood: Likelihood, mean: Optimum) -> Optimum:
    """Maximise over all parameters. A theta or nu whose best value is infinite is left off."""
    start = np.r_[mean.point, extra_start(likelihood, mean)]
    if np.isinf(start[-1]):
        return mean

    def climb(point: np.ndarray, objective: Objective = likelihood.evaluate) -> Optimum:
        reach = extra_reach(likelihood)[: len(point)]
        return maximise(objective, point, tolerance=_tolerance(likelihood), reach=reach)

    if likelihood.family.name != "student_t":
        return climb(_piloted(likelihood, start)[0])

    def capped(point: np.ndarray) -> Derivatives:
        # Once nu is on its way to infinity, end the climb by showing it a flat top.
        value, gradient, curvature = likelihood.evaluate(point)
        return value, gradient * (point[-1] < _LARGEST_LOG_NU), curvature

    heavy, normal = climb(start, capped), climb(start[:-1])
    return normal if heavy.point[-1] >= _LARGEST_LOG_NU or normal.value >= heavy.value else heavy


def extra_reach(likelihood: Likelihood) -> np.ndarray:
    """Return the longest step that Newton's method may take in each parameter."""
    free = likelihood.basis.rank + likelihood.n_spread
    logs = len(likelihood.extra_names) - likelihood.n_spread
    return np.r_[np.full(free, np.inf), np.full(logs, _LOG_REACH)]


def _tolerance(likelihood: Likelihood) -> float:
    # Convergence is quadratic, with a constant that falls as 1 / n.
    return min(1e-13 * likelihood.design.sample.size, 1e-8)


def _overdispersion(likelihood: Likelihood, rows: Rows, point: np.ndarray) -> tuple[float, float]:
    block = likelihood.block(rows)
    mu = likelihood.family.link.inverse(likelihood.predictors(block, point)[0])
    mass = product(block.w, block.freq)
    parts = ((block.y - mu) ** 2 - block.y, mu**2)
    excess, squares = (x.sum() if mass is None else x @ mass for x in parts)
    return excess, squares


def _piloted(likelihood: Likelihood, start: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """On long data, do most of the climb on a share of the rows, and estimate the curvature."""
    sample = likelihood.design.sample
    if sample.size < _PILOT_ABOVE or likelihood.family.can_leave_range:
        return start, None
    rows = sample.pilot(sample.size // _PILOT_SHARE)
    blocks = list(map_blocks(likelihood.block, rows, likelihood.width))
    # One row's worth of pull to the start keeps a level that is rare in the pilot finite.
    pull = np.zeros((len(start), len(start)))

    def objective(point: np.ndarray) -> Derivatives:
        sums = thread_map(lambda block: likelihood.derivatives(block, point), blocks)
        value, gradient, curvature = functools.reduce(add_tuples, sums)
        if not pull.any():
            R = likelihood.basis.R
            k = len(R)
            pull[:k, :k] = R.T @ R * abs(curvature[0, 0]) / R[0, 0] ** 2 / rows.size
        tug = pull @ (point - start)
        return value - tug @ (point - start) / 2, gradient - tug, curvature + pull

    def tolerance(value: float) -> float:
        return -2 * value / rows.size if likelihood.family.has_dispersion else 1.0

    reach = extra_reach(likelihood)[: len(start)]
    found = maximise(objective, start, tolerance=tolerance, reach=reach)
    if not found.converged:
        return start, None
    return found.point, found.curvature * sample.size / rows.size


def _coast(likelihood: Likelihood, point: np.ndarray, curvature: np.ndarray) -> Optimum:
    """Pay for the curvature in the second pass alone, for as long as the steps gain fast.

    The pilot's is good enough for the first step, and after the second it hardly changes.
    """

    def gradient_of(rows: Rows) -> np.ndarray:
        with np.errstate(all="ignore"):
            return likelihood.value_and_gradient(likelihood.block(rows), point, value=False)[1]

    previous, last, steps, value = point, np.inf, 0, np.nan
    while True:
        if steps == 1:
            value, gradient, curvature = likelihood.evaluate(point)
        else:
            gradient = likelihood.design.sample.reduce(gradient_of, width=likelihood.width)
        step = ascent(gradient, curvature)
        promise = gradient @ step
        if not promise < last / _COASTING_GAIN:
            return Optimum(point if promise < last else previous, value, curvature, False, steps)
        if steps > 1 and promise * promise / last < 1e-13:  # what the next step would promise
            return Optimum(point + step, value, curvature, True, steps)
        previous, point, last, steps = point, point + step, promise, steps + 1
