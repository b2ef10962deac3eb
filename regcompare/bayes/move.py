"""An emcee move that is exact for a normal posterior and corrects for any other.

In coordinates z whitened by a normal approximation, Hamiltonian motion under that normal is a
rotation of z into its momentum. A quarter turn gives an independent draw. What the approximation
misses is applied as a few kicks along the way, and a Metropolis test makes the result exact.
Walkers never interact, so each is a chain of its own for R-hat and ESS.
"""

from typing import Any

import emcee
import numpy as np

from regcompare.bayes.density import Density
from regcompare.bayes.modes import Gaussian


class WhitenedMove(emcee.moves.Move):
    """A quarter turn in `kicks` steps. The state's blobs hold the gradient at each walker."""

    def __init__(self, density: Density, reference: Gaussian, kicks: int = 1) -> None:
        self.density, self.kicks = density, kicks
        self.refer_to(reference)

    def refer_to(self, reference: Gaussian) -> None:
        self.reference, self.whiten = reference, np.linalg.inv(reference.root).T

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, np.ndarray]:
        centre, root, _ = self.reference
        walkers = len(state.coords)
        z = (state.coords - centre) @ self.whiten
        momentum = model.random.standard_normal(z.shape)
        before = state.log_prob - 0.5 * (momentum * momentum).sum(axis=1)
        angle = np.pi / 2 / self.kicks
        cos, sin = np.cos(angle), np.sin(angle)

        momentum += angle / 2 * (state.blobs @ root + z)
        for remaining in range(self.kicks - 1, -1, -1):
            z, momentum = cos * z + sin * momentum, cos * momentum - sin * z
            x = centre + z @ root.T
            value, gradient = self.density(x, value=not remaining)
            momentum += (angle if remaining else angle / 2) * (gradient @ root + z)

        after = value - 0.5 * (momentum * momentum).sum(axis=1)
        accepted = after - before > -model.random.standard_exponential(walkers)  # NaN rejects
        return self.update(state, emcee.State(x, value, gradient), accepted), accepted
