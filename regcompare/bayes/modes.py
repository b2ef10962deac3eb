"""Find the posterior's modes, which give the sampler its coordinates.

Walkers that all start in one mode agree with each other while they miss another, so the search
starts wherever a second mode can arise: at a prior that conflicts with the data, at the peak of
each narrow heavy-tailed prior, and, under Student-t errors, at fits that ignore some of the rows.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from regcompare.bayes.density import Density
from regcompare.bayes.identified import runs_away
from regcompare.bayes.priors import Cauchy, StudentT
from regcompare.errors import RegcompareError
from regcompare.solve import Likelihood, maximise
from regcompare.solve.maximum import constant_start, extra_reach, extra_start, fit_mean
from regcompare.solve.newton import Optimum, inverse_root

MAX_MODES = 16
_MAX_CLIMBS = 200
_NEGLIGIBLE = 12.0  # a mode with this much less log mass than the best is left out
_SUBSETS, _SUBSETS_KEPT, _SUBSET_ROWS = 200, 4, 500


class Gaussian(NamedTuple):
    """A normal approximation: x = centre + root @ z."""

    centre: np.ndarray
    root: np.ndarray
    log_mass: float = 0.0


def find_modes(density: Density) -> list[Gaussian]:
    """Return the distinct modes that matter, the heaviest first.

    The search stops at one more than `MAX_MODES`.
    """
    fitted = data_start(density)
    waiting = deque([fitted, *_prior_starts(density, fitted), *_robust_starts(density, fitted)])
    modes: list[Gaussian] = []
    for _ in range(_MAX_CLIMBS):
        if not waiting or len(modes) > MAX_MODES:
            break
        mode = _climb(density, waiting.popleft())
        if mode is None or any(_same(mode, old) for old in modes):
            continue
        modes = sorted([*modes, mode], key=lambda each: -each.log_mass)
        modes = [each for each in modes if each.log_mass > modes[0].log_mass - _NEGLIGIBLE]
        if any(each is mode for each in modes):
            waiting.extend(_flips(density, density.psi(mode.centre), fitted))
    if not modes:
        raise no_mode(density)
    return modes


def within_range(density: Density, mode: Gaussian) -> Gaussian:
    """Draw a mode back if the link has let it give some row an impossible mean."""
    likelihood = density.likelihood
    if not likelihood.family.can_leave_range:
        return mode
    safe = density.psi(mode.centre).copy()
    safe[: likelihood.basis.rank] = constant_start(likelihood)
    shares = np.r_[0, np.geomspace(1e-3, 1, 20)][:, None]
    path = mode.centre + shares * (density.bounds.free(safe) - mode.centre)
    possible = np.isfinite(density(path)[0])
    if not possible.any():
        raise no_mode(density)
    return mode._replace(centre=path[possible.argmax()])


def no_mode(density: Density) -> RegcompareError:
    family = density.likelihood.family
    cause = "Replace flat priors with proper ones, or drop terms."
    if family.can_leave_range:
        cause = f"The {family.link.name} link lets the mean leave its range; use the default link."
    elif family.has_dispersion:
        cause = (
            "The model can fit some rows exactly, so their spread shrinks to 0. Drop terms, or "
            "look for tied outcomes or a group of one."
        )
    return RegcompareError(f"The posterior has no mode. {cause}")


def _climb(density: Density, psi: np.ndarray) -> Gaussian | None:
    reach = np.full(density.size, np.inf)
    if density.bounds.count:
        reach[: density.bounds.count] = 2.0
    else:
        reach[: density.informed] = extra_reach(density.likelihood)
    found = maximise(density.derivatives, density.bounds.free(psi), tolerance=1e-4, reach=reach)
    if not found.converged:
        return None
    root = inverse_root(found.curvature)
    return Gaussian(found.point, root, found.value + np.linalg.slogdet(root)[1])


def _same(a: Gaussian, b: Gaussian) -> bool:
    gap = a.centre - b.centre
    return all(linalg.norm(np.linalg.solve(each.root, gap)) < 0.5 for each in (a, b))


def data_start(density: Density) -> np.ndarray:
    """Return the psi of the fit, or of a constant mean where the fit is no guide."""
    likelihood = density.likelihood
    mean = fit_mean(likelihood)
    saturated = likelihood.basis.rank >= likelihood.outcome.nobs
    if saturated or (likelihood.family.discrete and runs_away(likelihood)) or not mean.converged:
        mean = _mean_at(likelihood, constant_start(likelihood))
    fitted = np.zeros(density.size)
    fitted[: density.informed] = _with_extras(likelihood, mean)
    return fitted


def _mean_at(likelihood: Likelihood, gamma: np.ndarray) -> Optimum:
    if likelihood.is_linear:
        value = likelihood.derivatives(likelihood.compressed(), gamma)[0]
    else:
        value = likelihood.evaluate(gamma)[0]
    return fit_mean(likelihood)._replace(point=gamma, value=value)


def _with_extras(likelihood: Likelihood, mean: Optimum) -> np.ndarray:
    with np.errstate(all="ignore"):
        extra = extra_start(likelihood, mean)
    return np.r_[mean.point, np.where(np.isfinite(extra), extra, 3.0)]


def _prior_starts(density: Density, fitted: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the point where the user's priors have their way, with the noise to match."""
    prior, likelihood = density.prior, density.likelihood
    centres = np.array([each.centre for each in prior.priors])
    own = prior.given & ~np.isnan(centres) & ~prior.logged
    if own.any():
        start = prior.inverse @ np.where(own, centres, prior.F @ fitted)
        if likelihood.family.extra:
            mean = _mean_at(likelihood, start[: likelihood.basis.rank])
            start[: density.informed] = _with_extras(likelihood, mean)
        yield start


def _flips(density: Density, psi: np.ndarray, fitted: np.ndarray) -> Iterator[np.ndarray]:
    """Move each coefficient with a narrow, heavy-tailed prior to its peak or to its estimate."""
    prior = density.prior
    heavy = {
        j: each
        for j, each in enumerate(prior.priors)
        if isinstance(each, Cauchy | StudentT) and not prior.logged[j]
    }
    if not heavy:
        return
    # A faint ridge stands in for the priors, so that what the data leave open has a wide error.
    (_, _, firm), (_, _, curvature) = density.parts(psi)
    root = inverse_root(curvature + 1e-6 * np.diag(np.abs(firm.diagonal())))
    for j, each in heavy.items():
        row, spread = prior.F[j], prior.F[j] @ root
        if each.scale < linalg.norm(spread):  # a wider prior cannot bend the likelihood in two
            at_peak = abs(row @ psi - each.loc) < 2 * each.scale
            target = row @ fitted if at_peak else each.loc
            yield psi + root @ spread * (target - row @ psi) / (spread @ spread)


def _robust_starts(density: Density, fitted: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the best few fits to random sets of rows, judged by their median residual."""
    likelihood, k = density.likelihood, density.likelihood.basis.rank
    if likelihood.family.name != "student_t" or likelihood.family.link.name != "identity":
        return
    block = likelihood.block(likelihood.design.sample.pilot(max(_SUBSET_ROWS, 4 * k)))
    residual = block.y - likelihood.predictors(block, fitted[:k])[0]
    if len(residual) < 2 * k + 2:
        return
    Z = linalg.solve_triangular(
        likelihood.basis.R, np.asarray(block.Z).T, trans="T"
    ).T  # free of units
    count = max(_SUBSETS_KEPT, min(_SUBSETS, 20_000 // k**2))
    rows = np.random.default_rng(0).random((count, len(Z))).argsort(axis=1)[:, : k + 1]
    changes = (np.linalg.pinv(Z[rows], 1e-8) @ residual[rows, None])[..., 0]
    left = residual - changes @ Z.T
    sizes = np.quantile(np.abs(left), 0.5 + k / len(Z) / 2, axis=1)
    unit = np.ones(1)
    if likelihood.spread is not None:
        unit = likelihood.spread.constant(likelihood.triangle.total)
    for _ in range(_SUBSETS_KEPT):
        best = int(sizes.argmin())
        if not 0 < sizes[best] < np.inf:
            return
        start = fitted.copy()
        start[:k] += linalg.solve_triangular(likelihood.basis.R, changes[best])
        start[k : k + len(unit)], start[k + len(unit)] = np.log(sizes[best]) * unit, np.log(2)
        yield start
        sizes[np.abs(left - left[best]).mean(axis=1) < 2 * sizes[best]] = np.inf  # the same fit
