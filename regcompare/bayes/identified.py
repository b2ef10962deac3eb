"""Where the data say nothing, the prior decides; where that is flat too, nothing does.

Every prior but `Flat` is proper, so a posterior is improper only if the likelihood fails to fall
off along the flat priors' directions, or grows without bound as sigma goes to 0.
"""

from typing import Any

import numpy as np
from scipy import linalg

from regcompare.bayes.joint import JointPrior
from regcompare.bayes.priors import Cauchy, Flat, StudentT
from regcompare.errors import RegcompareError, listing
from regcompare.solve import Likelihood, maximise
from regcompare.solve.basis import dependences
from regcompare.solve.maximum import constant_start, fit_mean
from regcompare.solve.newton import Derivatives
from regcompare.solve.separation import runaway_directions

_RUNAWAY_STEPS = 12  # Newton's method takes more than this to follow a coefficient to infinity
_NO_INFORMATION = 1e-9  # for each unit of squared change in the rows' linear predictors
_EXACT_FIT = 1e-13  # residuals of this size, relative to the outcome, are rounding error


def check_proper(likelihood: Likelihood, prior: JointPrior) -> None:
    """Refuse a posterior whose total mass is infinite."""
    basis, nobs, family = likelihood.basis, likelihood.outcome.nobs, likelihood.family
    p, flat = len(basis.columns), prior.are(Flat)
    count = int(flat[:p].sum())
    if family.extra[-1:] in (("theta",), ("nu",)) and flat[-1]:
        raise _improper(f"the likelihood levels off as {prior.names[-1]} grows, and its prior is")
    # Each flat coefficient uses up a row, and a flat sigma needs two more to fall off.
    if nobs < count + 2 * (family.has_dispersion and flat[p]):
        raise _improper(f"{nobs:,} rows are too few for {flat.sum():,} priors that are")
    if count:
        _check_flat_directions(likelihood, prior.inverse[:, :p][:, flat[:p]])
    if likelihood.is_linear and nobs > basis.rank and np.isinf(prior.limits[0][p]):
        size = linalg.norm(likelihood.triangle.response(likelihood.design))
        if np.sqrt(-2 * fit_mean(likelihood).value) < _EXACT_FIT * size:
            raise RegcompareError(
                f"{likelihood.design.formula.text!r} fits every row exactly, so the posterior "
                "piles up at sigma = 0 and is improper. Is the outcome among the predictors?"
            )


def _improper(cause: str) -> RegcompareError:
    return RegcompareError(
        f"The posterior is improper: {cause} flat. Replace rc.Flat() with a proper prior, or "
        "leave it to the default."
    )


def _check_flat_directions(likelihood: Likelihood, directions: np.ndarray) -> None:
    basis, k = likelihood.basis, likelihood.basis.rank
    moved = basis.R @ directions[:k]
    if basis.null.size:
        # Compare what a direction does to the rows with what its columns would do one by one.
        beta = basis.T @ directions[:k] + basis.null @ directions[-basis.null.shape[1] :]
        apart = np.linalg.norm(likelihood.triangle.rows(basis.columns), axis=0) @ np.abs(beta)
        if np.linalg.matrix_rank(moved / np.where(apart, apart, 1), tol=1e-12) < moved.shape[1]:
            raise _improper(f"{dependences(basis)}, and the priors on these are")
    if not likelihood.family.discrete or likelihood.family.link.name == "identity":
        return
    U = linalg.solve_triangular(basis.R, linalg.qr(moved, mode="economic")[0])
    start = constant_start(likelihood)

    def along(amounts: np.ndarray) -> Derivatives:
        value, gradient, curvature = likelihood.evaluate(start + U @ amounts)
        return value, gradient @ U, U.T @ curvature @ U

    found = maximise(along, np.zeros(U.shape[1]), tolerance=_NO_INFORMATION / 100)
    if found.steps > _RUNAWAY_STEPS and linalg.eigvalsh(found.curvature)[0] < _NO_INFORMATION:
        raise _improper(
            "some outcomes are predicted perfectly (separation) by terms whose prior is"
        )


def runs_away(likelihood: Likelihood) -> bool:
    """Tell whether the likelihood's own maximum may lie at infinity."""
    mean = fit_mean(likelihood)
    return not mean.converged or mean.steps > _RUNAWAY_STEPS


def cautions(likelihood: Likelihood, prior: JointPrior) -> list[str]:
    """Name the coefficients that the data leave to a default prior, or to one with no mean."""
    basis, names = likelihood.basis, np.array(likelihood.design.names, dtype=object)
    p = len(names)
    undecided: dict[str, Any] = {}
    if basis.null.size:
        undecided[f"The data cannot tell some columns apart ({dependences(basis)})"] = (
            basis.dependent
        )
    if likelihood.family.discrete and runs_away(likelihood):
        runaway = runaway_directions(likelihood, fit_mean(likelihood).point)
        undecided["Some outcomes are predicted perfectly (separation)"] = runaway.any(axis=1)
    meanless = np.array(
        [isinstance(x, Cauchy) or (isinstance(x, StudentT) and x.df <= 2) for x in prior.priors]
    )
    found = []
    for cause, involved in undecided.items():
        slopes = involved & (names != "Intercept")
        if (default := slopes & ~prior.given[:p]).any():
            found.append(
                f"{cause}, so the default prior decides the size of {listing(names[default])}. "
                "Choose that prior yourself with priors=, and report it."
            )
        if (heavy := slopes & meanless[:p]).any():
            found.append(
                f"{cause}, so {listing(names[heavy])} can keep the prior's heavy tail, which has "
                "no SD. Report medians and intervals, not means and SDs."
            )
    return found
