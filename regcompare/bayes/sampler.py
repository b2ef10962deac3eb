"""Run emcee until the draws keep the sampler's promise, or a cap is reached.

The promise: every parameter has bulk ESS of at least half the draws, tail ESS of at least a
quarter, and R-hat of at most 1.01. A run that falls short is doubled and thinned, so the number
of draws returned is always the number asked for. Nothing is tuned while draws are being kept.
"""

import math

import emcee
import numpy as np
from scipy import linalg

from regcompare.bayes import convergence
from regcompare.bayes.density import Density
from regcompare.bayes.funnel import Funnel, has_funnel, is_conjugate, mode_given_sigma
from regcompare.bayes.modes import MAX_MODES, Gaussian, data_start, find_modes
from regcompare.bayes.move import Space, WhitenedMove
from regcompare.parallel import single_blas
from regcompare.progress import Progress

MAX_THINNING = 32
MAX_KICKS = 24
_BURN, _WINDOW, _MAX_WINDOWS = 2, 6, 14  # warm-up: steps, steps between adjustments, adjustments
_GOOD_ACCEPTANCE = 0.8
_DISPERSION = 1.5  # of the starting points, in posterior SDs
_SINGLE_ABOVE = 400  # rows
_ROUNDING = 0.25  # the error allowed to single precision, in units of 1 / sqrt(draws)


def count_walkers(draws: int) -> int:
    """Choose many walkers, for speed, but with about 100 steps each, for R-hat."""
    most = min(max(draws // 100, 4), 64)
    return next((n for n in range(most, max(most // 2, 3), -1) if draws % n == 0), most)


def _coordinates(density: Density) -> tuple[Space, list[Gaussian]]:
    """Return the space to sample in, and a normal approximation to each mode there."""
    if not has_funnel(density):
        return density, find_modes(density)
    if is_conjugate(density):
        anchor = data_start(density)
    elif density.likelihood.basis.rank >= density.likelihood.outcome.nobs:
        anchor = mode_given_sigma(density, data_start(density))
    elif len(modes := find_modes(density)) == 1:
        anchor = density.psi(modes[0].centre)
    else:
        return density, modes
    return Funnel(density, anchor), [Gaussian(np.zeros(density.size), np.eye(density.size))]


class _Ensemble:
    """An emcee sampler with its current state."""

    def __init__(
        self, space: Space, modes: list[Gaussian], walkers: int, seed: int, progress: Progress
    ) -> None:
        self.space, self.progress = space, progress
        self.random = np.random.default_rng(seed)
        self.move = WhitenedMove(space, modes)
        self.sampler = emcee.EnsembleSampler(
            walkers, space.size, lambda x: space(x)[0], moves=self.move, vectorize=True
        )
        stream = np.random.RandomState(self.random.integers(2**32, size=4))
        self.state = emcee.State(*self._starts(walkers), stream.get_state())

    def _starts(self, walkers: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        homes = [self.move.modes[i % len(self.move.modes)] for i in range(walkers)]
        centres = np.array([home.centre for home in homes])
        steps = np.array([home.root @ self.random.normal(size=self.space.size) for home in homes])
        steps *= _DISPERSION
        for _ in range(60):
            value, gradient = self.space(centres + steps)
            bad = ~np.isfinite(value + gradient.sum(axis=1))
            if not bad.any():
                break
            steps[bad] /= 2
        return centres + steps, value, gradient

    def advance(self, steps: int, thin: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return the next (steps, walkers, d) points and their gradients."""
        x, gradients = [], []
        self.move.turned.clear()
        for self.state in self.sampler.sample(  # noqa: B020
            self.state, iterations=steps, thin_by=thin, store=False, skip_initial_state_check=True
        ):
            x.append(self.state.coords)
            gradients.append(self.state.blobs)
            self.progress.step()
        return np.array(x), np.array(gradients)

    def warm_up(self) -> None:
        """Tune the normal approximations and the number of kicks. These draws are discarded."""
        self.advance(_BURN)
        for window in range(_MAX_WINDOWS):
            x, gradients = self.advance(_WINDOW + 2 * window)
            passed = np.mean(self.move.turned, axis=0)
            stuck = passed == 0
            if passed.mean() >= _GOOD_ACCEPTANCE and not stuck.any():
                return
            if not stuck.all():
                # A stuck walker began where the slope is too steep for the turn.
                donors = self.random.choice(np.flatnonzero(~stuck), stuck.sum())
                for part in (self.state.coords, self.state.log_prob, self.state.blobs):
                    part[stuck] = part[donors]
                self.refit(x[:, ~stuck], gradients[:, ~stuck])
            if passed[~stuck].sum() <= (0.8 if window else 0.7) * (~stuck).sum():
                self.add_kicks()

    def add_kicks(self) -> None:
        self.move.kicks = min(self.move.kicks + 1 + self.move.kicks // 3, MAX_KICKS)

    def refit(self, x: np.ndarray, gradients: np.ndarray) -> None:
        """Fit each mode's normal approximation to the points that belong to it."""
        x, gradients = (each.reshape(-1, self.space.size) for each in (x, gradients))
        home = self.move.membership(x).argmax(axis=1)
        self.move.refer_to(
            [
                _refitted(mode, x[home == i], gradients[home == i])
                for i, mode in enumerate(self.move.modes)
            ]
        )


def _refitted(mode: Gaussian, x: np.ndarray, gradients: np.ndarray) -> Gaussian:
    """Return the normal whose gradients best match the posterior's at the points visited.

    Its covariance is the geometric mean of that of the points and the inverse of that of the
    gradients, which is exact for a normal posterior however few the points.
    """
    centre, root, log_mass = mode
    if len(x) < 20:
        return mode
    z, g = np.linalg.solve(root, (x - centre).T).T, gradients @ root
    # One walker far out in a heavy tail, or against a wall, must not set the scale for all.
    sizes = [np.linalg.norm(each - np.median(each, axis=0), axis=1) for each in (z, g)]
    usual = (sizes[0] <= 6 * np.median(sizes[0])) & (sizes[1] <= 6 * np.median(sizes[1]))
    z, g = z[usual], g[usual]
    inertia = np.eye(len(centre)) * len(centre) / len(z)
    lower = linalg.cholesky(np.atleast_2d(np.cov(z.T)) + inertia, lower=True)
    values, vectors = linalg.eigh(lower.T @ (np.atleast_2d(np.cov(g.T)) + inertia) @ lower)
    change = lower @ vectors / values**0.25
    # Where the posterior is normal, the mean gradient cancels the noise in the mean point.
    middle = z.mean(axis=0) + change @ (g.mean(axis=0) @ change)
    return Gaussian(centre + root @ middle, root @ change, log_mass)


def _keep_promise(
    ensemble: _Ensemble, B: np.ndarray, draws: int, steps: int
) -> tuple[np.ndarray, str | None]:
    """Return (walkers, steps, d) values of psi, and how they break the promise if they do."""
    progress, thin = ensemble.progress, 1
    progress.total = progress.done + steps
    x, gradients = ensemble.advance(steps)
    while True:
        psi = ensemble.space.psi(x.reshape(-1, len(B))).reshape(x.shape).swapaxes(0, 1)
        found = convergence.diagnose(psi @ B.T)
        problem = convergence.shortfall(found, draws)
        if problem is None or thin >= MAX_THINNING:
            return psi, problem
        kept, thin = x[(steps - 1) % 2 :: 2], 2 * thin
        if thin > 2 or not found["ess_bulk"].min() > draws / 4:  # no near miss: tune and restart
            if np.mean(ensemble.move.turned) < _GOOD_ACCEPTANCE:
                ensemble.add_kicks()
            ensemble.refit(x[-len(gradients) :], gradients)
            ensemble.move.careful, kept = True, x[:0]
        progress.total += steps - len(kept)
        x, gradients = ensemble.advance(steps - len(kept), thin)
        x = np.concatenate([kept, x])


def run(density: Density, draws: int, seed: int) -> tuple[np.ndarray, str | None]:
    """Return (walkers, steps, d) draws of the parameters, and any broken promise."""
    walkers, likelihood = count_walkers(draws), density.likelihood
    steps, allowed = math.ceil(draws / walkers), _ROUNDING / math.sqrt(draws)
    with (
        Progress(steps + _BURN + _WINDOW, "Sampling") as progress,
        single_blas(),
        np.errstate(all="ignore"),
    ):
        space, modes = _coordinates(density)
        ensemble = _Ensemble(space, modes, walkers, seed, progress)
        if not likelihood.is_linear and likelihood.design.sample.size > _SINGLE_ABOVE:
            density.single = density.rounding_error(space.psi(ensemble.state.coords)) < allowed
        while True:
            if density.single:
                ensemble.state.log_prob = space(ensemble.state.coords)[0]
            ensemble.warm_up()
            psi, problem = _keep_promise(ensemble, density.prior.B, draws, steps)
            if not density.single or density.rounding_error(_outermost(psi)) < allowed:
                break
            density.single = False
            ensemble = _Ensemble(space, modes, walkers, seed, progress)
    if len(modes) > MAX_MODES:
        problem = f"it has more than {MAX_MODES} modes, and the sampler may have missed some"
    return psi @ density.prior.B.T, problem


def _outermost(psi: np.ndarray) -> np.ndarray:
    """Return the draws in which some parameter is at its lowest or highest."""
    pooled = psi.reshape(-1, psi.shape[-1])
    return pooled[np.union1d(pooled.argmin(axis=0), pooled.argmax(axis=0))]
