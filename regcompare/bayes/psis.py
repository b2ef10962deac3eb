"""Pareto-smoothed importance sampling (Vehtari et al. 2024), for many rows at once.

To leave row i out, weight each draw by 1 / p(y_i | draw). The largest weights are noisy, so they
are replaced by the quantiles of a generalized Pareto distribution fitted to them. Its shape, k,
says whether the answer can be trusted. arviz-stats does the same, one row at a time.
"""

import numpy as np


def k_limit(draws: int) -> float:
    """Return the largest Pareto k at which this many draws are enough."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


def leave_one_out(log_density: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's left-out and in-sample log predictive density, and its Pareto k.

    `log_density` is (draws, rows).
    """
    draws = len(log_density)
    size = int(np.ceil(min(draws / 5, 3 * np.sqrt(draws))))
    ordered = np.array(log_density.T, order="C")
    ordered.partition(size, axis=1)
    ordered[:, :size].sort(axis=1)  # the least likely draws get the largest weights
    worst, best = ordered[:, :1].copy(), ordered.max(axis=1, keepdims=True)
    fitted = best[:, 0] + np.log(np.exp(ordered - best).mean(axis=1))

    log_weights = np.subtract(worst, ordered, out=ordered)
    cutoff, tail = log_weights[:, size : size + 1], log_weights[:, size - 1 :: -1]
    with np.errstate(all="ignore"):
        k, scale = fit_pareto(-np.exp(tail) * np.expm1(cutoff - tail))
        log_survival = np.log1p(-np.arange(0.5, size) / size)
        smooth = np.exp(cutoff) + scale * np.expm1(-k * log_survival) / k
        failed = ~np.isfinite(smooth.sum(axis=1, keepdims=True))
        smooth = np.where(failed, tail, np.log(np.minimum(smooth, 1.0)))
    # The fit fails on ties: harmless if the weights are all alike, and hopeless otherwise.
    k = np.where(failed, np.where(cutoff > -1e-8, 0.0, np.inf), k)

    # Outside the tail, weight times density is the same for every draw.
    top = np.maximum((smooth - tail).max(axis=1), 0.0)
    gained = np.exp(smooth - tail - top[:, None]).sum(axis=1) + (draws - size) * np.exp(-top)
    total = np.exp(log_weights[:, size:]).sum(axis=1) + np.exp(smooth).sum(axis=1)
    return worst[:, 0] + top + np.log(gained / total), fitted, k[:, 0]


def fit_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shape and scale, each (rows, 1), of rows of excesses in ascending order.

    This is Zhang and Stephens's (2009) estimate: average b = -k / scale over a grid, weighted by
    its profile likelihood. Then k is drawn towards 0.5 as if by ten more observations.
    """
    n = excess.shape[1]
    points = 30 + int(np.sqrt(n))
    quartile = excess[:, int(n / 4 + 0.5) - 1, None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / np.arange(0.5, points))) / (3 * quartile)
    shapes = np.log1p(-grid[:, :, None] * excess[:, None, :]).mean(axis=2)
    profile = n * (np.log(-grid / shapes) - shapes)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    b = (grid * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    k = np.log1p(-b * excess).mean(axis=1, keepdims=True)
    return (n * k + 5) / (n + 10), -k / b
