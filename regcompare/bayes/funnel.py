"""Coordinates that straighten the funnel between sigma and the coefficients.

The smaller sigma is, the tighter the data hold the coefficients, so no one normal approximation
fits when rows are few. But given s = log sigma, the coefficients are normal (exactly so in a
linear model with normal priors), and one basis makes their precision diagonal for every s: the
prior's share plus w(s) times the data's. That leaves the one-dimensional margin of s, which is
tabulated, with all its modes, and mapped to a normal. The table only shapes the coordinates. The
density in them is the exact one, Jacobian included.
"""

import numpy as np
from scipy import linalg, special

from regcompare.bayes.density import Density
from regcompare.bayes.modes import no_mode
from regcompare.bayes.priors import Flat, Normal
from regcompare.solve import maximise
from regcompare.solve.newton import Derivatives, inverse_root

_ROWS_PER_PARAMETER = 10  # with more, the funnel is too shallow to matter
_REACH = 32.0  # of the table, either side of the anchor's s
_DEPTH = 25.0  # cells further below the top of the margin stay coarse
_PIECES = 8  # into which a cell is cut


def has_funnel(density: Density) -> bool:
    """Tell whether `Funnel` applies and is worth its cost."""
    likelihood = density.likelihood
    family = likelihood.family
    if not family.has_dispersion or family.can_leave_range or likelihood.spread is not None:
        return False
    if np.delete(density.bounds.bounded, len(likelihood.design.columns)).any():
        return False
    return likelihood.is_linear or likelihood.outcome.nobs < _ROWS_PER_PARAMETER * density.size


def is_conjugate(density: Density) -> bool:
    """Tell whether the coefficients are exactly normal given sigma."""
    return density.likelihood.is_linear and bool(density.prior.are(Normal, Flat)[:-1].all())


def mode_given_sigma(density: Density, start: np.ndarray) -> np.ndarray:
    """Climb in all but sigma, for a model that can fit every row and so has no joint mode."""
    rest = np.delete(np.eye(density.size), density.likelihood.basis.rank, axis=1)

    def objective(change: np.ndarray) -> Derivatives:
        prior, data = density.parts(start + rest @ change)
        return prior[0] + data[0], (prior[1] + data[1]) @ rest, rest.T @ (prior[2] + data[2]) @ rest

    found = maximise(objective, np.zeros(density.size - 1), tolerance=1e-4)
    if not found.converged:
        raise no_mode(density)
    return start + rest @ found.point


class Funnel:
    """The log posterior of v = (z, u), which is close to standard normal.

    It is built from the derivatives at `anchor`, a psi. For a gamma family s is the log shape.
    """

    def __init__(self, density: Density, anchor: np.ndarray) -> None:
        self.density, self.anchor, self.size = density, anchor, density.size
        self.pivot = k = density.likelihood.basis.rank
        self.power = 1.0 if density.likelihood.family.name == "gamma" else -2.0  # w = exp(power s)

        (_, pull, firm), (_, score, curvature) = density.parts(anchor)
        scaled = np.zeros_like(curvature)
        scaled[:k, :k] = curvature[:k, :k]
        fixed = firm + np.diag(np.r_[np.zeros(k), curvature.diagonal()[k:]])  # nu does not scale
        pull[k:], score[k:] = pull[k:] + score[k:], 0.0
        rest = np.delete(np.eye(self.size), k, axis=1)
        root = rest @ inverse_root(rest.T @ (fixed + scaled) @ rest)
        # z is rotated to these axes and back, so the draws do not depend on how ties were broken.
        self.rotation = linalg.eigh(root.T @ scaled @ root)[1]
        self.axes = root @ self.rotation
        self.prior_share, self.data_share = (
            ((part @ self.axes) * self.axes).sum(axis=0).clip(0, 1) for part in (fixed, scaled)
        )
        self.pull, self.score = pull @ self.axes, score @ self.axes
        self._tabulate()

    def _place(self, z: np.ndarray, s: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return psi, the SD along each axis, and the derivatives by s of both."""
        w = np.exp(self.power * (s - self.anchor[self.pivot]))[..., None]
        held = w * self.data_share
        variance = 1 / (self.prior_share + held)
        mean, sd = (self.pull + w * self.score) * variance, np.sqrt(variance)
        gap = sd * (z @ self.rotation)
        psi = self.anchor + (mean + gap) @ self.axes.T
        psi[..., self.pivot] = s
        shrink = (-self.power / 2) * held * variance  # d log sd / ds
        drift = self.power * w * self.score * variance + shrink * (2 * mean + gap)
        return psi, sd, drift, shrink

    def _at(self, z: np.ndarray, s: np.ndarray, value: bool = True) -> tuple[np.ndarray, ...]:
        """Return the log density of (z, s), and its derivatives by z and by s."""
        psi, sd, drift, shrink = self._place(z, s)
        total, gradient = self.density.at_psi(psi, value)
        along = gradient @ self.axes
        by_s = gradient[:, self.pivot] + (along * drift + shrink).sum(axis=1)
        return total + np.log(sd).sum(axis=1), (along * sd) @ self.rotation.T, by_s

    def _tabulate(self) -> None:
        """Follow the margin of s along z = 0, cutting cells until it is nearly level in each."""
        row = len(self.density.likelihood.design.columns)
        low, high = (limit[row] for limit in self.density.prior.limits)
        middle = np.clip(self.anchor[self.pivot], low, high)
        new = np.linspace(max(middle - _REACH, low), min(middle + _REACH, high), 65)
        table = np.empty((3, 0))
        for _ in range(12):
            value, _, slope = self._at(np.zeros(self.size - 1), new)
            table = np.c_[table, np.array([new, value, slope])[:, np.isfinite(value + slope)]]
            s, value, slope = table = table[:, table[0].argsort()]
            width, depth = np.diff(s), value.max() - np.maximum(value[1:], value[:-1])
            rough = np.maximum(np.abs(slope[1:]), np.abs(slope[:-1])) * width > 0.15 + depth / 4
            peak = (slope[:-1] > 0) & (slope[1:] < 0)
            cut = np.flatnonzero(rough & (peak | (depth < _DEPTH)))
            if not 0 < len(cut) < 500:
                break
            new = (s[cut, None] + width[cut, None] * np.arange(1, _PIECES) / _PIECES).ravel()
        # The floor keeps every cell within reach, in case the margin is not quite this one.
        height = np.exp((value[1:] + value[:-1]) / 2 - value.max())
        mass = height * width / (height @ width) + 1e-9 * width
        self.s, self.slope = s, slope
        self.share = np.r_[0.0, mass.cumsum()] / mass.sum()
        self.log_stretch = np.log(width / mass * mass.sum() / np.sqrt(2 * np.pi))

    def psi(self, v: np.ndarray) -> np.ndarray:
        return self._place(v[..., :-1], np.interp(special.ndtr(v[..., -1]), self.share, self.s))[0]

    def __call__(self, v: np.ndarray, value: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the value and gradient at (walkers, d) points."""
        u, share = v[:, -1], special.ndtr(v[:, -1])
        s = np.interp(share, self.share, self.s)
        log_stretch = self.log_stretch[self.share[1:-1].searchsorted(share)] - u * u / 2
        gradient = np.empty_like(v)
        total, gradient[:, :-1], by_s = self._at(v[:, :-1], s, value)
        # The table has steps, so this is the gradient of a smooth version. Any will do for a kick.
        gradient[:, -1] = (by_s - np.interp(s, self.s, self.slope)) * np.exp(log_stretch) - u
        return total + log_stretch, gradient
