"""The forest plot: estimates and their intervals, beside their labels and their numbers.

The work runs one way: a tidy table, its rows (forest_rows), their axes (forest_axis), a
measured page (forest_page, forest_layouts) and the marks on it (forest_marks).
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from regcompare.errors import RegcompareError, check_choice
from regcompare.files import PathLike
from regcompare.labels import Labels
from regcompare.plots import canvas
from regcompare.plots.forest_axis import Limits, fits_one_axis, set_limits
from regcompare.plots.forest_rows import METHODS, Arrangement, Panel, complete

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INTERVALS = {"frequentist": ("confidence", "CI"), "bayesian": ("credible", "CrI")}


def draw(
    table: pd.DataFrame,
    *,
    ax: Axes | None = None,
    path: PathLike | None = None,
    labels: Labels | None = None,
    orientation: str = "horizontal",
    by: str | None = None,
    share: bool | None = None,
    limits: Limits | None = None,
    numbers: bool = True,
    counts: bool = True,
    digits: int | None = None,
    caps: bool | None = None,
    colors: str | Sequence[str] | None = None,
    title: str | None = None,
    axis_label: str | None = None,
    note: str = "",
    legend: bool = True,
    width: str | float | None = None,
    font: str | None = None,
    fontsize: float | None = None,
    dpi: float = 300,
) -> Axes:
    """Draw a tidy table as a forest plot; `forest` describes the columns and the options."""
    from regcompare.plots.forest_layouts import fit
    from regcompare.plots.forest_marks import Pen
    from regcompare.plots.forest_page import Words, box

    canvas.check_path(path, dpi=dpi)
    check_choice("orientation", orientation, ["horizontal", "vertical"])
    check_choice("by", by, [None, "model", "term"])
    check_choice("share", share, [None, True, False])
    if digits is not None and not (isinstance(digits, Integral) and 0 <= digits <= 15):
        raise RegcompareError(f"digits={digits!r} must be a whole number from 0 to 15.")
    if fontsize is not None and not (isinstance(fontsize, Real) and 4 <= fontsize <= 40):
        raise RegcompareError(f"fontsize={fontsize!r} must be a size in points, from 4 to 40.")
    table, vertical = complete(table), orientation == "vertical"
    if share is None:
        # Raw coefficients have different units, so across models each gets its own axis.
        alike = table["model"].nunique() == 1 or by == "model"
        alike |= bool(table["quantity"].str.startswith("Standardized").all())
        share = bool(alike and fits_one_axis(table))
    plan = Arrangement(table, by=by, share=share, flat=vertical, labels=labels, digits=digits)
    panels = [panel for band in plan.bands for panel in band]
    set_limits(panels, limits, share=share, align=len(plan.bands) > 1 and not vertical)

    methods = [method for method in METHODS if (table["method"] == method).any()]
    styles = _styles(methods, colors)
    level, inner = _percent(table["level"]), _percent(table["inner_level"])
    kind = _INTERVALS[methods[0]][1] if len(methods) == 1 else "interval"
    keys = {m: f"{m.capitalize()}, {level}{_INTERVALS[m][0]} interval" for m in methods}
    numbers = numbers and not vertical
    words = Words(
        title=str(title or ""),
        axis_label=axis_label,
        interval=f"({level}{kind})",
        legend=keys if legend and (len(methods) > 1 or not numbers) else {},
        note=" ".join(filter(None, [note, *_remarks(panels, inner, numbers)])),
        numbers=numbers,
        counts=counts,
    )

    room: tuple[float | None, float | None] = None, None
    if ax is not None:
        room = box(canvas.axes(ax, width=width))
    elif width is not None:
        room = 72 * canvas.inches(width), None
    page, wide, tall = fit(
        plan, words, vertical=vertical, width=room[0], height=room[1], font=font, fontsize=fontsize
    )
    if ax is None:
        figure = canvas.figure((wide / 72, tall / 72), layout="none")
        figure.set(dpi=150, facecolor="white")  # print sizes are small on a screen
        ax = figure.add_axes((0, 0, 1, 1))
    page.draw(ax, Pen(styles, page.em, vertical, vertical if caps is None else caps), tall)
    canvas.save(ax, path, dpi=dpi)
    return ax


def _percent(levels: pd.Series) -> str:
    found = levels.dropna().unique()
    if len(found) > 1:
        raise RegcompareError("The table mixes interval levels. Draw one level at a time.")
    return f"{100 * found[0]:g}% " if len(found) else ""


def _styles(methods: list[str], colors: str | Sequence[str] | None) -> dict[str, dict[str, Any]]:
    from matplotlib.colors import is_color_like

    if colors is None:
        return {method: canvas.METHOD_STYLES[method] for method in methods}
    chosen = [colors] * len(methods) if is_color_like(colors) else colors
    if (
        not isinstance(chosen, Sequence)
        or len(chosen) < len(methods)
        or not all(map(is_color_like, chosen))
    ):
        raise RegcompareError(
            f'colors={colors!r} must be one colour, such as "black", or one for each method.'
        )
    styles = {}
    for method, color in zip(methods, chosen, strict=False):
        face = color if method == "frequentist" else "white"
        styles[method] = canvas.METHOD_STYLES[method] | {"color": color, "markerfacecolor": face}
    return styles


def _remarks(panels: list[Panel], inner: str, numbers: bool) -> list[str]:
    """Explain each unusual sign in the figure. These stay when the rest of the note is off."""
    marks = [(panel.limits, mark) for panel in panels for mark in panel.marks]
    remarks = {
        f"Thick lines are {inner}intervals.": bool(inner),
        "Shaded curves are posterior densities.": any(m.draws is not None for _, m in marks),
        "Diamonds mark reference levels.": not numbers
        and any(m.method == "reference" for _, m in marks),
        "Arrows mark intervals that run past the axis.": any(
            m.limits[0] < low or m.limits[1] > high for (low, high), m in marks
        ),
        f"{'† ' * numbers}Dotted: the sampler did not converge, so the result is unreliable.": any(
            not m.converged for _, m in marks
        ),
    }
    return [text for text, applies in remarks.items() if applies]
