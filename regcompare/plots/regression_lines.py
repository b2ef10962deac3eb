"""Regression lines over the data: with ribbons or from draws, by group, for one model or several.

Each line is one row of a result's `grid`, with x then swept along its range. This module decides
which lines and points go in which panel, and `line_marks` draws them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError, check_choice, listing
from regcompare.plots import canvas
from regcompare.plots.line_marks import Marks, draw_points
from regcompare.plots.sheet import Look, Sheet, colour, stroke
from regcompare.plots.sources import (
    MOST_GROUPS,
    Groups,
    Levels,
    Table,
    kind_of,
    listed,
    named,
    table_of,
)
from regcompare.results import Result
from regcompare.results.variables import levels_of, row_columns, two_values

_POINTS, _MOST_LINES = 80, 24


def lines(
    source: Any,
    x: Any = None,
    *,
    by: Any = None,
    panels: Any = None,
    at: Mapping[str, Any] | None = None,
    others: str = "median",
    kind: str = "mean",
    level: Levels | None = None,
    draws: int | None = None,
    points: bool | str | None = None,
    size: Any = None,
    log: bool | None = None,
    seed: int = 0,
    **look: Unpack[Look],
) -> Any:
    """Draw the predicted outcome along a variable, with the other variables held fixed.

    Parameters
    ----------
    source : Fit, Posterior, mapping of names to them, or Comparison
        Several are drawn over each other. A comparison gives its fits; ``cmp.posteriors`` is a
        mapping. Draws from a prior show what it implies.
    x : str or list of str, optional
        A numeric variable, as the data name it. Several get a panel each; left out, all do.
    by : str or Series, optional
        One line for each group, over that group's own range. A measurement is held at its
        quartiles. What a model does not use only colours the points.
    panels : str or Series, optional
        Like `by`, with a panel for each group. Or ``"model"`` or ``"draw"``, for a panel each.
    at : mapping, optional
        From a variable to a value, a list of values (a line each), or ``"mean"``, ``"median"``,
        ``"min"``, ``"max"`` or ``"quartiles"``.
    others : {"median", "mean"}, default "median"
        Where the remaining numbers are held. Factors are held at their most frequent level.
    kind : {"mean", "observation", "both"}, default "mean"
        Whether ribbons are for the mean or for a new observation. With `draws`, "observation"
        gives simulated points in place of lines.
    level : float or list of float, optional
        The ribbons' coverage. Left out, 0.95, or no ribbon if there are `draws`. ``[]`` is none.
    draws : int, optional
        Draw this many single lines, from a posterior, a prior (50 unless `level` is given) or
        the normal approximation of a fit.
    points : bool or "partial", optional
        Whether to show the data; left out, yes unless only priors are drawn. "partial" moves
        each point to where the other variables are held, keeping its residual.
    size : str or Series, optional
        Size the points by this column.
    log : bool, optional
        Put x on a log axis. Left out, yes if the models only use its logarithm.
    seed : int, default 0
        Picks the draws.
    **look
        See `Look`. The lines run the length of `xlim`, even beyond the data.

    Examples
    --------
    >>> import regcompare as rc
    >>> fit = rc.ols("sat ~ expend + log(frac)", rc.datasets.load("sat")).fit()
    >>> ax = rc.plots.lines(fit, "expend", by="frac")
    >>> [text.get_text() for text in ax.figure.legends[0].get_texts()]
    ['frac = 9', 'frac = 28', 'frac = 63']
    """
    results = named(source, look)
    check_choice("points", points, (None, True, False, "partial"))
    used = list(dict.fromkeys(v for each in results.values() for v in each.design.variables))
    each = panels if isinstance(panels, str) and panels in {"model", "draw"} - {*used} else None
    marks = Marks.settle(results, kind, level, draws, seed, alone=each == "draw")
    richest = max(results.values(), key=lambda result: len(result.design.sample.raw.columns))
    table, asked = table_of(richest), held_values(results, at)
    colours = _grouping(results, table, by, asked)
    facets = _grouping(results, table, None if each else panels, asked)
    if x is None:
        x = [v for v in used if v not in asked and is_measured(results, v)]
        if not x:
            raise RegcompareError("No numeric variable is left to draw along. Use plots.groups.")
    xs = [check_swept(results, name, asked) for name in listed(x)]
    settings = {name: settings_of(result, asked, others) for name, result in results.items()}
    if (count := sum(map(len, settings.values())) // len(facets.levels)) > _MOST_LINES:
        raise RegcompareError(f"That would be {count} lines in a panel; {_MOST_LINES} can be read.")

    sets = [{name: result} for name, result in results.items()] if each == "model" else [results]
    outcomes = [{result.design.outcome_name for result in models.values()} for models in sets]
    if len(outcomes[0]) > 1:
        raise RegcompareError(
            f"The outcomes {listing(sorted(outcomes[0]))} cannot share an axis. Add panels='model'."
        )
    if points == "partial" and (len(sets[0]) > 1 or not all(map(_is_additive, results.values()))):
        raise RegcompareError(
            "points='partial' needs the identity link, and one model in a panel (panels='model')."
        )
    cells = [
        _Cell(name, models, facet, draw)
        for name in xs
        for models in sets
        for facet in range(len(facets.levels))
        for draw in (range(marks.draws) if each == "draw" else [None])
    ]
    same = all(names == outcomes[0] for names in outcomes)
    sheet = Sheet(look, len(cells), sharex=len(xs) == 1, sharey=same)
    drawing = _Drawing(sheet, marks, settings, colours, facets, table, log, {})
    for ax, cell in zip(sheet.axes, cells, strict=True):
        drawing.panel(ax, cell)
        result = richest if len(cell.models) > 1 else next(iter(cell.models.values()))
        if points or (points is None and any(kind_of(r) != "prior" for r in cell.models.values())):
            own = table if result.design.sample is richest.design.sample else table_of(result)
            groups = [g if own is table else _regrouped(own, g, table) for g in (colours, facets)]
            held = settings[next(k for k, v in results.items() if v is result)]
            hidden = groups[1].codes != cell.facet if len(groups[1].codes) else None
            draw_points(sheet, ax, result, own, cell.x, groups[0], hidden, held, size, points)
    marks.close(sheet, results)
    for name, held in settings.items():
        say_held(sheet, name, held, results[name], xs if len(xs) == 1 else [], len(xs) > 1)
    sheet.caution(results)
    return sheet.finish()


@dataclass(frozen=True)
class _Cell:
    x: str
    models: dict[str, Result]
    facet: int
    draw: int | None


@dataclass(frozen=True)
class _Drawing:
    sheet: Sheet
    marks: Marks
    settings: dict[str, pd.DataFrame]
    colours: Groups
    facets: Groups
    table: Table
    log: bool | None
    styles: dict[str, dict[str, Any]]

    def panel(self, ax: Any, cell: _Cell) -> None:
        sheet, facets = self.sheet, self.facets
        logged = wants_log(cell.models, cell.x, self.log, sheet.look.get("xlim"))
        ax.set_xscale("log" if logged else "linear")
        for name, result in cell.models.items():
            held = self.settings[name]
            varied = [v for v in held if v != facets.name and held[v].nunique() > 1]
            if facets.name in held:
                held = held[held[facets.name] == facets.levels[cell.facet]]
            for i in range(len(held)):
                row = held.iloc[[i]]
                words = [sheet.model(name)] * (len(cell.models) > 1)
                words += [setting(sheet, result, v, row[v].iloc[0]) for v in varied]
                if (ends := self._ends(cell, row)) is None:
                    continue
                along = (np.geomspace if logged else np.linspace)(*ends, _POINTS)
                grid = row.iloc[[0] * _POINTS].assign(**{cell.x: along})
                caption = ", ".join(words)
                style = self._style(caption, row)
                self.marks.draw(sheet, ax, result, grid, cell.x, caption, style, cell.draw)
        title = [sheet.model(name) for name in cell.models if len(cell.models) < len(self.settings)]
        if facets.name:
            sign = ": " if len(facets.codes) else " = "
            title.append(sheet.name(facets.name) + sign)
            title[-1] += sheet.level(facets.name, facets.levels[cell.facet])
        if cell.draw is not None:
            title.append(f"Draw {cell.draw + 1}")
        outcome = next(iter(cell.models.values())).design.outcome_name
        sheet.describe(ax, sheet.name(cell.x), sheet.name(outcome), ", ".join(title))

    def _ends(self, cell: _Cell, row: pd.DataFrame) -> tuple[float, float] | None:
        """Return the range of x in a line's own group, or None if that group has no rows."""
        if (given := self.sheet.look.get("xlim")) is not None:
            return given
        if cell.x not in self.table.columns:
            values = raw_column(cell.models, cell.x)
            return values.min(), values.max()
        values, own = self.table.columns[cell.x], np.ones(len(self.table.index), dtype=bool)
        if len(self.facets.codes):
            own &= self.facets.codes == cell.facet
        if len(self.colours.codes) and self.colours.name in row:
            own &= self.colours.codes == self.colours.levels.index(row[self.colours.name].iloc[0])
        return (values[own].min(), values[own].max()) if own.any() else None

    def _style(self, caption: str, row: pd.DataFrame) -> dict[str, Any]:
        """Give each line its own dashes, and the colour of its group's points."""
        style = self.styles.setdefault(caption, stroke(len(self.styles)))
        if self.colours.name in row:
            style["color"] = colour(self.colours.levels.index(row[self.colours.name].iloc[0]))
        elif self.colours.name:
            style["color"] = canvas.INK
        return style


def _is_additive(result: Result) -> bool:
    return result.family.link.name == "identity"


def _users(results: Mapping[str, Result], name: str) -> list[Result]:
    return [r for r in results.values() if name in (*r.design.variables, *row_columns(r.design))]


def raw_column(results: Mapping[str, Result], name: str) -> np.ndarray:
    return _users(results, name)[0].design.sample.raw.columns[name]


def is_measured(results: Mapping[str, Result], name: str) -> bool:
    """Tell whether a variable is a number with more than two values."""
    raw = raw_column(results, name)
    numeric = isinstance(raw, np.ndarray) and two_values(raw) is None
    return numeric and all(levels_of(r.design, name) is None for r in _users(results, name))


def _check_used(results: Mapping[str, Result], name: Any) -> None:
    if not isinstance(name, str) or not _users(results, name):
        known = dict.fromkeys(v for result in results.values() for v in result.design.variables)
        raise RegcompareError(
            f"No model here has a variable {name!r}. Name one as the data do, without any "
            f"transform: {listing(known, 12)}."
        )


def check_swept(results: Mapping[str, Result], name: Any, asked: Mapping[str, Any]) -> str:
    """Refuse a variable that cannot run along an axis."""
    _check_used(results, name)
    if name in asked:
        raise RegcompareError(f"{name} runs along an axis, so it cannot be held. Set xlim=.")
    numeric = isinstance(raw_column(results, name), np.ndarray)
    if not numeric or any(levels_of(r.design, name) is not None for r in _users(results, name)):
        raise RegcompareError(
            f"{name} is not a number in the model. Use by={name!r}, or plots.groups."
        )
    return name


def held_values(results: Mapping[str, Result], at: Any) -> dict[str, list[Any]]:
    """Return the values that `at` asks for, the same ones for every model."""
    if not isinstance(at, Mapping | None):
        raise RegcompareError("at= takes a mapping, such as {'age': [30, 60], 'sex': 'female'}.")
    asked = {}
    for name, wanted in (at or {}).items():
        _check_used(results, name)
        # To grid(), a lone whole number is a count of points.
        wanted = [wanted] if isinstance(wanted, Real) else wanted
        asked[name] = _users(results, name)[0].grid({name: wanted})[name].drop_duplicates().tolist()
    return asked


def settings_of(result: Result, asked: Mapping[str, Any], others: str) -> pd.DataFrame:
    """Return one row of held values for each of a model's lines."""
    return result.grid({k: v for k, v in asked.items() if _users({"": result}, k)}, others=others)


def _grouping(results: Mapping[str, Result], table: Table, by: Any, asked: dict) -> Groups:
    """Return the groups of `by`, and add them to `asked`. Those of a measurement have no rows."""
    if not isinstance(by, str) or not _users(results, by):
        return table.split(by)
    raw = raw_column(results, by)
    if is_measured(results, by) and len(pd.unique(raw)) > MOST_GROUPS:
        asked |= held_values(results, {by: asked.get(by, "quartiles")})
        return Groups(by, np.empty(0, dtype=int), asked[by])
    asked.setdefault(by, Table({by: raw}, pd.RangeIndex(len(raw)), []).split(by, 24).levels)
    return _regrouped(table, Groups(by, np.zeros(1), asked[by]), table)


def _regrouped(table: Table, groups: Groups, source: Table) -> Groups:
    """Return the same groups for the rows of another table."""
    if not groups.name:
        return table.split(None)
    if not len(groups.codes):
        return groups
    if groups.name in table.columns:
        codes = pd.Index(groups.levels).get_indexer(table.get(groups.name))
    else:
        codes = table.get(pd.Series(groups.codes, source.index)).to_numpy()
    return Groups(groups.name, codes, groups.levels)


def wants_log(results: Mapping[str, Result], name: str, log: bool | None, ends: Any) -> bool:
    """Tell whether a variable goes on a log axis."""
    if not _users(results, name):
        return bool(log)
    positive = raw_column(results, name).min() > 0 and (ends is None or min(ends) > 0)
    if log and not positive:
        raise RegcompareError(f"{name} reaches 0 or less, so it cannot go on a log axis.")
    factors = [f.expression for r in results.values() for f in r.design.factors.values()]
    logs = [f"{function}({name})" for function in ("log", "log2", "log10")]
    only = all(any(call in f.name for call in logs) for f in factors if name in f.columns)
    return bool(positive and only) if log is None else log


def setting(sheet: Sheet, result: Result, name: str, value: Any) -> str:
    """Write "species: Gentoo" or "age = 40"."""
    raw = result.design.sample.raw.columns[name]
    measured = is_measured({"": result}, name) and len(pd.unique(raw)) > MOST_GROUPS
    return f"{sheet.name(name)}{' = ' if measured else ': '}{sheet.level(name, value)}"


def say_held(
    sheet: Sheet,
    model: str,
    held: pd.DataFrame,
    result: Result,
    swept: list[str],
    each: bool = False,
) -> None:
    """Note the values that all of a model's lines share."""
    names = [v for v in held if v not in swept and held[v].nunique() == 1]
    names = [v for v in names if v not in row_columns(result.design) or _shifts(result, v)]
    if names:
        words = [f"{sheet.name(v)} = {sheet.level(v, held[v].iloc[0])}" for v in names]
        start = f"{sheet.model(model)} holds" if model else "Held at"
        sheet.say(f"{start} {', '.join(words)}{', unless on the axis' * each}.")


def _shifts(result: Result, name: str) -> bool:
    return name in map(result.design.sample.options.get, ("offset", "exposure"))
