"""Write a grid for a spreadsheet, where no name may become a formula.

An interval stays in its estimate's cell: alone, "(3.3)" would be read as the number -3.3.
"""

import csv
import io
import math
from dataclasses import replace
from typing import Any

import pandas as pd

from regcompare.files import require
from regcompare.tables.grid import GAP, Grid, clean


def comma_separated(grid: Grid) -> bytes:
    """Return the header and rows, then a line each for the title and the notes."""
    below = [line for line in (grid.title, grid.spanner, *grid.notes) if line]
    padding = [""] * (len(grid.header) - 1)
    rows = [*grid.flat("  "), *([line, *padding] for line in below)]
    buffer = io.StringIO()
    # CSV has no types. A space is the one guard against a formula that a reader does not see.
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(
        [" " * each.startswith(("=", "+", "-", "@")) + each for each in row] for row in rows
    )
    return buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles "Größe"


def workbook(grid: Grid, estimates: pd.DataFrame) -> bytes:
    """Return the table on one sheet, and the unrounded estimates on another."""
    excel = require("openpyxl", "export")
    styles, letter = excel.styles, excel.utils.get_column_letter
    thin, thick, bold = (
        styles.Side("thin"),
        styles.Side("medium"),
        styles.Font("Calibri", 11, b=True),
    )
    book = excel.Workbook()
    book.properties.creator = None
    sheet, count = book.active, len(grid.header)
    sheet.title, sheet.sheet_view.showGridLines = "Table", False
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    needed = zip(replace(grid, stack=False).widths(), grid.flat("")[0], strict=True)
    widths = [max(width, len(heading)) + 2 * GAP for width, heading in needed]
    for j, width in enumerate(widths, 1):
        sheet.column_dimensions[letter(j)].width = width

    def across(i: int, text: str, columns: range = range(count), align: str = "left") -> Any:
        sheet.merge_cells(None, i, columns.start + 1, i, columns.stop)
        target = _put(sheet, i, columns.start + 1, text)
        target.alignment = styles.Alignment(align, "top", wrap_text=True)
        # A spreadsheet does not grow a merged cell to fit its text.
        room = sum(widths[j] for j in columns)
        sheet.row_dimensions[i].height = 15 * math.ceil(len(text) / room)
        return target

    def rule(i: int, side: Any, columns: range = range(count)) -> None:
        for j in columns:
            sheet.cell(i, j + 1).border = styles.Border(top=side)

    top = first = 1 + bool(grid.title)
    if grid.title:
        across(1, grid.title).font = bold
    if grid.spanner:
        across(top, grid.spanner, grid.spanned, "center")
        first += 1
        rule(first, thin, grid.spanned)
    rule(top, thick)
    indents = [False, *(row.indent for row in grid.rows)]
    for i, (row, indent) in enumerate(zip(grid.flat(""), indents, strict=True), first):
        for j, (text, words) in enumerate(zip(row, grid.words, strict=True)):
            target = _put(sheet, i, j + 1, text)
            target.alignment = styles.Alignment(
                "left" if words else "center", "top", wrap_text=True, indent=indent and j == 0
            )
            target.font = styles.Font("Calibri", 11, b=i == first)
    for i, each in enumerate(grid.rows, first + 1):
        if each.rule or i == first + 1:
            rule(i, thin)
    end = first + len(grid.rows) + 1
    for i, note in enumerate(grid.notes, end):
        across(i, note).font = styles.Font("Calibri", 10)
    rule(end, thick)

    numbers = book.create_sheet("Estimates")
    numbers.freeze_panes = "A2"
    for j, (name, values) in enumerate(estimates.items(), 1):
        _put(numbers, 1, j, name).font = bold
        for i, value in enumerate(values, 2):
            _put(numbers, i, j, value)
        longest = max((len(value) for value in values if isinstance(value, str)), default=0)
        numbers.column_dimensions[letter(j)].width = max(longest, 10) + GAP
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _put(sheet: Any, row: int, column: int, value: Any) -> Any:
    """Fill a cell, keeping text as text whatever it starts with."""
    target = sheet.cell(row, column)
    if isinstance(value, str):
        if value:
            target.value = clean(value)
            target.data_type, target.quotePrefix = "s", True  # the prefix holds after an edit
    elif math.isinf(value):
        target.value = str(value)
    elif not math.isnan(value):
        target.value = value
    return target
