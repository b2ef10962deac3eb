"""Fit a model again under a restriction, with the negative binomial's theta held, as R does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from regcompare.design import Rows
from regcompare.design.rows import INTERCEPT
from regcompare.errors import RegcompareError, about, listing
from regcompare.frequentist.estimate import estimate, is_joint
from regcompare.solve import Likelihood, Optimum, maximise
from regcompare.solve.maximum import extra_reach, fit_mean
from regcompare.solve.newton import Derivatives

if TYPE_CHECKING:
    from regcompare.frequentist.fit import Fit

_NORMAL_LOG_NU = np.log(1e5)  # beyond this, the likelihood is flat in nu but for rounding


def maximise_along(
    likelihood: Likelihood, origin: np.ndarray, directions: np.ndarray, scale: float = 1.0
) -> Optimum:
    """Climb from `origin` along the columns of `directions`, and return the whole point.

    `scale` is the dispersion, which gives the log likelihood its units.
    """
    extras = len(origin) - likelihood.basis.rank
    has_nu = likelihood.family.name == "student_t" and extras == len(likelihood.extra_names)

    def objective(steps: np.ndarray) -> Derivatives:
        point = origin + directions @ steps
        value, gradient, curvature = likelihood.evaluate(point)
        if has_nu and point[-1] > _NORMAL_LOG_NU:
            gradient[-1] = curvature[-1] = curvature[:, -1] = 0.0
        with np.errstate(all="ignore"):  # a trial step may overflow, and is then halved
            return value, gradient @ directions, directions.T @ curvature @ directions

    if not directions.size:
        value, _, curvature = objective(np.empty(0))
        return Optimum(origin, value, curvature, bool(np.isfinite(value)), 0)
    with np.errstate(divide="ignore"):
        reach = (extra_reach(likelihood)[: len(origin), None] / np.abs(directions)).min(axis=0)
    found = maximise(objective, np.zeros(len(reach)), tolerance=1e-10 * scale, reach=reach)
    return found._replace(point=origin + directions @ found.point)


def refitted_value(fit: "Fit", kept: Sequence[int]) -> float:
    """Return the highest log likelihood with only the `kept` columns, as `Estimate.value` is."""
    k = fit.likelihood.basis.rank
    held = fit.estimate.point[k:]
    if not kept:
        return fit.likelihood.evaluate(np.r_[np.zeros(k), held])[0]
    smaller = Likelihood(fit.design.keeping(kept), fit.family)
    with about(f"Refitted without {listing(np.delete(fit.design.names, kept).tolist())}"):
        if fit.family.name != "negative_binomial":
            return estimate(smaller).value
        start = np.r_[fit_mean(smaller).point, held]  # an infinite theta is held by its absence
        found = maximise_along(smaller, start, np.eye(len(start), smaller.basis.rank))
        if not found.converged:
            raise RegcompareError("the model has no maximum. Use robust errors, for Wald tests.")
    return found.value


def null_deviance(self: "Fit") -> float:
    """The deviance of the intercept and offset alone, with theta held at its estimate."""
    if is_joint(self.likelihood):
        return np.nan
    null = Likelihood(replace(self.design, columns=(INTERCEPT,), terms=()), self.family)
    point = np.r_[null.level, self.estimate.point[self.likelihood.basis.rank :]]
    if self.design.sample.offsets:
        point = maximise_along(null, point, np.eye(len(point), 1), self.scale).point

    def deviance(rows: Rows) -> float:
        block = null.block(rows)
        each = self.family.deviances(block.y, block.w, *null.predictors(block, point))
        return each.sum() if block.freq is None else each @ block.freq

    return float(self.design.sample.reduce(deviance))
