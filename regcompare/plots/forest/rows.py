"""Arrange a tidy table as the panels, rows and marks of a forest plot.

A mark is one method's answer, a row holds the marks beside one label, and a panel holds the
rows on one axis. Panels in a band stand side by side and share their row labels. Nothing here
knows about sizes or Matplotlib.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError, check_choice, listing
from regcompare.labels import Labels, label, level_label, model_label
from regcompare.wording import decimals, interval, number

METHODS = ("frequentist", "bayesian")
MOST_ROWS = 300
_NUMBERS = ["estimate", "conf_low", "conf_high"]
_OPTIONAL: dict[str, Any] = {
    "model": "",
    "method": "frequentist",
    "panel": "",
    "quantity": "Coefficient",
    "ratio": False,
    "reference": False,
    "converged": True,
    **dict.fromkeys(["level", "inner_level", "inner_low", "inner_high", "events", "n"], np.nan),
}


@dataclass
class Mark:
    """One line of the plot: an estimate, a reference point, or words in place of either."""

    text: str
    method: str = ""
    estimate: float = np.nan
    limits: tuple[float, float] = (np.nan, np.nan)
    inner: tuple[float, float] = (np.nan, np.nan)
    converged: bool = True
    draws: np.ndarray | None = None


@dataclass
class Row:
    """A label and its marks. A heading has none."""

    label: str
    marks: list[Mark] = field(default_factory=list)
    indent: int = 0
    counts: str = ""


@dataclass
class Panel:
    """The rows on one axis. Panels of one `variable` get the same limits."""

    title: str
    rows: list[Row]
    quantity: str
    ratio: bool
    null: float
    variable: str
    side: Any = ""
    limits: tuple[float, float] = (0.0, 1.0)
    loose: bool = True  # whether the limits may move out to a round number

    @property
    def marks(self) -> list[Mark]:
        return [mark for row in self.rows for mark in row.marks]


def complete(table: pd.DataFrame) -> pd.DataFrame:
    """Check a tidy table and return a copy with every optional column filled in."""
    if absent := [name for name in ["term", *_NUMBERS] if name not in table]:
        raise RegcompareError(f"The table lacks {listing(absent)}. Pass the result of tidy().")
    if table.empty:
        raise RegcompareError("There is nothing to draw. Name a term, such as 'Intercept'.")
    table = table.reset_index(drop=True)
    listed = isinstance(getattr(table.get("model"), "dtype", None), pd.CategoricalDtype)
    models = table["model"].cat.categories.astype(str) if listed else None
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), object))
    for name, default in {**_OPTIONAL, "variable": table["term"]}.items():
        table[name] = table[name].where(table[name].notna(), default) if name in table else default
    keys = ["panel", "model", "term", "method"]
    types = dict.fromkeys([*keys[1:], "variable"], str) | dict.fromkeys(_NUMBERS, float)
    try:
        table = table.astype(types | dict.fromkeys(["ratio", "reference", "converged"], bool))
    except (TypeError, ValueError) as error:
        raise RegcompareError(f"{listing(_NUMBERS)} must hold numbers: {error}.") from error
    table["model"] = pd.Categorical(table["model"], models if listed else table["model"].unique())
    if "null" not in table:
        table["null"] = table["ratio"].astype(float)
    if "draws" not in table:
        table["draws"] = None
    for method in table["method"].unique():
        check_choice("method", method, METHODS)
    for faulty, fault in [
        (table.duplicated(keys), "several rows for one model and method. Name the models apart"),
        (table["conf_low"] > table["conf_high"], "conf_low above conf_high. Swap the columns"),
        (table["ratio"] & (table[_NUMBERS] < 0).any(axis=1), "a negative ratio. Exponentiate it"),
    ]:
        if faulty.any():
            raise RegcompareError(f"{listing(table.loc[faulty, 'term'].unique())} has {fault}.")
    if (rows := len(table["model"].cat.categories) * table["term"].nunique()) > MOST_ROWS:
        raise RegcompareError(
            f"This plot would have {rows:,} rows, and {MOST_ROWS} is the most that can be read. "
            "Choose some with terms=."
        )
    return table


def _unique(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


class Arrangement:
    """The bands of a completed table, with the words that head its columns.

    `by` is "model" for terms under each model, or "term" for models under each term. `axes` gives
    each variable the one whose axis it shares, and `flat` rules out headings among the rows.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        by: str | None,
        axes: dict[str, str],
        flat: bool,
        labels: Labels | None,
        digits: int | None,
    ) -> None:
        self.labels, self.flat, self.axes = labels, flat, axes
        self.records: list[Any] = list(table.itertuples(index=False))
        self.models = list(table["model"].cat.categories)
        self.sides = _unique(r.panel for r in self.records)
        self.columns: dict[str, list[str]] = {}
        self.cells: dict[tuple[str, str, str], list[Any]] = {}
        for r in sorted(self.records, key=lambda r: METHODS.index(r.method)):
            self.cells.setdefault((r.panel, r.model, r.term), []).append(r)
        for variable, term in _unique((r.variable, r.term) for r in self.records):
            self.columns.setdefault(variable, []).append(term)
        self.variable = {t: v for v, terms in self.columns.items() for t in terms}
        self.estimated = {r.term for r in self.records if not r.reference}
        self.places = {key: self._decimals(*key) for key in self._scales()}
        if digits is not None:
            self.places = dict.fromkeys(self.places, digits)

        one_factor = len(self.columns) == 1 and (
            len(self.estimated) > 1 or table["events"].notna().any()
        )
        if len(self.models) == 1 or flat:
            by = "model" if len(self.models) == 1 else "term"
        self.by = by or ("model" if one_factor else "term")
        groups = self._groups()
        self.bands = [[self._panel(side, g, len(groups)) for side in self.sides] for g in groups]
        marks = [mark for band in self.bands for panel in band for mark in panel.marks]
        if any(" to " in mark.text for mark in marks):  # one figure, one way to write intervals
            for mark in marks:
                mark.text = mark.text.replace(", ", " to ")
        # Panels that each list the models have the same rows, so they can stand side by side.
        self.wraps = flat or (self.by == "term" and len(self.sides) == max(map(len, groups)) == 1)
        self.counts = "Events/N" if table["events"].notna().any() else "N"
        self.stub, self.subject = "", ""
        if self.by == "term" and len(self.estimated) == 1:
            self.stub, self.subject = "Model", self._title(groups[0][0])
        elif len(self.columns) == 1 and len(self.variable) > 1 and self.by == "model":
            self.stub = label(next(iter(self.columns)), labels)

    def _scales(self) -> list[tuple[str, str]]:
        return _unique((r.panel, r.variable) for r in self.records)

    def _decimals(self, side: str, variable: str) -> int:
        found = [r for r in self.records if (r.panel, r.variable) == (side, variable)]
        values = [[getattr(r, name) for r in found if not r.reference] for name in _NUMBERS]
        return decimals(*values, ratio=found[0].ratio)

    def _groups(self) -> list[list[str]]:
        """Return the terms of each band."""
        if not self.estimated:
            raise RegcompareError("The table has only reference rows. Add the estimates.")
        runs: dict[str, list[str]] = {}
        for term, variable in self.variable.items():
            if self.by == "model" or term in self.estimated:
                runs.setdefault(self.axes[variable], []).append(term)
        groups: list[list[str]] = []
        for terms in runs.values():
            alone = self.flat or len({self.variable[term] for term in terms}) == 1
            groups += [[term] for term in terms] if self.by == "term" and alone else [terms]
        return groups

    def _panel(self, side: str, terms: list[str], groups: int) -> Panel:
        own = [r for r in self.records if r.panel == side]
        first = min(
            (r for r in own if r.term in terms), key=lambda r: np.isnan(r.null), default=own[0]
        )
        title = side if isinstance(side, str) else ""
        if self.by == "model":
            rows = [row for model in self.models for row in self._terms(side, model, terms)]
        elif len(terms) > 1:
            rows = [
                row
                for term in terms
                for row in [Row(self._title(term)), *self._models(side, term, indent=1)]
            ]
        else:
            rows = self._models(side, terms[0], indent=0)
            if groups > 1:
                title = ", ".join(filter(None, [self._title(terms[0]), title]))
        variable = self.axes[self.variable[terms[0]]]
        return Panel(title, rows, first.quantity, first.ratio, first.null, variable, side)

    def _title(self, term: str) -> str:
        """Name a column, with the level it is compared with if all models agree on that."""
        text = label(term, self.labels)
        unseen = [t for t in self.columns[self.variable[term]] if t not in self.estimated]
        if len(unseen) == 1 and not term.endswith("[T.True]"):
            return f"{text} vs {level_label(unseen[0], self.labels)}"
        return text

    def _models(self, side: str, term: str, indent: int) -> list[Row]:
        return [
            Row(model_label(model, self.labels), self._marks(side, model, term), indent)
            for model in self.models
        ]

    def _terms(self, side: str, model: str, terms: list[str]) -> list[Row]:
        rows = [Row(model_label(model, self.labels))] if len(self.models) > 1 else []
        indent = len(rows)
        for variable in _unique(self.variable[term] for term in terms):
            columns = self.columns[variable]
            levels = [level_label(term, self.labels) for term in columns]
            nested = len(columns) > 1 and all(levels) and not self.flat
            headed = nested and len(self.columns) > 1
            if headed:
                rows.append(Row(label(variable, self.labels), indent=indent))
            for term, level in zip(columns, levels, strict=True):
                text = level if nested else label(term, self.labels)
                marks = self._marks(side, model, term)
                rows.append(Row(text, marks, indent + headed, self._counts(model, term)))
        return rows

    def _counts(self, model: str, term: str) -> str:
        found = [r for side in self.sides for r in self.cells.get((side, model, term), [])]
        return "; ".join(
            _unique(
                "/".join(f"{count:,.0f}" for count in (r.events, r.n) if pd.notna(count))
                for r in found
                if pd.notna(r.n)
            )
        )

    def _marks(self, side: str, model: str, term: str) -> list[Mark]:
        found = self.cells.get((side, model, term))
        if not found:
            return [Mark("not in model")]
        if found[0].reference:
            return [Mark(f"{found[0].null:g} (reference)", "reference", found[0].null)]
        marks = [self._mark(r, self.places[side, r.variable]) for r in found]
        return marks if any(np.isfinite(mark.estimate) for mark in marks) else marks[:1]

    @staticmethod
    def _mark(r: Any, places: int) -> Mark:
        if not np.isfinite(r.estimate) or (r.ratio and r.estimate == 0):
            return Mark("not estimable", r.method)
        limits = r.conf_low, r.conf_high
        text = number(r.estimate, places, ratio=r.ratio)
        text += f" {interval(*limits, places, ratio=r.ratio) or '(no interval)'}"
        text += "" if r.converged else " †"
        draws = np.asarray(r.draws, dtype=float) if np.ndim(r.draws) else None
        inner = r.inner_low, r.inner_high
        return Mark(text, r.method, r.estimate, limits, inner, r.converged, draws)
