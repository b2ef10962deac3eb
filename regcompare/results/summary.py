"""A printed summary: facts, tables and notes, as text or as HTML."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary()` returns. It prints as text and shows as HTML in a notebook."""

    title: str
    facts: Mapping[str, str]
    tables: Sequence[pd.DataFrame]
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        width = max(map(len, self.facts), default=0) + 2
        facts = [f"{name + ':':<{width}}{text}" for name, text in self.facts.items()]
        tables = [_shown(table).to_string() for table in self.tables]
        notes = "\n".join(textwrap.fill(note, 100, subsequent_indent="  ") for note in self.notes)
        return "\n\n".join(filter(None, ["\n".join([self.title, *facts]), *tables, notes]))

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def as_text(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        facts = "".join(
            f"<br>{html.escape(name)}: {html.escape(text)}" for name, text in self.facts.items()
        )
        tables = "".join(_shown(table).to_html(border=0) for table in self.tables)
        notes = "<br>".join(map(html.escape, self.notes))
        # The classes keep a notebook from typesetting a name such as $10-$20.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.title)}</b>{facts}'
            f"</p>{tables}<p><small>{notes}</small></p></div>"
        )


class Summarised(ABC):
    """Something that prints, and shows in a notebook, as its summary."""

    @abstractmethod
    def summary(self) -> Summary:
        """Return what a reader sees."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def shown(value: Any, digits: int = 5) -> str:
    """Round a number for display, never to 0.000 and with no exponent at ordinary sizes.

    >>> [shown(x) for x in (-20.89217, 234585.6, 3.2e-9, float("nan"))]
    ['-20.892', '234586', '3.2e-09', '']
    """
    if not isinstance(value, float | np.floating):
        return str(value)
    value = float(value)
    if np.isnan(value):
        return ""
    if not 1e-4 <= abs(value) < 1e10:
        return f"{value:.{digits}g}"
    return f"{value:.{max(0, digits - 1 - int(np.floor(np.log10(abs(value)))))}f}"


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    digits = {"p_value": 2, "statistic": 3}
    return table.apply(
        lambda column: column.map(lambda x: shown(x, digits.get(str(column.name), 5)))
    )
