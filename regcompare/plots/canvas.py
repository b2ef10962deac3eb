"""What every figure shares: its size, its colours and marks, literal text and saving.

Nothing here changes Matplotlib's global settings, and Matplotlib loads on first use.
"""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from regcompare import files
from regcompare.errors import RegcompareError

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("s", "o", "^", "D", "v", "P", "X", "*")
INK, MUTED, FAINT = "#1A1A1A", "#595959", "#F2F2F2"

DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)))
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.7, "linestyle": (0, (4, 3))}

# Filled square against open circle: the methods stay apart in a grey print.
METHOD_STYLES: dict[str, dict[str, Any]] = {
    "frequentist": {"color": PALETTE[0], "marker": "s", "markerfacecolor": PALETTE[0]},
    "bayesian": {"color": PALETTE[1], "marker": "o", "markerfacecolor": "white"},
}

# Pass as **LITERAL wherever a user's words are drawn, or "$10-$20" is typeset as maths.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

WIDTHS_MM = {"single": 89.0, "onehalf": 136.0, "double": 183.0}
_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0}

# Dates are left out so that the same figure gives the same bytes.
_FORMATS: dict[str, dict[str, Any]] = {
    ".pdf": {"metadata": {"CreationDate": None}},
    ".svg": {"metadata": {"Date": None}},
    ".png": {},
    ".tif": {"pil_kwargs": {"compression": "tiff_lzw"}},
    ".tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
_SAVING: dict[Any, Any] = {
    "pdf.fonttype": 42,  # journals reject the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "regcompare",
    "text.hinting": "no_hinting",  # or a line's length would depend on the resolution
    "savefig.bbox": "standard",  # cropping would change the width that was asked for
}
_MOST_PIXELS = 200e6


def colour(i: int) -> str:
    return PALETTE[i % len(PALETTE)]


def stroke(i: int) -> dict[str, Any]:
    """Return the i-th line style, which differs from its neighbours in grey too."""
    return {"color": colour(i), "linestyle": DASHES[i % len(DASHES)], "linewidth": 1.6}


def dots(count: int, i: int | None = None) -> dict[str, Any]:
    """Return the style of group i's points, smaller and fainter the more there are in all."""
    return {
        "color": MUTED if i is None else colour(i),
        "marker": "o" if i is None else "os^DvPX*"[i % 8],
        "s": float(np.clip(190 / math.sqrt(max(count, 1)), 3, 16)),
        "alpha": float(np.clip(12 / math.sqrt(max(count, 1)), 0.25, 0.7)),
        "linewidths": 0,
        "rasterized": count > 1000,
    }


def inches(width: str | float) -> float:
    """Convert a figure width: a journal column size, text with a unit, or inches.

    >>> round(inches("single"), 2), inches("127mm"), inches(4)
    (3.5, 5.0, 4.0)
    """
    size = float("nan")
    if isinstance(width, Real):
        size = float(width)
    elif isinstance(width, str):
        text = f"{WIDTHS_MM[width]}mm" if width in WIDTHS_MM else width
        amount, unit = text[:-2].strip(), text[-2:]
        if unit in _PER_INCH and amount.replace(".", "", 1).isdecimal():
            size = float(amount) / _PER_INCH[unit]
    if not 1.5 <= size <= 30:
        raise RegcompareError(
            f'width={width!r} is not a figure width. Use "single" (89 mm), "onehalf" (136 mm), '
            '"double" (183 mm), a length such as "120mm", or inches from 1.5 to 30.'
        )
    return size


def figure(
    size: tuple[float, float] = (5.0, 3.5),
    *,
    width: str | float | None = None,
    layout: str = "constrained",
    **options: Any,
) -> Figure:
    """Open a figure of `size` inches, scaled to `width` if one is given.

    It belongs to pyplot, so a notebook shows it and ``plt.show()`` finds it.
    """
    scale = 1.0 if width is None else inches(width) / size[0]
    import matplotlib.pyplot as plt

    from regcompare.plots import notebook

    size = size[0] * scale, size[1] * scale
    return plt.figure(figsize=size, layout=layout, FigureClass=notebook.Figure, **options)


def axes(
    ax: Axes | None = None,
    size: tuple[float, float] = (5.0, 3.5),
    *,
    width: str | float | None = None,
) -> Axes:
    """Return the user's Axes untouched, or a new one without top and right spines."""
    if ax is None:
        ax = figure(size, width=width).add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    elif width is not None:
        raise RegcompareError("width= sizes a new figure, but ax= has one. Leave one of them out.")
    return ax


def legend(
    parent: Axes | Figure,
    handles: Sequence[Artist],
    names: Sequence[Any],
    **options: Any,
) -> Legend:
    """Add a frameless legend whose entries read exactly as typed."""
    # Matplotlib drops entries that start with "_", so the words go in afterwards.
    drawn = parent.legend(handles, ["x"] * len(handles), **{"frameon": False, **options})
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set(text=str(name), **LITERAL)
    drawn.get_title().set(**LITERAL)
    return drawn


def check_path(path: files.PathLike | None, *, dpi: float = 300) -> None:
    """Refuse a path or resolution that cannot be saved, before anything is drawn."""
    if not (isinstance(dpi, Real) and 10 <= float(dpi) < float("inf")):
        raise RegcompareError(f"dpi={dpi!r} must be a number of 10 or more, such as 300 or 600.")
    if path is not None:
        files.check_path(path, _FORMATS)


def saving() -> AbstractContextManager[None]:
    """Apply, for a while, the settings under which figures are saved."""
    import matplotlib

    return matplotlib.rc_context(_SAVING)


def render(drawn: Figure | Axes, suffix: str, *, dpi: float = 300) -> bytes:
    """Return the whole figure as the bytes of a file with this suffix, such as ``".svg"``."""
    whole: Any = drawn.figure.figure  # from an Axes, through any subfigure
    if suffix not in (".pdf", ".svg") and whole.get_size_inches().prod() * dpi**2 > _MOST_PIXELS:
        raise RegcompareError(
            f"At dpi={dpi} this figure has over 200 million pixels. Lower dpi, or save a PDF."
        )
    buffer = io.BytesIO()
    with saving():
        whole.savefig(buffer, format=suffix[1:], dpi=dpi, **_FORMATS[suffix])
    return buffer.getvalue()


def save(drawn: Figure | Axes, path: files.PathLike | None, *, dpi: float = 300) -> None:
    """Save the whole figure in the format of the path's suffix; do nothing without a path."""
    if path is not None:
        check_path(path, dpi=dpi)
        files.write(path, render(drawn, files.check_path(path, _FORMATS), dpi=dpi))
