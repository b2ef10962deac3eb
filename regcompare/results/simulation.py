"""Replicated outcomes, made one block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from regcompare.design import Design, Rows, frames
from regcompare.design.design import NewRows
from regcompare.design.plan import read_raw, snapshot
from regcompare.design.rows import compact_width
from regcompare.design.sample import map_blocks
from regcompare.errors import RegcompareError, listing
from regcompare.families import Family
from regcompare.families.family import Extra

if TYPE_CHECKING:
    from regcompare.results.result import Result

S = TypeVar("S")

DRAWS = 1000
MAX_CELLS = 500_000_000  # 4 GB
LARGEST_COUNT = 1e12  # NumPy refuses a mean near 2**63, which a vague prior can reach


def settle_seed(seed: Any) -> int:
    """Return the seed, or a fresh one that the result can report."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**32))
    if not isinstance(seed, Integral) or seed < 0:
        raise RegcompareError(f"seed={seed!r} must be a whole number, 0 or more.")
    return int(seed)


def distribution(family: Family, mu: np.ndarray, w: Any, extra: Extra) -> Any:
    """Return the family's distribution, with the means held where SciPy can take them."""
    low, high = family.mean_range
    if low == 0:
        mu = np.clip(mu, 1e-300, min(high, LARGEST_COUNT if family.discrete else 1e300))
    return family.distribution(mu, w, extra)


def observed_rows(result: "Result", newdata: Any, weights: float | None) -> NewRows:
    """Return rows whose `weights` are those that shape an observation: precisions or trials."""
    design, binomial = result.design, result.family.name == "binomial"
    paired = len(design.outcome) == 2
    weighted = "weights" in design.sample.options and (binomial or not result.family.discrete)
    new = design.new_rows(newdata, weights=weighted and weights is None)
    w = new.rows.weights if weighted else None
    if weights is not None:
        if result.family.discrete and not binomial:
            raise RegcompareError("A count has no precision or trials: leave out weights=.")
        if not (isinstance(weights, Real) and 0 < float(weights) < np.inf):
            raise RegcompareError(f"weights={weights!r} must be one positive number.")
        w = np.full(new.rows.size, float(weights))
    elif paired:
        w = _trials(design, newdata, new)
    elif weighted and w is None:
        raise RegcompareError(
            f"An observation's spread depends on its {'trials' if binomial else 'weight'}, so the "
            f"new rows need a column {design.sample.options['weights']!r}. Or give one value for "
            "all of them, as in weights=1."
        )
    if binomial and w is not None and ((w < 1) | (np.abs(w - np.rint(w)) > 1e-8)).any():
        raise RegcompareError("The trials of a binomial must be whole numbers, 1 or more.")
    return replace(new, rows=replace(new.rows, weights=w))


def _trials(design: Design, newdata: Any, new: NewRows) -> np.ndarray:
    if newdata is None or not new.rows.size:
        return new.rows.matrix(design.outcome).sum(axis=1)
    frame = frames.as_frame(newdata)
    names = dict.fromkeys(column for y in design.formula.outcome for column in y.columns)
    if any(name not in frame.columns for name in names):
        raise RegcompareError(
            f"An observation's spread depends on its trials, so the new rows need the columns "
            f"{listing(names)}. Or give one number of trials for all of them, as in weights=10."
        )
    raw = snapshot(read_raw(frame, names), new.complete)
    return np.sum([design.sample.factors[y.key].evaluate(raw) for y in design.formula.outcome], 0)


def replicate(
    result: "Result",
    summarise: Callable[[Rows, np.ndarray], S],
    *,
    draws: int,
    seed: Any = None,
    rows: Rows | None = None,
    new: bool = False,
) -> Iterator[S]:
    """Yield `summarise` of each block of rows and its (draws, rows) replicated outcomes, in order.

    Replicate i has the same parameters in every block. `rows`, from `observed_rows`, stands in
    for the fitted rows. If they are `new`, those whose mean the data do not determine are NaN.
    """
    if not isinstance(draws, Integral) or draws < 1:
        raise RegcompareError(f"draws={draws!r} must be a whole number, 1 or more.")
    seed, family = settle_seed(seed), result.family
    rows = observed_rows(result, None, None).rows if rows is None else rows
    beta, log_extra = result.beta, result.log_extra
    if beta.ndim == 2:
        picks = np.resize(np.random.default_rng(seed).permutation(len(beta)), draws)
        beta, log_extra = beta[picks], log_extra[picks]

    def block(part: Rows) -> S:
        predictor = result.predictor(part)
        eta = predictor.value(beta)
        with np.errstate(all="ignore"):
            extra = result.extra_at(part, log_extra)
            mu, shape = family.link.inverse(eta), (draws, part.size)
            # A stream for each block, so that the threads' order does not matter.
            stream = np.random.default_rng([seed, 1, part.start])
            y = family.draw(stream, shape, mu, part.weights, extra)
            if y is None:
                each = distribution(family, mu, part.weights, extra)
                y = np.asarray(each.rvs(shape, random_state=stream), dtype=float)
        if family.name == "binomial" and part.weights is not None:
            y /= np.rint(part.weights)
        if family.can_leave_range:
            np.copyto(y, np.nan, where=family.outside(eta))
        if new:
            y[:, ~result.estimable(predictor.L)] = np.nan
        return summarise(part, y)

    return map_blocks(block, rows, draws + compact_width(result.design.columns))


def simulate(
    self: "Result",
    newdata: Any = None,
    *,
    draws: int = DRAWS,
    seed: int | None = None,
    weights: float | None = None,
) -> np.ndarray:
    """Draw replicated outcomes for the rows of `newdata`, or for the rows that were fitted.

    A posterior uses another of its draws for each replicate. A fit uses its estimates for all,
    as R's ``simulate`` does.

    Parameters
    ----------
    newdata : DataFrame, optional
        As in `predict`. With precision weights or trials, it needs those columns too.
    draws : int, default 1000
        The number of replicates.
    seed : int, optional
        The same seed gives the same replicates. NumPy's global state is never touched.
    weights : float, optional
        One precision weight, or number of trials, for all the rows.

    Returns
    -------
    ndarray, shape (draws, rows)
        On the scale of `predict`, so a binomial with trials gives proportions. A row that
        `predict` leaves NaN is NaN.
    """
    self.warn_if_unconverged()
    new = observed_rows(self, newdata, weights)
    if isinstance(draws, Integral) and int(draws) * len(new.index) > MAX_CELLS:
        raise RegcompareError(
            f"{draws:,} draws of {len(new.index):,} rows pass the limit of {MAX_CELLS:,} numbers. "
            "Ask for fewer draws or rows, or use predict_interval(kind='observation')."
        )
    blocks = replicate(
        self,
        lambda part, y: (part.start, y),
        draws=draws,
        seed=seed,
        rows=new.rows,
        new=newdata is not None,
    )
    out, places = np.empty((draws, len(new.index))), np.flatnonzero(new.complete)
    out[:, ~new.complete] = np.nan
    for start, y in blocks:
        own = slice(start, start + y.shape[1])
        out[:, own if len(places) == len(new.index) else places[own]] = y  # a slice is far quicker
    return out
