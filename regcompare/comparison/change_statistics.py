"""The numbers that `change` and `decompose` take from each model.

Each is a function of one model's coefficients, and perhaps of the rows too. It is written in the
two forms that joint inference needs: expanded about an estimate, for the sandwich, and evaluated
under many sets of row weights, for the Bayesian bootstrap. A table is a `Plan`: fixed sums and
differences of such numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from regcompare.design import Rows
from regcompare.results.effects import Effect

Reweighted = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Takes (q, p) combinations of the coefficients to each row's (rows, q) influence on them.
Moves = Callable[[np.ndarray], np.ndarray]


class Expansion(NamedTuple):
    """q numbers at an estimate, with their (q, p) derivatives by the coefficients.

    `direct` gives the (rows, q) influence that each row has other than through the coefficients.
    Its second argument is None, or asks for leave-one-out influence and gives the rows'
    influence on the coefficients.
    """

    value: np.ndarray
    jacobian: np.ndarray
    direct: Callable[[Rows, Moves | None], np.ndarray] | None = None


class Statistic(Protocol):
    """q numbers from the model named `model`."""

    @property
    def model(self) -> str: ...

    def expand(self, beta: np.ndarray) -> Expansion:
        """Return the numbers and their slopes at one vector of coefficients."""

    def reweighted(self, rows: Rows) -> Reweighted:
        """Return the map from (draws, p) coefficients and (draws, rows) weights to (draws, q).

        The weights stand in place of the frequency weights.
        """


class Plan(NamedTuple):
    """The numbers ``C @ values``, where `values` strings together those of the statistics."""

    statistics: Sequence[Statistic]
    C: np.ndarray

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(each.model for each in self.statistics))

    def touched(self, marks: Sequence[np.ndarray]) -> np.ndarray:
        """Mark the results that use any marked value."""
        return (self.C != 0) @ np.concatenate(marks)


@dataclass(frozen=True)
class Coefficients:
    """Some of a model's coefficients."""

    model: str
    positions: list[int]

    def expand(self, beta: np.ndarray) -> Expansion:
        return Expansion(beta[self.positions], np.eye(len(beta))[self.positions])

    def reweighted(self, rows: Rows) -> Reweighted:
        return lambda beta, weights: beta[:, self.positions]


@dataclass(frozen=True)
class Averaged:
    """A variable's effects, which also depend on the rows that they are averaged over."""

    model: str
    effect: Effect

    def expand(self, beta: np.ndarray) -> Expansion:
        effect, shares = self.effect, self.effect.contributions(beta)
        return Expansion(effect.value(beta), effect.jacobian(beta), lambda rows, _: shares(rows))

    def reweighted(self, rows: Rows) -> Reweighted:
        effect, own = self.effect, self.effect.weights(rows)

        def values(beta: np.ndarray, weights: np.ndarray) -> np.ndarray:
            weights = weights * own
            sums = np.einsum("di,dis->ds", weights, effect.means(rows, beta))
            return effect.combine(sums / weights.sum(axis=1, keepdims=True))

        return values


def grams(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Z' diag(w) Z for each row w of `weights`, as (draws, k, k)."""
    k = Z.shape[1]
    found = np.empty((len(weights), k, k))
    for j in range(k):  # one product for each column keeps the memory at rows x k
        found[:, j, j:] = found[:, j:, j] = weights @ (Z[:, j:] * Z[:, j, None])
    return found
