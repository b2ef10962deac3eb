"""Evaluate each factor once, on whole columns, and again later on new rows.

A numeric factor gives floats, (n,) or (n, k). A categorical one gives integer codes into its
levels, so no step after this one loops over rows or touches text.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy
import patsy.builtins

from regcompare.design import frames
from regcompare.design.expression import Expression
from regcompare.design.frames import Array
from regcompare.design.text import check_labels, check_not_numbers, check_spelling
from regcompare.design.transforms import MostFrequent
from regcompare.errors import RegcompareError, listing

MAX_LEVELS = 2000
_SURVEYED = 10 * MAX_LEVELS  # levels enough to say what is wrong with a column

_Box = type(patsy.builtins.C(None))


@dataclass(frozen=True)
class Raw:
    """Raw columns of complete rows. `text` names the Categoricals that the user gave as text."""

    columns: Mapping[str, Array]
    text: frozenset[str]
    index: pd.Index

    @property
    def categories(self) -> dict[str, pd.CategoricalDtype]:
        """The dtype of each column that the user gave as a Categorical."""
        given = {name: x for name, x in self.columns.items() if name not in self.text}
        return {name: x.dtype for name, x in given.items() if isinstance(x, pd.Categorical)}

    def recast(self, dtypes: Mapping[str, pd.CategoricalDtype]) -> "Raw":
        """Give columns the categories of a fit, on whose order ``grade > "B"`` depends."""
        columns = dict(self.columns)
        for name, dtype in dtypes.items():
            values = pd.Categorical(columns[name]).remove_unused_categories()
            if unseen := [x for x in values.categories.tolist() if x not in dtype.categories]:
                raise RegcompareError(
                    f"{name} has no level {listing(unseen)}: its levels are "
                    f"{listing(dtype.categories.tolist(), 12)}. Correct or drop those rows."
                )
            columns[name] = values.set_categories(dtype.categories, ordered=dtype.ordered)
        return Raw(columns, self.text.difference(dtypes), self.index)

    def select(self, rows: np.ndarray) -> "Raw":
        return Raw({k: v[rows] for k, v in self.columns.items()}, self.text, self.index[rows])

    def frame(self) -> pd.DataFrame:
        """Return a copy of the columns as a frame."""
        return pd.DataFrame(dict(self.columns), index=self.index, copy=True)


@dataclass(frozen=True)
class Factor:
    """What was learnt about a factor: its levels, or its number of columns."""

    expression: Expression
    levels: tuple[Any, ...] | None = None
    reference: int = 0  # position of the reference level
    width: int = 1

    def evaluate(self, raw: Raw) -> np.ndarray:
        """Return the factor's values on other rows, with the same levels, centring and knots."""
        value = _run(self.expression, raw, None)
        value = _as_array(value.data if isinstance(value, _Box) else value, self.expression, raw)
        if self.levels is None:
            if isinstance(value, pd.Categorical):
                raise RegcompareError(
                    f"{self.expression.name} was a number in the fit, but the new rows hold "
                    f"{listing(value.categories.tolist(), 3)}. Convert them with pd.to_numeric."
                )
            return _numbers(value, self.expression, raw)
        return self.recoded(*_codes(value, self.expression, raw))

    def recoded(self, codes: np.ndarray, found: Sequence[Any] | None) -> np.ndarray:
        """Turn codes into the levels `found` into codes into ours. Numbers pass through."""
        if self.levels is None or found is None or tuple(found) == self.levels:
            return codes
        position = {level: i for i, level in enumerate(self.levels)}
        recoded = np.array([position.get(level, -1) for level in found], dtype=np.int32)[codes]
        if (recoded < 0).any():
            unseen = [found[i] for i in np.unique(codes[recoded < 0])]
            raise RegcompareError(
                f"{self.expression.name} has no level {listing(unseen)}: its levels are "
                f"{listing(self.levels, 12)}. Correct or drop those rows."
            )
        return recoded


@dataclass(frozen=True)
class Survey:
    """What some rows show of a factor. Surveys of different rows merge.

    `declared` means that the user chose the levels, with a Categorical or ``levels=``. The
    contrast of a ``C(...)`` is kept as its class and state, since Patsy's refuse to be pickled.
    """

    width: int = 1
    levels: tuple[Any, ...] | None = None
    counts: Any = None
    boxed: bool = False
    declared: bool = False
    contrast: Any = None

    def merged(self, other: "Survey") -> "Survey":
        if (self.levels is None) != (other.levels is None):
            raise RegcompareError("A column is text in some partitions and numbers in others.")
        if self.levels is None or other.levels is None:
            return self
        counts = Counter(dict(zip(self.levels, self.counts, strict=True)))
        counts.update(dict(zip(other.levels, other.counts, strict=True)))
        # Levels that nobody put in an order stay sorted, however the rows are split.
        is_sorted = all(list(x) == sorted(x, key=_any_order) for x in (self.levels, other.levels))
        levels = tuple(sorted(counts, key=_any_order) if is_sorted else counts)[:_SURVEYED]
        return replace(self, levels=levels, counts=np.array([counts[level] for level in levels]))

    def settle(self, expression: Expression) -> tuple[Factor, Any]:
        """Return the factor with its unused levels dropped, and the Patsy contrast it asks for."""
        if self.levels is None:
            return Factor(expression, width=self.width), None
        name, logical = expression.variable or expression.name, type(self.levels[0]) is bool
        used = np.flatnonzero(self.counts + (logical and not self.declared))
        levels, counts = [self.levels[i] for i in used], self.counts[used]
        if not self.declared and isinstance(levels[0], str):
            if not self.boxed:
                check_not_numbers(name, levels[:_SURVEYED], counts[:_SURVEYED])
            check_spelling(name, levels[:_SURVEYED])
        if len(levels) > MAX_LEVELS:
            many = f"{'at least ' * (len(levels) == _SURVEYED)}{len(levels):,}"
            raise RegcompareError(
                f"{name!r} has {many} levels, and the limit for a factor is {MAX_LEVELS:,}. "
                "If it is an identifier, leave it out or pass it as cluster=; else merge levels."
            )
        contrast, reference = self.contrast, 0
        if isinstance(contrast, _Stored):
            contrast = contrast.kind.__new__(contrast.kind)
            vars(contrast).update(self.contrast.state)
        if contrast is MostFrequent or isinstance(contrast, MostFrequent):
            reference = int(counts.argmax())
            contrast = patsy.Treatment(levels[reference])
        elif isinstance(contrast, patsy.Treatment) and contrast.reference is not None:
            reference = _reference(contrast.reference, levels, name)
        return Factor(expression, tuple(levels), reference), contrast


class _Stored(NamedTuple):
    kind: Any
    state: dict[str, Any]


def _any_order(level: Any) -> tuple[bool, Any]:
    return isinstance(level, str), level


def survey_factor(
    expression: Expression, raw: Raw, freq: np.ndarray | None, *, partial: bool = False
) -> tuple[Survey, np.ndarray]:
    """Evaluate a factor for the first time; return the survey, and numbers or codes.

    If the rows are only a `partial` sample, a transform with state to learn raises `Unlearnt`.
    """
    value = _run(expression, raw, freq, partial)
    boxed = isinstance(value, _Box)
    contrast, listed = (value.contrast, value.levels) if boxed else (None, None)
    value = value.data if boxed else value
    declared = isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)
    declared = listed is not None or (declared and expression.variable not in raw.text)
    value = _as_array(value, expression, raw)
    if not (boxed or isinstance(value, pd.Categorical) or value.dtype == bool):
        numbers = _numbers(value, expression, raw)
        return Survey(width=numbers[0].size), numbers

    codes, levels = _codes(value, expression, raw)
    if listed is not None:
        listed = tuple(plain_level(level) for level in listed)
        codes, levels = Factor(expression, listed).recoded(codes, levels), listed
    if type(contrast).__module__.startswith("patsy"):
        contrast = _Stored(type(contrast), vars(contrast))
    counts = np.bincount(codes, weights=freq, minlength=len(levels))
    survey = Survey(1, tuple(levels), counts, boxed, declared, contrast)
    if np.count_nonzero(counts) > MAX_LEVELS:
        survey.settle(expression)  # refuses, before more rows are read
    return survey, codes


def is_row_by_row(factor: Factor, raw: Raw, values: np.ndarray) -> bool:
    """Tell whether a factor's value in a row is free of the other rows, unlike ``x - x.mean()``.

    It is found by trial: on a few telling rows alone, the code must give their `values` again.
    """
    if factor.expression.variable is not None:
        return True
    picks = {0, len(values) - 1}
    for column in (values, *(raw.columns[name] for name in factor.expression.columns)):
        if isinstance(column, np.ndarray) and column.ndim == 1:
            known = np.nan_to_num(column) if np.isnan(column).any() else column
            picks |= {int(known.argmin()), int(known.argmax())}
        if column.ndim == 1:
            picks.add(int(np.argmax(pd.isna(column))))
    slack = 1e-12 * np.abs(values[list(picks)]).max()
    spaced = np.arange(len(values) - 1, -1, -max(2, len(values) // 20))
    try:
        return all(
            np.allclose(factor.evaluate(raw.select(rows)), values[rows], rtol=1e-9, atol=slack)
            for rows in [*np.array(list(picks))[:, None], spaced]
        )
    except RegcompareError:
        return False


def _reference(wanted: Any, levels: list[Any], name: str) -> int:
    if wanted in levels:
        return levels.index(wanted)
    # Patsy reads any other integer as a position, which among numeric levels hides a slip.
    positional = isinstance(wanted, int) and (wanted < 0 or isinstance(levels[0], str))
    if positional and -len(levels) <= wanted < len(levels):
        return int(wanted % len(levels))
    raise RegcompareError(
        f"The reference {wanted!r} is not a level of {name!r} in the rows used. "
        f"Choose from {listing(levels)}."
    )


def _run(expression: Expression, raw: Raw, freq: np.ndarray | None, partial: bool = False) -> Any:
    text = [name for name in expression.columns if name in raw.text]
    for name in expression.reckoned.intersection(text):  # "3" * 2 is "33", and "1" == 1 is False
        check_not_numbers(name, *_distinct(raw.columns[name]))
    try:
        value = expression.evaluate(raw.columns, raw.text, freq, partial)
    except RegcompareError:
        for name in text:  # the likeliest reason that log(x) failed
            check_not_numbers(name, *_distinct(raw.columns[name]))
        raise
    for name, labels in expression.compared.items():
        if name in raw.text:
            levels = _distinct(raw.columns[name])[0]
            check_spelling(name, levels)
            check_labels(name, levels, labels)
        elif labels and _holds_numbers(raw.columns[name]):
            raise RegcompareError(
                f"{expression.name} compares {name!r} with the text {min(labels)!r}, but that "
                "column is not text. Remove the quotes, or correct the column."
            )
    return value


def _holds_numbers(values: Array) -> bool:
    return isinstance(values, np.ndarray) and not np.isnan(values).all()


def _distinct(values: pd.Categorical) -> tuple[list[str], np.ndarray]:
    counts = values.value_counts()
    counts = counts[counts > 0]
    return counts.index.tolist(), counts.to_numpy()


def _as_array(value: Any, expression: Expression, raw: Raw) -> Array:
    if np.ndim(value) not in (1, 2) or len(value) != len(raw.index):
        raise RegcompareError(f"{expression.name!r} must give one value for each row.")
    if np.ndim(value) == 2:
        value = np.asarray(value, dtype=float)
        return value[:, 0] if value.shape[1] == 1 else np.asfortranarray(value)
    if expression.bare and isinstance(value, np.ndarray | pd.Categorical):
        return value
    return frames.take(frames.plain(pd.Series(value, copy=False)), None, copy=False)


def _numbers(value: Array, expression: Expression, raw: Raw) -> np.ndarray:
    if not isinstance(value, np.ndarray):
        name = expression.name
        since = name if value.dtype.kind == "m" else f"({name} - pd.Timestamp('2000-01-01'))"
        raise RegcompareError(
            f"{name} holds dates or durations, which have no unit as a number. Convert it, as "
            f"with I({since} / pd.Timedelta(days=1)), or write C({name}) for a dummy per value."
        )
    numbers = value.astype(float, copy=False)
    with np.errstate(all="ignore"):
        if not np.isfinite(numbers.sum()):
            _refuse_rows(~np.isfinite(numbers).reshape(len(numbers), -1).all(1), expression, raw)
    return numbers


def _refuse_rows(bad: np.ndarray, expression: Expression, raw: Raw) -> None:
    raise RegcompareError(
        f"{expression.name} is infinite or undefined in {bad.sum():,} of {len(bad):,} rows "
        f"(index {listing(raw.index[bad][:5].tolist())}), as log(0) or x / 0 would be. "
        "Drop or correct those rows, or change the transform."
    )


def plain_level(level: Any) -> Any:
    """Make 2.0 and np.int64(2) the level 2, so that a column's name ignores its dtype."""
    level = level.item() if isinstance(level, np.generic) else level
    if not isinstance(level, float):
        return level
    if level.is_integer():
        return int(level)
    # A float32 0.2 widens to 0.20000000298023224, which nobody wrote.
    if float(f"{level:.12g}") != level and abs(level) < 2**24 and float(np.float32(level)) == level:
        return float(str(np.float32(level)))
    return level


def _codes(value: Array, expression: Expression, raw: Raw) -> tuple[np.ndarray, Sequence[Any]]:
    if np.ndim(value) != 1:
        raise RegcompareError(f"{expression.name!r} must give one level for each row.")
    if value.dtype == bool:
        return value.astype(np.int8), [False, True]
    if not isinstance(value, pd.Categorical):
        value = pd.Categorical(value)
    if len(value) and value.codes.min() < 0:
        _refuse_rows(value.codes < 0, expression, raw)
    levels = value.categories.tolist()
    if levels and not isinstance(levels[0], str):
        named = isinstance(levels[0], pd.Interval | pd.Timestamp | pd.Period | pd.Timedelta)
        levels = [str(level) if named else plain_level(level) for level in levels]
        if len(set(levels)) < len(levels):  # 0.2 from frames of both widths is one level
            merged, distinct = pd.factorize(np.array(levels, dtype=object))
            return merged[value.codes], distinct.tolist()
    return value.codes, levels
