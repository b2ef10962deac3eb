"""Profile-likelihood intervals: how far a coefficient can go before the deviance objects.

With one coefficient held at t and the rest refitted, the root of the rise in scaled deviance is
nearly a straight line in t, so Newton's method finds each limit in two or three refits.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, special

from regcompare.errors import RegcompareError, listing, warn
from regcompare.frequentist.refit import maximise_along

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

_MAX_REFITS = 40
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
        for j in np.flatnonzero(errors > 0).tolist():
            step, others = _directions(fit, j)
            reach[:, j] = [_reach(fit, sign * step, others, target) for sign in (-1, 1)]
    if lost := [fit.design.names[j] for j in np.flatnonzero(np.isnan(reach).any(axis=0))]:
        warn(
            f"A profile limit of {listing(lost)} is NaN: on the way to it the model leaves the "
            "range of possible means or has no maximum. The posterior from sample() has limits."
        )
    return estimates - reach[0] * errors, estimates + reach[1] * errors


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
