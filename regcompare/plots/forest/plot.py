"""Check a forest plot's options, choose its words, and draw it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import singledispatch
from numbers import Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from regcompare.errors import RegcompareError, check_choice
from regcompare.files import PathLike
from regcompare.labels import Labels
from regcompare.plots import canvas
from regcompare.plots.forest.axis import Limits, set_limits, share_axes
from regcompare.plots.forest.rows import METHODS, Arrangement, Panel, complete
from regcompare.wording import check_digits, percents

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INTERVALS = {"frequentist": ("confidence", "CI"), "bayesian": ("credible", "CrI")}


@singledispatch
def forest(source: Any, /, *args: Any, **options: Any) -> Axes:
    """Draw a forest plot of a fit, a posterior, a comparison or a tidy table.

    A result or a comparison also takes `terms` and the other options of `Comparison.plot`.

    Parameters
    ----------
    source : Fit, Posterior, Comparison or DataFrame
        A table needs ``term, estimate, conf_low, conf_high``. It may have `model` (if
        categorical, in the order of its categories), `method`, `level`, `quantity` (what the
        axis shows), `ratio` (True for a log axis), `null`, `variable` (groups the levels of a
        factor), `reference`, `events`, `n`, `converged`, `inner_low`, `inner_high`,
        `inner_level`, `draws` (an array a row) and `panel` (side by side; text is a heading).
    ax, path, labels
        As in `Comparison.plot`.
    orientation : {"horizontal", "vertical"}, default "horizontal"
        A vertical plot has caps, and no columns of numbers or counts.
    by : {"model", "term"}, optional
        Group the rows by model or by term. Left out, one factor is grouped by model.
    share : bool, optional
        Put all terms on one axis, or each on its own. Left out, neighbours share if none is
        flattened, and only in a single model, with ``by="model"``, or when standardized.
    limits : (low, high) or mapping of term to (low, high), optional
        The ends of the axis. An arrow marks an interval that runs past them.
    numbers, counts, legend : bool, default True
        Whether to show the column of numbers, that of events/N, and the legend.
    digits : int, optional
        Decimal places. Left out, they follow the width of the intervals.
    caps : bool, optional
        Whether intervals end in caps.
    colors : colour or list of colours, optional
        One for all, such as "black", or one for each method.
    title, axis_label, note : str, optional
        Text above the figure, along the axis, and below.
    width : str or float, optional
        "single" (89 mm), "onehalf" (136 mm), "double" (183 mm), a length such as "120mm", or
        inches. Labels wrap, then the type shrinks from 8 to 6 points; with less room still, the
        figure is made wider, with a warning.
    font : str, optional
        An installed font such as "Arial". Left out, Matplotlib's.
    fontsize : float, optional
        A fixed size in points.
    dpi : float, default 300
        The resolution of a PNG or TIFF.

    Returns
    -------
    Axes
        The first panel. ``ax.figure.axes`` holds the others.
    """
    if isinstance(source, pd.DataFrame):
        return draw(source, *args, **options)
    raise RegcompareError(
        f"A forest plot takes a result, a comparison or a tidy table, not {type(source).__name__}. "
        "For a model, call fit() or sample() first."
    )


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
    from regcompare.plots.forest.layouts import fit
    from regcompare.plots.forest.marks import Pen
    from regcompare.plots.forest.page import Words, box

    canvas.check_path(path, dpi=dpi)
    check_choice("orientation", orientation, ["horizontal", "vertical"])
    check_choice("by", by, [None, "model", "term"])
    check_choice("share", share, [None, True, False])
    check_digits(digits)
    if fontsize is not None and not (isinstance(fontsize, Real) and 4 <= fontsize <= 40):
        raise RegcompareError(f"fontsize={fontsize!r} must be a size in points, from 4 to 40.")
    table, vertical = complete(table), orientation == "vertical"
    # Raw coefficients have different units, so across models each term gets its own axis.
    alike = len(table["model"].cat.categories) == 1 or by == "model"
    alike |= bool(table["quantity"].str.startswith("Standardized").all())
    if share is None and (not alike or isinstance(limits, Mapping)):
        share = False
    axes = share_axes(table, share)
    plan = Arrangement(table, by=by, axes=axes, flat=vertical, labels=labels, digits=digits)
    panels = [panel for band in plan.bands for panel in band]
    set_limits(panels, limits, align=len(plan.bands) > 1 and not vertical)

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
        whole: Any = canvas.axes(ax, width=width).figure.figure
        if engine := whole.get_layout_engine():
            engine.execute(whole)  # or the box would be smaller than it will end up
        room = box(ax)
    elif width is not None:
        room = 72 * canvas.inches(width), None
    page, wide, tall = fit(
        plan, words, vertical=vertical, width=room[0], height=room[1], font=font, fontsize=fontsize
    )
    if ax is None:
        # Print sizes are small on a screen, hence the resolution.
        figure = canvas.figure((wide / 72, tall / 72), layout="none", dpi=144, facecolor="white")
        ax = figure.add_axes((0, 0, 1, 1))
    page.draw(ax, Pen(styles, page.em, vertical, vertical if caps is None else caps), tall)
    canvas.save(ax, path, dpi=dpi)
    return ax


def _percent(levels: pd.Series) -> str:
    found = levels.dropna().unique()
    if len(found) > 1:
        raise RegcompareError("The table mixes interval levels. Draw one level at a time.")
    return f"{percents(found[0])} " if len(found) else ""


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
        "The axes differ in scale.": len({panel.limits for panel in panels}) > 1,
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
