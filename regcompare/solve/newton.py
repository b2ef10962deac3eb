"""Newton's method with step halving: the one optimiser, for likelihoods and posteriors alike."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

Derivatives = tuple[float, np.ndarray, np.ndarray]  # value, gradient, minus the Hessian
Objective = Callable[[np.ndarray], Derivatives]

MAX_STEPS = 200
_MAX_HALVINGS = 60


class Optimum(NamedTuple):
    """Where Newton's method ended. `value` and `curvature` are from just before its last step."""

    point: np.ndarray
    value: float
    curvature: np.ndarray
    converged: bool
    steps: int


def maximise(
    objective: Objective,
    start: np.ndarray,
    *,
    tolerance: float | Callable[[float], float] = 1e-12,
    reach: np.ndarray | None = None,
) -> Optimum:
    """Climb from `start` until a step promises less than `tolerance`, then take that step.

    The promise, g'H⁻¹g, is the squared length of the step in standard errors, so it ignores
    units. `tolerance` may be a function of the objective's value. No step moves a parameter by
    more than its `reach`.
    """
    point = np.asarray(start, dtype=float)
    value, gradient, curvature = here = objective(point)
    steps = 0
    while _finite(here) and steps < MAX_STEPS:
        step = ascent(gradient, curvature)
        promise = gradient @ step
        if promise <= (tolerance(value) if callable(tolerance) else tolerance):
            return Optimum(point + step, value, curvature, True, steps)
        if np.all(np.abs(step) <= 1e-14 * np.abs(point).max()) and promise < 1e-6:
            return Optimum(point, value, curvature, True, steps)  # a perfect fit
        if reach is not None:
            step /= max(1.0, np.max(np.abs(step) / reach))
        for _ in range(_MAX_HALVINGS):
            trial = objective(point + step)
            # Near the top, rounding hides the gain in the value but not in the gradient.
            if _finite(trial) and (trial[0] >= value or abs(trial[1] @ step) < promise / 4 < 1e-3):
                break
            step /= 2
        else:
            break
        if np.array_equal(point + step, point):
            return Optimum(point, value, curvature, promise < 1e-6, steps)
        point, here, steps = point + step, trial, steps + 1
        value, gradient, curvature = here
    return Optimum(point, value, curvature, False, steps)


def _finite(derivatives: Derivatives) -> bool:
    return all(np.isfinite(part).all() for part in derivatives)


def ascent(gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """Return Newton's step, made to go uphill where the surface is not concave."""
    root = inverse_root(curvature, ridge=1e-14)
    return root @ (gradient @ root)


def inverse_root(curvature: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """Return L with LL' the inverse of `curvature`, taking its eigenvalues as positive."""
    scale = np.sqrt(np.abs(curvature.diagonal()))
    scale[scale == 0] = 1.0
    scaled = curvature / scale / scale[:, None] + ridge * np.eye(len(scale))
    upper, failed = linalg.lapack.dpotrf(scaled)
    if not failed:
        return linalg.lapack.dtrtri(upper)[0] / scale[:, None]
    values, vectors = linalg.eigh(scaled, check_finite=False)
    return vectors / np.sqrt(np.maximum(np.abs(values), 1e-14)) / scale[:, None]
