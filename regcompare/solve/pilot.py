"""Save passes over long data: climb on a share of the rows, then finish on few curvatures."""

import functools

import numpy as np

from regcompare.design import Rows
from regcompare.design.matrix import beside, gram, sums
from regcompare.design.sample import add_tuples, map_blocks
from regcompare.parallel import thread_map
from regcompare.solve.likelihood import Block, Likelihood
from regcompare.solve.newton import Derivatives, Optimum, ascent, maximise
from regcompare.solve.triangle import product

_PILOT_ABOVE = 100_000  # rows
_PILOT_SHARE = 16
_LONGEST_STEP = 4 * _PILOT_SHARE  # squared, in standard errors, for each coefficient
_COASTING_GAIN = 100


def piloted(
    likelihood: Likelihood, start: np.ndarray, reach: np.ndarray | None = None
) -> tuple[np.ndarray, bool]:
    """On long data, do most of the climb on a pilot, and tell whether to `coast` from there."""
    sample = likelihood.design.sample
    if sample.size < _PILOT_ABOVE or likelihood.family.can_leave_range:
        return start, False
    rows = sample.pilot(sample.size // _PILOT_SHARE)
    blocks = list(map_blocks(likelihood.block, rows, likelihood.width))
    # One row's worth of pull to the start, and one more for each level, steadies what is rare here.
    pull, R, k = np.zeros((len(start), len(start))), likelihood.basis.R, likelihood.basis.rank
    levels = likelihood.basis.T[[c.coded_by is not None for c in likelihood.design.columns]]

    def objective(point: np.ndarray) -> Derivatives:
        parts = thread_map(lambda block: likelihood.derivatives(block, point), blocks)
        value, gradient, curvature = functools.reduce(add_tuples, parts)
        if not pull.any():
            rate = abs(curvature[0, 0]) / R[0, 0] ** 2 / rows.size
            pull[:k, :k] = rate * (R.T @ R + likelihood.triangle.total * levels.T @ levels)
        tug = pull @ (point - start)
        return value - tug @ (point - start) / 2, gradient - tug, curvature + pull

    def tolerance(value: float) -> float:
        return -2 * value / rows.size if likelihood.family.has_dispersion else 1.0

    found = maximise(objective, start, tolerance=tolerance, reach=reach)
    if not found.converged:
        return start, False
    if likelihood.family.has_dispersion or len(start) > k or not sample.in_memory:
        return found.point, False
    # One more step, with a gradient from all the rows and the pilot's curvature.
    if likelihood.family.name == "binomial" and len(likelihood.design.outcome) == 1:
        gradient = _calibrated_gradient(likelihood, blocks, found.point)
    else:
        gradient = _gradient(likelihood, found.point)
    step = ascent(gradient, found.curvature * sample.size / rows.size)
    # A long step comes from a level or a tail of which the pilot saw too little.
    length = np.sum((R @ step) ** 2) * found.curvature[0, 0] / R[0, 0] ** 2 * _PILOT_SHARE
    if length < _LONGEST_STEP * (k + 10) and (np.abs(levels @ step) < 1).all():
        return found.point + step, True
    return found.point, False


def _gradient(likelihood: Likelihood, point: np.ndarray) -> np.ndarray:
    def summarise(rows: Rows) -> np.ndarray:
        with np.errstate(all="ignore"):
            return likelihood.value_and_gradient(likelihood.block(rows), point, value=False)[1]

    return likelihood.design.sample.reduce(summarise, width=likelihood.width)


def _calibrated_gradient(
    likelihood: Likelihood, blocks: list[Block], gamma: np.ndarray
) -> np.ndarray:
    """Estimate the gradient over all rows from some blocks, without a pass.

    A binomial score is nearly linear in its outcome and its columns, and the triangle holds the
    products of those over all rows. So the blocks need only give that regression.
    """

    def products(block: Block) -> tuple[np.ndarray, np.ndarray]:
        U = beside(block.Z, block.y)
        with np.errstate(all="ignore"):
            score = likelihood.family.terms(
                block.y, None, *likelihood.predictors(block, gamma), value=False
            ).score
        mass = product(block.w, block.freq)
        return gram(U, mass), sums(score if mass is None else score * mass, U)

    own, with_score = functools.reduce(add_tuples, thread_map(products, blocks))
    basis = likelihood.basis
    own[:-1, :-1] += basis.R.T @ basis.R / _PILOT_SHARE / 1000  # for a level that the blocks lack
    slopes = ascent(with_score, own)
    y = likelihood.triangle.rows(likelihood.design.outcome)[:, 0]
    return basis.R.T @ (basis.R @ slopes[:-1] + basis.Q.T @ y * slopes[-1])


def coast(likelihood: Likelihood, point: np.ndarray) -> Optimum:
    """Pay for the curvature in the first pass alone, for as long as the steps gain fast.

    It stops within 1e-5 standard errors of the top. A fit's closing pass takes the last step.
    """
    value, gradient, curvature = likelihood.evaluate(point)
    previous, last, steps = point, np.inf, 0
    while True:
        step = ascent(gradient, curvature)
        promise = gradient @ step
        if not promise < last / _COASTING_GAIN:
            return Optimum(point if promise < last else previous, value, curvature, False, steps)
        if steps and promise * promise / last < 1e-10:  # what the next step would promise
            return Optimum(point + step, value, curvature, True, steps)
        previous, point, last, steps = point, point + step, promise, steps + 1
        gradient = _gradient(likelihood, point)
