"""Pictures of the data: of a frame, or of the rows that a model, result or comparison uses."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError
from regcompare.plots import canvas
from regcompare.plots.canvas import colour, dots, stroke
from regcompare.plots.columns import MOST_POINTS, Groups, say_thinned, table_of, thin
from regcompare.plots.line_settings import say_averaged
from regcompare.plots.look import Look
from regcompare.plots.sheet import Sheet
from regcompare.plots.smoothing import bin_edges
from regcompare.plots.sources import as_list, interval_name
from regcompare.results import Result
from regcompare.results.quantity import check_level
from regcompare.results.variables import levels_of, two_values
from regcompare.wording import number, percents

_MOST_PAIRS, _MOST_CORRELATIONS, _MOST_ROWS, _MOST_LEVELS = 7, 30, 100, 40


def distribution(
    data: Any, columns: Any = None, *, log: bool = False, by: Any = None, **look: Unpack[Look]
) -> Any:
    """Draw a histogram of each column, and on request of its logarithm beside it.

    Parameters
    ----------
    data : DataFrame, Model, result or Comparison
        All but a frame give the rows that are used, counted by their frequency or sampling weights.
    columns : str or list of str, optional
        Left out, every numeric column, or a model's outcome and numeric terms.
    log : bool, default False
        Add the natural logarithm of each.
    by : str or Series, optional
        One outline for each group.
    **look
        ``ax, path, labels, title, note, xlim, ylim, width, dpi``: see `Look`.
    """
    table = table_of(data)
    shown, split = [], table.split(by)
    for values in table.numeric(columns):
        shown.append((values.name, "{}", values.to_numpy()))
        if log and (bad := int((values <= 0).sum())):
            raise RegcompareError(
                f"{values.name} is 0 or less in {bad:,} rows, which have no logarithm. "
                "Leave out log=True, or drop those rows."
            )
        if log:
            shown.append((values.name, "log({})", np.log(values.to_numpy())))
    sheet = Sheet(look, len(shown), columns=2 if log else 3, fixed=log)
    for ax, (name, form, each) in zip(sheet.axes, shown, strict=True):
        _histogram(sheet, ax, each, split, table.weights)
        ax.locator_params("y", integer=True)
        counted = "Rows" if table.weights is None else "Weighted rows"
        sheet.describe(ax, form.format(sheet.name(str(name))), counted)
    return sheet.finish()


def _histogram(sheet: Sheet, ax: Any, values: np.ndarray, split: Groups, weights: Any) -> None:
    known = ~np.isnan(values)
    edges = bin_edges(values[known])
    for i in range(len(split.levels)):
        own = known & (split.codes == i)
        counts = np.histogram(values[own], edges, weights=None if weights is None else weights[own])
        ax.stairs(*counts, fill=True, color=colour(i), alpha=0.25, linewidth=0)
        outline = ax.stairs(*counts, **stroke(i) | {"linewidth": 1.1})
        if split.name:
            sheet.key(split.caption(sheet, i), outline)


def correlations(data: Any, columns: Any = None, **look: Unpack[Look]) -> Any:
    """Draw the lower triangle of Pearson's correlations, for up to 30 columns.

    Parameters
    ----------
    data : DataFrame, Model, result or Comparison
        Each pair uses the rows that have both values. Weights count as in `distribution`.
    columns : list of str, optional
        Left out, every numeric column, or a model's outcome and numeric terms.
    **look
        See `Look`.
    """
    table = table_of(data)
    found = _several(table.numeric(columns), _MOST_CORRELATIONS, "A correlation matrix")
    r, k = _correlate(found, table.weights), len(found) - 1
    side = max(0.42 * k, 1.5)
    sheet = Sheet(look, size=(side + 2.0, side + 1.1))
    (ax,), names = sheet.axes, [sheet.name(str(each.name)) for each in found]
    lower, edges = np.where(np.tri(k), r[1:, :-1], np.nan), np.arange(k + 1) - 0.5
    mesh = ax.pcolormesh(edges, edges, lower, cmap="RdBu", vmin=-1, vmax=1, edgecolor="white")
    cell = min(sheet.room[0] - 130, sheet.room[1] - 60) / k
    for i, j in zip(*np.tril_indices(k), strict=True):
        ink = "white" if abs(lower[i, j]) > 0.6 else canvas.INK
        style = sheet.text(color=ink, ha="center", va="center", fontsize=np.clip(cell / 3.6, 3, 8))
        ax.text(j, i, number(lower[i, j], 2) or "–", **style)
    sheet.categories(ax.xaxis, names[:-1], cell)
    sheet.categories(ax.yaxis, names[1:])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    sheet.colour_bar(mesh, ax, "Correlation", ticks=[-1, -0.5, 0, 0.5, 1])
    if any(each.hasnans for each in found):
        sheet.say("Each pair uses the rows that have both values.")
    return sheet.finish()


def _several(found: list[pd.Series], most: int, picture: str) -> list[pd.Series]:
    if not 2 <= len(found) <= most:
        raise RegcompareError(
            f"{picture} takes 2 to {most} numeric columns, not {len(found)}. Name them in a list."
        )
    return found


def _correlate(columns: list[pd.Series], weights: np.ndarray | None) -> np.ndarray:
    """Return pairwise-complete, weighted correlations; pandas' take no weights, and are slow."""
    X = np.array([(each - each.mean()).fillna(0.0) for each in columns])
    known = np.array([each.notna() for each in columns], dtype=float)
    w = known if weights is None else known * weights
    with np.errstate(all="ignore"):
        count, sums = known @ w.T, X @ w.T  # [i, j]: of column i, over the rows that have j
        squares = (X * X) @ w.T - sums**2 / count
        r = (X @ (X * w).T - sums * sums.T / count) / np.sqrt(squares * squares.T)
    varies = np.array([each.max() > each.min() for each in columns])
    return np.where(varies & varies[:, None], np.clip(r, -1, 1), np.nan)


def pairs(data: Any, columns: Any = None, *, by: Any = None, **look: Unpack[Look]) -> Any:
    """Draw each pair of up to 7 columns: points below, histograms between, correlations above.

    Parameters
    ----------
    data, columns, by
        As in `distribution`. The correlations are over all groups together.
    **look
        See `Look`.
    """
    table = table_of(data)
    found, split = _several(table.numeric(columns), _MOST_PAIRS, "A pairs plot"), table.split(by)
    k, r = len(found), _correlate(found, table.weights)
    shown = thin(len(table.index), MOST_POINTS if k < 5 else 2000)
    side = min(1.6, 7.2 / k)
    sheet = Sheet(look, k * k, (side, side), columns=k, fixed=True, most=k * k)
    for at, ax in enumerate(sheet.axes):
        i, j = divmod(at, k)
        x, y = found[j].to_numpy(), found[i].to_numpy()
        if i < j:
            ax.set_axis_off()
            text = f"r = {number(r[i, j], 2) or '–'}"
            ax.text(0.5, 0.5, text, **sheet.font.style(ha="center", va="center"))
            continue
        if j < i:
            _scatter(sheet, ax, x[shown], y[shown], split, shown)
            ax.sharex(sheet.axes[j * k + j])
        else:
            _histogram(sheet, ax, x, split, table.weights)
            ax.set_yticks([])

        ax.tick_params(labelbottom=i == k - 1, labelleft=j == 0)
        across, up = (sheet.name(str(found[m].name)) for m in (j, i))
        sheet.describe(ax, across * (i == k - 1), up * (j == 0))
    say_thinned(sheet, len(shown), len(table.index))
    return sheet.finish()


def _scatter(
    sheet: Sheet, ax: Any, x: np.ndarray, y: np.ndarray, split: Groups, shown: np.ndarray
) -> None:
    """Draw the rows `shown`, whose values are `x` and `y`, in their groups' colours."""
    for i in range(len(split.levels)):
        own = split.codes[shown] == i
        style = dots(len(shown), i if split.name else None)
        ax.scatter(x[own], y[own], label="_points", **style)
        if split.name:
            sheet.key(split.caption(sheet, i), sheet.marker(style))


def missing(data: Any, columns: Any = None, **look: Unpack[Look]) -> Any:
    """Draw how many values each column lacks, and say how many rows are complete.

    Parameters
    ----------
    data : DataFrame, Model, result or Comparison
        All but a frame give the columns in use, before any row was dropped. Blank text is missing.
    columns : list of str, optional
        Left out, all of them; of more than 20, only those that lack something.
    **look
        See `Look`.
    """
    table = table_of(data)
    if table.design is not None:
        sample = table.design.sample
        table = table_of(pd.concat([sample.raw.frame(), sample.left_out.frame()]))
    names = table.usual if columns is None else as_list(columns)
    gaps = {str(each.name): each.isna().to_numpy() for each in map(table.get, names)}
    size, counts = len(table.index), pd.Series({k: v.sum() for k, v in gaps.items()}, dtype=int)
    counts = counts.sort_values(ascending=False, kind="stable")
    if columns is None and len(counts) > 20 and counts.any():
        counts = counts[counts > 0]
    if not (size and 0 < len(counts) <= _MOST_ROWS):
        raise RegcompareError(
            f"This picture needs some rows and 1 to {_MOST_ROWS} columns. Name them in a list."
        )
    sheet = Sheet(look, size=(4.8, 0.7 + 0.26 * len(counts)), rows=True)
    (ax,) = sheet.axes
    bars = ax.barh(range(len(counts)), 100 * counts / size, 0.7, color=colour(0))
    ax.bar_label(bars, [f"{count:,}" for count in counts], padding=3, **sheet.text())
    ax.set_xlim(0, 125 * counts.max() / size or 1)
    sheet.categories(ax.yaxis, [sheet.name(str(name)) for name in counts.index])
    sheet.describe(ax, "Missing (% of rows)")
    complete = size - int(np.logical_or.reduce(list(gaps.values())).sum())
    sheet.say(f"{complete:,} of {size:,} rows are complete.")
    if len(counts) < len(gaps):
        sheet.say(f"The other {len(gaps) - len(counts)} columns lack nothing.")
    return sheet.finish()


def groups(
    source: Any, by: Any, y: Any = None, *, level: float = 0.95, **look: Unpack[Look]
) -> Any:
    """Draw the outcome in each group as jittered points, with the group's mean.

    Parameters
    ----------
    source : DataFrame, Model or result
        If a result has `by` as a factor, the marks are its `group_means`, with intervals.
        Otherwise they are the means of the data.
    by : str or Series
        The groups, up to 40.
    y : str, optional
        The column to show. Left out, the model's outcome.
    level : float, default 0.95
        The coverage of the intervals.
    **look
        See `Look`.
    """
    table, level = table_of(source), check_level(level)
    if y is None and table.design is None:
        raise RegcompareError("With a data frame, name the outcome too: groups(data, by, y).")
    split = table.split(by, _MOST_LEVELS)
    values, count = table.numbers(table.usual[0] if y is None else y, "y"), len(split.levels)
    means = None
    if isinstance(source, Result) and y is None and _is_factor(source, by):
        means = source.group_means(by, level=level).set_index("term")
    shown = thin(len(values))
    shown = shown[split.codes[shown] >= 0]
    sheet = Sheet(look, size=(float(np.clip(1.2 + 0.9 * count, 3.5, 7.2)), 3.3))
    (ax,), at = sheet.axes, np.arange(count)
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(shown))
    ax.scatter(split.codes[shown] + jitter, values.iloc[shown], label="_points", **dots(len(shown)))
    style = {"color": colour(1), "marker": "D", "markersize": 5, "linestyle": "", "label": "_means"}
    if means is None:
        w = np.where(values.notna(), 1.0 if table.weights is None else table.weights, 0.0)
        total, mass = (np.bincount(split.codes + 1, x)[1:] for x in (w * values.fillna(0.0), w))
        ax.plot(at + 0.33, total / np.where(mass > 0, mass, np.nan), **style)
        sheet.say("Diamonds are the means of the data.")
    else:
        # The model may order its levels otherwise, as with C(g, levels=...).
        terms = [_term(level, means.index) for level in split.levels]
        ax.plot(at + 0.33, means["estimate"][terms], **style)
        ax.vlines(at + 0.33, means["conf_low"][terms], means["conf_high"][terms], colour(1))
        kind = f"{percents(level)} {interval_name([source])}"
        sheet.say(f"Diamonds are the model's group means, with {kind} intervals.")
        say_averaged(sheet, "", source, [by])
        sheet.caution({"": source})
    sheet.categories(ax.xaxis, [sheet.level(split.name, each) for each in split.levels])
    sheet.describe(ax, sheet.name(split.name), sheet.name(str(values.name)))
    say_thinned(sheet, min(len(values), MOST_POINTS), len(values))
    return sheet.finish()


def _is_factor(result: Result, by: Any) -> bool:
    design = result.design
    if not isinstance(by, str) or by not in design.variables:
        return False
    raw = design.sample.raw.columns[by]
    return levels_of(design, by) is not None or two_values(raw) is not None


def _term(level: Any, terms: pd.Index) -> str:
    return str(level) if str(level) in terms else f"{level:.15g}"
