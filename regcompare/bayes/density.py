"""The log posterior on an unbounded space, with its gradient for all walkers at once.

Positive parameters are already logs in psi. Where a prior has any other bound, `Bounds` maps a
free coordinate onto its interval. Without such priors the free point x is psi itself.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, special

from regcompare.bayes.joint import JointPrior
from regcompare.bayes.priors import Normal, Prior
from regcompare.design.matrix import narrowed
from regcompare.design.rows import coded_columns
from regcompare.design.sample import BLOCK_CELLS, add_tuples, map_blocks
from regcompare.parallel import thread_map
from regcompare.solve import Block, Likelihood
from regcompare.solve.newton import Derivatives

_CELLS = 2**17  # walkers × rows at a time, so that the temporaries stay in the cache
_SHARES = 8  # of the blocks, for threads; fixed, so that the sums are the same on any machine

# Takes (walkers, d) points, and whether the value is wanted, to the value and the gradient.
LogLikelihood = Callable[[np.ndarray, bool], tuple[Any, np.ndarray]]


class Bounds:
    """The map from free coordinates x to psi = M v, where v is x with its first few warped."""

    def __init__(self, prior: JointPrior, metric: np.ndarray) -> None:
        low, high = prior.limits
        self.bounded = bounded = np.isfinite(low) | np.isfinite(high)
        self.count, self.low, self.high = int(bounded.sum()), low[bounded], high[bounded]
        self.both = np.isfinite(self.low) & np.isfinite(self.high)
        self.edge = np.where(np.isfinite(self.low), self.low, self.high)
        self.span = np.where(
            self.both, self.high - self.low, np.where(np.isfinite(self.low), 1, -1)
        )
        if self.count:
            # The other coordinates are orthogonal to the bounded ones, so the warp bends nothing.
            scaled = linalg.solve(metric.T, prior.F[bounded].T)
            rest = linalg.qr(scaled)[0][:, self.count :]
            self.inverse = np.vstack([prior.F[bounded], rest.T @ metric])
            sizes = np.linalg.norm(scaled, axis=0)
            self.M = linalg.solve(metric, np.c_[linalg.pinv(scaled / sizes).T / sizes, rest])

    def warp(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return psi, the warp's slope, and the first two derivatives of its log slope."""
        u = x[..., : self.count]
        share = np.where(self.both, special.expit(u), np.exp(u))
        rest = np.where(self.both, special.expit(-u), 1.0)
        v = np.concatenate([self.edge + self.span * share, x[..., self.count :]], axis=-1)
        tilt, bend = (
            np.where(self.both, rest - share, 1.0),
            np.where(self.both, -2 * share * rest, 0),
        )
        return v @ self.M.T, self.span * share * rest, tilt, bend

    def psi(self, x: np.ndarray) -> np.ndarray:
        return self.warp(x)[0] if self.count else x

    def free(self, psi: np.ndarray) -> np.ndarray:
        """Return the x of `psi`, or of a point just inside the bounds if it lies outside."""
        if not self.count:
            return psi
        x = self.inverse @ psi
        share = (x[: self.count] - self.edge) / self.span
        inside = np.where(share > 0, share, 0.01 * np.abs(share) + 1e-9)
        x[: self.count] = np.where(self.both, special.logit(share.clip(0.01, 0.99)), np.log(inside))
        return x


class Density:
    """The log posterior of x, up to a constant.

    A call holds the rows in memory, in blocks sized for `walkers` points at once. With one walker,
    `derivatives` only passes over the sample, and so works on any kind of data.

    Attributes
    ----------
    shortcut : callable or None
        What stands in for the log likelihood: see `shortcuts`.
    map : callable
        Runs the blocks. A caller that makes many calls can put a standing pool's here.
    """

    def __init__(self, likelihood: Likelihood, prior: JointPrior, walkers: int = 1) -> None:
        self.likelihood, self.prior = likelihood, prior
        self.shortcut: LogLikelihood | None = None
        self.size = len(prior.B)
        self.informed = self.size - likelihood.basis.null.shape[1]  # the likelihood's part of psi
        metric, k = np.eye(self.size), likelihood.basis.rank
        metric[:k, :k] = likelihood.basis.R / np.sqrt(likelihood.triangle.total)
        self.bounds = Bounds(prior, metric)
        self.walkers = walkers
        self.map: Callable[..., Any] = thread_map

        # All normal priors make one quadratic form; equal priors of other kinds go together.
        groups: dict[tuple[Prior, bool], list[int]] = {}
        normal: dict[int, Normal] = {}
        for j, each in enumerate(prior.priors):
            if isinstance(each, Normal) and not prior.logged[j]:
                normal[j] = each
            else:
                groups.setdefault((each, bool(prior.logged[j])), []).append(j)
        scale = np.array([each.scale for each in normal.values()])
        self._normal = prior.F[list(normal)] / scale[:, None]
        self._normal_mean = np.array([each.loc for each in normal.values()]) / scale
        self._groups = [(each, logged, prior.F[rows]) for (each, logged), rows in groups.items()]

    def psi(self, x: np.ndarray) -> np.ndarray:
        return self.bounds.psi(x)

    def log_prior(self, psi: np.ndarray, curvature: bool = False) -> tuple[Any, np.ndarray, Any]:
        """Return the prior's value and gradient, and if asked, minus its Hessian at one point."""
        z = self._normal_mean - psi @ self._normal.T
        value, gradient = -0.5 * (z * z).sum(axis=-1), z @ self._normal
        hessian = self._normal.T @ self._normal if curvature else None
        for prior, logged, F in self._groups:
            f = psi @ F.T
            at = np.exp(f) if logged else f
            each, slope, bend = prior.log_density(at)
            if logged:
                bend = (bend * at + slope) * at if curvature else None
                each, slope = each + f, slope * at + 1
            value = value + each.sum(axis=-1)
            gradient += (slope if np.ndim(slope) else np.full(f.shape, slope)) @ F
            if curvature:
                hessian = hessian - (F.T * bend) @ F
        return value, gradient, hessian

    @functools.cached_property
    def blocks(self) -> list[Block]:
        likelihood = self.likelihood
        if likelihood.is_linear:
            return [likelihood.compressed()]
        rows = likelihood.design.sample.rows
        count = math.ceil(rows.size * self.walkers / _CELLS)  # of about equal size, for threads
        width = max(likelihood.width, BLOCK_CELLS // math.ceil(rows.size / count))
        columns = likelihood.design.columns
        if count == 1 or not (coded := coded_columns(columns)):
            return list(map_blocks(likelihood.block, rows, width))
        # In the order of a wide factor's levels, each block holds only a few of them.
        rows = rows.select(rows.values[columns[coded[0]].parts[0].factor].argsort(kind="stable"))
        blocks = map_blocks(likelihood.block, rows, width)
        return [block._replace(Z=narrowed(block.Z)) for block in blocks]

    def log_likelihood(self, point: np.ndarray, value: bool = True) -> tuple[Any, np.ndarray]:
        """Return the likelihood's value and gradient at many points."""
        return (
            self.shortcut(point, value) if self.shortcut else self.over(self.blocks, point, value)
        )

    def over(
        self, blocks: list[Block], point: np.ndarray, value: bool = True
    ) -> tuple[Any, np.ndarray]:
        """Return `log_likelihood` as a sum over `blocks`."""
        if len(blocks) == 1:
            return self.likelihood.value_and_gradient(blocks[0], point, value=value)

        def total(share: list[Block]) -> tuple[Any, Any]:
            with np.errstate(all="ignore"):  # a thread does not inherit it
                parts = [self.likelihood.value_and_gradient(b, point, value=value) for b in share]
                return functools.reduce(add_tuples, parts)

        shares = [blocks[i::_SHARES] for i in range(min(_SHARES, len(blocks)))]
        return functools.reduce(add_tuples, self.map(total, shares))

    def at_psi(self, psi: np.ndarray, value: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the log density of psi and its gradient, at (walkers, d) points within bounds."""
        total, gradient, _ = self.log_prior(psi)
        fitted, score = self.log_likelihood(psi[:, : self.informed], value)
        gradient[:, : self.informed] += score
        return total + fitted, gradient

    def __call__(self, x: np.ndarray, value: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the value and gradient at (walkers, d) points. Call it under ``np.errstate``."""
        if not (b := self.bounds.count):
            return self.at_psi(x, value)
        psi, slope, tilt, _ = self.bounds.warp(x)
        total, gradient = self.at_psi(psi, value)
        gradient = gradient @ self.bounds.M
        gradient[:, :b] = gradient[:, :b] * slope + tilt
        return total + np.log(np.abs(slope)).sum(axis=-1), gradient

    def parts(self, psi: np.ndarray) -> tuple[Derivatives, Derivatives]:
        """Return the derivatives by psi of the log prior and of the log likelihood."""
        n, likelihood = self.informed, self.likelihood
        gradient, curvature = np.zeros(self.size), np.zeros((self.size, self.size))
        with np.errstate(all="ignore"):
            if likelihood.is_linear or (self.walkers > 1 and len(self.blocks) == 1):
                found = likelihood.derivatives(self.blocks[0], psi[:n])
            else:
                found = likelihood.evaluate(psi[:n])
            value, gradient[:n], curvature[:n, :n] = found
            return self.log_prior(psi, curvature=True), (value, gradient, curvature)

    def derivatives(self, x: np.ndarray) -> Derivatives:
        """Return the value, gradient and minus the Hessian at one point, for Newton's method."""
        with np.errstate(all="ignore"):
            if not (b := self.bounds.count):
                return add_tuples(*self.parts(x))
            psi, slope, tilt, bend = self.bounds.warp(x)
            value, gradient, curvature = add_tuples(*self.parts(psi))
            J = self.bounds.M * np.r_[slope, np.ones(self.size - b)]
            gradient, curvature = gradient @ J, J.T @ curvature @ J
            curvature[range(b), range(b)] -= gradient[:b] * tilt + bend
            gradient[:b] += tilt
            return value + np.log(np.abs(slope)).sum(), gradient, curvature
