"""The marks of `lines`: one line with its ribbons or its draws, and the data beneath."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from regcompare.errors import check_choice
from regcompare.plots.sheet import Sheet, dots, percents, short
from regcompare.plots.sources import (
    Groups,
    Levels,
    Table,
    at_point,
    check_count,
    check_levels,
    interval_name,
    kind_of,
    say_thinned,
    thin,
)
from regcompare.results import Result
from regcompare.results.simulation import settle_seed

_MOST_DRAWS = 500


@dataclass(frozen=True)
class Marks:
    """How every line is drawn. `peaks` gathers the heights of priors' unbounded curves."""

    kinds: list[str]
    levels: list[float]
    draws: int
    seed: int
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
        return cls(kinds, levels, draws, settle_seed(seed))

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
            look = dots(len(along) * len(y)) | {"color": style["color"]}
            ax.scatter(np.tile(along, len(y)), np.ravel(y), label="_simulated", **look)

    def close(self, sheet: Sheet, results: Mapping[str, Result]) -> None:
        """Say what the marks are, and keep one wild curve of a prior from flattening the rest."""
        name = interval_name(results.values())
        words = {"mean": f"{name} intervals for the mean", "observation": "prediction intervals"}
        if self.levels:
            ribbons = " and ".join(words[kind] for kind in self.kinds[::-1])
            sheet.say(f"Ribbons are {percents(self.levels)} {ribbons}.")
        if self.draws and "mean" in self.kinds:
            fitted = " (for a fit, from the normal approximation)" * ("confidence" in name)
            sheet.say(
                f"Thin lines are {self.draws} draws{fitted}." * (len(sheet.axes) != self.draws)
            )
        if self.draws and "observation" in self.kinds:
            sheet.say("Coloured points are simulated observations.")
        if self.peaks and sheet.look.get("ylim") is None:
            top = 2 * min(np.quantile(each, 0.7, method="lower") for each in self.peaks)
            if 0 < top < max(map(np.max, self.peaks)):
                for ax in sheet.axes:
                    ax.set_ylim(0, top)
                sheet.say("Some lines leave the top of the figure.")


def draw_points(
    sheet: Sheet,
    ax: Any,
    result: Result,
    table: Table,
    x: str,
    groups: Groups,
    hidden: np.ndarray | None,
    held: pd.DataFrame,
    size: Any,
    how: Any,
) -> None:
    """Draw the data. `held` has the values at which the lines are drawn."""
    if x not in table.columns:
        return
    shown = thin(len(table.index))
    say_thinned(sheet, len(shown), len(table.index))
    shown = shown if hidden is None else shown[~hidden[shown]]
    if not len(shown):
        return
    sample, y = result.design.sample, table.columns[result.design.outcome_name][shown]
    fixed = {name: held[name].iloc[0] for name in held if name != x and held[name].nunique() == 1}
    if how == "partial":
        rows = sample.raw.select(shown).frame()
        y = y + result.predict(rows.assign(**fixed)).to_numpy() - result.predict(rows).to_numpy()
        sheet.say("Points are partial residuals.")
    elif (exposure := sample.options.get("exposure")) in fixed and result.family.link.name == "log":
        y = y * fixed[exposure] / sample.raw.columns[exposure][shown]
        sheet.say("Points are scaled to the lines' exposure.")
    coloured = bool(groups.name and len(groups.codes))
    areas = None if size is None else _areas(sheet, table.numbers(size, "size"), shown)
    for i in range(len(groups.levels) if coloured else 1):
        own = groups.codes[shown] == i if coloured else slice(None)
        style = dots(len(shown), i if coloured else None)
        if coloured and groups.name != "" and own.any():
            sheet.key(groups.caption(sheet, i), sheet.marker(style))
        if areas is not None:
            style["s"] = areas[own]
        elif result.family.name == "binomial" and result.likelihood.outcome.binary:
            style |= {"marker": "|", "s": 30, "linewidths": 0.6}
        ax.scatter(table.columns[x][shown][own], y[own], label="_points", **style)


def _areas(sheet: Sheet, values: pd.Series, shown: np.ndarray) -> np.ndarray:
    """Return areas that grow evenly over the values' range, and put its ends in the legend."""
    ends, most = [values.min(), values.max()], float(np.clip(900 / np.sqrt(len(shown)), 25, 110))
    for value in ends:
        area = float(np.interp(value, ends, [4, most]))
        sheet.key(f"{sheet.name(str(values.name))} {short(value)}", sheet.marker(dots(1), area))
    return np.interp(values.to_numpy()[shown], ends, [4, most])
