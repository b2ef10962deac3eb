"""Adjust the operands in a formula's code, so that it means the same whatever their dtype."""

from typing import Any

import numpy as np
import pandas as pd


def _kind(value: Any) -> str:
    return getattr(getattr(value, "dtype", None), "kind", "")


def counted(value: Any) -> Any:
    """Let True + True be 2 and -True be -1, where pandas makes them True and False."""
    return value * 1.0 if _kind(value) == "b" else value


def logical(value: Any) -> Any:
    """Let a 0/1 column, widened to float, stand beside &, | and ~."""
    return value == 1 if _kind(value) == "f" and np.isin(value, (0, 1)).all() else value


def comparable(column: pd.Series, other: Any) -> pd.Series:
    """Let a float32 0.1, which widens to 0.10000000149, still equal 0.1."""
    if _kind(column) == "f" and isinstance(other, float):
        narrow = np.float32(other)
        if float(str(narrow)) == other != float(narrow):
            return column.mask(column == float(narrow), other)
    return column


def fillable(column: pd.Series, fill: Any) -> pd.Series:
    """Give `column` a dtype that can hold the value for its gaps."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_new = np.ndim(fill) == 0 and fill not in column.cat.categories
        return column.cat.add_categories([fill]) if is_new else column
    if _kind(column) == "f" and isinstance(fill, str | bool):
        return column.astype(object if isinstance(fill, str) else "boolean")
    return column
