"""Choose the rows once, for all models, and keep a private snapshot of them.

Missing values are found in the raw columns before any factor is evaluated, so centring, knots
and levels are learnt from exactly the rows that are fitted.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from regcompare.design import frames
from regcompare.design.expression import Expression, Scope
from regcompare.design.factors import Factor, Raw, learn_factor
from regcompare.design.formula import Formula
from regcompare.design.frames import Array
from regcompare.design.rows import Column, Rows
from regcompare.design.text import check_not_numbers, check_spelling
from regcompare.errors import MissingDataWarning, RegcompareError, check_choice, listing, warn
from regcompare.parallel import thread_map

S = TypeVar("S")

BLOCK_ROWS = 16_384
BLOCK_CELLS = 2**21
ZERO_WEIGHT = "(zero weight)"


@dataclass(frozen=True)
class RowOptions:
    """The options that give one value for each row: a column name or a Series, or None."""

    weights: Any = None
    freq_weights: Any = None
    sampling_weights: Any = None
    offset: Any = None
    exposure: Any = None
    cluster: Any = None

    def given(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {option: value for option, value in values.items() if value is not None}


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
        return self.rows.select(np.sort(np.random.default_rng(0).integers(self.size, size=size)))

    def each(self, jobs: Sequence[Callable[[], S]]) -> list[S]:
        """Run one job for each model."""
        return [job() for job in jobs]


def map_blocks(function: Callable[[Rows], S], rows: Rows, width: int = 1) -> Iterator[S]:
    """Yield `function` of each block of `rows`, in order."""
    step = max(1, min(BLOCK_ROWS, BLOCK_CELLS // width))
    if rows.size <= step:
        return iter([function(rows)])
    starts = range(0, rows.size, step)
    return thread_map(lambda start: function(rows.select(slice(start, start + step))), starts)


def add_tuples(a: Any, b: Any) -> Any:
    """Merge two summaries that are tuples of sums."""
    return tuple(map(operator.add, a, b))


def draw_sample(
    formulas: Sequence[Formula],
    frame: pd.DataFrame,
    scope: Scope,
    options: RowOptions,
    missing: str,
) -> tuple[Sample, dict[str, Any]]:
    """Return the common sample of `formulas`, and the contrast that each factor asks for."""
    check_choice("missing", missing, ("warn", "drop", "raise"))
    expressions: dict[str, Expression] = {}
    for formula in formulas:
        for x in (*formula.outcome, *formula.predictors):
            expressions.setdefault(x.key, x)

    series = {c: frames.column_of(frame, c) for x in expressions.values() for c in x.columns}
    names = {}
    for option, value in options.given().items():
        names[option] = value if isinstance(value, str) else f"({option})"
        if not isinstance(value, str):
            series[names[option]] = frames.aligned(value, frame.index, option)
        elif value in frame.columns:
            series[value] = frames.column_of(frame, value)
        else:
            raise scope.unknown(value, f" It was given as {option}=.")
    whole = read_raw(series, frame.index)

    required = [c for x in expressions.values() for c in x.required] + list(names.values())
    kept, counts = complete_rows(whole, required)
    _report_missing(counts, kept, missing)
    weightless = _weightless(whole, kept, names, formulas)
    if weightless.any():
        kept, counts = kept & ~weightless, {**counts, ZERO_WEIGHT: int(weightless.sum())}
    if not kept.any():
        raise RegcompareError("No rows are left to fit: the data are empty, or all have weight 0.")

    raw = snapshot(whole, kept)
    per_row = row_options(raw, names)
    learnt = {key: learn_factor(x, raw, per_row.get("freq")) for key, x in expressions.items()}
    rows = Rows(len(raw.index), {key: item[1] for key, item in learnt.items()}, **per_row)
    factors = {key: item[0] for key, item in learnt.items()}
    left_out = whole.select(np.flatnonzero(~kept))
    sample = Sample(raw, left_out, kept, rows, factors, names, counts)
    return sample, {key: item[2] for key, item in learnt.items()}


def read_raw(series: Mapping[str, pd.Series], index: pd.Index) -> Raw:
    """Return the columns in plain form, not yet copied and with every row."""
    columns = {name: frames.plain(column) for name, column in series.items()}
    text = frozenset(
        name
        for name, values in columns.items()
        if isinstance(values, pd.Categorical) and series[name].dtype != "category"
    )
    return Raw(columns, text, index)


def complete_rows(raw: Raw, required: Iterable[str]) -> tuple[np.ndarray, dict[str, int]]:
    """Mark the rows with no gap in `required`, and count the gaps by column."""
    kept = np.ones(len(raw.index), dtype=bool)
    counts: dict[str, int] = {}
    for name in dict.fromkeys(required):
        gaps = pd.isna(raw.columns[name])
        if gaps.any():
            counts[name] = int(gaps.sum())
            kept &= ~gaps
    return kept, counts


def snapshot(raw: Raw, kept: np.ndarray) -> Raw:
    """Return a copy of the kept rows that no later edit of the user's frame can reach."""
    keep = None if kept.all() else kept
    mapper = thread_map if len(kept) > 10 * BLOCK_ROWS else map
    copies = mapper(lambda values: frames.take(values, keep), list(raw.columns.values()))
    index = raw.index.copy() if keep is None else raw.index[keep]
    return Raw(dict(zip(raw.columns, copies, strict=True)), raw.text, index)


def _report_missing(counts: dict[str, int], kept: np.ndarray, missing: str) -> None:
    if not counts:
        return
    lost = f"{(~kept).sum():,} of {len(kept):,} rows"
    where = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
    if not kept.any():
        raise RegcompareError(
            f"No rows are left to fit: each has a missing value, in {where}. "
            "Leave out the emptiest column."
        )
    if missing == "raise":
        raise RegcompareError(
            f"{lost} have missing values, in {where}. Fill them, or pass missing='drop'."
        )
    if missing == "warn":
        warn(
            f"Dropped {lost} with missing values, in {where}. missing='drop' silences this.",
            MissingDataWarning,
        )


def _weightless(
    whole: Raw, kept: np.ndarray, names: Mapping[str, str], formulas: Sequence[Formula]
) -> np.ndarray:
    """Mark complete rows of weight zero or no trials, which must not count as observations."""
    zero = np.zeros(len(kept), dtype=bool)
    weights = [name for option, name in names.items() if option.endswith("weights")]
    pairs = [formula.outcome for formula in formulas if len(formula.outcome) == 2]
    if not kept.any():
        return zero
    for name in weights:
        zero[kept] |= _as_numbers(whole.columns[name][kept], name) == 0
    for pair in {(a.key, b.key): (a, b) for a, b in pairs}.values():
        read = {name: whole.columns[name] for x in pair for name in x.columns}
        raw = snapshot(Raw(read, whole.text, whole.index), kept)
        successes, failures = (learn_factor(x, raw, None)[1] for x in pair)
        zero[kept] |= (successes == 0) & (failures == 0)
    return zero


def _as_numbers(values: Array, name: str) -> np.ndarray:
    if isinstance(values, pd.Categorical) and values.categories.dtype == object:
        levels = values.categories.astype(str).tolist()
        check_not_numbers(name, levels, np.ones(len(levels)))
    if values.dtype.kind not in "fiub":
        raise RegcompareError(f"{name} must hold numbers, not {values.dtype}. Convert it first.")
    return np.asarray(values, dtype=float)


def row_options(raw: Raw, names: Mapping[str, str]) -> dict[str, Any]:
    """Check the per-row options, and return them as the keywords of `Rows`."""
    if "weights" in names and "sampling_weights" in names:
        raise RegcompareError(
            "Give weights= or sampling_weights=, not both. To combine them, pass their product "
            "as sampling_weights=."
        )
    found: dict[str, Any] = {}
    for option, name in names.items():
        values = raw.columns[name]
        if option == "cluster":
            found["cluster"], labels = pd.factorize(values)
            if name in raw.text:
                check_spelling(name, list(labels))
            continue
        values = _as_numbers(values, name)
        bad, rule = ~np.isfinite(values), "finite"
        if option != "offset":
            bad, rule = bad | (values <= 0), "positive and finite"
        if option == "freq_weights":
            bad, rule = bad | (values % 1 != 0), "whole and positive (else use sampling_weights=)"
        if bad.any():
            raise RegcompareError(
                f"{option}={name!r} must be {rule}, but {bad.sum():,} rows hold values such as "
                f"{listing(values[bad][:3].tolist())}. Correct or drop those rows."
            )
        if option in ("offset", "exposure"):
            shift = values if option == "offset" else np.log(values)
            found["offset"] = found.get("offset", 0.0) + shift
        elif option == "sampling_weights":  # only their ratios carry meaning
            found["weights"] = values / np.average(values, weights=found.get("freq"))
        else:
            found["freq" if option == "freq_weights" else "weights"] = values
    return found
