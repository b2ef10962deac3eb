"""An emcee move that is exact for a normal posterior and corrects for any other.

In coordinates z whitened by a normal approximation, Hamiltonian motion under that normal is a
rotation of z into its momentum. A quarter turn gives an independent draw. What the approximation
misses is applied as a few kicks along the way, and a Metropolis test makes the result exact.
Walkers never interact, so each is a chain of its own for R-hat and ESS.
"""

from typing import Any, Protocol

import emcee
import numpy as np

from regcompare.bayes.modes import Gaussian

# A little past the quarter turn, which offsets the correlation that rejections bring.
_TURN = 0.5 * np.pi, 0.65 * np.pi
_SHORT_TURNS = 0.2  # their share, when careful
_TAIL = 4.0  # degrees of freedom of the t densities that share out the walkers among the modes


class Space(Protocol):
    """A log density on unbounded coordinates."""

    size: int

    def __call__(self, x: np.ndarray, /, value: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the value, if asked for, and the gradient at (walkers, size) points."""

    def psi(self, x: np.ndarray, /) -> np.ndarray:
        """Return the model's parameters."""


class WhitenedMove(emcee.moves.Move):
    """About a quarter turn in `kicks` steps. The state's blobs hold each walker's gradient.

    Attributes
    ----------
    kicks : int
        With 0 the turn ignores the gradient, and follows the normal approximation alone.
    careful : bool
        Whether to add short turns, which get into and out of tight corners, and jumps, which
        cross between modes and run along heavy tails.
    """

    def __init__(self, space: Space, modes: list[Gaussian], random: np.random.Generator) -> None:
        self.space, self.random = space, random
        self.kicks, self.careful = 1, len(modes) > 1
        self.turned: list[np.ndarray] = []  # which walkers' turns passed, step by step
        self.refer_to(modes)

    def refer_to(self, modes: list[Gaussian]) -> None:
        self.modes = modes
        self.centres, self.roots, self.log_masses = map(np.array, zip(*modes, strict=True))
        self.whiten = np.linalg.inv(self.roots).swapaxes(1, 2)
        self.log_volumes = np.linalg.slogdet(self.roots)[1]

    def membership(self, x: np.ndarray) -> np.ndarray:
        """Return the log probability, (walkers, modes), with which a point picks each mode."""
        squares = (((x - self.centres[:, None]) @ self.whiten) ** 2).sum(axis=2).T
        each = self.log_masses - self.log_volumes
        each = each - (_TAIL + self.space.size) / 2 * np.log1p(squares / _TAIL)
        return each - np.logaddexp.reduce(each, axis=1, keepdims=True)

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, np.ndarray]:
        accepted = self._attempt(self._turn, state)
        self.turned.append(accepted)
        if self.careful:
            accepted = accepted | self._attempt(self._jump, state)
        return state, accepted

    def _attempt(self, kind: Any, state: emcee.State) -> np.ndarray:
        """Let each walker pick a mode, propose from there, and take the Metropolis test."""
        walkers, several = len(state.coords), len(self.modes) > 1
        home: Any = 0
        if several:
            before = self.membership(state.coords)
            home = (before + self.random.gumbel(size=before.shape)).argmax(axis=1)
        z = _times(state.coords - self.centres[home], self.whiten[home])
        x, value, gradient, new_home, gain = kind(z, home, state.blobs)
        if several:  # the way back has to pick its mode too
            gain += self.membership(x)[range(walkers), new_home] - before[range(walkers), home]
        accepted = state.log_prob - value - gain < self.random.standard_exponential(walkers)
        state.coords = np.where(accepted[:, None], x, state.coords)  # NaN is never accepted
        state.blobs = np.where(accepted[:, None], gradient, state.blobs)
        state.log_prob = np.where(accepted, value, state.log_prob)
        return accepted

    def _turn(self, z: np.ndarray, home: Any, gradient: np.ndarray) -> tuple:
        centre, root = self.centres[home], self.roots[home]
        angle = self.random.uniform(*_TURN, (len(z), 1)) / (self.kicks or 1)
        if self.careful:
            angle *= np.minimum(self.random.random(angle.shape) / _SHORT_TURNS, 1) ** 2
        cos, sin, half = np.cos(angle), np.sin(angle), np.tan(angle / 2) * bool(self.kicks)
        momentum = self.random.standard_normal(z.shape)
        energy = (momentum * momentum).sum(axis=1)

        # Kicks of tan(angle / 2), not angle / 2, are exact for an error in the centre as well.
        momentum += half * (_times(gradient, root) + z)
        for remaining in reversed(range(self.kicks or 1)):
            z, momentum = cos * z + sin * momentum, cos * momentum - sin * z
            x = centre + _times(z, root.swapaxes(-1, -2))
            value, gradient = self.space(x, value=not remaining)
            momentum += (2 * half if remaining else half) * (_times(gradient, root) + z)
        return x, value, gradient, home, (energy - (momentum * momentum).sum(axis=1)) / 2

    def _jump(self, z: np.ndarray, home: Any, gradient: np.ndarray) -> tuple:
        """Go to the matching point of any mode, at a random multiple of the distance."""
        walkers, d = z.shape
        away = self.random.integers(len(self.modes), size=walkers) if len(self.modes) > 1 else 0
        spread = np.exp(self.random.uniform(np.log(0.5 / np.sqrt(d)), np.log(3), walkers))
        log_scale = spread * self.random.standard_normal(walkers)
        z = z * np.exp(log_scale)[:, None]
        x = self.centres[away] + _times(z, self.roots[away].swapaxes(-1, -2))
        gain = d * log_scale + self.log_volumes[away] - self.log_volumes[home]
        return x, *self.space(x), away, gain


def _times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply each row by one matrix, or by a matrix of its own."""
    return rows @ matrix if matrix.ndim == 2 else (rows[:, None] @ matrix)[:, 0]
