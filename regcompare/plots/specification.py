"""The specification curve: the sorted estimates, above a grid of the covariates in each."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError
from regcompare.plots import canvas
from regcompare.plots.canvas import GUIDE
from regcompare.plots.look import Look, check_look
from regcompare.plots.sheet import Sheet
from regcompare.wording import percents

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_COVARIATES = 60
_MOST_MARKS = 128  # with more specifications, marks give way to a band and a shaded grid
_BINS = 256


def specification(
    curve: Any, *, level: float = 0.95, exponentiate: bool | None = None, **look: Unpack[Look]
) -> Figure:
    """Draw a specification curve's estimates in order, above the covariates that each includes.

    A covariate whose marks gather at one end is one that moves the estimate.

    Parameters
    ----------
    curve : SpecificationCurve
        From `specification_curve`.
    level : float, default 0.95
        The coverage of the intervals.
    exponentiate : bool, optional
        Show ratios on a log axis. Left out, a log, logit or cloglog link does.
    **look
        ``ax`` (two), ``path, labels, title, note, ylim, width, dpi``, as in every picture.
    """
    check_look(look)
    if not hasattr(curve, "included"):
        raise RegcompareError("This picture takes the result of rc.specification_curve().")
    ratio = curve.has_ratios if exponentiate is None else exponentiate
    whole, k = curve.tidy(level=level, exponentiate=ratio), curve.included.shape[1]
    table = whole.dropna(subset="estimate").sort_values("estimate", kind="stable")
    if table.empty or k > MOST_COVARIATES:
        raise RegcompareError(
            f"The picture needs an estimate, and at most {MOST_COVARIATES} covariates. Use tidy()."
        )
    heights = (2.3, 0.25 + 0.19 * k)
    own = look.copy()
    ylim = own.pop("ylim", None)  # it is for the estimates alone
    size = (5.6, (sum(heights) + 0.5) / 2)
    sheet = Sheet(own, 2, size, columns=1, sharex=True, height_ratios=heights)
    top, grid = sheet.axes
    _estimates(sheet, top, table, float(ratio), k)
    _grid(grid, curve.included.to_numpy()[table.index])
    top.set(yscale="log" if ratio else "linear", ylim=ylim, xlim=(0.4, len(table) + 0.6))
    grid.set_xlim(top.get_xlim())
    grid.xaxis.get_major_locator().set_params(integer=True)
    sheet.categories(grid.yaxis, [sheet.name(name) for name in curve.included])
    sheet.describe(top, y=f"{'Ratio for' if ratio else 'Coefficient of'} {sheet.name(curve.term)}")
    sheet.describe(grid, x="Specification, in order of the estimate")

    sampled = "" if curve.seed is None else f", drawn at random from {2**k:,},"
    sheet.say(
        f"{len(table):,} specifications{sampled} on the same {curve.nobs:,} rows, with "
        f"{percents(level)} confidence intervals."
    )
    if len(table) > _BINS:
        sheet.say("The darker the grid, the more of the specifications there have the covariate.")
    if len(table) < len(whole):
        sheet.say(f"In {len(whole) - len(table):,} more, the coefficient is not estimable.")
    return sheet.finish()


def _estimates(sheet: Sheet, ax: Axes, table: pd.DataFrame, null: float, k: int) -> None:
    x, (value, low, high) = (
        np.arange(1, len(table) + 1),
        table[["estimate", "conf_low", "conf_high"]].to_numpy().T,
    )
    clear, few = (low > null) | (high < null), len(table) <= _MOST_MARKS
    ax.axhline(null, **GUIDE)
    kinds = (
        (f"Interval holds {null:g}", ~clear, "#BBBBBB" if few else "#DDDDDD"),
        (f"Excludes {null:g}", clear, canvas.PALETTE[0 if few else 5]),
    )
    for name, marked, colour in kinds:
        if marked.any():
            style: dict[str, Any] = {"linewidth": 1.2 if few else 0.8, "rasterized": not few}
            sheet.key(name, ax.vlines(x[marked], low[marked], high[marked], colour, **style))
    size = 3.5 if len(table) <= 32 else 1.8
    ax.plot(x, value, "o" if few else "-", color=canvas.INK, markersize=size, label="estimates")
    for name, count, marker in (("No covariates", 0, "^"), ("All covariates", k, "D")):
        if (at := (table["n_covariates"] == count).to_numpy()).any():
            style = {"color": canvas.INK, "markerfacecolor": "white", "markersize": 5.5}
            sheet.key(name, ax.plot(x[at], value[at], marker, clip_on=False, **style)[0])


def _grid(ax: Axes, included: np.ndarray) -> None:
    count, k = included.shape
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    if count <= _MOST_MARKS:
        x, y = np.nonzero(included)
        ax.hlines(range(k), 0.4, count + 0.6, color="#DDDDDD", linewidth=0.6, zorder=0)
        marker = "s" if count <= 32 else "|"
        ax.plot(x + 1, y, marker, color=canvas.INK, markersize=4 if count <= 32 else 6)
        return
    edges = np.linspace(0, count, min(count, _BINS) + 1).astype(int)
    shares = np.add.reduceat(included, edges[:-1], dtype=float) / np.diff(edges)[:, None]
    rows = np.arange(k + 1) - 0.5
    ax.pcolormesh(edges + 0.5, rows, shares.T, cmap="Greys", vmin=0, vmax=1.1, rasterized=True)
    ax.hlines(rows, 0.4, count + 0.6, color="white", linewidth=3)
