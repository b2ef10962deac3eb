"""The options that every picture but the forest plot takes."""

from typing import Any, TypedDict

import numpy as np

from regcompare.errors import RegcompareError
from regcompare.files import PathLike
from regcompare.labels import Labels, label
from regcompare.plots import canvas


class Look(TypedDict, total=False):
    """The options that every picture takes.

    Attributes
    ----------
    ax : Axes, or one for each panel
        Where to draw. Left out, a new figure.
    path : str or Path
        Save as PDF, SVG, PNG or TIFF.
    labels : mapping
        Your own words for variables, terms, levels and models, as in the forest plot.
    title, note : str
        Text above and below. The note replaces the picture's own; ``note=""`` removes it.
    xlim, ylim : (low, high)
        The ends of the axes.
    width : str or float
        "single", "onehalf", "double", a length such as "120mm", or inches.
    dpi : float
        The resolution of a PNG or TIFF, and of dense points in a PDF. The default is 300.
    """

    ax: Any
    path: PathLike | None
    labels: Labels | None
    title: str | None
    note: str | None
    xlim: tuple[float, float] | None
    ylim: tuple[float, float] | None
    width: str | float | None
    dpi: float


def check_look(look: Look) -> None:
    """Refuse bad options before any work is done."""
    for name in look.keys() - Look.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    canvas.check_path(look.get("path"), dpi=look.get("dpi", 300))
    label("", look.get("labels"))
    for name in ("xlim", "ylim"):
        if (given := look.get(name)) is None:
            continue
        ends = np.asarray(given)
        numbers = ends.shape == (2,) and ends.dtype.kind in "fiu" and np.isfinite(ends).all()
        if not numbers or ends[0] == ends[1]:
            raise RegcompareError(f"{name}={given!r} must be two different numbers: (low, high).")
