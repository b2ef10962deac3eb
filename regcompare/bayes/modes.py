"""Find the posterior's modes, which give the sampler its coordinates."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from regcompare.bayes.density import Density
from regcompare.errors import RegcompareError
from regcompare.solve import maximise
from regcompare.solve.maximum import constant_start, extra_reach, extra_start, fit_mean
from regcompare.solve.newton import inverse_root

_NEGLIGIBLE = 10.0  # a mode with this much less log mass than the best is left out
_SEPARATED_STEPS = 15  # a fit that takes more is on its way to infinity


class Gaussian(NamedTuple):
    """A normal approximation: x = centre + root @ z."""

    centre: np.ndarray
    root: np.ndarray
    log_mass: float = 0.0


def find_modes(density: Density) -> list[Gaussian]:
    """Return the distinct modes that matter, the heaviest first.

    A tight prior far from the data can make two, so the search starts from both.
    """
    modes: list[Gaussian] = []
    reach = np.full(density.size, np.inf)
    reach[: density.informed] = extra_reach(density.likelihood)
    if density.bounds.count:
        reach = np.where(np.arange(density.size) < density.bounds.count, 2.0, np.inf)
    for start in _starts(density):
        found = maximise(
            density.derivatives, density.bounds.free(start), tolerance=1e-4, reach=reach
        )
        if found.converged:
            root = inverse_root(found.curvature)
            gaps = [linalg.norm(np.linalg.solve(root, found.point - old.centre)) for old in modes]
            if all(gap > 0.5 for gap in gaps):
                modes.append(Gaussian(found.point, root, found.value + np.linalg.slogdet(root)[1]))
    if not modes:
        raise RegcompareError(
            "The posterior has no mode, so it is probably improper. Replace flat priors with "
            "proper ones, such as rc.Normal(0, 2.5), or leave them to the defaults."
        )
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE]


def _starts(density: Density) -> list[np.ndarray]:
    likelihood, prior = density.likelihood, density.prior
    mean = fit_mean(likelihood)
    if not mean.converged or mean.steps > _SEPARATED_STEPS:
        start = constant_start(likelihood)
        mean = mean._replace(point=start, value=likelihood.evaluate(start)[0])
    fitted = np.zeros(density.size)
    extra = extra_start(likelihood, mean)
    fitted[: density.informed] = np.r_[mean.point, np.where(np.isinf(extra), 3.0, extra)]
    if not prior.given.any():
        return [fitted]
    centres = np.array([each.centre for each in prior.priors])
    own = prior.given & ~np.isnan(centres) & ~prior.logged
    return [fitted, np.linalg.solve(prior.F, np.where(own, centres, prior.F @ fitted))]
