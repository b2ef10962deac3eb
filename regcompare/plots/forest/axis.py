"""Choose the limits and ticks of a forest plot's axes.

Ratios are handled as logarithms, so one rule serves both kinds of axis, with the null at 0.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareError, listing
from regcompare.labels import label
from regcompare.plots.forest.rows import Mark, Panel
from regcompare.wording import number

Limits = Sequence[float] | Mapping[str, Sequence[float]]

_FLATTENED = 1 / 6  # a term that spans less of a shared axis than this is hard to read
_OUTLYING = 10  # an interval this many times the median width is clipped
_PADDING = 0.06
_LOG_RANGE = 230  # e^230 is 1e100, which leaves room to pad and align without overflow


def linear(values: Any, ratio: bool) -> np.ndarray:
    """Return positions along an axis: logarithms for ratios."""
    with np.errstate(divide="ignore"):
        return np.log(values) if ratio else np.asarray(values, dtype=float)


def share_axes(table: pd.DataFrame, share: bool | None) -> dict[str, str]:
    """Return, for each term, the first of the run of terms whose axis it shares.

    With `share` None, a term joins the run unless that would flatten it or another member.
    """
    axes: dict[str, str] = {}
    run: list[np.ndarray] = []
    first, previous = "", None
    sides = pd.factorize(table["panel"])[0]
    ratios = table["ratio"].to_numpy()
    values = table[["estimate", "conf_low", "conf_high"]].to_numpy()
    for variable, rows in table.groupby("variable", sort=False).indices.items():
        ends = np.array([linear(values[i], ratios[i]) for i in rows])
        ends[~np.isfinite(ends)] = 0
        extent = np.zeros((2, sides.max() + 1))  # on each side, always reaching the null
        np.minimum.at(extent[0], sides[rows], ends.min(axis=1))
        np.maximum.at(extent[1], sides[rows], ends.max(axis=1))
        spans = np.ptp([*run, extent], axis=1)
        flattened = (spans > 0) & (spans < _FLATTENED * np.ptp([*run, extent], axis=(0, 1)))
        # Even when asked, one axis cannot hold sigma beside ratios.
        kind = table["quantity"].iat[int(rows[0])], table["null"].iloc[rows].isna().all()
        if kind != previous or share is False or (share is None and flattened.any()):
            first, previous, run = str(variable), kind, []
        run.append(extent)
        axes[str(variable)] = first
    return axes


def set_limits(panels: list[Panel], limits: Limits | None, *, align: bool) -> None:
    """Give each panel limits that hold its estimates and the null, or the user's own."""
    scales: dict[Any, list[Panel]] = {}
    for panel in panels:
        # Ratios have no units, so those that stand side by side can share their limits.
        key = panel.variable, panel.ratio or (panel.side,)
        scales.setdefault(key, []).append(panel)
    own = _own_limits(limits, panels)
    extents = {key: _extent(group) for key, group in scales.items()}
    free = [k for k, g in scales.items() if g[0].variable not in own and not np.isnan(g[0].null)]
    aligned = align and len(free) > 1
    if aligned:
        extents.update(zip(free, _align(np.array([extents[key] for key in free])), strict=True))
    for key, group in scales.items():
        low, high = np.exp(extents[key]) if group[0].ratio else extents[key]
        for panel in group:
            panel.limits = own.get(panel.variable, (float(low), float(high)))
            panel.loose = panel.variable not in own and not aligned
            if panel.ratio and panel.limits[0] <= 0:
                raise RegcompareError("Ratios lie on a log axis, so limits= must be above 0.")


def _own_limits(limits: Limits | None, panels: list[Panel]) -> dict[str, tuple[float, float]]:
    if limits is None:
        return {}
    names = {name: p.variable for p in panels for name in (label(p.variable), p.variable)}
    own = {}
    pairs = limits if isinstance(limits, Mapping) else dict.fromkeys(names, limits)
    for name, pair in pairs.items():
        if name not in names:
            raise RegcompareError(f"limits= names {name!r}, but the axes are {listing(names)}.")
        try:
            low, high = map(float, pair)
        except (TypeError, ValueError):
            low = high = np.nan
        if not -np.inf < low < high < np.inf:
            raise RegcompareError(f"limits={pair!r} must be two finite numbers, the lower first.")
        own[names[name]] = low, high
    return own


def _extent(panels: list[Panel]) -> tuple[float, float]:
    """Cover the null, every estimate, and every interval that would not squeeze the others."""
    ratio = panels[0].ratio
    marks = [mark for panel in panels for mark in panel.marks if not np.isnan(mark.estimate)]
    points = linear([panels[0].null, *(mark.estimate for mark in marks)], ratio)
    points = points[np.isfinite(points)]
    if not points.size:
        return -1.0, 1.0
    ends = linear([_reach(mark) for mark in marks], ratio).reshape(-1, 2)
    # An interval with one infinite limit still shows the other.
    ends = np.where(np.isfinite(ends), ends, points[len(points) - len(marks) :, None])
    widths = np.ptp(ends, axis=1)
    if widths.any():
        room = max(_OUTLYING * np.median(widths[widths > 0]), 2 * np.ptp(points))
        points = np.append(points, ends[widths <= room])
    if ratio:
        points = points.clip(-_LOG_RANGE, _LOG_RANGE)
    padding = _PADDING * np.ptp(points) or 0.1 * abs(points[0]) or 1.0
    return points.min() - padding, points.max() + padding


def _reach(mark: Mark) -> tuple[float, float]:
    if mark.draws is None:
        return mark.limits
    low, high = np.quantile(mark.draws, [0.002, 0.998])
    return min(low, mark.limits[0]), max(high, mark.limits[1])


def _align(extents: np.ndarray) -> list[tuple[float, float]]:
    """Widen limits so that the nulls form one line, placed to squeeze the worst panel least."""
    left = np.linspace(0.05, 0.95, 19)[:, None]
    widths = np.maximum(-extents[:, 0] / left, extents[:, 1] / (1 - left))
    best = np.argmax((np.ptp(extents, axis=1) / widths).min(axis=1))
    return [(-left[best, 0] * width, (1 - left[best, 0]) * width) for width in widths[best]]


def choose_ticks(
    panel: Panel, length: float, extent: Callable[[str], float], gap: float
) -> tuple[tuple[float, float], dict[float, str]]:
    """Return the final limits, and the finest plain ticks whose labels stay `gap` apart.

    `length` is the axis's and `extent` gives a label's, both in points.
    """
    if all(np.isnan(mark.estimate) for mark in panel.marks):
        return panel.limits, {}
    start, stop = linear(panel.limits, panel.ratio)
    # The nearest tick outside each end joins if it is close, and the axis grows to meet it.
    reaches = (stop - start) * np.array([0.15, 1e-9] if panel.loose else [1e-9])
    best: tuple[tuple[float, float], dict[float, str]] = panel.limits, {}
    for candidates, reach in product(_candidates(panel), reaches):
        at = linear(candidates, panel.ratio)
        first = max(at[(at <= start) & (at >= start - reach)], default=start)
        last = min(at[(at >= stop) & (at <= stop + reach)], default=stop)
        keep = (at >= first) & (at <= last)
        values, texts = candidates[keep], np.array(_texts(candidates[keep], panel.ratio))
        places = (at[keep] - first) / (last - first) * length
        halves = np.array([extent(text) / 2 for text in texts])
        inside = (places - halves >= -1.8 * gap) & (places + halves <= length + 1.8 * gap)
        clear = (places - halves)[inside][1:] - (places + halves)[inside][:-1] >= gap
        if clear.all() and len(best[1]) < inside.sum() <= 7:
            ticks = dict(zip(values[inside].tolist(), texts[inside].tolist(), strict=True))
            best = (min(panel.limits[0], *ticks), max(panel.limits[1], *ticks)), ticks
            if len(ticks) >= 3:
                break
    return best


def _candidates(panel: Panel) -> Iterator[np.ndarray]:
    """Yield sets of round numbers that cover the limits, from fine to coarse."""
    low, high = panel.limits
    if panel.ratio and high / low > 2.5:
        decades = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
        for figures in ([1, 1.5, 2, 3, 5, 7], [1, 2, 3, 5], [1, 2, 5], [1, 3]):
            yield np.outer(10**decades, figures).ravel()
        for step in (1, 2, 3, 5, 10, 20, 50, 100, 1000):
            yield 10 ** decades[decades % step == 0]
        return
    unit, origin = 10 ** np.floor(np.log10((high - low) / 7)), float(panel.ratio)
    # Limits that cannot move need more steps to choose from, to get ticks on both sides.
    leading = [1, 2, 5] if panel.loose else [1, 2, 2.5, 4, 5]
    for step in unit * np.outer([1, 10, 100], leading).ravel():
        steps = np.arange(np.floor((low - origin) / step), np.ceil((high - origin) / step) + 1)
        values = origin + step * steps
        yield values[values > step / 1e6] if panel.ratio else values


def _texts(values: np.ndarray, ratio: bool) -> list[str]:
    """Write ticks with no more digits than they need, and as many for each on a linear axis."""
    parts = [f"{value:.11e}".split("e") for value in values]
    needed = [max(len(digits.rstrip("0").split(".")[1]) - int(power), 0) for digits, power in parts]
    texts = [
        number(value, own if ratio or not value else max(needed))
        for value, own in zip(values, needed, strict=True)
    ]
    if np.abs(values).max(initial=0) >= 1e6 and not ratio:  # rows of zeros would not fit
        texts = [f"{digits}e{int(power)}" if float(digits) else "0" for digits, power in parts]
    return [re.sub(r"\.?0*e", "e", text).replace("-", "−") for text in texts]
