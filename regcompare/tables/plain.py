"""Write a grid as text for a terminal, and as Markdown."""

import re
import textwrap
from itertools import islice
from typing import Any

from regcompare.tables.grid import Grid

ROOM = 100
# An underscore inside a word, as in body_mass, is never emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])")


def text(grid: Grid) -> str:
    """Return the table in `ROOM` characters; columns that do not fit continue underneath."""
    table = "\n\n".join(map(_ruled, grid.settled(ROOM).split(ROOM)))
    above, below = (
        [textwrap.fill(line, ROOM, subsequent_indent="  ") for line in paragraphs if line]
        for paragraphs in ((grid.title, grid.spanner), grid.notes)
    )
    # Redirected output on Windows cannot encode a true minus sign.
    return "\n".join([*above, table.replace("−", "-"), *below])


def _ruled(grid: Grid) -> str:
    blocks = grid.wrapped()
    lines = _tabulate(grid, [line for block in blocks for line in block], "plain").split("\n")
    rule, rest = "-" * max(map(len, lines)), iter(lines)
    return "\n".join([*(x for block in blocks for x in (rule, *islice(rest, len(block)))), rule])


def _tabulate(grid: Grid, rows: list[list[str]], style: str, **options: Any) -> str:
    from tabulate import tabulate

    aligned = ["left" if words else "center" for words in grid.words]
    return tabulate(
        rows,
        tablefmt=style,
        colalign=aligned,
        disable_numparse=True,
        preserve_whitespace=True,
        **options,
    )


def markdown(grid: Grid) -> str:
    """Return a pipe table, with the title above it and the notes below."""
    rows = [[_escape(x).replace("\t", "&emsp;") for x in row] for row in grid.flat("\t")]
    table = _tabulate(grid, rows, "pipe", headers="firstrow")
    title = f"**{_escape(grid.title.strip())}**" if grid.title else ""
    paragraphs = [title, _paragraph(grid.spanner), table, *map(_paragraph, grid.notes)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _escape(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", words)


def _paragraph(words: str) -> str:
    """Also keep an opening such as "+ age" from starting a list or a heading."""
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+#]))", r"\1\\", _escape(words.strip()))
