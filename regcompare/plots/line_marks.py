"""The marks of `lines`: one line with its ribbons or its draws, and the data beneath."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from regcompare.errors import RegcompareWarning, check_choice
from regcompare.plots.canvas import dots
from regcompare.plots.columns import Columns, say_thinned, thin
from regcompare.plots.line_settings import constants
from regcompare.plots.sheet import Sheet
from regcompare.plots.sources import (
    Levels,
    at_point,
    check_count,
    check_levels,
    interval_name,
    kind_of,
    outcome_of,
)
from regcompare.results import Result
from regcompare.results.simulation import settle_seed
from regcompare.wording import percents, short

_MOST_DRAWS = 500


@dataclass(frozen=True)
class Marks:
    """How every line is drawn. `peaks` gathers the heights of priors' unbounded curves."""

    kinds: list[str]
    levels: list[float]
    draws: int
    seed: int
    alone: bool
    peaks: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def settle(
        cls,
        results: Mapping[str, Result],
        kind: str,
        level: Levels | None,
        draws: int | None,
        seed: int,
        *,
        alone: bool,
    ) -> Marks:
        """Fill in the defaults. With `alone`, each draw has its own panel."""
        check_choice("kind", kind, ("mean", "observation", "both"))
        priors = all(kind_of(result) == "prior" for result in results.values())
        if draws is None:
            draws = 6 if alone else 50 if priors and level is None else 0
        draws = check_count("draws", draws, int(alone), _MOST_DRAWS)
        levels = check_levels(([] if draws else 0.95) if level is None else level)
        kinds = ["observation", "mean"] if kind == "both" else [kind]
        return cls(kinds, levels, draws, settle_seed(seed), alone)

    def draw(
        self,
        sheet: Sheet,
        ax: Any,
        result: Result,
        grid: pd.DataFrame,
        x: str,
        caption: str,
        style: dict[str, Any],
        only: int | None,
    ) -> None:
        """Draw the line through `grid`, or `only` one of its draws."""
        along = grid[x].to_numpy()
        for kind in self.kinds:
            alpha = 0.1 if kind == "observation" and len(self.kinds) > 1 else 0.17
            for level in self.levels:
                with warnings.catch_warnings():  # `settle` has already judged narrow levels
                    warnings.filterwarnings("ignore", "level=", RegcompareWarning)
                    band = result.predict_interval(grid, kind=kind, level=level)
                fill = {"color": style["color"], "alpha": alpha, "linewidth": 0}
                ax.fill_between(along, band["conf_low"], band["conf_high"], **fill)
        if self.draws:
            self._draws(ax, result, grid, along, style, only)
        hidden = only is not None or (self.draws and kind_of(result) == "prior")
        mean = np.full(len(along), np.nan) if hidden else result.predict(grid)
        (line,) = ax.plot(along, mean, label=f"_line {caption}", zorder=4, **style)
        if caption:
            sheet.key(caption, line)

    def _draws(
        self,
        ax: Any,
        result: Any,
        grid: pd.DataFrame,
        along: np.ndarray,
        style: dict[str, Any],
        only: int | None,
    ) -> None:
        from matplotlib.collections import LineCollection

        random = np.random.default_rng(self.seed)  # afresh, so that all lines share their draws
        if kind_of(result) == "fit":
            noise = random.standard_normal((self.draws, result.root.shape[1]))
            beta = result.beta + noise @ result.root.T
            extra = np.tile(result.log_extra, (self.draws, 1))
        else:
            picks = random.permutation(len(result.beta))[: self.draws]
            beta, extra = result.beta[picks], result.log_extra[picks]
        which = np.arange(len(beta)) if only is None else np.array([only])
        predictor = result.predictor(result.design.new_rows(grid).rows)
        means = result.family.link.inverse(predictor.value(beta[which]))
        means[:, ~result.estimable(predictor.L)] = np.nan
        if kind_of(result) == "prior" and result.family.link.name in ("log", "inverse"):
            self.peaks.append(means.max(axis=1))
        if "mean" in self.kinds:
            curves = [np.c_[along, each] for each in means]
            alpha, width = min(1.8 / np.sqrt(len(which)), 1), 0.7 if only is None else 1.6
            look = {"color": style["color"], "alpha": alpha, "linewidth": width, "zorder": 3}
            ax.add_collection(LineCollection(curves, label="_draws", **look))
            ax.autoscale_view()
        if "observation" in self.kinds:
            points = [at_point(result, beta[i], extra[i]) for i in which]
            y = [point.simulate(grid, draws=1, seed=random) for point in points]
            look = dots(len(along) * len(y) // 3) | {"color": style["color"]}
            ax.scatter(np.tile(along, len(y)), np.ravel(y), label="_simulated", **look)

    def close(self, sheet: Sheet, results: Mapping[str, Result]) -> None:
        """Say what the marks are, and keep one wild curve of a prior from flattening the rest."""
        name = interval_name(results.values())
        words = {"mean": f"{name} intervals for the mean", "observation": "prediction intervals"}
        if self.levels:
            ribbons = " and, paler, ".join(words[kind] for kind in self.kinds[::-1])
            sheet.say(f"Ribbons are {percents(*self.levels)} {ribbons}.")
        if self.draws and not self.alone and "mean" in self.kinds:
            fitted = " (for a fit, from the normal approximation)" * ("confidence" in name)
            sheet.say(f"Thin lines are {self.draws} draws{fitted}.")
        if self.draws and "observation" in self.kinds:
            sheet.say("Coloured points are simulated observations.")
        if self.peaks and sheet.look.get("ylim") is None:
            top = 2 * min(np.quantile(each, 0.7, method="lower") for each in self.peaks)
            if 0 < top < max(map(np.max, self.peaks)):
                for ax in sheet.axes:
                    ax.set_ylim(0, top)
                sheet.say("Some lines leave the top of the figure.")


@dataclass(frozen=True)
class Points:
    """One model's rows: which are `inside` a panel, and the `codes` of their colours, if any."""

    model: str
    result: Result
    table: Columns
    x: str
    inside: np.ndarray
    codes: np.ndarray | None

    def ends(self, group: int | None) -> tuple[float, float] | None:
        """Return the range of x in a line's own group, or None if that group has no rows."""
        whole = group is None or self.codes is None
        own = self.inside if whole else self.inside & (self.codes == group)
        x = self.table.numbers(self.x, "x").to_numpy()[own]
        return (np.nanmin(x), np.nanmax(x)) if len(x) else None

    def draw(
        self,
        sheet: Sheet,
        ax: Any,
        captions: list[str],
        held: pd.DataFrame,
        size: Any,
        partial: bool,
    ) -> None:
        """Draw the points. `held` has the values at which the panel's lines are drawn."""
        result, shown = self.result, thin(len(self.inside))
        say_thinned(sheet, len(shown), len(self.inside))
        if not len(shown := shown[self.inside[shown]]):
            return
        sample, y = result.design.sample, self.table.columns[outcome_of(result.design)][shown]
        fixed = {name: value for name, value in constants(held).items() if name != self.x}
        exposure = sample.options.get("exposure", "")
        if partial:
            rows = sample.raw.select(shown).frame()
            y = y + np.subtract(
                *(result.predict(each).array for each in (rows.assign(**fixed), rows))
            )
            sheet.say("Points are partial residuals.")
        elif exposure in fixed and result.family.link.name == "log":
            y = y * fixed[exposure] / sample.raw.columns[exposure][shown]
            sheet.say("Points are scaled to the lines' exposure.")
        areas = None if size is None else _areas(sheet, self.table.numbers(size, "size"), shown)
        for i in [None] if self.codes is None else range(len(captions)):
            own = np.ones(len(shown), dtype=bool) if self.codes is None else self.codes[shown] == i
            style = dots(len(shown), i)
            if i is not None and captions[i] and own.any():
                sheet.key(captions[i], sheet.marker(style))
            if areas is not None:
                style["s"] = areas[own]
            elif result.likelihood.outcome.binary:
                style |= {"marker": "|", "s": 30, "linewidths": 0.6}
            ax.scatter(self.table.columns[self.x][shown][own], y[own], label="_points", **style)


def _areas(sheet: Sheet, values: pd.Series, shown: np.ndarray) -> np.ndarray:
    """Return areas that grow evenly over the values' range, and put its ends in the legend."""
    ends, most = [values.min(), values.max()], float(np.clip(900 / np.sqrt(len(shown)), 25, 110))
    for value in ends:
        area = float(np.interp(value, ends, [7, most]))
        sheet.key(f"{sheet.name(str(values.name))}: {short(value)}", sheet.marker(dots(1), area))
    return np.interp(values.to_numpy()[shown], ends, [7, most])
