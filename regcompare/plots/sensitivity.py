"""The contour plot of Cinelli and Hazlett: an estimate under confounders of every strength."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from regcompare.errors import RegcompareError, check_choice
from regcompare.frequentist import Fit
from regcompare.frequentist import sensitivity as analysis
from regcompare.plots import canvas
from regcompare.plots.look import Look, check_look
from regcompare.plots.sheet import Sheet
from regcompare.results.quantity import check_level
from regcompare.wording import short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_R2 = 0.98  # at 1 the bias is infinite


def sensitivity(
    fit: Fit,
    term: str,
    *,
    benchmark: str | Sequence[str] | None = None,
    kd: float | Sequence[float] = (1, 2, 3),
    ky: float | Sequence[float] | None = None,
    show: str = "estimate",
    level: float = 0.95,
    **look: Unpack[Look],
) -> Axes:
    """Draw what a linear model's estimate would be, had an unmeasured confounder been included.

    The axes are the confounder's partial R² with the term and with the outcome. Beyond the dashed
    line the estimate changes sign, or with ``show="t"``, its interval reaches 0.

    Parameters
    ----------
    fit : Fit
        A least-squares fit.
    term, benchmark, kd, ky, level
        As in `Fit.sensitivity_bounds`. Each bound is a mark.
    show : {"estimate", "t"}, default "estimate"
        What the contours are of.
    **look
        ``ax, path, labels, title, note, xlim, ylim, width, dpi``, as in every picture.
    """
    check_look(look)
    check_choice("show", show, ("estimate", "t"))
    if not isinstance(fit, Fit):
        raise RegcompareError("This picture takes a least-squares fit, from ols(...).fit().")
    level, slope = check_level(level), analysis.slope_of(fit, term)
    if show == "t" and fit.cov_type != "nonrobust":
        raise RegcompareError("The t contours hold for classical errors alone. Leave out show=.")

    def shown(x: Any, y: Any) -> Any:
        estimate, error = slope.adjusted(x, y)
        return estimate if show == "estimate" else estimate / error

    marks = [("No confounder", 0.0, 0.0)]
    sheet = Sheet(look, size=(4.6, 4.0))
    if benchmark is not None:
        bounds = analysis.sensitivity_bounds(fit, term, benchmark, kd=kd, ky=ky)
        row: Any
        for row in bounds.dropna(subset="r2_term").itertuples():
            times = f"{row.kd:g}×" + ("" if row.kd == row.ky else f"/{row.ky:g}×")
            marks.append((f"{times} {sheet.name(row.benchmark)}", row.r2_term, row.r2_outcome))
    robustness = analysis.sensitivity(fit, term, level=level).iloc[1 if show == "estimate" else 2]
    reach = np.clip(1.25 * np.max([(robustness, robustness), *(m[1:] for m in marks)], 0), 0.05, 1)
    limits = look.get("xlim"), look.get("ylim")
    ends = [end if own is None else max(own) for own, end in zip(limits, reach, strict=True)]
    x, y = (np.linspace(0, 1, 150) ** 2 * np.clip(end, 1e-6, _MOST_R2) for end in ends)

    (ax,) = sheet.axes
    ax.set(xlim=(-0.03 * ends[0], ends[0]), ylim=(-0.03 * ends[1], 1.02 * ends[1]))
    edge = (
        0.0 if show == "estimate" else np.sign(slope.estimate) * analysis.critical_t(slope, level)
    )
    _contours(sheet, ax, x, y, shown(x, y[:, None]), edge, show)
    for i, (name, at_x, at_y) in enumerate(marks):
        colour = canvas.PALETTE[0] if i else canvas.INK
        style = {"color": colour, "markerfacecolor": "white" if i > 7 else colour, "markersize": 6}
        (mark,) = ax.plot(at_x, at_y, canvas.MARKERS[i % 8], label=f"bound {i}", **style)
        with np.errstate(divide="ignore"):
            sheet.key(f"{name}: {short(shown(at_x, at_y))}", mark)

    name, outcome = (
        sheet.name(fit.design.names[slope.position]),
        sheet.name(fit.design.outcome_name),
    )
    sheet.describe(
        ax,
        f"Partial R² of the confounder with {name}",
        f"Partial R² of the confounder with {outcome}",
    )
    what = "coefficient" if show == "estimate" else "t statistic"
    sheet.say(f"Contours give the {what} of {name}, adjusted for a confounder of that strength.")
    if benchmark is not None:
        sheet.say("Marks bound a confounder that is so many times as strong as a covariate.")
    return sheet.finish()


def _contours(
    sheet: Sheet, ax: Axes, x: np.ndarray, y: np.ndarray, z: np.ndarray, edge: float, show: str
) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator

    # Levels and labels follow the diagonal: beyond it the surface plunges, and would crowd them.
    diagonal = z.diagonal()[:135]
    steps = np.asarray(MaxNLocator(7).tick_values(diagonal.min(), diagonal.max()))
    levels = steps[(np.abs(steps - edge) > 0.3 * (steps[1] - steps[0]))]
    levels = levels[(levels > diagonal.min()) & (levels < diagonal.max())]
    lines = ax.contour(x, y, z, levels, colors="#999999", linewidths=0.7, linestyles="solid")
    nearest = np.abs(diagonal - levels[:, None]).argmin(axis=1)
    spots = [(x[i], y[i]) for i in nearest if x[i] > 0.06 * x[-1]]
    if spots:
        ax.clabel(lines, fmt=short, fontsize=sheet.font.size - 2, colors=canvas.MUTED, manual=spots)
    if z.min() < edge < z.max():
        ax.contour(x, y, z, [edge], colors=canvas.PALETTE[1], linewidths=1.6, linestyles="dashed")
        key = Line2D([], [], color=canvas.PALETTE[1], linewidth=1.6, linestyle="dashed")
        sheet.key("Estimate of 0" if show == "estimate" else f"t of {short(edge)}", key)
