"""Evaluate each factor once, on whole columns, and again later on new rows.

A numeric factor gives floats, (n,) or (n, k). A categorical one gives integer codes into its
levels, so no step after this one loops over rows or touches text.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import patsy
import patsy.builtins

from regcompare.design import frames
from regcompare.design.expression import Expression
from regcompare.design.frames import Array
from regcompare.design.text import check_not_numbers, check_spelling
from regcompare.design.transforms import MostFrequent
from regcompare.errors import RegcompareError, listing

MAX_LEVELS = 2000

_Box = type(patsy.builtins.C(None))


@dataclass(frozen=True)
class Raw:
    """Raw columns of complete rows. `text` names the Categoricals that the user gave as text."""

    columns: Mapping[str, Array]
    text: frozenset[str]
    index: pd.Index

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
        return _recode(*_codes(value, self.expression, raw), self.levels, self.expression.name)


def learn_factor(
    expression: Expression, raw: Raw, freq: np.ndarray | None
) -> tuple[Factor, np.ndarray, Any]:
    """Return the factor, its values, and the Patsy contrast that it asks for."""
    value = _run(expression, raw, freq)
    boxed = isinstance(value, _Box)
    contrast, listed = (value.contrast, value.levels) if boxed else (None, None)
    value = value.data if boxed else value
    declared = isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)
    declared = declared and expression.variable not in raw.text
    value = _as_array(value, expression, raw)

    if not (boxed or isinstance(value, pd.Categorical) or value.dtype == bool):
        numbers = _numbers(value, expression, raw)
        return Factor(expression, width=numbers[0].size), numbers, None

    codes, levels = _codes(value, expression, raw)
    name = expression.variable or expression.name
    if listed is not None:
        listed = [_plain_level(level) for level in listed]
        codes, levels = _recode(codes, levels, tuple(listed), expression.name), listed
    counts = np.bincount(codes, weights=freq, minlength=len(levels))
    if value.dtype != bool and not counts.all():
        used = np.flatnonzero(counts)
        codes = (np.cumsum(counts > 0) - 1).astype(codes.dtype)[codes]
        levels, counts = [levels[i] for i in used], counts[used]
    if not declared and listed is None and isinstance(levels[0], str):
        if not boxed:
            check_not_numbers(name, levels[: 10 * MAX_LEVELS], counts[: 10 * MAX_LEVELS])
        check_spelling(name, levels[: 10 * MAX_LEVELS])
    if len(levels) > MAX_LEVELS:
        raise RegcompareError(
            f"{name!r} has {len(levels):,} levels, and the limit for a factor is {MAX_LEVELS:,}. "
            "If it is an identifier, leave it out or pass it as cluster=; else merge levels."
        )
    reference = 0
    if contrast is MostFrequent or isinstance(contrast, MostFrequent):
        reference = int(counts.argmax())
        contrast = patsy.Treatment(levels[reference])
    elif isinstance(contrast, patsy.Treatment) and contrast.reference is not None:
        reference = _reference(contrast.reference, levels, name)
    return Factor(expression, tuple(levels), reference), codes, contrast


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


def _run(expression: Expression, raw: Raw, freq: np.ndarray | None) -> Any:
    text = [name for name in expression.columns if name in raw.text]
    try:
        value = expression.evaluate(raw.columns, raw.text, freq)
    except RegcompareError:
        for name in text:  # the likeliest reason that log(x) failed
            check_not_numbers(name, *_distinct(raw.columns[name]))
        raise
    for name in expression.compared.intersection(text):
        check_spelling(name, _distinct(raw.columns[name])[0])
    return value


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
    return frames.take(frames.plain(pd.Series(value)), None)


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


def _plain_level(level: Any) -> Any:
    """Make 2.0 and np.int64(2) the level 2, so that a column's name ignores its dtype."""
    level = level.item() if isinstance(level, np.generic) else level
    if isinstance(level, float) and level.is_integer():
        return int(level)
    return level


def _codes(value: Array, expression: Expression, raw: Raw) -> tuple[np.ndarray, list[Any]]:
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
        levels = [str(level) if named else _plain_level(level) for level in levels]
    return value.codes, levels


def _recode(codes: np.ndarray, found: list[Any], levels: tuple[Any, ...], name: str) -> np.ndarray:
    position = {level: i for i, level in enumerate(levels)}
    recoded = np.array([position.get(level, -1) for level in found], dtype=np.int32)[codes]
    if (recoded < 0).any():
        unseen = [found[i] for i in np.unique(codes[recoded < 0])]
        raise RegcompareError(
            f"{name} has no level {listing(unseen)}: its levels are {listing(levels, 12)}. "
            "Correct or drop those rows."
        )
    return recoded
