"""Regression lines over the data: with ribbons or from draws, by group, for one model or several.

Each line is one row of a result's `grid`, with x then swept along its range. This module decides
which lines and points go in which panel, and `line_marks` draws them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError, check_choice, listing
from regcompare.plots import canvas
from regcompare.plots.canvas import colour, stroke
from regcompare.plots.columns import MOST_GROUPS, Columns, table_of
from regcompare.plots.line_marks import Marks, Points
from regcompare.plots.line_settings import (
    Results,
    check_swept,
    held_values,
    is_number,
    raw_column,
    say_held,
    setting,
    settings_of,
    users,
    wants_log,
)
from regcompare.plots.look import Look
from regcompare.plots.sheet import MOST_PANELS, Sheet
from regcompare.plots.sources import Levels, as_list, kind_of, named, outcome_of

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
    colours = _Split.of(results, table, by, asked, MOST_GROUPS)
    facets = _Split.of(results, table, None if each else panels, asked, MOST_PANELS)
    if x is None and not (x := [v for v in used if v not in asked and is_number(results, v, 2)]):
        raise RegcompareError("No numeric variable is left to draw along. Use plots.groups.")
    xs = [check_swept(results, name, asked) for name in as_list(x)]
    logged = {name: wants_log(results, name, log, look.get("xlim")) for name in xs}
    settings = {name: settings_of(result, asked, others) for name, result in results.items()}
    if (count := sum(map(len, settings.values())) // len(facets.levels)) > _MOST_LINES:
        raise RegcompareError(f"That would be {count} lines in a panel; {_MOST_LINES} can be read.")
    sets = [{name: result} for name, result in results.items()] if each == "model" else [results]
    outcomes = sorted({outcome_of(result.design) for result in results.values()})
    if len(sets[0]) > 1 and len(outcomes) > 1:
        raise RegcompareError(f"{listing(outcomes)} cannot share an axis. Add panels='model'.")
    links = {result.family.link.name for result in results.values()}
    if points == "partial" and (len(sets[0]) > 1 or links != {"identity"}):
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
    sheet = Sheet(look, len(cells), sharex=len(xs) == 1, sharey=len(outcomes) == 1)
    drawing = _Drawing(sheet, marks, results, settings, colours, facets, size)
    for ax, cell in zip(sheet.axes, cells, strict=True):
        ax.set_xscale("log" if logged[cell.x] else "linear")
        data = drawing.data(cell)
        drawing.lines(ax, cell, data)
        if points or (points is None and {*map(kind_of, cell.models.values())} != {"prior"}):
            drawing.points(ax, cell, data, partial=points == "partial")
    marks.close(sheet, results)
    for name, held in settings.items():
        say_held(sheet, name, held, results[name], [[each] for each in xs])
    sheet.caution(results)
    return sheet.finish()


class _Cell(NamedTuple):
    x: str
    models: Results
    facet: int
    draw: int | None


class _Split(NamedTuple):
    """The groups that `by` or `panels` makes. Those of a measurement hold no rows of the data."""

    given: Any = None
    name: str = ""
    levels: Any = (None,)
    has_rows: bool = False

    @classmethod
    def of(cls, results: Results, table: Columns, given: Any, asked: dict, most: int) -> _Split:
        """Find the groups, and add them to `asked` if a model reads the variable."""
        if given is None:
            return cls()
        if not users(results, given):
            found = table.split(given, most)

            return cls(given, found.name, found.levels, True)
        measured = is_number(results, given, MOST_GROUPS)
        if measured and given not in asked:
            asked |= held_values(results, {given: "quartiles"})
        elif given not in asked:
            asked[given] = table_of({given: raw_column(results, given)}).split(given, most).levels
        return cls(given, given, asked[given], not measured)

    def codes(self, table: Columns) -> np.ndarray | None:
        return pd.Index(self.levels).get_indexer(table.get(self.given)) if self.has_rows else None

    def position(self, row: pd.DataFrame) -> int | None:
        """Return the group of a line, or None if its model does not read the variable."""
        if not isinstance(self.given, str) or self.given not in row:
            return None
        return self.levels.index(row[self.given].iloc[0])


@dataclass(frozen=True)
class _Drawing:
    sheet: Sheet
    marks: Marks
    results: Results
    settings: dict[str, pd.DataFrame]
    colours: _Split
    facets: _Split
    size: Any
    styles: dict[str, dict[str, Any]] = field(default_factory=dict)
    entries: dict[int, str] = field(default_factory=dict)  # of each colour, in the legend

    def data(self, cell: _Cell) -> Points:
        """Return a panel's rows: those of its own model, or of one that has the columns needed."""
        wanted = (cell.x, self.colours.given, self.facets.given, self.size)
        outcome = outcome_of(next(iter(cell.models.values())).design)

        def fitness(name: str) -> tuple:
            design = self.results[name].design
            has = sum(isinstance(v, str) and v in design.sample.raw.columns for v in wanted)
            return outcome_of(design) == outcome, has, name in cell.models

        name = max(self.results, key=fitness)
        table = table_of(self.results[name])
        inside = self.facets.codes(table)
        inside = np.ones(len(table.index), dtype=bool) if inside is None else inside == cell.facet
        return Points(name, self.results[name], table, cell.x, inside, self.colours.codes(table))

    def lines(self, ax: Any, cell: _Cell, data: Points) -> None:
        sheet, facets = self.sheet, self.facets
        for name, result in cell.models.items():
            held = self.settings[name]
            varied = [v for v in held.columns if v != facets.name and held[v].nunique() > 1]
            for row in (held.iloc[[i]] for i in range(len(held))):
                group = self.colours.position(row)
                ends = sheet.look.get("xlim")
                ends = data.ends(group) if ends is None else ends
                if facets.position(row) not in (None, cell.facet) or ends is None:
                    continue
                words = [sheet.model(name)] * (len(cell.models) > 1)
                words += [setting(sheet, self.results, v, row[v].iloc[0]) for v in varied]
                caption = ", ".join(words)
                # Each line has its own dashes, and the colour of its group's points.
                style = self.styles.setdefault(caption, stroke(len(self.styles)))
                if self.colours.name:
                    style["color"] = canvas.INK if group is None else colour(group)
                if group is not None:
                    self.entries.setdefault(group, caption)
                along = (np.geomspace if ax.get_xscale() == "log" else np.linspace)(*ends, _POINTS)
                grid = row.iloc[[0] * _POINTS].assign(**{cell.x: along})
                self.marks.draw(sheet, ax, result, grid, cell.x, caption, style, cell.draw)
        title = [sheet.model(name) for name in cell.models if len(cell.models) < len(self.results)]
        if facets.name:
            title.append(setting(sheet, self.results, facets.name, facets.levels[cell.facet]))
        if cell.draw is not None:
            title.append(f"Draw {cell.draw + 1}")
        outcome = sheet.name(outcome_of(data.result.design))
        sheet.describe(ax, sheet.name(cell.x), outcome, ", ".join(title))

    def points(self, ax: Any, cell: _Cell, data: Points, *, partial: bool) -> None:
        sheet, colours, captions = self.sheet, self.colours, []
        for i, level in enumerate(colours.levels if colours.has_rows else ()):
            own = f"{sheet.name(colours.name)}: {sheet.level(colours.name, level)}"
            captions.append(self.entries.get(i, own) * (colours.name != self.facets.name))
        held = self.settings[data.model]
        held = held[
            [self.facets.position(held.iloc[[i]]) in (None, cell.facet) for i in range(len(held))]
        ]
        if partial and data.model not in cell.models:
            raise RegcompareError(f"For partial residuals, each model must read {cell.x}.")
        data.draw(sheet, ax, captions, held, self.size, partial)
        if any(result.design.sample.size != len(data.inside) for result in cell.models.values()):
            sheet.say(f"The points are the rows of {sheet.model(data.model)}.")
