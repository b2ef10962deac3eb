import matplotlib.pyplot as plt
import pytest
from PIL import Image

from regcompare.errors import RegcompareError
from regcompare.plots import canvas


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def picture():
    ax = canvas.axes(size=(3, 2), width="single")
    canvas.legend(ax, ax.plot([[1, 2], [2, 1]], "o-"), ["_x", "$10-$20"])
    return ax


@pytest.mark.parametrize("suffix", [".pdf", ".svg", ".png", ".tiff"])
def test_the_same_figure_gives_the_same_bytes(suffix, monkeypatch):
    first = canvas.render(picture(), suffix)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")  # Matplotlib's clock, if it wrote a date
    assert canvas.render(picture(), suffix) == first


def test_vector_files_hold_real_text():
    svg, pdf = (canvas.render(picture(), suffix) for suffix in (".svg", ".pdf"))
    assert b">_x</text>" in svg and b">$10-$20</text>" in svg
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


@pytest.mark.parametrize("name", ["a.png", "a.TIF"])
def test_raster_files_have_the_column_width_at_300_dpi(tmp_path, name):
    with plt.rc_context({"savefig.bbox": "tight", "savefig.dpi": 72}):
        canvas.save(picture(), tmp_path / name)
    with Image.open(tmp_path / name) as image:
        assert round(image.info["dpi"][0]) == 300
        assert image.width == int(89 / 25.4 * 300)


def test_a_failed_render_leaves_the_old_file(tmp_path):
    (tmp_path / "a.png").write_bytes(b"old")
    with pytest.raises(RegcompareError, match="million pixels"):
        canvas.save(picture(), tmp_path / "a.png", dpi=1e5)
    assert (tmp_path / "a.png").read_bytes() == b"old"


def test_width_and_ax_cannot_both_set_the_size():
    with pytest.raises(RegcompareError, match="Leave one"):
        canvas.axes(picture(), width=4)


@pytest.mark.parametrize(
    ("backend", "stays"), [("module://matplotlib_inline.backend_inline", False), ("qtagg", True)]
)
def test_a_figure_shown_in_a_notebook_is_not_left_to_show_again(backend, stays, monkeypatch):
    figure = canvas.figure()
    number = figure.number
    monkeypatch.setattr(plt, "get_backend", lambda: backend)
    assert figure._repr_mimebundle_(include=None, exclude=None) is None
    assert plt.fignum_exists(number) == stays
