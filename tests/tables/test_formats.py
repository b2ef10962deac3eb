"""Each format is read back by a parser that did not write it."""

import csv
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regcompare as rc
from regcompare.tables import Table, markup, plain
from regcompare.tables.grid import Grid, Row, cell

NAMES = ["=1+1", "+ age", "<b>x</b>", "$10-$20", "50% & _x", "Größe"]
ODD = ["[a]", "*b*", "a|b", "a--b", "x^2 ~ {y}", "#1", "a\\b", "@a", "-1", "1. a", "&amp;", "α≥2"]


@pytest.fixture(scope="module")
def table():
    """The names are models, levels of a factor, the title and part of the note."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": pd.Categorical(NAMES * 10, NAMES), "x": rng.normal(size=60)})
    data["y"] = rng.normal(size=60)
    cmp = rc.compare(dict.fromkeys(NAMES, "y ~ g + x"), data, method="frequentist")
    return cmp.table("g", title=" ".join(NAMES), statistics=["nobs"])


def grid_of(names, columns=2, note="A note."):
    rows = tuple(Row((cell(name), *[cell("1.00", "(0.50, 1.50)")] * columns)) for name in names)
    header = (cell("Term"), *(cell(f"M{j}") for j in range(columns)))
    words = (True, *[False] * columns)
    return Grid("Title", header, rows, words, "Estimate", range(1, columns + 1), (note,))


def table_of(*args, **options):
    return Table(grid_of(*args, **options), pd.DataFrame())


def cells_of_html(text):
    class Reader(HTMLParser):
        def __init__(self):
            super().__init__()
            self.rows, self.tags, self.inside = [], set(), False

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)
            if tag == "tr":
                self.rows.append([])
            elif tag in ("td", "th"):
                self.rows[-1].append("")
                self.inside = True
            elif tag == "br":
                self.rows[-1][-1] += " "

        def handle_endtag(self, tag):
            self.inside &= tag not in ("td", "th")

        def handle_data(self, data):
            if self.inside:
                self.rows[-1][-1] += data

    reader = Reader()
    reader.feed(text)
    assert not reader.tags & {"b", "em", "a", "li", "code", "h1"}
    return reader.rows


def rendered(markdown):
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    return parser.render(markdown)


def read(path):
    """Return the rows of a saved table as text."""
    if path.suffix == ".docx":
        tables = pytest.importorskip("docx").Document(path).tables
        return [[c.text.replace("\n", " ") for c in row.cells] for t in tables for row in t.rows]
    if path.suffix == ".xlsx":
        sheet = pytest.importorskip("openpyxl").load_workbook(path)["Table"]
        return [[value or "" for value in row] for row in sheet.values]
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".csv":
        return list(csv.reader(text.splitlines()))
    return cells_of_html(rendered(text) if path.suffix == ".md" else text)


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".csv", ".md", ".html"])
def test_every_cell_comes_back_as_typed(table, suffix, tmp_path):
    table.save(tmp_path / f"t{suffix}")
    rows = [[each.strip() for each in row] for row in read(tmp_path / f"t{suffix}")]
    start = rows.index(["Term", *NAMES])
    expected = table.to_frame().to_numpy().tolist()
    assert [row[0] for row in expected] == ["g", *NAMES, "N"]
    assert rows[start + 1 : start + 1 + len(expected)] == expected


def test_a_workbook_has_no_formula_and_keeps_the_unrounded_numbers(table, tmp_path):
    table.save(tmp_path / "t.xlsx")
    book = pytest.importorskip("openpyxl").load_workbook(tmp_path / "t.xlsx")
    assert {c.data_type for sheet in book for row in sheet for c in row} == {"s", "n"}
    assert book["Table"]["A1"].value == " ".join(NAMES)
    numbers = pd.read_excel(tmp_path / "t.xlsx", "Estimates")
    pd.testing.assert_frame_equal(numbers, table.estimates, check_dtype=False, rtol=1e-14)


def test_no_csv_field_starts_a_formula_or_is_a_lone_bracket(tmp_path):
    grid = grid_of(NAMES + ODD, note="=SUM(A1)").settled(0)
    Table(grid, pd.DataFrame()).save(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = read(tmp_path / "t.csv")
    assert not any(each.startswith(tuple("=+-@(\t")) for row in rows for each in row)
    assert [row[0].strip() for row in rows[1:]] == [*NAMES, *ODD, "Title", "Estimate", "=SUM(A1)"]


@given(st.text("ab_*`[]()<>|$&~\\#+-!1. ;ö", min_size=1).filter(lambda s: s == s.strip()))
def test_any_name_survives_markdown_and_html(name):
    grid = grid_of([name], note=name)
    page = rendered(plain.markdown(grid))
    assert cells_of_html(page)[1][0] == cells_of_html(markup.fragment(grid))[2][0] == name
    assert ElementTree.fromstring(page.splitlines()[-1]).text == name


def test_latex_is_booktabs_with_its_specials_escaped(table):
    pytest.importorskip("pylatex")
    text = table.to_latex()
    for piece in [r"\toprule", r"\cmidrule{2-7}", r"\bottomrule", r"\$10-\$20", r"50\% \& \_x"]:
        assert piece in text
    assert text.isascii() and "<b>" not in text and r"\hline" not in text


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no TeX")
def test_latex_compiles_inside_the_margins_with_the_packages_it_names(table, tmp_path):
    pytest.importorskip("pylatex")
    if subprocess.run(["kpsewhich", "booktabs.sty", "lmodern.sty"], capture_output=True).returncode:
        pytest.skip("no booktabs or lmodern")
    tables = [table, table_of(ODD), table_of(["a"], 14), table_of(map(str, range(60)), 9)]
    texts = [each.to_latex() for each in tables]
    needs = "".join(text.splitlines()[0].removeprefix("% Needs ") for text in texts)
    assert "longtable" in needs
    (tmp_path / "t.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern}"
        rf"{needs}\begin{{document}}{''.join(texts)}\end{{document}}"
    )
    run = {"cwd": tmp_path, "check": True, "capture_output": True, "errors": "replace"}
    for _ in range(2):  # a longtable learns its widths in the first run
        log = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], **run).stdout
    assert "Overfull" not in log
    printed = subprocess.run(["pdftotext", "-layout", "t.pdf", "-"], **run).stdout
    for name in NAMES + ODD:
        assert name.replace(" ", "") in printed.replace(" ", "")
    assert "Table 4:" in printed and "Table 5:" not in printed


def test_word_repeats_its_header_and_turns_the_page_for_a_wide_table(tmp_path):
    docx = pytest.importorskip("docx")
    for columns, landscape in [(2, False), (9, True), (30, True)]:
        table_of(["a"], columns).save(tmp_path / "t.docx")
        document = docx.Document(tmp_path / "t.docx")
        page = document.sections[0]
        assert (page.page_width > page.page_height) == landscape
        assert sum(len(each.columns) - 1 for each in document.tables) == columns
        first = document.tables[0]
        assert ["tblHeader" in row._tr.xml for row in first.rows] == [True, True, False]
        assert first.cell(0, 1).text == "Estimate"


@pytest.mark.parametrize("columns", [1, 5, 25])
def test_text_fits_the_terminal_and_keeps_every_column(columns):
    text = repr(table_of([*NAMES, "A long label " * 6], columns))
    assert max(map(len, text.splitlines())) <= 100
    assert text.count("(0.50, 1.50)") == 7 * columns
    assert all(name in text for name in NAMES)


def test_a_wrapped_label_never_displaces_another_rows_numbers():
    rows = (Row((cell("long " * 12), cell("1"))), Row(((), cell("2"))), Row((cell("b"), cell("3"))))
    grid = Grid("", (cell("Term"), cell("M")), rows, (True, False), "", range(1, 2), wrap_at=20)
    body = grid.wrapped()[1]
    assert [line[1] for line in body] == ["1", "2", "", "3"] and body[3][0] == "b"


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".md"])
def test_control_characters_become_spaces(suffix, tmp_path):
    table_of(["a\x00b\nc"]).save(tmp_path / f"t{suffix}")
    assert "a b c" in [row[0] for row in read(tmp_path / f"t{suffix}")]


@pytest.mark.parametrize(
    ("suffix", "module"), [(".docx", "docx"), (".xlsx", "openpyxl"), (".tex", "pylatex")]
)
def test_a_missing_extra_names_the_command_and_leaves_the_old_file(
    table, suffix, module, tmp_path, monkeypatch
):
    path = tmp_path / f"t{suffix}"
    path.write_text("old")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(rc.RegcompareError, match=r'pip install "regcompare\[export\]"'):
        table.save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_an_unknown_suffix_lists_the_formats(table, tmp_path):
    with pytest.raises(rc.RegcompareError, match=".docx, .tex, .html, .md, .xlsx, .csv"):
        table.save(tmp_path / "t.pdf")
