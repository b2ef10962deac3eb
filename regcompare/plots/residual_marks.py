"""Residuals, and the single panels that are drawn from them.

A posterior is judged at the mean of its parameters, so it costs no more than a fit.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from regcompare.design import Rows
from regcompare.design.sample import map_blocks
from regcompare.errors import RegcompareError
from regcompare.frequentist.influence import normal_scores, tails
from regcompare.plots import canvas
from regcompare.plots.canvas import GUIDE, colour, dots, stroke
from regcompare.plots.columns import MOST_POINTS, table_of, thin
from regcompare.plots.sheet import Sheet
from regcompare.plots.smoothing import bin_edges, lowess
from regcompare.plots.sources import at_point, kind_of

_MOST_COPIES = 200_000
_EXTREMES = 50
_QQ_POINTS = 400


def _is_fractional(result: Any) -> bool:
    """Tell whether the outcome is a fractional count, which has no place in its distribution."""
    return result.family.name == "poisson" and not result.likelihood.outcome.whole


@dataclass(frozen=True)
class Residuals:
    """One result's residuals, of the `kind` "response" or "quantile", and the rows' `names`."""

    result: Any
    kind: str
    names: Any

    @classmethod
    def of(cls, result: Any, kind: str | None, names: Any) -> Residuals:
        if kind_of(result) == "prior":
            raise RegcompareError("A prior has no residuals. Check it with plots.predictive.")
        sample, outcome = result.design.sample, result.likelihood.outcome
        fractional = _is_fractional(result)
        if fractional and kind == "quantile":
            raise RegcompareError("A fractional count has no quantile residuals: kind='response'.")
        even = result.likelihood.is_linear and not outcome.has_weights
        found = sample.raw.index if names is None else table_of(result).get(names, "names").array
        return cls(result, kind or ("response" if even or fractional else "quantile"), found)

    @cached_property
    def point(self) -> Any:
        result = self.result
        if result.beta.ndim == 1:
            return result
        return at_point(result, result.beta.mean(axis=0), result.log_extra.mean(axis=0))

    @cached_property
    def row(self) -> np.ndarray:
        """The row of each observation. Rows repeat by frequency weight, or curves would mislead."""
        rows, nobs = self.result.design.sample.rows, self.result.nobs
        if rows.freq is None:
            return np.arange(rows.size)
        picks = thin(nobs, max(rows.size, _MOST_COPIES))
        return np.searchsorted(np.cumsum(rows.freq), picks, side="right")

    @property
    def observation_names(self) -> Any:
        return self.names if self.result.design.sample.rows.freq is None else self.names[self.row]

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.point.predict().to_numpy()[self.row]

    @cached_property
    def observed(self) -> np.ndarray:
        design = self.result.design
        return design.response(design.sample.rows)[0][self.row]

    @cached_property
    def influence(self) -> pd.DataFrame:
        return self.result.influence(dfbetas=False)

    @cached_property
    def normal(self) -> np.ndarray:
        """Residuals that are standard normal if the model is right, as far as that can be had."""
        if _is_fractional(self.result):
            pearson = (self.observed - self.fitted) / np.sqrt(self.fitted)
            return pearson / pearson.std()
        point, fitted, rows = self.point, self.fitted, self.result.design.sample.rows
        if kind_of(self.result) == "fit" and rows.freq is None:
            return self.influence["quantile_residual"].to_numpy()
        shares = np.random.default_rng(0).random(len(fitted))

        def scores(part: Rows) -> np.ndarray:
            own = slice(part.start, part.start + part.size)
            return normal_scores(tails(point, part, fitted[own]), shares[own])

        rows = rows if rows.freq is None else rows.select(self.row)
        return np.concatenate(list(map_blocks(scores, rows)))

    @property
    def values(self) -> np.ndarray:
        return self.normal if self.kind == "quantile" else self.observed - self.fitted

    @property
    def caption(self) -> str:
        return "Quantile residual" if self.kind == "quantile" else "Residual"

    def say(self, sheet: Sheet) -> None:
        if kind_of(self.result) != "fit":
            sheet.say("Fitted values are at the parameters' posterior means.")
        if _is_fractional(self.result) and "normal" in vars(self):
            sheet.say("For fractional counts, scaled Pearson residuals stand in for quantile ones.")
        if "sampling_weights" in self.result.design.sample.options:
            sheet.say("Points and curves ignore the sampling weights.")


def cloud(
    sheet: Sheet, ax: Any, x: np.ndarray, y: np.ndarray, far: np.ndarray | None = None
) -> None:
    """Draw points. Of very many, draw some at random and those that are most `far`."""
    shown = thin(len(x))
    if len(shown) < len(x):
        also = "" if far is None else f", and the {_EXTREMES} furthest out"
        sheet.say(f"The points are a random {MOST_POINTS:,} of {len(x):,}{also}.")
        shown = shown if far is None else np.union1d(shown, largest(far, _EXTREMES))
    ax.scatter(x[shown], y[shown], label="_points", **dots(len(shown)))


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` largest values, the largest first."""
    if not count:
        return np.arange(0)
    sizes = -values  # NaN sorts last
    top = np.argpartition(sizes, min(count, len(sizes) - 1))[:count]
    return top[np.argsort(sizes[top], kind="stable")]


def name_points(
    sheet: Sheet, ax: Any, x: np.ndarray, y: np.ndarray, which: np.ndarray, names: Any
) -> None:
    """Write the `names` of the points `which` beside them, each where it covers least."""
    if len(which):
        sheet.last.append(partial(_place_names, sheet, ax, x, y, which, names))


def _place_names(
    sheet: Sheet, ax: Any, x: np.ndarray, y: np.ndarray, which: np.ndarray, names: Any
) -> None:
    (left, right), (low, high) = ax.get_xlim(), ax.get_ylim()
    across, down = 0.72 * sheet.room[0], 0.6 * sheet.room[1]  # about the panel's size in points
    step, some = 1.35 * (sheet.font.size - 1.5), np.r_[which, thin(len(x), 500)]
    u, v = (x[some] - left) / (right - left) * across, (y[some] - low) / (high - low) * down
    taken = np.empty((0, 3))
    for k, i in enumerate(which):
        text = name if len(name := str(names[i])) <= 24 else name[:23] + "…"
        length, places = sheet.font.width(text) + 4, []
        for sign, shift in product((1, -1), range(-4, 5)):
            (start, end), at = sorted([u[k], u[k] + sign * length]), v[k] + shift * step
            near = taken[(taken[:, 0] < end + 8) & (taken[:, 1] > start - 8), 2]
            fits = start >= 0 and end <= across and 0 < at < down
            if fits and (abs(near - at) > 0.99 * step).all():
                covered = int(((u > start) & (u < end) & (abs(v - at) < 0.7 * step)).sum())
                places.append((min(covered, 6) + abs(shift), sign, shift, start, end, at))
        if not places or any((x[i], y[i]) == (x[j], y[j]) for j in which[:k]):
            continue
        _, sign, shift, *box = min(places)
        taken, offset = np.vstack([taken, box]), (4 * sign, low + box[2] / down * (high - low))
        style = {"textcoords": ("offset points", "data"), "in_layout": False}
        if shift:
            line = {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 1}
            ax.annotate("", (x[i], y[i]), offset, arrowprops=line, **style)
        style |= sheet.text(ha="left" if sign > 0 else "right", va="center")
        ax.annotate(text, (x[i], y[i]), offset, **style)


def against(
    sheet: Sheet, ax: Any, found: Residuals, x: np.ndarray, count: int, y: Any = None
) -> None:
    """Draw the residuals, or `y`, against `x` with a lowess curve, and name the largest."""
    if y is None:
        y = found.values
        ax.axhline(0, **GUIDE)
    cloud(sheet, ax, x, y, abs(y))
    if (curve := lowess(x, y)).size:
        ax.plot(*curve, label="_lowess", **stroke(0))
        sheet.say("Solid curves are lowess.")
    which = largest(np.where(np.isnan(x), np.nan, abs(y)), count)
    name_points(sheet, ax, x, y, which, found.observation_names)


def normal_quantiles(sheet: Sheet, ax: Any, found: Residuals) -> None:
    """Draw a normal quantile plot, with the band in which each point falls 95% of the time."""
    z = np.sort(found.normal[np.isfinite(found.normal)])
    n, rank = len(z), np.arange(1, len(z) + 1)
    if n > 2 * _QQ_POINTS:
        even = special.ndtr(np.linspace(-1, 1, _QQ_POINTS) * special.ndtri(1 - 0.5 / n))
        rank = np.unique(np.clip(np.rint(even * n + 0.5), 1, n).astype(int))
        sheet.say(f"The quantile plot shows {len(rank)} of {n:,} quantiles, with both tails.")
    expected = special.ndtri((rank - 0.5) / n)
    low, high = special.ndtri(special.betaincinv(rank, n + 1 - rank, [[0.025], [0.975]]))
    ax.fill_between(expected, low, high, color=colour(0), alpha=0.17, linewidth=0)
    ax.plot(expected, expected, **GUIDE)
    ax.scatter(expected, z[rank - 1], label="_points", **dots(len(rank)))
    sheet.say("If the model is right, each quantile falls in the band 95% of the time.")


def normal_histogram(ax: Any, found: Residuals) -> None:
    z = found.normal[np.isfinite(found.normal)]
    edges = bin_edges(np.r_[z, -2.99, 2.99])
    counts = np.histogram(z, len(edges) - 1, (edges[0], edges[-1]))[0]
    ax.stairs(counts / len(z) / np.diff(edges), edges, fill=True, color=canvas.MUTED, alpha=0.4)
    grid = np.linspace(edges[0], edges[-1], 200)
    ax.plot(grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), **GUIDE)


def leverage(sheet: Sheet, ax: Any, found: Residuals, count: int) -> None:
    """Draw standardized residuals against leverage, with Cook's distances of 0.5 and 1."""
    h, r, cook = found.influence[["leverage", "std_residual", "cooks_distance"]].to_numpy().T
    cloud(sheet, ax, h, r, cook)
    ax.axhline(0, **GUIDE)
    ax.set(xlim=(0, 1.08 * h.max()), ylim=ax.get_ylim())
    if found.result.likelihood.is_linear:  # elsewhere, Cook's distance takes Pearson's residual
        grid = np.linspace(1e-3 * h.max(), min(1.08 * h.max(), 1), 100)
        reach = np.sqrt(found.result.likelihood.basis.rank * (1 - grid) / grid)
        for distance in (0.5, 1):
            ax.plot(grid, np.sqrt(distance) * np.c_[reach, -reach], **GUIDE | {"color": colour(1)})
        if np.sqrt(0.5) * reach[-1] < max(map(abs, ax.get_ylim())):
            sheet.say("Dashed curves mark Cook's distances of 0.5 and 1.")
    name_points(sheet, ax, h, r, largest(cook, count), found.names)
    if lost := int(np.isnan(r).sum()):
        sheet.say(f"Rows that are fitted exactly ({lost:,}) have no standardized residual.")


def observed_against_fitted(sheet: Sheet, ax: Any, found: Residuals, count: int) -> None:
    x, y = found.fitted, found.observed
    cloud(sheet, ax, x, y, abs(y - x))
    ax.plot([x.min(), x.max()], [x.min(), x.max()], **GUIDE)
    which = largest(abs(y - x), count)
    name_points(sheet, ax, x, y, which, found.observation_names)


def calibration(sheet: Sheet, ax: Any, found: Residuals, own: np.ndarray | None = None) -> None:
    """Draw the share of events against the mean prediction, in up to ten equal groups of rows."""
    design = found.result.design
    rows, p = design.sample.rows, found.point.predict().to_numpy()
    y, w = design.response(rows)
    w = np.ones(len(y)) if w is None else w
    freq = rows.counts
    # Under sampling weights, Kish's effective size stands for the count.
    squares = freq * (w**2 if "sampling_weights" in design.sample.options else w)
    p, y, w, squares = (each if own is None else each[own] for each in (p, y, w * freq, squares))
    count, p = int(np.clip(w.sum() ** 2 / squares.sum() // 20, 2, 10)), p.round(12)
    some = thin(len(p), 20_000)
    cuts = np.quantile(p[some], np.arange(1, count) / count, weights=w[some], method="inverted_cdf")
    distinct = np.unique(p[some])
    bins = np.searchsorted(distinct if len(distinct) <= count else np.unique(cuts), p)
    mass, total, events, square = (np.bincount(bins, each) for each in (w, w * p, w * y, squares))
    full = mass > 0
    mean, share = total[full] / mass[full], events[full] / mass[full]
    n = mass[full] ** 2 / square[full]
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(share * n, n, method="wilson")
    ends = [min(mean.min(), low.min()), max(mean.max(), high.max())]
    ax.plot(ends, ends, **GUIDE)
    ax.vlines(mean, low, high, colour(0), linewidth=1)
    ax.plot(mean, share, "o", color=colour(0), markersize=4, label="_bins")
    sheet.say("Rows are grouped by predicted probability; bars are 95% Wilson intervals.")
