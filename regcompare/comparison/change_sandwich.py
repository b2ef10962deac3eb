"""The joint sandwich of several models on one sample: seemingly unrelated estimation.

Each row has an influence on each model's coefficients. Its influence on a difference between
models is the difference of those, and the variance is the sum of their squares, so the models
need not nest and neither need be right. It takes one pass over the rows.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regcompare.comparison.change_statistics import Expansion, Moves, Plan
from regcompare.design import Rows, Sample
from regcompare.design.matrix import Scaled
from regcompare.design.sample import add_tuples
from regcompare.errors import EstimabilityWarning, warn
from regcompare.frequentist import Fit
from regcompare.frequentist.covariance import (
    FULL_LEVERAGE,
    ClusterSums,
    cluster_correction,
    leverages,
    scores,
)
from regcompare.frequentist.estimate import Estimate
from regcompare.results import Inference


class Anchor(NamedTuple):
    """A model's estimate. `response` takes a row's scores to its influence on `beta`."""

    estimate: Estimate
    beta: np.ndarray
    response: np.ndarray

    @classmethod
    def of(cls, estimate: Estimate) -> "Anchor":
        basis, bread = estimate.likelihood.basis, estimate.bread
        return cls(estimate, basis.T @ estimate.gamma, bread @ (basis.T @ bread[: basis.rank]).T)


def sandwich(
    fits: Mapping[str, Fit], sample: Sample, plan: Plan, level: float
) -> tuple[Inference, str]:
    """Estimate a plan with HC3 or cluster errors, and name the method."""
    anchors = {name: Anchor.of(fits[name].estimate) for name in plan.models}
    parts = [each.expand(anchors[each.model].beta) for each in plan.statistics]
    owners = [fits[each.model] for each in plan.statistics]
    unknown = plan.touched(
        [~fit.estimable(part.jacobian) for fit, part in zip(owners, parts, strict=True)]
    )
    values = np.where(unknown, np.nan, plan.C @ np.concatenate([part.value for part in parts]))

    if "cluster" in sample.options:
        sums = sample.reduce(
            lambda rows: ClusterSums.of(rows, influence(anchors, plan, parts, rows)),
            width=_width(anchors, plan),
        ).total()
        # One correction for both models, that of the larger, so that equal influences cancel.
        df = np.repeat([fit.df_resid for fit in owners], [len(part.value) for part in parts])
        df = np.where(plan.C != 0, df, np.inf).min(axis=1)
        variance = (sums**2).sum(axis=0) * cluster_correction(len(sums)) * (owners[0].nobs - 1) / df
        name = "joint cluster sandwich"
    else:
        variance = moments(anchors, sample, plan, parts, leave_out=True)[1]
        name = "joint HC3 sandwich"
        if (np.isnan(variance) & ~unknown).any():
            warn(
                "Some rows have leverage 1, as a level with one row does, so the HC3 errors that "
                "they decide are NaN. Merge or drop such levels.",
                EstimabilityWarning,
            )
    errors = np.where(unknown, np.nan, np.sqrt(variance))
    # Each number takes the t distribution of the largest model that enters it.
    found = np.empty((len(Inference._fields), len(values)))
    for fit in sorted({*owners}, key=lambda fit: -fit.df_resid):
        uses = plan.touched(
            [np.full(len(p.value), f is fit) for f, p in zip(owners, parts, strict=True)]
        )
        found[:, uses] = fit.wald(values[uses], errors[uses], level)
    return Inference(*found), name


def moments(
    anchors: Mapping[str, Anchor],
    sample: Sample,
    plan: Plan,
    parts: Sequence[Expansion],
    *,
    leave_out: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of the rows' influences on each of the plan's numbers, and of its squares."""

    def summarise(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        each = influence(anchors, plan, parts, rows, leave_out=leave_out)
        freq = rows.counts
        return freq @ each, freq @ each**2

    return sample.reduce(summarise, add_tuples, width=_width(anchors, plan))


def influence(
    anchors: Mapping[str, Anchor],
    plan: Plan,
    parts: Sequence[Expansion],
    rows: Rows,
    *,
    leave_out: bool = False,
) -> np.ndarray:
    """Return each row's influence on the plan's numbers; NaN where one row alone decides one."""
    moves = {name: _moves(anchor, rows, leave_out) for name, anchor in anchors.items()}
    columns, decided = [], []
    for statistic, (_, jacobian, direct) in zip(plan.statistics, parts, strict=True):
        moved, pinned = moves[statistic.model]
        own = moved(jacobian)
        columns.append(own if direct is None else own + direct(rows, moved if leave_out else None))
        decided.append(_decided(anchors[statistic.model].estimate, pinned, jacobian))
    return np.hstack(columns) @ plan.C.T * np.where(plan.touched(decided), np.nan, 1.0)


def _moves(anchor: Anchor, rows: Rows, leave_out: bool) -> tuple[Moves, np.ndarray]:
    """Return the rows' influence on beta, and the rows of Z that have leverage 1."""
    block = anchor.estimate.likelihood.block(rows)
    S, full = scores(anchor.estimate, block), np.zeros(rows.size, dtype=bool)
    if leave_out:
        h = leverages(anchor.estimate, block)
        full = h > FULL_LEVERAGE
        S = Scaled(S.X, S.factor / np.where(full, np.inf, 1 - h))
    response = anchor.response[: S.X.shape[1]]
    return lambda L: S.times(response @ L.T), np.asarray(block.Z[np.flatnonzero(full)])


def _decided(estimate: Estimate, pinned: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
    """Mark the numbers that move with the outcome of a row of leverage 1."""
    if not len(pinned):
        return np.zeros(len(jacobian), dtype=bool)
    basis = estimate.likelihood.basis
    bread = estimate.bread[: basis.rank]
    rows, numbers = pinned @ bread, jacobian @ basis.T @ bread
    sizes = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(numbers, axis=1))
    return (np.abs(rows @ numbers.T) > 1e-7 * sizes).any(axis=0)


def _width(anchors: Mapping[str, Anchor], plan: Plan) -> int:
    return sum(len(anchor.beta) for anchor in anchors.values()) + max(plan.C.shape)
