"""Catch a spreadsheet's "Total" or "Average" row, which would be fitted as an observation.

A row near either end is one if its label says so and a number bears that out. Without a label,
the numbers must leave no doubt, since there is no way to overrule the refusal.
"""

import re

import numpy as np
import pandas as pd

from regcompare.design.factors import Raw
from regcompare.design.frames import Array
from regcompare.errors import RegcompareError

_LABEL = re.compile(
    r"\W*([\w.]+\s)?(totals?|sums?|averages?|avg|means?|all|overall)\b.{0,20}", re.IGNORECASE
)
_FOOTER_ROWS = 4
_FEWEST_PARTS = 5  # fewer numbers can add up to another by chance
_ROUNDING = 1e-3


def check_no_total_row(frame: pd.DataFrame, raw: Raw, kept: np.ndarray) -> None:
    """Refuse a complete row at the top or bottom that sums or averages the others."""
    numbers = [column for column in raw.columns.values() if column.dtype.kind in "fiu"]
    first, last = int(kept.argmax()), len(kept) - 1 - int(kept[::-1].argmax())
    ends = dict.fromkeys([first, *range(max(first, last - _FOOTER_ROWS + 1), last + 1)])
    labelled = _labelled(frame, list(ends))
    found = [
        row
        for row in labelled
        if kept[row] and _summarises(numbers, row, labelled) and not _shares_levels(raw, row)
    ] or [
        row
        for row in (first, last)
        if sum(_is_total(column, row) for column in numbers) >= (1 if len(numbers) == 1 else 2)
        and not _shares_levels(raw, row)
    ]
    if found:
        label = raw.index[found[0] : found[0] + 1].tolist()[0]
        raise RegcompareError(
            f"The row with index {label!r} holds the sums or means of the other rows, so it is a "
            f"total and not an observation. Drop it, as with data.drop(index={label!r})."
        )


def _labelled(frame: pd.DataFrame, rows: list[int]) -> list[int]:
    """Return those of `rows` with a label like "Total" that no other row has."""
    texts = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind in "OU"]
    columns = [frame.index, *(frame.iloc[:, j].array for j in texts[:3])]
    return [
        row
        for column in columns
        for row, label in zip(rows, column.take(rows), strict=True)
        if isinstance(label, str) and _LABEL.fullmatch(label) and (column == label).sum() == 1
    ]


def _shares_levels(raw: Raw, row: int) -> bool:
    """Tell whether the row lies in groups that other rows do, as a total would not."""
    codes = [x.codes for x in raw.columns.values() if isinstance(x, pd.Categorical)]
    return bool(codes) and all(np.count_nonzero(x == x[row]) > 1 for x in codes)


def _known(values: Array) -> np.ndarray:
    return np.asarray(values[~pd.isna(values)], dtype=float)


def _summarises(numbers: list[Array], row: int, labelled: list[int]) -> bool:
    """Tell whether most of a row's numbers are, to rounding, their column's sum or mean."""
    hits = 0
    for column in numbers:
        others = _known(column[np.isin(np.arange(len(column)), labelled, invert=True)])
        if len(others) >= _FEWEST_PARTS and not pd.isna(column[row]):
            with np.errstate(all="ignore"):
                gaps = np.abs(float(column[row]) - np.array([others.sum(), others.mean()]))
                hits += gaps[0] < _ROUNDING * abs(others.sum()) or gaps[1] < others.std() / 20
    return hits >= max(1, min(2, len(numbers)), len(numbers) / 2)


def _is_total(column: Array, row: int) -> bool:
    # A total dwarfs the other values, so a glance at a few spares a pass over all.
    glance = np.abs(_known(column[1:-1][:100]))
    if pd.isna(column[row]) or not np.inf > abs(float(column[row])) > glance.max(initial=0):
        return False
    values, total = _known(column), float(column[row])
    adds_up = abs(values.sum() - 2 * total) <= _ROUNDING * abs(total)
    # In a series that doubles, the last term is nearly the sum of those before.
    doubles = (np.abs(values) == abs(total) / 2).any() and values.sum() != 2 * total
    return bool(adds_up and not doubles and np.count_nonzero(values) > _FEWEST_PARTS)
