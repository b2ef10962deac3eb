"""Turn whatever holds the user's data into a few plain kinds of column.

A column becomes float64, int64, bool or a Categorical, so that no later step sees a nullable,
Arrow, narrow or object dtype. Dates pass through, since a formula may still convert them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from regcompare.errors import RegcompareError

Array = Any  # a NumPy array, a Categorical, or a pandas array of dates

_NULLABLE = {
    "integer": "Int64",
    "boolean": "boolean",
    "floating": "Float64",
    "mixed-integer-float": "Float64",
    "decimal": "Float64",
    "empty": "Float64",
}
_DATES = {"datetime", "datetime64", "date", "time", "timedelta", "timedelta64", "period"}


def as_frame(data: Any) -> pd.DataFrame:
    """Return pandas, Polars, Arrow or a dict of columns as a pandas frame with text names."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif isinstance(data, Mapping):
        try:
            frame = pd.DataFrame(dict(data))
        except ValueError as error:
            raise RegcompareError(
                f"The data must map each name to a list of values, all of one length: {error}."
            ) from None
    elif hasattr(data, "to_pandas"):
        frame = data.to_pandas()
        # Dictionary codes follow the order of appearance, which must not pick the reference.
        schema = getattr(data, "schema", None)
        from_pandas = getattr(schema, "pandas_metadata", None)
        for name in frame.select_dtypes("category"):
            # An Enum's order is the user's, though older Polars hands it over as unordered.
            if isinstance(schema, Mapping) and type(schema[name]).__name__ == "Enum":
                frame[name] = frame[name].cat.set_categories(list(schema[name].categories))
            elif not (frame[name].cat.ordered or from_pandas):
                frame[name] = frame[name].astype(object)
    else:
        raise RegcompareError(
            f"The data must be a pandas, Polars or Arrow frame or a dict of columns, not "
            f"{type(data).__name__}. Read a file with pandas.read_csv; collect a lazy frame."
        )
    if not all(type(name) is str for name in frame.columns):
        frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    return frame


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return the one column called `name`."""
    column = frame[name]
    if isinstance(column, pd.DataFrame):
        raise RegcompareError(
            f"The data have {column.shape[1]} columns called {name!r}. Rename or drop all but one."
        )
    return column


def has_levels(column: pd.Series) -> bool:
    """Tell whether the user chose the column's levels: a Categorical, or Arrow's ordered one."""
    arrow = getattr(column.dtype, "pyarrow_dtype", None)
    return isinstance(column.dtype, pd.CategoricalDtype) or getattr(arrow, "ordered", False)


def plain(column: pd.Series) -> Array:
    """Return a column's values with text as a Categorical and blanks as missing.

    Integers and booleans with gaps stay nullable until `take` has dropped rows.
    """
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype) and has_levels(column):
        return plain(column.array.__arrow_array__().to_pandas())  # type: ignore[attr-defined]
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return column.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        values: Any = column.array
        return _without_blanks(values)
    if types.is_object_dtype(dtype):
        kind = types.infer_dtype(column, skipna=True)
        if kind.startswith("mixed") or kind == "bytes":
            column = pd.Series([_cell(value) for value in column], dtype=object)
            kind = types.infer_dtype(column, skipna=True)
    elif types.is_bool_dtype(dtype):
        kind = "boolean"
    elif types.is_numeric_dtype(dtype):
        kind = "integer" if types.is_integer_dtype(dtype) else "floating"
    else:
        kind = "datetime" if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype) else "string"

    if kind in _DATES:
        return column.array
    if _NULLABLE.get(kind) == "Float64":
        return column.to_numpy(dtype=float, na_value=np.nan)
    if kind in _NULLABLE:
        try:
            return pd.array(column.array, dtype=_NULLABLE[kind])
        except (OverflowError, TypeError):  # integers past 64 bits
            return column.to_numpy(dtype=float, na_value=np.nan)
    if kind != "string":
        column = column.map(str, na_action="ignore")
    codes, levels = pd.factorize(column, sort=True)
    return _without_blanks(pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object)))


def _cell(value: Any) -> Any:
    """Decode bytes, as read_sas gives, and make every kind of gap None."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    is_blank = isinstance(value, str) and not value.strip()
    return None if is_blank or value is pd.NaT or value is pd.NA else value


def _without_blanks(values: pd.Categorical) -> pd.Categorical:
    blanks = [c for c in values.categories.tolist() if isinstance(c, str) and not c.strip()]
    return values.remove_categories(blanks) if blanks else values


def take(values: Array, keep: np.ndarray | None, copy: bool = True) -> Array:
    """Return the rows marked in `keep`, or all rows, widened."""
    if keep is not None or copy:
        values = values.copy() if keep is None else values[keep]
    if isinstance(values, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        gaps = values.isna().any()
        return (
            values.to_numpy(float, na_value=np.nan) if gaps else values.to_numpy(values.dtype.type)
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu" and values.itemsize < 8:
        return values.astype(float if values.dtype.kind == "f" else np.int64)
    return values


def aligned(values: Any, index: pd.Index, option: str) -> pd.Series:
    """Return the per-row values of an option in the order of `index`."""
    if not isinstance(values, pd.Series):
        if np.ndim(values) != 1 or len(values) != len(index):
            raise RegcompareError(
                f"{option}= must be a column name, or a Series with one value for each of the "
                f"{len(index):,} rows."
            )
        return pd.Series(values if isinstance(values, list) else np.asarray(values), index=index)
    if values.index.equals(index):
        return values
    if not (values.index.is_unique and index.is_unique):
        raise RegcompareError(
            f"The Series given as {option}= cannot be matched to the data: their indexes differ "
            "and have repeated labels. Put it in the frame as a column and pass the name."
        )
    absent = ~index.isin(values.index)
    if absent.any():
        raise RegcompareError(
            f"The Series given as {option}= lacks {absent.sum():,} labels of the data's index, "
            f"such as {index[absent][0]!r}. Put it in the frame as a column and pass the name."
        )
    return values.reindex(index)
