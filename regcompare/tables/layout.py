"""Lay estimates out as a grid, with models across the page or down it.

The estimates are a tidy table with a few more columns: `variable` groups a factor's levels,
`reference` marks a reference level, `quantity` and `ratio` say what the number is, and
`converged` is False for a posterior that cannot be trusted.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regcompare.labels import Labels, label, level_label, model_label
from regcompare.tables.grid import Cell, Grid, Row, cell, clean
from regcompare.wording import decimals, interval, number, p_value, percents

STARS = (0.05, 0.01, 0.001)
_SHORT = {
    "interval": {"frequentist": "CI", "bayesian": "CrI"},
    "se": {"frequentist": "SE", "bayesian": "SD"},
}
_MEANINGS = {
    "CI": "confidence interval",
    "CrI": "equal-tailed credible interval",
    "SE": "standard error",
    "SD": "posterior standard deviation",
}

Statistics = Mapping[str, Sequence[str]]  # a heading, and its text for each model


@dataclass(frozen=True)
class Style:
    """How an estimate is written; `Comparison.table` describes the fields."""

    uncertainty: str = "interval"
    digits: int | None = None
    stars: bool = False
    p_values: bool = False
    labels: Labels | None = None


class Layout:
    """The cells of some estimates, and the two ways to arrange them."""

    def __init__(self, estimates: pd.DataFrame, models: Sequence[str], style: Style) -> None:
        defaults = {"reference": False, "converged": True}
        self.records: list[Any] = [
            record | {k: v for k, v in defaults.items() if pd.isna(record.get(k))}
            for record in estimates.to_dict("records")
        ]
        self.models, self.style = models, style
        self.names = [cell(model_label(model, style.labels)) for model in models]
        self.found = {(r["model"], r["term"], r["method"]): r for r in self.records}
        self.methods = [m for m in _SHORT["se"] if any(r["method"] == m for r in self.records)]
        self.estimated = [r for r in self.records if not r["reference"]]
        self.own: dict[str, list[Any]] = {}  # each term's estimates
        self.groups: dict[str, dict[str, None]] = {}  # each variable's terms
        for r in self.records:
            self.own.setdefault(r["term"], []).extend([] if r["reference"] else [r])
            variable = r["term"] if pd.isna(r["variable"]) else r["variable"]
            self.groups.setdefault(variable, {})[r["term"]] = None
        self.places: dict[str, int] = {}
        for terms in self.groups.values():
            self.places |= dict.fromkeys(
                terms, self._places([r for t in terms for r in self.own[t]])
            )
        # The heading follows the slopes; a row of another kind, such as sigma, says so itself.
        typical = max(self.estimated, key=lambda r: (r["ratio"], pd.notna(r["null"])))
        self.quantity, self.ratio = typical["quantity"], typical["ratio"]

    def _places(self, records: list[Any]) -> int:
        if self.style.digits is not None:
            return self.style.digits
        values = [[r[name] for r in records] for name in ("estimate", "conf_low", "conf_high")]
        return decimals(*values, ratio=any(r["ratio"] for r in records))

    def cell(self, model: str, term: str, method: str) -> Cell:
        """Write one estimate. A model without the term has an empty cell."""
        r, style, places = self.found.get((model, term, method)), self.style, self.places[term]
        if r is None:
            return ()
        if r["reference"]:
            return (f"{r['null']:g} (reference)",)
        value, ratio, p = r["estimate"], r["ratio"], r["p_value"]
        if not math.isfinite(value) or (ratio and value == 0):
            return ("not estimable",)
        marks = "*" * style.stars * sum(p < limit for limit in STARS) + "†" * (not r["converged"])
        if style.uncertainty == "interval":
            spread = interval(r["conf_low"], r["conf_high"], places, ratio=ratio) or "(no interval)"
        else:
            # One choice of places serves a term's models, but must not round an error to 0.
            error = number(r["std_error"], places, ratio=r["std_error"] < 0.5 * 10.0**-places)
            spread = f"({error or 'no SE'})"
        test = p_value(p) if style.p_values else ""
        test = test and (f"p {test[0]} {test[1:]}" if test[0] in "<>" else f"p = {test}")
        return cell(number(value, places, ratio=ratio) + marks, spread, test)

    def _label(self, term: str, text: str = "") -> str:
        text, first = text or label(term, self.style.labels), next(iter(self.own[term]), None)
        if first and self.ratio and first["quantity"] != self.quantity:
            return f"{text} ({first['quantity'].lower() if first['ratio'] else 'not a ratio'})"
        return text

    def _heading(self, methods: Sequence[str]) -> str:
        short = " or ".join(_SHORT[self.style.uncertainty][method] for method in methods)
        if self.style.uncertainty == "se":
            return f"{self.quantity} ({short}{' of its log' * self.ratio})"
        return f"{self.quantity} ({percents(self.records[0]['level'])} {short})"

    def legend(self) -> str:
        """Explain the abbreviations and marks that the cells use."""
        shorts = [_SHORT[self.style.uncertainty][method] for method in self.methods]
        text = "; ".join(f"{short}, {_MEANINGS[short]}" for short in shorts) + "."
        if self.style.stars:
            levels = (f"{'*' * i} p < {limit:g}" for i, limit in enumerate(STARS, 1))
            text += f" {', '.join(levels)}."
        if not all(r["converged"] for r in self.records):
            text += " † The sampler did not converge, so the result is unreliable."
        return text

    def _method_cell(self, method: str) -> list[Cell]:
        """Return the cell that names a row's method: none if the table has one method."""
        return [cell(method.capitalize())] * (len(self.methods) > 1)

    def across(self, statistics: Statistics) -> Grid:
        """Give each model a column, and each term a row for each method."""
        labels, stubs = self.style.labels, 1 + (len(self.methods) > 1)
        rows = []
        for variable, terms in self.groups.items():
            levels = [level_label(term, labels) for term in terms]
            nested = len(terms) > 1 and all(levels)
            if nested:
                blanks = [()] * (stubs - 1 + len(self.models))
                rows.append(Row((cell(label(variable, labels)), *blanks)))
            for term, level in zip(terms, levels, strict=True):
                stub = cell(self._label(term, level if nested else ""))
                lines = {m: [self.cell(x, term, m) for x in self.models] for m in self.methods}
                if not self.own[term]:  # the reference, whatever the method
                    lines = {"": [max(each) for each in zip(*lines.values(), strict=True)]}
                for method, cells in lines.items():
                    if any(cells):
                        rows.append(Row((stub, *self._method_cell(method), *cells), nested))
                        stub = ()
        for i, (name, texts) in enumerate(statistics.items()):
            rows.append(Row((cell(name), *self._method_cell(""), *map(cell, texts)), rule=i == 0))
        header = (cell("Term"), *self._method_cell("method"), *self.names)
        words = tuple(j < stubs for j in range(len(header)))
        spanned = range(stubs, len(header))
        return Grid("", header, tuple(rows), words, clean(self._heading(self.methods)), spanned)

    def down(self, statistics: Statistics) -> Grid:
        """Give each model a row. One term's methods stand side by side; several terms' stack."""
        terms = [term for group in self.groups.values() for term in group]
        stubs, spanner, lines = [cell("Model")], self._heading(self.methods), []
        if len(terms) == 1:
            spanner = self._label(terms[0])
            columns = [(*self._method_cell(m), cell(self._heading([m]))) for m in self.methods]
            heads = [sum(parts, ()) for parts in columns]
            lines = [[[self.cell(x, terms[0], m) for m in self.methods]] for x in self.models]
        else:
            stubs += self._method_cell("method")
            heads = [cell(self._label(term)) for term in terms]
            levels = [cell(level_label(term, self.style.labels)) for term in terms]
            if len(self.groups) == 1 and all(levels):
                factor = label(next(iter(self.groups)), self.style.labels)
                spanner, heads = f"{factor}: {spanner[0].lower()}{spanner[1:]}", levels
            for model in self.models:
                run = {r["method"] for r in self.records if r["model"] == model}
                lines.append(
                    [
                        [*self._method_cell(m), *(self.cell(model, t, m) for t in terms)]
                        for m in [m for m in self.methods if m in run] or [""]
                    ]
                )
        rows = []
        for i, (first, *rest) in enumerate(lines):
            rows.append(Row((self.names[i], *first, *(cell(x[i]) for x in statistics.values()))))
            rows += [Row(((), *cells, *[()] * len(statistics))) for cells in rest]
        header = (*stubs, *heads, *map(cell, statistics))
        words = tuple(j < len(stubs) for j in range(len(header)))
        spanned = range(len(stubs), len(stubs) + len(heads))
        return Grid("", header, tuple(rows), words, clean(spanner), spanned)
