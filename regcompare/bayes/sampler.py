"""Run emcee until the draws keep the sampler's promise, or a cap is reached.

The promise: every parameter has bulk ESS of at least half the draws, tail ESS of at least a
quarter, and R-hat of at most 1.01. A run that falls short is doubled and thinned, so the number
of draws returned is always the number asked for.
"""

import math
from collections.abc import Callable

import emcee
import numpy as np
from scipy import linalg

from regcompare.bayes.convergence import shortfall
from regcompare.bayes.density import Density
from regcompare.bayes.modes import Gaussian, find_modes
from regcompare.bayes.move import WhitenedMove
from regcompare.parallel import single_blas
from regcompare.progress import Progress

MAX_THINNING = 32
MAX_KICKS = 16
_WINDOW = 10  # warm-up steps between adjustments
_GOOD_ACCEPTANCE = 0.85
_DISPERSION = 1.5  # of the starting points, in posterior SDs


def count_walkers(draws: int) -> int:
    """Choose many walkers, for speed, but with about 100 steps each, for R-hat."""
    most = min(max(draws // 100, 4), 64)
    return next((n for n in range(most, max(most // 2, 3), -1) if draws % n == 0), most)


class _Run:
    """One emcee ensemble with its current state."""

    def __init__(self, density: Density, walkers: int, seed: int, progress: Progress) -> None:
        self.density, self.progress = density, progress
        self.random = np.random.RandomState(np.random.MT19937(seed))
        self.modes = find_modes(density)
        self.move = WhitenedMove(density, self.modes[0])
        self.sampler = emcee.EnsembleSampler(
            walkers, density.size, lambda x: density(x)[0], moves=self.move, vectorize=True
        )
        x, value, gradient = self._starts(walkers)
        self.state = emcee.State(x, value, gradient, self.random.get_state())

    def _starts(self, walkers: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        homes = [self.modes[i % len(self.modes)] for i in range(walkers)]
        centres = np.array([home.centre for home in homes])
        steps = np.array(
            [home.root @ self.random.standard_normal(len(home.root)) for home in homes]
        )
        steps *= _DISPERSION
        for _ in range(60):
            value, gradient = self.density(centres + steps)
            bad = ~np.isfinite(value + gradient.sum(axis=1))
            if not bad.any():
                break
            steps[bad] /= 2
        return centres + steps, value, gradient

    def advance(self, steps: int, thin: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return the next (steps, walkers, d) points and their gradients."""
        x, gradients = [], []
        for self.state in self.sampler.sample(  # noqa: B020
            self.state, iterations=steps, thin_by=thin, store=False, skip_initial_state_check=True
        ):
            x.append(self.state.coords.copy())
            gradients.append(self.state.blobs.copy())
            self.progress.step()
        return np.array(x), np.array(gradients)

    def warm_up(self) -> None:
        """Tune the normal approximation and the number of kicks. These draws are discarded."""
        self.advance(3)
        for window in range(12):
            x, gradients = self.advance(_WINDOW)
            moved = (x[1:] != x[:-1]).any(axis=2)
            stuck = ~moved.any(axis=0)
            if moved.mean() >= _GOOD_ACCEPTANCE and not stuck.any():
                return
            if stuck.any() and not stuck.all():  # they began where the slope is too steep
                donors = self.random.choice(np.flatnonzero(~stuck), stuck.sum())
                for part in (self.state.coords, self.state.log_prob, self.state.blobs):
                    part[stuck] = part[donors]
                self.move.refer_to(_refitted(self.move, x[:, ~stuck], gradients[:, ~stuck]))
            elif not stuck.any():
                self.move.refer_to(_refitted(self.move, x, gradients))
            if window or moved.mean() < 0.7:
                self.move.kicks = min(self.move.kicks + 1 + self.move.kicks // 3, MAX_KICKS)


def _refitted(move: WhitenedMove, x: np.ndarray, gradients: np.ndarray) -> Gaussian:
    """Return the normal whose gradients best match the posterior's at the points visited.

    Its covariance is the geometric mean of that of the points and the inverse of that of the
    gradients, which is exact for a normal posterior however few the points.
    """
    centre, root, _ = move.reference
    d = len(centre)
    z, g = (x.reshape(-1, d) - centre) @ move.whiten, gradients.reshape(-1, d) @ root
    inertia = np.eye(d) * d / len(z)
    lower = linalg.cholesky(np.atleast_2d(np.cov(z.T)) + inertia, lower=True)
    values, vectors = linalg.eigh(lower.T @ (np.atleast_2d(np.cov(g.T)) + inertia) @ lower)
    change = lower @ vectors / values**0.25
    return Gaussian(centre + root @ z.mean(axis=0), root @ change)


def run(
    density: Density, draws: int, seed: int, report: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, str | None]:
    """Return (walkers, steps, d) draws as `report` gives them, and any broken promise."""
    walkers = count_walkers(draws)
    steps = math.ceil(draws / walkers)
    with (
        Progress(steps + _WINDOW + 3, "Sampling") as progress,
        single_blas(),
        np.errstate(all="ignore"),
    ):
        ensemble = _Run(density, walkers, seed, progress)
        ensemble.warm_up()
        progress.total = progress.done + steps
        x, thin = ensemble.advance(steps)[0], 1
        while True:
            chains = report(x.swapaxes(0, 1))
            problem = shortfall(chains, draws)
            if problem is None or thin >= MAX_THINNING:
                return chains, problem
            kept, thin = x[(steps - 1) % 2 :: 2], 2 * thin
            progress.total += steps - len(kept)
            x = np.concatenate([kept, ensemble.advance(steps - len(kept), thin)[0]])
