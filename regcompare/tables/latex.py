"""Write a grid as a booktabs table, to be \\input into a paper.

The table spans the text. As it grows it stacks its intervals, takes a smaller type, shrinks a
little and at last continues its columns underneath, so it stays out of the margin. A long one
becomes a longtable.
"""

import re
from typing import Any

from regcompare.files import require
from regcompare.tables.grid import Grid

# The characters that fit the text of a plain article, the narrowest page in common use.
_SIZES = {"small": 78, "footnotesize": 86, "scriptsize": 92}
_MOST_SCALED = 120
_PAGE_LINES = 44
_RESPELT = {
    "|": r"\textbar{}",  # a dash in TeX's default encoding
    r"\ensuremath{-}": "$-$",  # the same, and easier to edit
    r"\texttwosuperior": r"\textsuperscript{2}",  # these two may come from a bitmap font
    r"\textthreesuperior": r"\textsuperscript{3}",
}


def latex(grid: Grid) -> str:
    """Return the table. Its first line is a comment that names the packages that it needs."""
    tex = require("pylatex", "export")
    raw, command = tex.NoEscape, tex.UnsafeCommand
    grid = grid.settled(_SIZES["footnotesize"])
    parts = grid.split(_MOST_SCALED)
    height = sum(len(block) + 1 for part in parts for block in part.wrapped())
    long = height + sum(len(note) // 80 + 1 for note in grid.notes) > _PAGE_LINES
    if long:  # a longtable cannot be scaled
        parts = grid.split(_SIZES["scriptsize"])
    width = max(part.width() for part in parts)
    scaled = not long and width > _SIZES["footnotesize"]
    size = next((name for name, room in _SIZES.items() if width <= room), "scriptsize")

    caption = [command("caption", _escape(grid.title))] if grid.title else []
    body: list[Any] = [command("footnotesize" if scaled else size)]
    body.append(command("setlength", [r"\tabcolsep", "4pt"]))
    if long:
        lengths = {r"\LTleft": "0pt", r"\LTright": "0pt", r"\LTpost": r"\smallskipamount"}
        body += [command("setlength", list(pair)) for pair in lengths.items()]
    for i, part in enumerate(parts):
        columns = "".join("l" if words else "c" for words in part.words)
        spec, count = r"@{\extracolsep{\fill}}" + columns + "@{}", len(columns)
        if long:
            table = tex.LongTable(spec, width=count)
            if i == 0 and caption:
                table.append(raw(caption[0].dumps() + r"\\"))
            else:  # every longtable takes a number, even without a caption
                body.append(command("addtocounter", ["table", "-1"]))
        elif scaled:
            table = tex.Tabular(spec, width=count)
        else:
            table = tex.Tabular(spec, width=count, start_arguments=raw(r"\linewidth"))
            table.latex_name = "tabular*"
        _fill(table, part, tex, long)
        if scaled:
            fitting = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
            table = command("resizebox", [fitting, "!", table.dumps()])
        body += (
            [table] if long else [command("bigskip" if i else "smallskip"), table, command("par")]
        )
    body += [command("smallskip"), command("footnotesize"), command("raggedright")]
    body += [raw(_escape(note) + r"\par") for note in grid.notes]

    if long:
        whole = [command("begingroup"), *body, command("endgroup")]
    else:
        whole = [tex.Table(position="htbp", data=[command("centering"), *caption, *body])]
    packages = ["booktabs", *["longtable"] * long, *["graphicx"] * scaled]
    needs = command("usepackage", ",".join(packages)).dumps()
    return f"% Needs {needs}\n{tex.utils.dumps_list(whole).strip()}\n"


def _fill(table: Any, grid: Grid, tex: Any, long: bool) -> None:
    """Add the rules and rows; a longtable gets its header twice, the second for later pages."""

    def add(lines: list[list[str]]) -> None:
        for i, (stub, *cells) in enumerate(lines):
            if long and i and not stub:  # no page ends between an estimate and its interval
                table[-1] += tex.NoEscape("*")
            # After \\, a bracket or a star would be read as its argument.
            lead = r"\quad " if stub.startswith(" ") else "{}" * stub.startswith(("[", "*"))
            table.add_row([lead + _escape(stub.lstrip()), *map(_escape, cells)], escape=False)

    header, *blocks = grid.wrapped()
    start, stop = grid.spanned.start, grid.spanned.stop
    for ending in (["endfirsthead"], ["endhead"]) if long else ([],):
        table.append(tex.Command("toprule"))
        if grid.spanner:
            over = tex.MultiColumn(stop - start, data=tex.NoEscape(_escape(grid.spanner)))
            table.add_row([*[""] * start, over, *[""] * (len(grid.header) - stop)])
            table.append(tex.UnsafeCommand("cmidrule", f"{start + 1}-{stop}"))
        add(header)
        table.extend(map(tex.Command, ["midrule", *ending]))
    for block in blocks:
        add(block)
        table.append(tex.Command("bottomrule" if block is blocks[-1] else "midrule"))


def _escape(words: str) -> str:
    """Make text print as typed under pdflatex. Scripts that it lacks are left for LuaLaTeX."""
    encode = require("pylatexenc.latexencode", "export").unicode_to_latex
    text = encode(words, unknown_char_policy="keep", unknown_char_warning=False)
    for old, new in _RESPELT.items():
        text = text.replace(old, new)
    return re.sub(r"-(?=-)", "-{}", text)  # or two would join into a dash
