"""Profile-likelihood intervals: how far a coefficient can go before the deviance objects.

With one coefficient held at t and the rest refitted, the root of the rise in scaled deviance is
nearly a straight line in t, so Newton's method finds each limit in two or three refits. Where the
curvature changes little on the way, all the limits are found together, from gradients alone.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, special

from regcompare.design import Rows
from regcompare.design.sample import add_tuples
from regcompare.errors import RegcompareError, listing, warn
from regcompare.frequentist.refit import maximise_along

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

_MAX_REFITS = 40
_MAX_SWEEPS, _CHUNK = 30, 32  # the second counts the points at a time
_MAX_WASTED = 60  # Newton steps in refits that find no maximum


def profile_limits(fit: "Fit", level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots of (deviance - minimum) / dispersion = the chi-square quantile."""
    if fit.cov_type != "nonrobust":
        raise RegcompareError(
            f"A profile interval trusts the likelihood, which {fit.cov_type} errors do not. Use "
            "conf_int() as it is, or fit with cov_type='nonrobust'."
        )
    target = float(special.ndtri((1 + level) / 2))
    estimates, errors = fit.infer_coefficients(level)[:2]
    reach = np.full((2, len(errors)), target)  # in standard errors; exact for least squares
    if not fit.likelihood.is_linear:
        wanted = np.flatnonzero(errors > 0)
        with np.errstate(all="ignore"):
            reach[:, wanted] = _reach_together(fit, wanted, target).reshape(2, -1)
        for side, j in np.argwhere(np.isnan(reach)).tolist():
            step, others = _directions(fit, j)
            reach[side, j] = _reach(fit, step if side else -step, others, target)
    if lost := [fit.design.names[j] for j in np.flatnonzero(np.isnan(reach).any(axis=0))]:
        warn(
            f"A profile limit of {listing(lost)} is NaN: on the way to it the model leaves the "
            "range of possible means or has no maximum. The posterior from sample() has limits."
        )
    return estimates - reach[0] * errors, estimates + reach[1] * errors


def _reach_together(fit: "Fit", wanted: np.ndarray, target: float) -> np.ndarray:
    """Return `_reach` for the lower and then the upper limits; NaN where this way fails.

    Each sweep over the rows takes one step for every limit, with the curvature at the estimate.
    """
    found, likelihood, basis = fit.estimate, fit.likelihood, fit.likelihood.basis
    reach, k = np.full(2 * len(wanted), np.nan), basis.rank
    if fit.family.can_leave_range or fit.family.name == "student_t" or not len(wanted):
        return reach
    # Coordinates in which the curvature is 1, and each coefficient's direction in them.
    root = np.pad(found.bread, [(0, len(found.point) - len(found.bread)), (0, 0)])
    root *= np.sqrt(found.scale)
    toward = basis.T[wanted] @ root[:k]
    toward = np.vstack([-toward, toward]) / np.tile(np.linalg.norm(toward, axis=1), 2)[:, None]
    runaway = basis.solve(likelihood.triangle.rows(basis.columns) @ found.runaway)

    at, z, last = np.arange(len(reach)), target * toward, np.full(len(reach), np.inf)
    for _ in range(_MAX_SWEEPS):
        value, gradient = _sweep(fit, found.point + z @ root.T)
        slope = -np.einsum("ij,ij->i", gradient @ root, toward[at])
        refit = gradient @ root + slope[:, None] * toward[at]
        promise = np.einsum("ij,ij->i", refit, refit)
        rise = np.sqrt(2 * (found.value / found.scale - value) - promise)
        t, move = np.einsum("ij,ij->i", z, toward[at]), (target - rise) * rise / slope
        done = (slope > 0) & (promise < 1e-9) & (np.abs(move) < 1e-5 * t)
        # The rows that separation fits perfectly must have stayed so.
        held = (np.abs(gradient[:, :k] @ runaway) < 1e-6).all(axis=1)
        reach[at[done & held]] = (t + move)[done & held]
        gap = promise + move**2
        going = ~done & (slope > 0) & (gap < last) & (np.abs(move) < t)
        z += refit + move[:, None] * toward[at]
        at, z, last = at[going], z[going], gap[going]
        if not len(at):
            break
    return reach


def _sweep(fit: "Fit", points: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the log likelihood and its gradient at many points, both over the dispersion."""
    likelihood = fit.likelihood
    chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))

    def summarise(rows: Rows) -> tuple[np.ndarray, ...]:
        block = likelihood.block(rows)
        with np.errstate(all="ignore"):
            parts = [likelihood.value_and_gradient(block, chunk) for chunk in chunks]
        return tuple(np.concatenate(each) / fit.estimate.scale for each in zip(*parts, strict=True))

    return likelihood.design.sample.reduce(
        summarise, add_tuples, width=likelihood.width + 8 * _CHUNK
    )


def _directions(fit: "Fit", j: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest step that adds one error to coefficient `j`, and those that keep it."""
    found, basis = fit.estimate, fit.likelihood.basis
    k, free, d = basis.rank, len(found.bread), len(found.point)  # theta is not free
    pull = basis.T[j] @ found.bread[:k]
    step = np.zeros(d)
    step[:free] = found.bread @ pull * (np.sqrt(found.scale) / np.linalg.norm(pull))
    whiten = linalg.solve_triangular(basis.R, np.eye(k))
    level = whiten @ linalg.null_space([basis.T[j] @ whiten])
    return step, linalg.block_diag(level, np.eye(d - k, free - k))


def _reach(fit: "Fit", step: np.ndarray, others: np.ndarray, target: float) -> float:
    """Return how many `step`s take the root of the profile deviance to `target`."""
    found, likelihood = fit.estimate, fit.likelihood
    inner, inner_point, outer, t = 0.0, found.point, np.inf, target
    wasted = 0
    for _ in range(_MAX_REFITS):
        best = maximise_along(likelihood, inner_point + (t - inner) * step, others, found.scale)
        guess, root = np.nan, np.inf
        wasted += 0 if best.converged else best.steps
        if wasted > _MAX_WASTED:
            return np.nan
        if best.converged and _possible(fit, best.point):
            value, gradient, _ = likelihood.evaluate(best.point)
            root = np.sqrt(max(2 * (found.value - value) / found.scale, 0.0))
            # At a maximum over the others, the profile's slope is the likelihood's own.
            if (slope := -gradient @ step / found.scale) > 0 and root > 0:
                guess = t + (target - root) * root / slope
        if abs(guess - t) < 1e-4 * t:  # the error left is about the square of this
            return guess
        if root < target:
            inner, inner_point = t, best.point
        else:
            outer = t
        t = guess if inner < guess < min(outer, 4 * t) else min((inner + outer) / 2, 4 * t)
    return np.inf if np.isinf(outer) else np.nan


def _possible(fit: "Fit", point: np.ndarray) -> bool:
    """Tell whether every row's mean is one that the family allows."""
    likelihood, family = fit.likelihood, fit.family
    return not family.can_leave_range or not fit.design.sample.reduce(
        lambda rows: family.outside(likelihood.predictors(likelihood.block(rows), point)[0]).sum(),
        width=likelihood.width,
    )
