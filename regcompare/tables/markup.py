"""Write a grid as HTML. The styles are inline, so they survive a notebook and a paste into Word."""

from xml.etree.ElementTree import Element, SubElement, tostring

from regcompare.tables.grid import Cell, Grid

ROOM = 120
_THIN, _THICK = "1px solid", "2px solid"
_CELL = "padding:.2em .7em;vertical-align:top;border:0;background:none"


def fragment(grid: Grid) -> str:
    """Return the table as one element, for a notebook or a larger page."""
    return tostring(_element(grid), encoding="unicode", method="html")


def page(grid: Grid) -> str:
    """Return a page that holds the table alone."""
    root = Element("html", lang="en")
    head = SubElement(root, "head")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "title").text = grid.title or "Table"
    style = "font-family:'Times New Roman',Times,serif;margin:2em"
    SubElement(root, "body", style=style).append(_element(grid))
    return f"<!DOCTYPE html>\n{tostring(root, encoding='unicode', method='html')}\n"


def _element(grid: Grid) -> Element:
    grid = grid.settled(ROOM)
    # The classes keep a notebook from typesetting a name such as $10-$20.
    outer = Element("div", {"class": "tex2jax_ignore mathjax_ignore"}, style="overflow-x:auto")
    style = "border-collapse:collapse;table-layout:auto;margin:0;min-width:min(28em,100%)"
    table = SubElement(outer, "table", style=f"{style};font-variant-numeric:tabular-nums")
    if grid.title:
        style = "caption-side:top;text-align:left;font-weight:bold;padding:0 0 .4em;color:inherit"
        SubElement(table, "caption", style=style).text = grid.title

    head = SubElement(table, "thead", style=f"border-top:{_THICK};border-bottom:{_THIN}")
    if grid.spanner:
        line = _row(head)
        _cell(line, "td", (), colspan=str(grid.spanned.start))
        style = f"text-align:center;font-weight:normal;border-bottom:{_THIN}"
        _cell(line, "th", (grid.spanner,), style, colspan=str(len(grid.spanned)))
        if rest := len(grid.header) - grid.spanned.stop:
            _cell(line, "td", (), colspan=str(rest))
    aligned = [f"text-align:{'left' if words else 'center'}" for words in grid.words]
    line = _row(head)
    for parts, style in zip(grid.header, aligned, strict=True):
        _cell(line, "th", parts, f"{style};vertical-align:bottom", scope="col")

    body = SubElement(table, "tbody", style=f"border-bottom:{_THICK}")
    for row in grid.rows:
        line = _row(body, f";border-top:{_THIN}" * row.rule)
        style = f"{aligned[0]};font-weight:normal" + ";padding-left:1.7em" * row.indent
        _cell(line, "th", row.cells[0], style, scope="row")
        for parts, style, words in list(zip(row.cells, aligned, grid.words, strict=True))[1:]:
            _cell(line, "td", grid.lines(parts), style + ";white-space:nowrap" * (not words))

    if grid.notes:
        # A width of 0 with a minimum of 100% wraps the notes to the table, not it to them.
        line = _row(SubElement(table, "tfoot"))
        foot = _cell(line, "td", (), "text-align:left", colspan=str(len(grid.header)))
        for note in grid.notes:
            style = "width:0;min-width:100%;font-size:90%;margin-top:.2em"
            SubElement(foot, "div", style=style).text = note
    return outer


def _row(parent: Element, style: str = "") -> Element:
    row = SubElement(parent, "tr", style=f"background:none{style}")
    row.tail = "\n"
    return row


def _cell(row: Element, tag: str, parts: Cell, style: str = "", **attributes: str) -> Element:
    element = SubElement(row, tag, attributes, style=f"{_CELL};{style}")
    element.text = parts[0] if parts else ""
    for part in parts[1:]:
        SubElement(element, "br").tail = part
    return element
