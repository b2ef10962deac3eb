"""A design and a family together: the log likelihood and its derivatives, summed over blocks.

The parameter vector, `point`, holds gamma (see `basis`), then the extra parameters on the log
scale. Under a dispersion formula, log sigma has a gamma of its own. Trailing extra parameters
may be left off, with the meaning that the family gives to that.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regcompare.design import Design, Rows
from regcompare.design.matrix import Matrix, gram, sums
from regcompare.design.sample import add_tuples
from regcompare.errors import RegcompareError
from regcompare.families import Family, Outcome, Terms
from regcompare.families.family import weighted
from regcompare.families.outcome import describe_outcome
from regcompare.solve.basis import Basis, dependences, make_basis
from regcompare.solve.newton import Derivatives
from regcompare.solve.triangle import Triangle, triangle_of

_NUDGE = 1e-5  # of a log parameter, for central differences


class Block(NamedTuple):
    """Some rows in working coordinates. `D` is the design of log sigma; absent parts are None."""

    Z: Matrix
    y: np.ndarray
    w: Any = None
    freq: Any = None
    offset: Any = None
    D: Any = None


@dataclass(frozen=True, eq=False)
class Likelihood:
    """All that a fit and a posterior have in common."""

    design: Design
    family: Family
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def check(self) -> None:
        """Refuse an outcome or a dispersion formula that the family cannot take."""
        if not self.design.sample.memo.get("summarised"):  # on Dask, these two share one pass
            self.design.sample.each([lambda: self.outcome, lambda: self.triangle])
            self.design.sample.memo["summarised"] = True
        outcome, family = self.outcome, self.family
        if len(self.design.outcome) > (2 if family.name == "binomial" else 1):
            raise RegcompareError(
                f"Left of ~, + lists the successes and failures of a binomial. For a sum, write "
                f"I({outcome.name})."
            )
        if self.design.dispersion is not None and family.extra[:1] != ("sigma",):
            raise RegcompareError(
                f"dispersion= models sigma, which the {family.name} family does not have. "
                "It needs gaussian or student_t."
            )
        family.check(outcome)
        if family.has_dispersion and outcome.sd == 0 and outcome.mean_offset == 0:
            raise RegcompareError(
                f"{outcome.name} is {outcome.mean:g} in each of the {outcome.nobs:,} rows used, "
                "so there is nothing to explain."
            )

    @cached_property
    def outcome(self) -> Outcome:
        return describe_outcome(self.design)

    @property
    def triangle(self) -> Triangle:
        return triangle_of(self.design.sample)

    @cached_property
    def basis(self) -> Basis:
        basis = make_basis(self.design.columns, self.triangle, self.design.sample.size)
        if not basis.rank:
            raise RegcompareError(f"Every column of {self.design.formula.text!r} is all zeros.")
        return basis

    @cached_property
    def spread(self) -> Basis | None:
        """The working coordinates of the dispersion formula."""
        if self.design.dispersion is None:
            return None
        basis = make_basis(self.design.dispersion.columns, self.triangle)
        if basis.null.size:
            raise RegcompareError(f"In dispersion=, {dependences(basis)}. Remove such terms.")
        return basis

    @property
    def is_linear(self) -> bool:
        """Whether this is least squares, which needs only the triangle."""
        plain = self.family.name == "gaussian" and self.family.link.name == "identity"
        return plain and self.design.dispersion is None

    @cached_property
    def extra_names(self) -> list[str]:
        """The extra parameters as users see them. A data column keeps a name that both want."""
        factors = self.design.sample.factors.values()
        taken = {column for factor in factors for column in factor.expression.columns}
        names = []
        for name in self.family.extra:
            while name in taken:
                name += "_"
            names.append(name)
        if self.design.dispersion is not None:
            names[:1] = [f"log_sigma[{column}]" for column in self.design.dispersion.names]
        return names

    @property
    def n_spread(self) -> int:
        """How many of the extra parameters are dispersion coefficients. The rest are positive."""
        return 0 if self.spread is None else self.spread.rank

    @cached_property
    def level(self) -> float:
        """The linear predictor, less the offset, that matches the outcome's mean."""
        outcome, link = self.outcome, self.family.link
        if link.name == "log":
            return float(np.log(outcome.mean / outcome.mean_exposure))
        return float(link(np.array(outcome.mean))) - outcome.mean_offset

    @cached_property
    def extra_T(self) -> np.ndarray:
        """Takes the extra part of a point to the dispersion's coefficients and log parameters."""
        T = np.eye(len(self.extra_names))
        if self.spread is not None:
            T[: self.n_spread, : self.n_spread] = self.spread.T
        return T

    @property
    def width(self) -> int:
        """About how many numbers a block holds for each row."""
        return self.basis.width + len(self.extra_names)

    def block(self, rows: Rows) -> Block:
        y, w = self.design.response(rows)
        D = None if self.spread is None else np.asarray(self.spread.matrix(rows))
        return Block(self.basis.matrix(rows), y, w, rows.freq, rows.offset, D)

    def compressed(self) -> Block:
        """Return a few rows with the likelihood of all the rows of a linear model."""
        basis, y = self.basis, self.triangle.response(self.design)
        projected = basis.Q.T @ y
        residual = np.linalg.norm(y - basis.Q @ projected)
        # The last row is empty: repeated, it makes up the count of log sigma terms.
        freq = np.r_[np.ones(basis.rank + 1), self.outcome.nobs - basis.rank - 1]
        Z = np.vstack([basis.R, np.zeros((2, basis.rank))])
        return Block(Z, np.r_[projected, residual, 0.0], freq=freq)

    def predictors(self, block: Block, point: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return eta and the log extra parameters at one point (d,) or many (walkers, d)."""
        k, d = block.Z.shape[1], point.shape[-1]
        eta = point[..., :k] @ block.Z.T
        if block.offset is not None:
            eta += block.offset
        if block.D is None or d == k:
            return eta, [point[..., j : j + 1] for j in range(k, d)]
        end = k + block.D.shape[1]
        return eta, [point[..., k:end] @ block.D.T, *(point[..., j : j + 1] for j in range(end, d))]

    def extra_matrices(self, block: Block, count: int) -> list[np.ndarray]:
        """Return the design of each of the first `count` extra parameters."""
        ones = np.ones((len(block.y), 1))
        return [ones if i or block.D is None else block.D for i in range(count)]

    def value_and_gradient(
        self, block: Block, point: np.ndarray, *, value: bool = True
    ) -> tuple[Any, np.ndarray]:
        """Sum over a block at many points. The value is 0 if not asked for."""
        eta, extra = self.predictors(block, point)
        if value and block.freq is None:
            terms = self.family.summed(block.y, block.w, eta, extra)
            total = terms.value.astype(float)  # a block may be float32
        else:
            terms = self.family.terms(block.y, block.w, eta, extra, value=value)
            terms = weighted(terms, block.freq)
            total = terms.value.sum(axis=-1, dtype=float) if value else 0.0
        if value and self.family.can_leave_range:
            total = np.where(self.family.outside(eta).any(axis=-1), -np.inf, total)
        return total, self._gradient(block, terms)

    def derivatives(self, block: Block, point: np.ndarray, *, spend: bool = False) -> Derivatives:
        """Sum the value, the gradient and minus the Hessian over a block, which it may `spend`."""
        with np.errstate(all="ignore"):
            eta, extra = self.predictors(block, point)
            terms = self.family.terms(block.y, block.w, eta, extra, curvature=True)
            terms = weighted(terms, block.freq)
            k = rank = block.Z.shape[1]
            curvature = np.empty((len(point), len(point)))
            # The few columns for the extra parameters come from differences of the exact score.
            for i, matrix in enumerate(self.extra_matrices(block, len(extra))):
                up, down = (self._nudged(block, eta, extra, i, h) for h in (_NUDGE, -_NUDGE))
                slopes = [(b - a) * matrix.T / (2 * _NUDGE) for a, b in zip(up, down, strict=True)]
                part = self._gradient(block, Terms(None, slopes[0], None, tuple(slopes[1:])))
                curvature[k : k + len(part)], curvature[:, k : k + len(part)] = part, part.T
                k += len(part)
            gradient = self._gradient(block, terms)
            curvature[:rank, :rank] = gram(block.Z, terms.curvature, spend=spend)
            return terms.value.sum(), gradient, curvature

    def evaluate(self, point: np.ndarray) -> Derivatives:
        """Pass over all rows for `derivatives`."""
        return self.design.sample.reduce(
            lambda rows: self.derivatives(self.block(rows), point, spend=True),
            add_tuples,
            width=self.width,
        )

    def _nudged(self, block: Block, eta: np.ndarray, extra: list, i: int, by: float) -> tuple:
        moved = [x + by if j == i else x for j, x in enumerate(extra)]
        terms = weighted(self.family.terms(block.y, block.w, eta, moved, value=False), block.freq)
        return terms.score, *terms.extra_scores

    def _gradient(self, block: Block, terms: Terms) -> np.ndarray:
        parts = [sums(terms.score, block.Z)]
        for i, score in enumerate(terms.extra_scores):
            plain = i or block.D is None
            parts.append(score.sum(axis=-1, keepdims=True) if plain else sums(score, block.D))
        return np.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]
