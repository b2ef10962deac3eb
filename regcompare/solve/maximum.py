"""The maximum-likelihood point, in stages that each start from the one before."""

import numpy as np

from regcompare.design import Rows
from regcompare.design.sample import add_tuples
from regcompare.solve.likelihood import Likelihood
from regcompare.solve.newton import Derivatives, Objective, Optimum, maximise
from regcompare.solve.pilot import coast, piloted
from regcompare.solve.triangle import product

_LOG_REACH = 2.0  # further, and log theta or log nu can land on the plateau at infinity
_LARGEST_LOG_NU = np.log(1e4)


def fit_mean(likelihood: Likelihood) -> Optimum:
    """Maximise over gamma alone, with the extra parameters left out.

    On long counts and events, the point is as `coast` leaves it, and the value and curvature are
    from a few steps before.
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

    start, close = piloted(likelihood, constant_start(likelihood))
    if close:
        coasted = coast(likelihood, start)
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
        return climb(piloted(likelihood, start, extra_reach(likelihood))[0])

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
