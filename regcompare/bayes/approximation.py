"""The normal approximation at the posterior's mode, in the parameters as named.

A mode depends on the scale: this is that of sigma, not of its log, as in McElreath's `quap`.
The data are read only through the likelihood's sums, so they need not fit in memory.
"""

import numpy as np
from scipy import linalg

from regcompare.bayes.density import Density
from regcompare.bayes.modes import find_modes
from regcompare.design import Rows
from regcompare.design.sample import add_tuples
from regcompare.errors import RegcompareError, listing
from regcompare.solve import Likelihood, maximise
from regcompare.solve.maximum import extra_reach
from regcompare.solve.newton import Derivatives, inverse_root

_NOTABLE = 0.01  # a share of the approximation that is out of bounds, or of mass in other modes
_EDGE = 0.01  # a mode fewer SDs than this from a limit is on it
_MAX_REDRAWS = 200


def approximate(density: Density, draws: int, seed: int) -> tuple[np.ndarray, list[str]]:
    """Return (draws, d) draws, with positive parameters as logs, and any reasons for doubt."""
    prior, likelihood = density.prior, density.likelihood
    if likelihood.family.has_dispersion and likelihood.basis.rank >= likelihood.outcome.nobs:
        raise _on_edge(likelihood.extra_names[:1])
    modes = find_modes(density)
    mode, root = _named_mode(density, density.psi(modes[0].centre))
    if likelihood.family.can_leave_range and _leaves_range(likelihood, mode[: density.informed]):
        raise _on_edge([f"the mean of {likelihood.outcome.name}"])
    logs = prior.B[prior.logged].any(axis=0)
    low, high = np.array([each.support for each in prior.priors], dtype=float).T
    low[prior.logged] = np.maximum(low[prior.logged], 0)

    # At a mode the gradient is 0, so going from log sigma to sigma only rescales the curvature.
    root[logs] *= np.exp(mode[logs, None])
    mode[logs] = np.exp(mode[logs])
    room = np.minimum(prior.F @ mode - low, high - prior.F @ mode)
    names = np.array(prior.names, dtype=object)
    if (edge := ~(room > _EDGE * np.linalg.norm(prior.F @ root, axis=1))).any():
        raise _on_edge(list(names[edge]))

    def outside(values: np.ndarray) -> np.ndarray:
        return (values @ prior.F.T <= low) | (values @ prior.F.T >= high)

    random = np.random.default_rng(seed)
    values = mode + _balanced_normal(random, draws, density.size) @ root.T
    cut = outside(values)
    for _ in range(_MAX_REDRAWS):
        if not (again := outside(values).any(axis=1)).any():
            break
        values[again] = mode + random.normal(size=(again.sum(), density.size)) @ root.T
    else:
        raise _on_edge(list(names[cut.any(axis=0)]))
    values[:, logs] = np.log(values[:, logs])

    doubts = []
    if (share := cut.any(axis=1).mean()) > _NOTABLE:
        doubts.append(
            f"The normal approximation is poor: {share:.0%} of it lay beyond the limits of "
            f"{listing(names[cut.any(axis=0)])} and was cut off, so its mean is not the mode. "
            "Use sample()."
        )
    if len(modes) > 1 and modes[1].log_mass > modes[0].log_mass + np.log(_NOTABLE):
        doubts.append(
            "The posterior has several modes, and this is only the largest. Use sample()."
        )
    return values @ prior.B.T, doubts


def _named_mode(density: Density, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the psi that is highest without the logs' Jacobian, and a root of its covariance."""
    jacobian = density.prior.F[density.prior.logged].sum(axis=0)

    def objective(psi: np.ndarray) -> Derivatives:
        value, gradient, curvature = add_tuples(*density.parts(psi))
        return value - jacobian @ psi, gradient - jacobian, curvature

    reach = np.r_[extra_reach(density.likelihood), np.full(density.size - density.informed, np.inf)]
    found = maximise(objective, start, tolerance=1e-9, reach=reach)
    if not found.converged:
        limited = density.bounds.bounded | density.prior.logged
        raise _on_edge([name for name, x in zip(density.prior.names, limited, strict=True) if x])
    return found.point, inverse_root(found.curvature)


def _leaves_range(likelihood: Likelihood, point: np.ndarray) -> bool:
    def count(rows: Rows) -> int:
        eta = likelihood.predictors(likelihood.block(rows), point)[0]
        return int(likelihood.family.outside(eta).sum())

    return likelihood.design.sample.reduce(count, width=likelihood.width) > 0


def _on_edge(names: list[str]) -> RegcompareError:
    return RegcompareError(
        f"The posterior is highest at a limit of {listing(names)}, where a normal approximation "
        "does not hold. Use sample()."
    )


def _balanced_normal(random: np.random.Generator, draws: int, d: int) -> np.ndarray:
    """Draw mirrored pairs with a mean of exactly 0 and, given d pairs, exactly unit covariance."""
    half = random.normal(size=(draws // 2, d))
    if len(half) >= d:
        Q, R = linalg.qr(half, mode="economic")
        half = Q * np.sign(R.diagonal()) * np.sqrt((draws - 1) / 2)
    return random.permutation(np.vstack([half, -half, np.zeros((draws % 2, d))]))
