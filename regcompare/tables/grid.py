"""A table as rows of finished text, which every format writes in its own way."""

import re
import textwrap
from dataclasses import dataclass, replace
from itertools import zip_longest

# An estimate, its interval and its p-value: on one line where there is room, else stacked.
Cell = tuple[str, ...]

GAP = 2  # characters between columns, and of an indent


def clean(text: object) -> str:
    """Put a space for each line break or control character, which Word and Excel refuse."""
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029\ufffe\uffff]+", " ", str(text))


def cell(*parts: object) -> Cell:
    return tuple(clean(part) for part in parts if part != "")


@dataclass(frozen=True)
class Row:
    """One row. Its first cell may be indented, and a rule may run above it."""

    cells: tuple[Cell, ...]
    indent: bool = False
    rule: bool = False


@dataclass(frozen=True)
class Grid:
    """A title, a header, rows and notes.

    `words` says which columns hold words, set left and wrapped; the others hold numbers, which
    are centred and never broken. `spanner` says what the columns in `spanned` hold, and
    those before them label the rows.
    """

    title: str
    header: tuple[Cell, ...]
    rows: tuple[Row, ...]
    words: tuple[bool, ...]
    spanner: str
    spanned: range
    notes: tuple[str, ...] = ()
    stack: bool | None = None
    wrap_at: int = 30  # characters, for a column of words

    def widths(self) -> list[int]:
        """Return the characters that each column needs, once words and headings have wrapped."""
        widths = []
        for j, (head, words) in enumerate(zip(self.header, self.words, strict=True)):
            cells = [(row.cells[j], GAP * (row.indent and j == 0)) for row in self.rows]
            body = [len(line) + lead for parts, lead in cells for line in self.lines(parts)]
            needed = max([*body, *(min(len(part), 12 if self.stack else 22) for part in head), 1])
            unbroken = [len(word) for part in head for word in part.split()]
            unbroken += [len(w) + lead for parts, lead in cells for p in parts for w in p.split()]
            widths.append(max([min(needed, self.wrap_at) if words else needed, *unbroken]))
        return widths

    def width(self) -> int:
        return sum(self.widths()) + GAP * (len(self.header) - 1)

    def lines(self, parts: Cell) -> Cell:
        return parts if self.stack or not parts else (" ".join(parts),)

    def settled(self, room: int) -> "Grid":
        """Fit a page `room` characters wide: stack the intervals, then wrap the labels harder."""
        grid = replace(self, stack=self.width() > room) if self.stack is None else self
        excess = grid.width() - room
        return replace(grid, wrap_at=max(16, grid.widths()[0] - excess)) if excess > 0 else grid

    def split(self, room: int) -> list["Grid"]:
        """Share the columns evenly among as many tables as must be, each with the row labels."""
        widths, stubs = self.widths(), list(range(self.spanned.start))
        rest = range(len(stubs), len(widths))
        for count in range(1, len(rest) + 1):
            step = -(-len(rest) // count)
            parts = [[*stubs, *rest[i : i + step]] for i in range(0, len(rest), step)]
            if all(sum(widths[j] + GAP for j in part) - GAP <= room for part in parts):
                break
        return [self._keeping(part) for part in parts]

    def _keeping(self, columns: list[int]) -> "Grid":
        spanned = sum(j in self.spanned for j in columns)
        return replace(
            self,
            header=tuple(self.header[j] for j in columns),
            rows=tuple(replace(r, cells=tuple(r.cells[j] for j in columns)) for r in self.rows),
            words=tuple(self.words[j] for j in columns),
            spanner=self.spanner if spanned else "",
            spanned=range(self.spanned.start, self.spanned.start + spanned),
        )

    def flat(self, indent: str) -> list[list[str]]:
        """Return the header and the rows with one line in each cell."""
        return [
            [indent * (row.indent and j == 0) + " ".join(c) for j, c in enumerate(row.cells)]
            for row in (Row(self.header), *self.rows)
        ]

    def wrapped(self) -> list[list[list[str]]]:
        """Return the printed lines of each block between rules, for formats that cannot wrap.

        The header is the first block. Indented labels start with spaces.
        """
        widths = self.widths()

        def wrap(parts: Cell, j: int, indent: bool = False) -> list[str]:
            lead = " " * GAP * (indent and j == 0)
            wrapper = textwrap.TextWrapper(
                widths[j], lead, lead, break_long_words=False, break_on_hyphens=False
            )
            return [line for part in parts for line in wrapper.wrap(part)]

        heads = [wrap(parts, j) for j, parts in enumerate(self.header)]
        depth = max(map(len, heads))
        blocks = [[[""] * (depth - len(head)) + head for head in heads]]
        for i, row in enumerate(self.rows):
            if row.rule or i == 0:
                blocks.append([[] for _ in widths])
            columns = blocks[-1]
            # A long label may run on beside the next row, if that has no label of its own.
            start = max(map(len, columns if row.cells[0] else columns[1:]))
            for j, (column, parts) in enumerate(zip(columns, row.cells, strict=True)):
                column += [""] * (start - len(column)) + wrap(self.lines(parts), j, row.indent)
        return [[list(line) for line in zip_longest(*block, fillvalue="")] for block in blocks]
