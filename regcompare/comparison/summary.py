"""What a comparison shows when printed: its table, with the formulas and every caution."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from regcompare.comparison.caption import fitted
from regcompare.comparison.table import table
from regcompare.comparison.terms import select
from regcompare.tables import Table
from regcompare.tables.grid import clean

if TYPE_CHECKING:
    from regcompare.comparison.comparison import Comparison

_MOST_COEFFICIENTS = 30


def summary(self: Comparison, *, level: float = 0.95) -> Table:
    """Return the estimates, fit statistics, formulas and cautions, for reading.

    This is what ``print(cmp)`` and a notebook show. It stops at 30 coefficients; `table` gives
    them all, and has the options for print.
    """
    slopes = [name for name in select(None, self.likelihoods).values() if name != "Intercept"]
    terms = slopes[:_MOST_COEFFICIENTS] if len(slopes) > _MOST_COEFFICIENTS else None
    shown = table(self, terms, level=level, title=fitted(self, None).removesuffix("."), note=False)
    notes = [f"{name}: {design.formula.text}" for name, design in self.designs.items()]
    if terms:
        notes.insert(0, f"The first {len(terms)} of {len(slopes):,} slopes; table() has them all.")
    notes += [*shown.notes, *self.notes()]
    return replace(shown, grid=replace(shown.grid, notes=tuple(map(clean, notes))))
