"""The table that a user holds: it prints, shows in a notebook and saves."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from regcompare import files
from regcompare.tables import latex, markup, plain, sheets, word
from regcompare.tables.grid import Grid


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """A finished table, from `Comparison.table`.

    Attributes
    ----------
    estimates : DataFrame
        The unrounded numbers behind the cells, with the columns of `Comparison.tidy`.
    quantity : str
        What they are, such as "Odds ratio".
    """

    grid: Grid
    estimates: pd.DataFrame
    quantity: str = "Estimate"

    @property
    def notes(self) -> list[str]:
        """The paragraphs under the table."""
        return list(self.grid.notes)

    def save(self, path: files.PathLike) -> None:
        """Save the table in the format of the suffix: .docx, .tex, .html, .md, .xlsx or .csv.

        Word, LaTeX and Excel need ``pip install "regcompare[export]"``. If saving fails, a file
        already at `path` is left whole.
        """
        writers: dict[str, Callable[[Grid], bytes | str]] = {
            ".docx": word.docx,
            ".tex": latex.latex,
            ".html": markup.page,
            ".md": plain.markdown,
            ".xlsx": lambda grid: sheets.workbook(grid, self.estimates),
            ".csv": sheets.comma_separated,
        }
        files.write(path, writers[files.check_path(path, writers)](self.grid))

    def to_frame(self) -> pd.DataFrame:
        """Return the cells as text, one line in each."""
        header, *rows = self.grid.flat("")
        return pd.DataFrame(rows, columns=header)

    def to_html(self) -> str:
        """Return the table as an HTML element, to go inside a page."""
        return markup.fragment(self.grid)

    def to_latex(self) -> str:
        """Return the table as LaTeX, as a .tex file would hold it."""
        return latex.latex(self.grid)

    def to_markdown(self) -> str:
        """Return the table as Markdown, as a .md file would hold it."""
        return plain.markdown(self.grid)

    def __repr__(self) -> str:
        return plain.text(self.grid)

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    _repr_html_ = to_html
