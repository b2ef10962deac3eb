"""What a set of models needs from the data, and which rows can supply it.

Missing values are found in the raw columns before any factor is evaluated, so centring, knots
and levels are learnt from exactly the rows that are fitted. Nothing here looks beyond the rows
it is given, so it serves a whole frame and one partition of a larger one alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from regcompare.design import frames
from regcompare.design.expression import Expression
from regcompare.design.factors import Raw, survey_factor
from regcompare.design.formula import Formula
from regcompare.design.frames import Array
from regcompare.design.scope import Scope
from regcompare.design.text import check_not_numbers, check_spelling
from regcompare.errors import MissingDataWarning, RegcompareError, check_choice, listing, warn
from regcompare.parallel import thread_map

ZERO_WEIGHT = "(zero weight)"
_THREADED_COPY = 200_000  # rows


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


class Plan:
    """The distinct factors of some formulas, and the columns that they and the options read.

    `options` gives each option's column. A Series has the name ``"(weights)"`` and so on.
    """

    def __init__(
        self, formulas: Sequence[Formula], options: RowOptions, scope: Scope, missing: str
    ) -> None:
        check_choice("missing", missing, ("warn", "drop", "raise"))
        self.missing = missing
        self.expressions: dict[str, Expression] = {}
        for formula in formulas:
            for x in (*formula.outcome, *formula.predictors):
                self.expressions.setdefault(x.key, x)
        self._pairs = {(f.outcome[0].key, f.outcome[1].key) for f in formulas if f.outcome[1:]}

        self.options: dict[str, str] = {}
        for option, value in options.given().items():
            if isinstance(value, str) and value not in scope.columns:
                raise scope.unknown(
                    value, f" It was given as {option}=, which takes a column's name or a Series."
                )
            self.options[option] = value if isinstance(value, str) else f"({option})"
        if "weights" in self.options and "sampling_weights" in self.options:
            raise RegcompareError(
                "Give weights= or sampling_weights=, not both. To combine them, pass their "
                "product as sampling_weights=."
            )
        read = [c for x in self.expressions.values() for c in x.columns]
        self.columns = list(dict.fromkeys([*read, *self.options.values()]))

    def choose(self, whole: Raw) -> tuple[np.ndarray, dict[str, int]]:
        """Mark the rows to keep, and count the reasons for dropping the others."""
        required = [c for x in self.expressions.values() for c in x.required]
        kept, counts = complete_rows(whole, [*required, *self.options.values()])
        if kept.any() and (zero := self._weightless(whole, kept)).any():
            return kept & ~zero, {**counts, ZERO_WEIGHT: int(zero.sum())}
        return kept, counts

    def _weightless(self, whole: Raw, kept: np.ndarray) -> np.ndarray:
        """Mark complete rows of weight zero or no trials, which must not count as observations."""
        zero = np.zeros(len(kept), dtype=bool)
        for option, name in self.options.items():
            if option.endswith("weights"):
                zero[kept] |= _as_numbers(whole.columns[name][kept], name) == 0
        for keys in self._pairs:
            pair = [self.expressions[key] for key in keys]
            read = {name: whole.columns[name] for x in pair for name in x.columns}
            raw = snapshot(Raw(read, whole.text, whole.index), kept)
            successes, failures = (survey_factor(x, raw, None)[1] for x in pair)
            zero[kept] |= (successes == 0) & (failures == 0)
        return zero

    def report(self, counts: Mapping[str, int], kept: int, total: int) -> None:
        """Warn of incomplete rows or refuse them, and refuse a sample with none left."""
        lost = total - kept - counts.get(ZERO_WEIGHT, 0)
        where = ", ".join(f"{name} ({n:,})" for name, n in counts.items() if name != ZERO_WEIGHT)
        if not kept:
            raise RegcompareError(
                f"No rows are left to fit: each has a missing value, in {where}. Leave out the "
                "emptiest column."
                if lost == total > 0
                else "No rows are left to fit: the data are empty, or all have weight 0."
            )
        if lost and self.missing == "raise":
            raise RegcompareError(
                f"{lost:,} of {total:,} rows have missing values, in {where}. Fill them, or pass "
                "missing='drop'."
            )
        if lost and self.missing == "warn":
            warn(
                f"Dropped {lost:,} of {total:,} rows with missing values, in {where}. "
                "missing='drop' silences this.",
                MissingDataWarning,
            )


def read_raw(frame: pd.DataFrame, names: Iterable[str], given: Mapping | None = None) -> Raw:
    """Return columns of `frame`, or of `given`, in plain form: every row, and not yet copied."""
    series = {n: given[n] if given and n in given else frames.column_of(frame, n) for n in names}
    columns = {name: frames.plain(column) for name, column in series.items()}
    text = frozenset(
        name
        for name, values in columns.items()
        if isinstance(values, pd.Categorical) and not frames.has_levels(series[name])
    )
    return Raw(columns, text, frame.index)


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


def snapshot(raw: Raw, kept: np.ndarray, *, private: bool = True) -> Raw:
    """Return the kept rows; if `private`, as a copy that no edit of the user's frame can reach."""
    keep = None if kept.all() else kept
    index = raw.index.copy() if keep is None else raw.index[keep]
    # One allocation for the floats: a large one gets huge pages, and page faults outweigh the copy.
    floats = [name for name, values in raw.columns.items() if private and values.dtype.kind == "f"]
    store = dict(zip(floats, np.empty((len(floats), len(index))), strict=True))

    def take(name: str) -> Array:
        values = raw.columns[name]
        if name not in store:
            return frames.take(values, keep, private)
        store[name][:] = values if keep is None else values[keep]
        return store[name]

    mapper = thread_map if private and len(kept) > _THREADED_COPY else map
    taken = mapper(take, list(raw.columns))
    return Raw(dict(zip(raw.columns, taken, strict=True)), raw.text, index)


def row_options(raw: Raw, names: Mapping[str, str], unit: float | None = None) -> dict[str, Any]:
    """Check the per-row options, and return them as the keywords of `Rows`.

    Only the ratios of sampling weights carry meaning, so they are divided by `unit`, or else by
    their mean.
    """
    found: dict[str, Any] = {}
    for option, name in names.items():
        values = raw.columns[name]
        if option == "cluster":
            if name in raw.text:
                check_spelling(name, values.remove_unused_categories().categories.tolist())
            found["cluster"] = values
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
        elif option == "sampling_weights":
            found["weights"] = values / (unit or np.average(values, weights=found.get("freq")))
        else:
            found["freq" if option == "freq_weights" else "weights"] = values
    return found


def _as_numbers(values: Array, name: str) -> np.ndarray:
    if isinstance(values, pd.Categorical) and values.categories.dtype == object:
        levels = values.categories.astype(str).tolist()
        check_not_numbers(name, levels, np.ones(len(levels)))
    if values.dtype.kind not in "fiub":
        raise RegcompareError(f"{name} must hold numbers, not {values.dtype}. Convert it first.")
    return np.asarray(values, dtype=float)
