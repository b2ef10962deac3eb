"""The rows that a set of models shares, and the pass over them in blocks.

A fit touches data only through `Sample.reduce`: a block gives a small summary, and summaries
merge. That is what lets the same fit run on a Dask frame (see `partitioned`).
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from regcompare.design import frames
from regcompare.design.factors import Factor, Raw, survey_factor
from regcompare.design.plan import Plan, RowOptions, read_raw, row_options, snapshot
from regcompare.design.rows import Column, Rows
from regcompare.design.totals import check_no_total_row
from regcompare.errors import RegcompareError, listing
from regcompare.parallel import single_blas, thread_map

S = TypeVar("S")

BLOCK_ROWS = 65_536
BLOCK_CELLS = 2**21
_CACHED_CELLS = 2**19


@dataclass(eq=False)
class Sample:
    """The rows that a set of models shares.

    Attributes
    ----------
    raw, left_out : Raw
        The raw columns in use, for the rows kept and for those dropped.
    kept : ndarray of bool
        Which rows of the user's frame were kept.
    rows : Rows
        The evaluated factors and options of all kept rows.
    options : dict
        For each option given, its column in `raw`. A Series is stored as ``"(weights)"`` and so on.
    missing : dict
        The number of missing values in each column that had any.
    columns : dict
        Every distinct design and outcome column of the models, with its position.
    memo : dict
        Summaries that all the models share, such as the triangle.
    """

    raw: Raw
    left_out: Raw
    kept: np.ndarray
    rows: Rows
    factors: dict[str, Factor]
    options: dict[str, str]
    missing: dict[str, int]
    columns: dict[Column, int] = field(default_factory=dict)
    memo: dict[Any, Any] = field(default_factory=dict)

    in_memory: ClassVar[bool] = True

    @property
    def text(self) -> frozenset[str]:
        """The raw columns that the user gave as text."""
        return self.raw.text

    @property
    def categories(self) -> dict[str, pd.CategoricalDtype]:
        """The dtype of each raw column that the user gave as a Categorical."""
        return self.raw.categories

    @property
    def offsets(self) -> dict[str, str]:
        """The part of `options` that is added to the linear predictor."""
        return {o: name for o, name in self.options.items() if o in ("offset", "exposure")}

    @property
    def size(self) -> int:
        """The number of rows kept, each counted once whatever its frequency weight."""
        return self.rows.size

    @property
    def dropped(self) -> int:
        """The number of rows left out."""
        return len(self.kept) - self.size

    def reduce(
        self,
        summarise: Callable[[Rows], S],
        merge: Callable[[S, S], S] = operator.add,
        *,
        width: int = 1,
    ) -> S:
        """Pass over the rows: summarise each block, in threads, and merge the summaries.

        `width` is about how many numbers `summarise` makes for each row.
        """
        return functools.reduce(merge, map_blocks(summarise, self.rows, width))

    def pilot(self, size: int) -> Rows:
        """Return about `size` rows spread over the sample, the same ones each time."""
        if self.size <= size:
            return self.rows
        if ("pilot", size) not in self.memo:  # the models share it
            picks = np.sort(np.random.default_rng(0).integers(self.size, size=size))
            self.memo["pilot", size] = self.rows.select(picks)
        return self.memo["pilot", size]

    def each(self, jobs: Sequence[Callable[[], S]]) -> list[S]:
        """Run one job for each model."""
        with single_blas(len(self.columns)):
            return [job() for job in jobs]


class remembered(functools.cached_property[S]):
    """A cached property that may pass over the rows.

    Python 3.11's holds one lock for all instances, so models could not share that pass.
    """

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))


def map_blocks(
    function: Callable[[Rows], S], rows: Rows, width: int = 1, *, threads: bool = True
) -> Iterator[S]:
    """Yield `function` of each block of `rows`, in order."""
    # Long blocks fall out of the cache; with short ones, threads mostly hand over the GIL.
    cached = max(_CACHED_CELLS // width, BLOCK_ROWS // 4)
    step = max(1, min(BLOCK_ROWS, cached, BLOCK_CELLS // width))
    if rows.size <= step:
        return iter([function(rows)])
    mapper = thread_map if threads else map
    return mapper(lambda at: function(rows.select(slice(at, at + step))), range(0, rows.size, step))


def add_tuples(a: Any, b: Any) -> Any:
    """Merge two summaries that are tuples of sums."""
    return tuple(map(operator.add, a, b))


def draw_sample(
    plan: Plan, frame: pd.DataFrame, options: RowOptions
) -> tuple[Sample, dict[str, Any]]:
    """Return the common sample in a frame, and the contrast that each factor asks for."""
    series = {
        plan.options[option]: frames.aligned(value, frame.index, option)
        for option, value in options.given().items()
        if not isinstance(value, str)
    }
    whole = read_raw(frame, plan.columns, series)
    kept, counts = plan.choose(whole)
    plan.report(counts, int(kept.sum()), len(kept))
    check_no_total_row(frame, whole, kept)

    raw = snapshot(whole, kept)
    per_row = row_options(raw, plan.options)
    if "cluster" in per_row:
        per_row["cluster"] = pd.factorize(per_row["cluster"])[0]
    factors, values, contrasts = {}, {}, {}
    for key, x in plan.expressions.items():
        survey, found = survey_factor(x, raw, per_row.get("freq"))
        factors[key], contrasts[key] = survey.settle(x)
        values[key] = factors[key].recoded(found, survey.levels)
    rows = Rows(len(raw.index), values, **per_row)
    left_out = whole.select(np.flatnonzero(~kept))
    return Sample(raw, left_out, kept, rows, factors, plan.options, counts), contrasts


def row_values(given: Any, sample: Sample, option: str) -> pd.Series:
    """Return a value for each fitted row, from a raw column's name, a Series or an array."""
    if isinstance(given, str):
        if given not in sample.raw.columns:
            raise RegcompareError(
                f"The model kept only the columns {listing(sample.raw.columns, 12)}. For another, "
                f"pass the column itself: {option}=data[{given!r}]."
            )
        return pd.Series(sample.raw.columns[given], index=sample.raw.index, name=given)
    if np.ndim(given) == 1 and len(given) == len(sample.kept) and _in_order(given, sample):
        return pd.Series(given)[sample.kept].set_axis(sample.raw.index)
    return frames.aligned(given, sample.raw.index, option)


def _in_order(values: Any, sample: Sample) -> bool:
    """Tell whether values for all the frame's rows, even the dropped, are in the frame's order."""
    return not isinstance(values, pd.Series) or values.index[sample.kept].equals(sample.raw.index)
