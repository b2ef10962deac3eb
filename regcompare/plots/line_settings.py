"""Which variable runs along an axis, and where the others are held."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError, listing
from regcompare.plots.columns import MOST_GROUPS
from regcompare.plots.sheet import Sheet
from regcompare.results import Result
from regcompare.results.variables import (
    levels_of,
    make_grid,
    mean_of,
    population,
    row_columns,
    variable_named,
)

Results = Mapping[str, Result]


def users(results: Results, name: Any) -> list[Result]:
    """Return the results whose predictions read a column."""
    if not isinstance(name, str):
        return []
    return [r for r in results.values() if name in (*r.design.variables, *row_columns(r.design))]


def raw_column(results: Results, name: str) -> Any:
    """Return a variable's values in the first model that reads it, or refuse."""
    if not users(results, name):
        known = dict.fromkeys(v for result in results.values() for v in result.design.variables)
        raise RegcompareError(
            f"No model here has a variable {name!r}. Name one as the data do, without any "
            f"transform: {listing(known, 12)}."
        )
    return users(results, name)[0].design.sample.raw.columns[name]


def is_number(results: Results, name: str, more_than: int = 0) -> bool:
    """Tell whether the models take a variable as a number, and it has enough distinct values."""
    raw = raw_column(results, name)
    if not isinstance(raw, np.ndarray):
        return False
    enough = any(len(pd.unique(values)) > more_than for values in (raw[:1000], raw))
    return enough and all(levels_of(r.design, name) is None for r in users(results, name))


def check_swept(results: Results, name: Any, asked: Mapping[str, Any]) -> str:
    """Refuse a variable that cannot run along an axis."""
    if not is_number(results, name):
        raise RegcompareError(
            f"{name} is not a number in the model. Use by={name!r}, or plots.groups."
        )
    if name in asked:
        raise RegcompareError(f"{name} runs along an axis, so it cannot be held. Set xlim=.")
    return name


def wants_log(results: Results, name: str, log: bool | None, ends: Any) -> bool:
    """Tell whether a variable goes on a log axis: if asked, or if only its logarithm is used."""
    positive = np.nanmin(raw_column(results, name)) > 0 and (ends is None or min(ends) > 0)
    if log and not positive:
        raise RegcompareError(f"{name} reaches 0 or less, so it cannot go on a log axis.")
    factors = [f.expression for r in results.values() for f in r.design.factors.values()]
    logs = [f"{function}({name})" for function in ("log", "log2", "log10")]
    only = all(any(call in f.name for call in logs) for f in factors if name in f.columns)
    return bool(positive and only) if log is None else log


def held_values(results: Results, at: Any) -> dict[str, list[Any]]:
    """Return the values that `at` asks for, the same ones for every model."""
    if not isinstance(at, Mapping | None):
        raise RegcompareError("at= takes a mapping, such as {'age': [30, 60], 'sex': 'female'}.")
    asked = {}
    for name, wanted in (at or {}).items():
        raw_column(results, name)
        # To grid(), a lone whole number is a count of points.
        values = [wanted] if isinstance(wanted, Real) else wanted
        grid = make_grid(users(results, name)[0].design, {name: values}, "median")
        asked[name] = list(dict.fromkeys(grid[name]))
    return asked


def settings_of(result: Result, asked: Mapping[str, Any], others: str) -> pd.DataFrame:
    """Return one row of held values for each of a model's lines."""
    own = {name: values for name, values in asked.items() if users({"": result}, name)}
    return result.grid(own, others=others)


def constants(held: pd.DataFrame) -> dict[str, Any]:
    """Return the values that all of a model's lines share."""
    return {name: held[name].iloc[0] for name in held.columns if held[name].nunique() == 1}


def setting(sheet: Sheet, results: Results, name: str, value: Any) -> str:
    """Write "species: Gentoo" or "age = 40"."""
    measured = users(results, name) and is_number(results, name, MOST_GROUPS)
    return f"{sheet.name(name)}{' = ' if measured else ': '}{sheet.level(name, value)}"


def say_held(sheet: Sheet, model: str, held: pd.DataFrame, result: Result, swept: Any) -> None:
    """Note where a model's other variables are. `swept` lists what runs along each panel's axes."""
    always = set.intersection(*map(set, swept))
    shifts = [result.design.sample.options.get(name) for name in ("offset", "exposure")]
    values = constants(held)
    names = [v for v in values if v not in always and v in (*result.design.variables, *shifts)]
    if names:
        words = ", ".join(f"{sheet.name(v)} = {sheet.level(v, values[v])}" for v in names)
        start = f"{sheet.model(model)} is held at" if model else "Held at"
        sheet.say(f"{start} {words}{', unless on the axis' * (len(swept) > 1)}.")


def say_averaged(sheet: Sheet, model: str, result: Result, factors: list[str]) -> None:
    """Note what `group_means` does with a model's other variables."""
    design, weights = result.design, population(result.design.sample)
    chosen = {variable_named(design, name) for name in factors}
    shifts = [
        design.sample.options[x] for x in ("offset", "exposure") if x in design.sample.options
    ]
    held, averaged = [], []
    for name in (v for v in dict.fromkeys([*design.variables, *shifts]) if v not in chosen):
        if name in shifts or is_number({"": result}, name, 2):
            mean = mean_of(design.sample.raw.columns[name], weights)
            held.append(f"{sheet.name(name)} = {sheet.level(name, mean)}")
        else:
            averaged.append(sheet.name(name))
    start = f"{sheet.model(model)}: " * bool(model)
    if held:
        sheet.say(f"{start}Held at the mean{'s' * (len(held) > 1)}, {', '.join(held)}.")
    if averaged:
        sheet.say(f"{start}Averaged equally over the levels of {', '.join(averaged)}.")
