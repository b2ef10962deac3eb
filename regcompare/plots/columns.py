"""The per-row values that a picture reads from a data frame, or from the rows of a model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regcompare.design import Design, frames
from regcompare.design.sample import row_values
from regcompare.design.scope import Scope
from regcompare.errors import RegcompareError
from regcompare.plots.sheet import Sheet
from regcompare.plots.sources import as_list, outcome_of
from regcompare.results import Result
from regcompare.results.variables import population

MOST_POINTS = 5000
MOST_GROUPS = 8  # as many as there are colours


def thin(size: int, most: int = MOST_POINTS) -> np.ndarray:
    """Return the positions of all rows, or of `most` at random, the same ones each time."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))


def say_thinned(sheet: Sheet, shown: int, size: int) -> None:
    if shown < size:
        sheet.say(f"The points are a random {shown:,} of {size:,} rows.")


@dataclass(frozen=True)
class Columns:
    """The columns of a data frame, or of the rows that a model uses."""

    columns: Mapping[str, Any]
    index: pd.Index
    usual: list[str]  # what a picture shows when nothing is named
    weights: np.ndarray | None = None
    design: Design | None = None

    def get(self, given: Any, option: str = "by") -> pd.Series:
        """Return a column by name, or a Series aligned by index, with text as categories."""
        if not isinstance(given, str):
            name = getattr(given, "name", None)
            if self.design is None:
                values = frames.aligned(given, self.index, option)
            else:
                values = row_values(given, self.design.sample, option)
            name = option if name is None else str(name)
        elif given in self.columns:
            name, values = given, self.columns[given]
            if isinstance(values, pd.DataFrame):
                values = frames.column_of(values, given)
        else:
            hint = f" For a column that the model does not use, pass data[{given!r}]."
            raise Scope(list(self.columns), None).unknown(given, hint * (self.design is not None))
        plain = frames.take(frames.plain(pd.Series(values, copy=False)), None, copy=False)
        return pd.Series(plain, name=name, copy=False)

    def numbers(self, given: Any, option: str) -> pd.Series:
        """Return a numeric column as floats, with infinities as missing."""
        values = self.get(given, option)
        if not pd.api.types.is_numeric_dtype(values):
            raise RegcompareError(
                f"{values.name} does not hold numbers. To show its levels, use by= or plots.groups."
            )
        values = values.astype(float)
        if not (finite := np.isfinite(values)).any():
            raise RegcompareError(f"{values.name} has no values to draw.")
        return values.where(finite)

    def numeric(self, columns: Any) -> list[pd.Series]:
        """Return the columns named, or else all the usual ones that hold numbers."""
        if columns is None:
            columns = [x for x in self.usual if pd.api.types.is_numeric_dtype(self.get(x))]
        return [self.numbers(name, "columns") for name in as_list(columns)]

    def split(self, given: Any, most: int = MOST_GROUPS) -> Groups:
        """Return the groups that a column makes, or one group of all the rows."""
        if given is None:
            return Groups("", np.zeros(len(self.index), dtype=np.int8), [None])
        values = self.get(given)
        codes, levels = pd.factorize(values, sort=True)
        if not 0 < len(levels) <= most:
            raise RegcompareError(
                f"{values.name} makes {len(levels):,} groups, and this picture takes 1 to {most}. "
                f"Merge levels, or bin a measurement: pd.qcut(data[{values.name!r}], 4)."
            )
        return Groups(str(values.name), codes, levels.tolist())


@dataclass(frozen=True)
class Groups:
    """Each row's position among `levels`, or -1. With no `name`, all rows are one group."""

    name: str
    codes: np.ndarray
    levels: list[Any]

    def caption(self, sheet: Sheet, i: int) -> str:
        return self.name and f"{sheet.name(self.name)}: {sheet.level(self.name, self.levels[i])}"


def table_of(source: Any) -> Columns:
    """Read a data frame, a model, a result or a comparison as columns."""
    if hasattr(source, "likelihoods") and hasattr(source, "check_one_sample"):
        source.check_one_sample()
        source = max(source.fits.values() or source.posteriors.values(), key=_width)
    if not hasattr(type(source), "formula"):
        frame = frames.as_frame(source)
        return Columns(
            {name: frame[name] for name in frame.columns}, frame.index, list(frame.columns)
        )
    design = source.likelihood.design
    sample, rows = design.sample, design.sample.rows
    outcome, usual = {outcome_of(design): design.response(rows)[0]}, [outcome_of(design)]
    columns = {**sample.raw.columns}
    for key, factor in sample.factors.items():
        if factor.levels is None and factor.width == 1:
            columns.setdefault(factor.expression.name, rows.values[key])
        elif factor.expression.variable is not None:
            columns.setdefault(factor.expression.name, columns[factor.expression.variable])
    for factor in design.factors.values():
        own = factor.expression
        usual += [own.name] if own.name in columns else own.columns
    usual = list(dict.fromkeys(usual))
    return Columns(columns | outcome, sample.raw.index, usual, population(sample), design)


def _width(result: Result) -> int:
    return len(result.design.columns)
