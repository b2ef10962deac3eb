"""Cheaper forms of a log likelihood, each used only where its error is measured to be negligible.

A log density that is off by at most e changes no probability by more than a factor of exp(2e).
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from regcompare.bayes.density import Density, LogLikelihood
from regcompare.solve import Block
from regcompare.solve.newton import inverse_root

_SINGLE_ABOVE = 200  # rows
# With fewer rows the cubic is seldom close enough, and with more parameters it saves little.
_CUBIC_ROWS, _CUBIC_ROWS_PER_SQUARE, _CUBIC_PARAMETERS = 20_000, 300, 40
_STEP = 0.25  # in standard errors


def shortcuts(density: Density, psi: np.ndarray, allowed: float) -> Iterator[LogLikelihood]:
    """Yield the shortcuts, fastest first, whose error over the points `psi` is `allowed`."""
    likelihood, d = density.likelihood, density.informed
    rows = likelihood.design.sample.size
    if likelihood.is_linear or rows <= _SINGLE_ABOVE:
        return
    long = rows >= max(_CUBIC_ROWS, _CUBIC_ROWS_PER_SQUARE * d * d) and d <= _CUBIC_PARAMETERS
    if long and not likelihood.family.can_leave_range:
        _, slope, curvature = likelihood.evaluate(centre := psi[:, :d].mean(axis=0))
        if np.isfinite(curvature).all():
            cubic = Cubic(density, centre, slope, curvature)
            if error(density, cubic, psi) < allowed:
                yield cubic
    single = single_precision(density)
    if error(density, single, psi) < allowed:
        yield single


def error(density: Density, shortcut: LogLikelihood, psi: np.ndarray) -> float:
    """Return how far a shortcut moves the log density, less what all the points share."""
    points = psi[:, : density.informed]
    return float(np.ptp(shortcut(points, True)[0] - density.over(density.blocks, points)[0]) / 2)


def single_precision(density: Density) -> LogLikelihood:
    """Return the log likelihood with each row's terms in float32."""

    def cast(part: Any) -> Any:
        return None if part is None else part.astype(np.float32)

    blocks = [Block(*map(cast, block)) for block in density.blocks]
    return lambda point, value: density.over(blocks, point.astype(np.float32), value)


class Cubic:
    """The log likelihood's Taylor expansion to third order, which needs no rows.

    Within a few standard errors of `centre`, what it leaves out falls as 1 / rows.
    """

    def __init__(
        self, density: Density, centre: np.ndarray, slope: np.ndarray, curvature: np.ndarray
    ) -> None:
        self.centre, d = centre, len(centre)
        root = inverse_root(curvature)
        self.whiten = np.linalg.inv(root.T)
        self.slope, self.curvature = slope @ root, root.T @ curvature @ root

        # A step of e_i + e_j moves the gradient by T_ij + (T_ii + T_jj) / 2 beyond the curvature.
        i, j = np.triu_indices(d)
        z = _STEP * (np.eye(d)[i] + np.eye(d)[j])
        chunks = np.split(centre + z @ root.T, range(density.walkers, len(z), density.walkers))
        gradient = functools.partial(density.over, density.blocks, value=False)
        slopes = np.vstack([gradient(chunk)[1] for chunk in chunks]) @ root
        left = (slopes - self.slope + z @ self.curvature) / _STEP**2
        halves = left[i == j] / 4
        third = np.empty((d, d, d))
        third[i, j] = third[j, i] = left - halves[i] - halves[j]
        self.third = third.reshape(d * d, d)

    def __call__(self, point: np.ndarray, value: bool = True) -> tuple[Any, np.ndarray]:
        z = (point - self.centre) @ self.whiten
        second = -z @ self.curvature
        third = (z[:, :, None] * z[:, None]).reshape(len(z), -1) @ self.third / 2
        total = (z * (self.slope + second / 2 + third / 3)).sum(axis=1)
        return total, (self.slope + second + third) @ self.whiten.T
