"""Pictures of a change: its interval at each step, and its split as a waterfall.

Both take a comparison and a term, or the table that its `change` or `decompose` returned.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError, check_choice
from regcompare.plots import canvas
from regcompare.plots.canvas import GUIDE
from regcompare.plots.look import Look, check_look
from regcompare.plots.sheet import Sheet
from regcompare.wording import decimals, number, percents, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 60
_QUANTITIES = {
    None: "the coefficient of {}",
    "difference": "the averaged effect of {}",
    "ratio": "the log of the averaged ratio for {}",
    "odds_ratio": "the log of the marginal odds ratio for {}",
}


def change(
    comparison: Any,
    term: str | Sequence[str] | None = None,
    *,
    against: str | None = None,
    scale: str | None = None,
    level: float | None = None,
    **look: Unpack[Look],
) -> Any:
    """Draw how far an estimate moved at each step, with the interval of that move.

    Parameters
    ----------
    comparison : Comparison or DataFrame
        A comparison, or the table from its `change`.
    term, against, scale, level
        As in `Comparison.change`, but each model is measured from the previous one unless
        `against` names another.
    **look
        ``ax, path, labels, title, note, xlim, width, dpi``, as in every picture.

    Returns
    -------
    Axes, or a Figure with one panel for each column of the term
    """
    check_look(look)
    if against is None and not isinstance(comparison, pd.DataFrame):
        against = "previous"
    table = _table(comparison, "change", "percent", term, against=against, scale=scale, level=level)
    terms, methods = table["term"].unique(), list(table["method"].unique())
    steps = list(dict.fromkeys(zip(table["model"], table["against"], strict=True)))
    sheet = _sheet(look, len(terms), len(steps), 0.28 + 0.1 * len(methods))
    for ax, name in zip(sheet.axes, terms, strict=True):
        rows = table[table["term"] == name]
        ax.axvline(0, **GUIDE)
        for i, method in enumerate(methods):
            own, style = rows[rows["method"] == method], canvas.METHOD_STYLES[method]
            y = np.array([steps.index(s) for s in zip(own["model"], own["against"], strict=True)])
            y = y + 0.36 * (i - (len(methods) - 1) / 2)
            ax.hlines(y, own["conf_low"], own["conf_high"], color=style["color"], linewidth=1.3)
            (marks,) = ax.plot(
                own["estimate"], y, linestyle="", markersize=5, label=method, **style
            )
            _write(sheet, ax, y, own, _places(rows))
            if len(methods) > 1:
                sheet.key(method.capitalize(), marks)
        sheet.categories(ax.yaxis, [sheet.model(model) for model, _ in steps])
        quantity = _QUANTITIES[table.attrs.get("scale")].format(sheet.name(name))
        sheet.describe(ax, x=f"Change in {quantity}")

    bases = list(dict.fromkeys(base for _, base in steps))
    origin = sheet.model(bases[0])
    chained = f"the model above it, and the first from {origin}"
    sheet.say(f"Each change is measured from {chained if bases[1:] else origin}.")
    sheet.say(_intervals(table))
    if table["note"].str.contains("rescaling").any():
        sheet.say("With this link, a coefficient can move from rescaling alone.")
    return sheet.finish()


def waterfall(
    comparison: Any,
    term: str | Sequence[str] | None = None,
    *,
    model: str | None = None,
    against: str | None = None,
    method: str | None = None,
    level: float | None = None,
    **look: Unpack[Look],
) -> Any:
    """Draw the way from one model's estimate to another's, one bar for each added term.

    Parameters
    ----------
    comparison : Comparison or DataFrame
        A comparison, or the table from its `decompose`.
    term, model, against, level
        As in `Comparison.decompose`.
    method : {"frequentist", "bayesian"}, optional
        Left out, each method has a panel.
    **look
        ``ax, path, labels, title, note, xlim, width, dpi``, as in every picture.

    Returns
    -------
    Axes, or a Figure with one panel for each column of the term and each method
    """
    check_look(look)
    given = {"model": model, "against": against, "level": level}
    table = _table(comparison, "decompose", "covariate", term, **given)
    if "ends" not in table.attrs:
        raise RegcompareError("This table has lost its attrs. Pass the comparison and the term.")
    if method is not None:
        check_choice("method", method, table["method"].unique())
        table = table[table["method"] == method]
    panels = [(t, m) for t in table["term"].unique() for m in table["method"].unique()]
    sheet = _sheet(look, len(panels), table["covariate"].nunique() + 2, 0.27)
    for ax, (name, kind) in zip(sheet.axes, panels, strict=True):
        rows = table[(table["term"] == name) & (table["method"] == kind)]
        _fall(sheet, ax, rows, *table.attrs["ends"][kind][name])
        ends = [sheet.model(table.attrs[end]) for end in ("against", "model")]
        names = [x if x.startswith("(") else sheet.name(x) for x in rows["covariate"]]
        sheet.categories(ax.yaxis, [ends[0], *names, ends[1]])
        title = kind.capitalize() if table["method"].nunique() > 1 else ""
        sheet.describe(ax, x=f"Coefficient of {sheet.name(name)}", title=title)
    sheet.say("Each bar is a term's share of the change, whatever the order of the terms.")
    sheet.say(_intervals(table))
    if (table["covariate"] == "(nonlinearity)").any():
        sheet.say("The hatched bar is rescaling, and confounding that is not linear in the term.")
    return sheet.finish()


def _fall(sheet: Sheet, ax: Axes, rows: pd.DataFrame, start: float, end: float) -> None:
    shares, y = rows["estimate"].to_numpy(), np.arange(1, len(rows) + 1)
    running = start + np.r_[0, np.nancumsum(shares)]
    ax.use_sticky_edges = False
    ax.axvline(0, **GUIDE)
    ax.vlines(running, np.r_[0, y], np.r_[0, y] + 1, color=canvas.MUTED, linewidth=0.6, zorder=0)
    fills = np.where(shares > 0, canvas.PALETTE[5], canvas.PALETTE[4])
    bars = ax.barh(
        y, shares, 0.62, running[:-1], color=fills, edgecolor=canvas.MUTED, linewidth=0.5
    )
    if rows["covariate"].iloc[-1] in ("(nonlinearity)", "(reweighting)", "(priors)"):
        bars[-1].set(facecolor="white", hatch="////")
    low, high = (running[:-1] + rows[limit] for limit in ("conf_low", "conf_high"))
    ax.hlines(y, low, high, color=canvas.INK, linewidth=0.9)
    for sign, marker in ((1, ">"), (-1, "<")):  # the direction must not rest on colour
        moving = sign * shares > 0
        ax.plot(running[1:][moving], y[moving], marker, color=canvas.INK, markersize=3.5)
    ax.plot([start, end], [0, len(y) + 1], "D", color=canvas.INK, markersize=5.5, label="ends")
    places = _places(rows)
    _write(sheet, ax, y, rows, places)
    for at, value in ((0, start), (len(y) + 1, end)):
        _beside(sheet, ax, at, number(value, places) or "not estimable", fontweight="bold")


def _table(given: Any, method: str, column: str, term: Any, **options: Any) -> pd.DataFrame:
    """Return the table that was given, or ask the comparison for it."""
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(given, pd.DataFrame) and column in given and len(given):
        if term is not None or options:
            raise RegcompareError(f"The table is drawn as it is. Give the options to {method}().")
        return given
    if not hasattr(given, "decompose") or term is None:
        raise RegcompareError(f"Pass a comparison and a term, or the table from its {method}().")
    return getattr(given, method)(term, **options)


def _sheet(look: Look, panels: int, lines: int, pitch: float) -> Sheet:
    if lines > MOST_LINES:
        raise RegcompareError(
            f"That is {lines:,} lines, and a panel holds {MOST_LINES}. Use fewer."
        )
    tall = 0.75 + 0.2 * (panels > 1) + pitch * lines
    return Sheet(look, panels, (5.4, tall), columns=math.ceil(panels / 4), rows=True)


def _places(rows: pd.DataFrame) -> int:
    """Choose decimals by the typical interval, as a share of exactly 0 has none."""
    widths = rows["conf_high"] - rows["conf_low"]
    rows = rows[~(widths < widths.median())]
    return decimals(rows["estimate"], rows["conf_low"], rows["conf_high"])


def _write(sheet: Sheet, ax: Axes, y: np.ndarray, rows: pd.DataFrame, places: int) -> None:
    for at, (value, low, high) in zip(
        y, rows[["estimate", "conf_low", "conf_high"]].to_numpy(), strict=True
    ):
        text = with_interval(value, low, high, places)
        _beside(sheet, ax, at, text or "not estimable")


def _beside(sheet: Sheet, ax: Axes, y: float, text: str, **style: Any) -> None:
    style = sheet.text(va="center", annotation_clip=False, **style)
    ax.annotate(text, (1, y), (6, 0), ("axes fraction", "data"), "offset points", **style)


def _intervals(table: pd.DataFrame) -> str:
    level = f"{percents(table.attrs['level'])} " if "level" in table.attrs else ""
    return f"Lines are {level}intervals from the {' and the '.join(table['inference'].unique())}."
