"""Run emcee until the draws keep the sampler's promise, or a cap is reached.

The promise: every parameter has bulk ESS of at least half the draws, tail ESS of at least a
quarter, and R-hat of at most 1.01. A run that falls short is doubled and thinned, so the number
of draws returned is always the number asked for. Nothing is tuned while draws are being kept.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import emcee
import numpy as np
from scipy import linalg

from regcompare.bayes import convergence
from regcompare.bayes.density import Density
from regcompare.bayes.funnel import Funnel, has_funnel, is_conjugate, mode_given_sigma
from regcompare.bayes.joint import JointPrior
from regcompare.bayes.modes import MAX_MODES, Gaussian, data_start, find_modes, within_range
from regcompare.bayes.move import Space, WhitenedMove
from regcompare.bayes.shortcuts import error, shortcuts
from regcompare.parallel import THREADS, single_blas
from regcompare.progress import Progress
from regcompare.solve import Likelihood
from regcompare.solve.newton import inverse_root

MAX_THINNING = 32
MAX_KICKS = 24
_BURN, _WINDOW, _MAX_WINDOWS = 2, 6, 14  # warm-up: steps, steps between adjustments, adjustments
_CHEAP_KICKS = 4  # up to here, one more kick costs less than the longer run that it saves
_DISPERSION = 1.5  # of the starting points, in posterior SDs
_MUCH_DATA = 100_000  # rows × columns
_FARTHEST = 8  # draws
_ERROR = 0.25  # allowed to a shortcut, in units of 1 / sqrt(draws)


def _plan(likelihood: Likelihood, draws: int) -> tuple[int, int]:
    """Choose many walkers, for speed, but with enough steps each for R-hat.

    On much data the cost is per draw, so fewer walkers lose nothing and waste less on warm-up.
    However few draws are wanted, the run is large enough that chance alone seldom lifts R-hat
    over its limit.
    """
    if likelihood.is_linear:  # its draws are nearly independent; on shorter chains ESS reads high
        steps, least = 80, 4000
    elif likelihood.design.sample.size * likelihood.basis.rank > _MUCH_DATA:
        steps, least = 200, 1200
    else:
        steps, least = 100, 2000
    total = max(draws, least)
    most = min(total, 6400) // steps
    walkers = next((n for n in range(most, most // 2, -1) if total % n == 0), most)
    return walkers, math.ceil(total / walkers)


def _coordinates(density: Density) -> tuple[Space, list[Gaussian]]:
    """Return the space to sample in, and a normal approximation to each mode there."""
    if not has_funnel(density):
        return density, [within_range(density, mode) for mode in find_modes(density)]
    if is_conjugate(density):
        anchor = data_start(density)
    elif density.likelihood.basis.rank >= density.likelihood.outcome.nobs:
        anchor = mode_given_sigma(density, data_start(density))
    elif len(modes := find_modes(density)) == 1:
        anchor = density.psi(modes[0].centre)
    else:
        return density, modes
    return Funnel(density, anchor), [Gaussian(np.zeros(density.size), np.eye(density.size))]


class _Sampler(emcee.EnsembleSampler):
    random_state = None  # the move has its own generator, and copying emcee's at each step is slow


class _Ensemble:
    """An emcee sampler with its current state."""

    def __init__(
        self, density: Density, space: Space, modes: list[Gaussian], seed: int, progress: Progress
    ) -> None:
        self.space, self.progress, walkers = space, progress, density.walkers
        self.walled = density.likelihood.family.can_leave_range
        self.random = np.random.default_rng(seed)
        self.move = WhitenedMove(space, modes, self.random)
        self.sampler = _Sampler(
            walkers, space.size, lambda x: space(x)[0], moves=self.move, vectorize=True
        )
        self.state = emcee.State(*self._starts(walkers))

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
            if passed.mean() >= self.target and not stuck.any():
                return
            if not stuck.all():
                # A stuck walker began where the slope is too steep for the turn.
                donors = self.random.choice(np.flatnonzero(~stuck), stuck.sum())
                for part in (self.state.coords, self.state.log_prob, self.state.blobs):
                    part[stuck] = part[donors]
                self.refit(x[:, ~stuck], gradients[:, ~stuck])
            if stuck.all() or passed[~stuck].mean() < self.target - (0 if window else 0.1):
                self.add_kicks()

    @property
    def target(self) -> float:
        """The share of turns that should pass. A second kick doubles the work, so it can wait."""
        if not self.move.kicks:
            return 0.6
        return 0.9 if 1 < self.move.kicks < _CHEAP_KICKS else 0.82

    def add_kicks(self) -> None:
        move = self.move
        if self.walled and not 0 < move.kicks < _CHEAP_KICKS:
            # Kicks have not helped, so turns end past the mean's range, which no gradient shows.
            move.kicks, move.careful = 0, True
        else:
            move.kicks = min(move.kicks + 1 + move.kicks // 3, MAX_KICKS)

    def refit(self, x: np.ndarray, gradients: np.ndarray) -> None:
        """Fit each mode's normal approximation to the points that belong to it."""
        x, gradients = (each.reshape(-1, self.space.size) for each in (x, gradients))
        home = self.move.membership(x).argmax(axis=1)
        self.move.refer_to(
            [
                _refitted(mode, x[home == i], gradients[home == i] if self.move.kicks else None)
                for i, mode in enumerate(self.move.modes)
            ]
        )


def _refitted(mode: Gaussian, x: np.ndarray, gradients: np.ndarray | None) -> Gaussian:
    """Return the normal whose gradients best match the posterior's at the points visited.

    Its covariance is the geometric mean of that of the points and the inverse of that of the
    gradients, which is exact for a normal posterior however few the points. Without gradients, it
    has the points' own mean and covariance.
    """
    centre, root, log_mass = mode
    if len(x) < 20:
        return mode
    z, inertia = np.linalg.solve(root, (x - centre).T).T, np.eye(len(root)) * len(root) / len(x)

    def spread(points: np.ndarray) -> np.ndarray:
        return np.atleast_2d(np.cov(points.T)) + inertia

    if gradients is None:
        return Gaussian(x.mean(axis=0), root @ linalg.cholesky(spread(z), lower=True), log_mass)
    g = gradients @ root
    # One walker far out in a heavy tail, or against a wall, must not set the scale for all.
    sizes = [np.linalg.norm(each - np.median(each, axis=0), axis=1) for each in (z, g)]
    usual = (sizes[0] <= 6 * np.median(sizes[0])) & (sizes[1] <= 6 * np.median(sizes[1]))
    z, g = z[usual], g[usual]
    lower = linalg.cholesky(spread(z), lower=True)
    values, vectors = linalg.eigh(lower.T @ spread(g) @ lower)
    change = lower @ (vectors / values**0.25) @ vectors.T
    # Where the posterior is normal, the mean gradient cancels the noise in the mean point.
    middle = z.mean(axis=0) + change @ (g.mean(axis=0) @ change)
    return Gaussian(centre + root @ middle, root @ change, log_mass)


def _keep_promise(
    ensemble: _Ensemble, prior: JointPrior, draws: int, steps: int
) -> tuple[np.ndarray, convergence.Diagnostics]:
    """Return (walkers, steps, d) values of psi, and the diagnostics of `draws` of them."""
    progress, thin = ensemble.progress, 1
    progress.total = progress.done + steps
    x, gradients = ensemble.advance(steps)
    while True:
        psi = ensemble.space.psi(x.reshape(-1, x.shape[2])).reshape(x.shape).swapaxes(0, 1)
        named = psi @ prior.B.T
        named[..., prior.logged] = np.exp(named[..., prior.logged])
        found = convergence.diagnose(named)
        if (returned := _returned(named, draws)).size < named.size:
            found = convergence.diagnose(returned) | {"r_hat": found["r_hat"]}
        ess = found["ess_bulk"].min()
        hopeless = thin >= MAX_THINNING / 4 and not ess * MAX_THINNING / thin > draws / 8
        if not convergence.shortfall(found, draws) or hopeless or thin >= MAX_THINNING:
            return psi, found
        kept, thin = x[(steps - 1) % 2 :: 2], 2 * thin
        if thin > 2 or not ess > draws / 4:  # no near miss: tune and restart
            if np.mean(ensemble.move.turned) < ensemble.target:
                ensemble.add_kicks()
            ensemble.refit(x[-len(gradients) :], gradients)
            ensemble.move.careful, kept = True, x[:0]
        progress.total += steps - len(kept)
        x, gradients = ensemble.advance(steps - len(kept), thin)
        x = np.concatenate([kept, x])


def run(
    likelihood: Likelihood, prior: JointPrior, draws: int, seed: int
) -> tuple[np.ndarray, convergence.Diagnostics, str | None]:
    """Return (walkers, steps, d) draws of the parameters, diagnostics, and any broken promise."""
    walkers, steps = _plan(likelihood, draws)
    density, allowed = Density(likelihood, prior, walkers), _ERROR / math.sqrt(draws)
    with (
        Progress(steps + _BURN + _WINDOW, "Sampling") as progress,
        single_blas(),
        ThreadPoolExecutor(THREADS) as pool,
        np.errstate(all="ignore"),
    ):
        density.map = pool.map
        space, modes = _coordinates(density)
        ensemble = _Ensemble(density, space, modes, seed, progress)
        for shortcut in chain(
            shortcuts(density, space.psi(ensemble.state.coords), allowed), [None]
        ):
            density.shortcut = shortcut
            if shortcut:
                ensemble.state.log_prob = space(ensemble.state.coords)[0]
            ensemble.warm_up()
            psi, found = _keep_promise(ensemble, prior, draws, steps)
            if not shortcut or error(density, shortcut, _outermost(psi)) < allowed:
                break
            density.shortcut = None
            ensemble = _Ensemble(density, space, modes, seed, progress)
    problem = convergence.shortfall(found, draws)
    if len(modes) > MAX_MODES:
        problem = f"it has more than {MAX_MODES} modes, and the sampler may have missed some"
    return _returned(psi, draws) @ prior.B.T, found, problem


def _returned(chains: np.ndarray, draws: int) -> np.ndarray:
    """Return the part of a run that holds `draws`, in at least four chains."""
    fewest = max(math.ceil(draws / chains.shape[1]), 4)
    even = (n for n in range(fewest, min(2 * fewest, len(chains) + 1)) if draws % n == 0)
    walkers = next(even, fewest)
    return chains[:walkers, -math.ceil(draws / walkers) :]


def _outermost(psi: np.ndarray) -> np.ndarray:
    """Return the draws farthest from the centre, and those in which a parameter is most extreme."""
    pooled = psi.reshape(-1, psi.shape[-1])
    z = np.nan_to_num(pooled - pooled.mean(axis=0))
    whitened = z @ inverse_root(z.T @ z, ridge=1e-12)
    farthest = np.einsum("ij,ij->i", whitened, whitened).argsort()[-_FARTHEST:]
    return pooled[np.unique(np.r_[farthest, pooled.argmin(axis=0), pooled.argmax(axis=0)])]
