"""What a picture is given: results or data, and the per-row values that it reads from them."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from regcompare.bayes.predictive import row_values
from regcompare.design import Design, frames
from regcompare.design.scope import Scope
from regcompare.errors import RegcompareError, listing
from regcompare.plots.sheet import Look, Sheet, check_look
from regcompare.results import Result
from regcompare.results.quantity import check_level
from regcompare.results.variables import population

R = TypeVar("R", bound=Result)
Levels = float | Sequence[float]

MOST_POINTS = 5000
MOST_GROUPS = 8  # as many as there are colours


def named(source: Any, look: Look, prefer: str = "fits") -> dict[str, Any]:
    """Return the results by name. A comparison gives those that are preferred, if it has them."""
    check_look(look)
    if hasattr(source, "posteriors"):
        source = {name: getattr(source, prefer).get(name, own) for name, own in source.results()}
    elif isinstance(source, Result):
        source = {"": source}
    elif isinstance(source, list | tuple) and all(isinstance(each, Result) for each in source):
        names = [each.formula for each in source]
        if len(set(names)) < len(names):
            names = [kind_of(each).capitalize() for each in source]
        if len(set(names)) < len(names):
            raise RegcompareError("Name these results, as in {'Vague': first, 'Tight': second}.")
        source = dict(zip(names, source, strict=True))
    given = list(source.values()) if isinstance(source, Mapping) and source else [source]
    for each in given:
        if not isinstance(each, Result):
            raise RegcompareError(
                "This picture takes a fit, a posterior, a mapping of names to them, or a "
                f"comparison, not {type(each).__name__}. For a model, call fit() or sample() first."
            )
    return {str(name): each for name, each in source.items()}


def single(source: Any, look: Look, prefer: str = "fits") -> Any:
    """Return the one result that a picture takes."""
    results = named(source, look, prefer)
    if len(results) > 1:
        first = next(iter(results))
        raise RegcompareError(f"This picture shows one result, such as cmp.{prefer}[{first!r}].")
    return next(iter(results.values()))


def kind_of(result: Result) -> str:
    """Return "fit", "posterior", "laplace" or "prior"."""
    return getattr(result, "kind", "fit")


def outcome_of(design: Design) -> str:
    """Name the outcome as it is drawn: successes and failures become a proportion."""
    name = design.outcome_name
    return name if len(design.outcome) == 1 else f"{design.outcome[0].name} / ({name})"


def interval_name(results: Any) -> str:
    """Return "confidence", "credible" or "prior", or those that apply joined by "or"."""
    words = {"fit": "confidence", "prior": "prior"}
    return " or ".join(dict.fromkeys(words.get(kind_of(each), "credible") for each in results))


def at_point(result: R, beta: np.ndarray, log_extra: np.ndarray) -> R:
    """Return a copy that predicts and simulates from one value of the parameters."""
    point = copy.copy(result)
    point.beta, point.log_extra = beta, log_extra
    return point


def check_levels(level: Levels) -> list[float]:
    """Return one level or several, the widest first."""
    each: Any = level if pd.api.types.is_list_like(level) else [level]
    # Among several, a narrow level is meant, and is not an alpha given by mistake.
    narrow = [x for x in each if len(each) > 1 and isinstance(x, float) and 0 < x < 0.2]
    return sorted({x if x in narrow else check_level(x) for x in each}, reverse=True)


def check_count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise RegcompareError(f"{name}={value!r} must be a whole number from {low} to {high:,}.")
    return int(value)


def listed(names: Any) -> list[Any]:
    """Return one name or several as a list."""
    found = list(names) if pd.api.types.is_list_like(names) else [names]
    if not found:
        raise RegcompareError("There is nothing to draw: name at least one column or term.")
    return found


def parameters(result: Result, terms: Any, *, extras: bool = True) -> list[str]:
    """Return the coefficients, and the `extras` such as sigma, that some names pick."""
    names = result.design.names + result.likelihood.extra_names * extras
    picked = names if terms is None else []
    for term in [] if terms is None else map(str, listed(terms)):
        found = [term] if term in names else [names[j] for j in result.design.find(term)]
        if not found:
            raise RegcompareError(f"{term!r} is not among {listing(names, 12)}.")
        picked += found
    return list(dict.fromkeys(picked))


def thin(size: int, most: int = MOST_POINTS) -> np.ndarray:
    """Return the positions of all rows, or of `most` at random, the same ones each time."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))


def say_thinned(sheet: Sheet, shown: int, size: int) -> None:
    if shown < size:
        sheet.say(f"The points are a random {shown:,} of {size:,} rows.")


@dataclass(frozen=True)
class Table:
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
        return [self.numbers(name, "columns") for name in listed(columns)]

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


def table_of(source: Any) -> Table:
    """Read a data frame, a model, a result or a comparison as columns."""
    if hasattr(source, "likelihoods") and hasattr(source, "check_one_sample"):
        source.check_one_sample()
        source = max(source.fits.values() or source.posteriors.values(), key=_width)
    if not hasattr(type(source), "formula"):
        frame = frames.as_frame(source)
        return Table(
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
    return Table(columns | outcome, sample.raw.index, usual, population(sample), design)


def _width(result: Result) -> int:
    return len(result.design.columns)
