"""Catch the "Total" row of a spreadsheet, which would otherwise be fitted as a huge outlier."""

import numpy as np
import pandas as pd

from regcompare.design.factors import Raw
from regcompare.design.frames import Array
from regcompare.errors import RegcompareError

_FEWEST_PARTS = 5  # fewer numbers can add up to another by chance
_ROUNDING = 1e-3


def check_no_total_row(raw: Raw, kept: np.ndarray) -> None:
    """Refuse a first or last complete row that is the sum of the others in two columns."""
    numbers = [column for column in raw.columns.values() if column.dtype.kind in "fiu"]
    for row in (int(kept.argmax()), len(kept) - 1 - int(kept[::-1].argmax())):
        if sum(_is_total(column, row) for column in numbers) >= (1 if len(numbers) == 1 else 2):
            label = raw.index[row : row + 1].tolist()[0]
            raise RegcompareError(
                f"The row with index {label!r} holds the sums of the other rows, so it is a total "
                f"and not an observation. Drop it, as with data.drop(index={label!r})."
            )


def _is_total(column: Array, row: int) -> bool:
    def known(values: Array) -> np.ndarray:
        return np.asarray(values[~pd.isna(values)], dtype=float)

    # A total dwarfs the other values, so a glance at a few spares a pass over all.
    glance = np.abs(known(column[1:-1][:100]))
    if pd.isna(column[row]) or not np.inf > abs(float(column[row])) > glance.max(initial=0):
        return False
    values, total = known(column), float(column[row])
    adds_up = abs(values.sum() - 2 * total) <= _ROUNDING * abs(total)
    return bool(adds_up and np.count_nonzero(values) > _FEWEST_PARTS)
