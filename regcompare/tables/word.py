"""Write a grid as a native Word table with a journal's three rules."""

import io
from typing import Any

from regcompare.files import require
from regcompare.tables.grid import GAP, Cell, Grid

_PORTRAIT, _LANDSCAPE = 468, 648  # points of text on a page with margins of an inch
_EM = 0.5  # the width of a digit
_SMALLEST, _LARGEST = 8.5, 10.0
_THIN, _THICK = 4, 10  # eighths of a point


def docx(grid: Grid) -> bytes:
    """Return a document with the table, on a landscape page if it is too wide for an upright."""
    word = require("docx", "export", package="python-docx")
    points = word.shared.Pt
    upright, sideways = (int(room / (_SMALLEST * _EM)) - GAP for room in (_PORTRAIT, _LANDSCAPE))
    parts = grid.settled(upright).split(sideways)
    width = max(part.width() for part in parts)
    room = _PORTRAIT if width <= upright else _LANDSCAPE
    size = max(_SMALLEST, min(_LARGEST, int(2 * room / ((width + GAP) * _EM)) / 2))

    document = word.Document()
    properties = document.core_properties
    properties.author = properties.comments = ""
    page = document.sections[0]
    page.left_margin = page.right_margin = points(72)
    if room == _LANDSCAPE:
        page.orientation = word.enum.section.WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", points(size)
    spacing = normal.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = points(1.5), points(1.5), 1
    if grid.title:
        title = document.add_paragraph()
        title.add_run(grid.title).bold = True
        title.paragraph_format.keep_with_next, title.paragraph_format.space_after = True, points(5)

    for part in parts:
        if part is not parts[0]:
            document.add_paragraph()  # or Word joins the tables
        _add_table(document, part, room, word)
    for note in grid.notes:
        document.add_paragraph().add_run(note).font.size = points(min(size, 9))
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _add_table(document: Any, grid: Grid, room: int, word: Any) -> None:
    points, widths = word.shared.Pt, [width + GAP for width in grid.widths()]
    table = document.add_table(0, len(widths))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = points(room * width / sum(widths))
    margins = _add(table._tbl.tblPr, "tblCellMar", before=table._tbl.tblPr[-1])
    for side in ("left", "right"):
        _add(margins, side, w=40, type="dxa")

    def add_row(cells: list[Cell], *, head: bool = False, bold: bool = False) -> Any:
        row = table.add_row()
        for flag in ("cantSplit", "tblHeader")[: 1 + head]:
            _add(row._tr.get_or_add_trPr(), flag)
        for target, parts, words in zip(row.cells, cells, grid.words, strict=True):
            paragraph = target.paragraphs[0]
            if parts:
                paragraph.add_run("\n".join(parts)).bold = bold or None
            if not words:
                paragraph.alignment = word.enum.text.WD_ALIGN_PARAGRAPH.CENTER
        return row.cells

    top = None
    if grid.spanner:
        start, stop = grid.spanned.start, grid.spanned.stop
        top = add_row([(grid.spanner,) * (j == start) for j in range(len(widths))], head=True)
        top = [*top[:start], top[start].merge(top[stop - 1]), *top[stop:]]
    last = header = add_row(list(grid.header), head=True, bold=True)
    _rule(top or header, "top", _THICK)
    if top:
        _rule([top[grid.spanned.start]], "bottom", _THIN)
    _rule(header, "bottom", _THIN)
    for target in header:
        target.vertical_alignment = word.enum.table.WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    for row in grid.rows:
        last = add_row([grid.lines(parts) for parts in row.cells])
        stub = last[0].paragraphs[0].paragraph_format
        if row.indent:
            stub.left_indent = points(9)
        if not any(row.cells[1:]):  # a heading stays on the page of its levels
            stub.keep_with_next = True
        if row.rule:
            _rule(last, "top", _THIN)
    _rule(last, "bottom", _THICK)


def _add(parent: Any, tag: str, before: Any = None, **attributes: Any) -> Any:
    """Add an element for which python-docx has no call."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    parent.insert(len(parent) if before is None else parent.index(before), element)
    return element


def _rule(cells: Any, side: str, weight: int) -> None:
    """Rule one side of some cells. Word wants the top before the bottom."""
    for target in cells:
        properties = target._tc.get_or_add_tcPr()
        borders = properties.xpath("w:tcBorders") or [_add(properties, "tcBorders")]
        _add(borders[0], side, val="single", sz=weight, color="000000")
