"""Draw a panel's points, intervals, arrows, densities and null line, in either direction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.mlab import GaussianKDE

from regcompare.plots.canvas import INK, MUTED
from regcompare.plots.forest.axis import linear
from regcompare.plots.forest.rows import Mark, Panel


@dataclass
class Pen:
    """How marks are drawn: `styles` by method, at sizes in step with the font's `size`."""

    styles: dict[str, dict[str, Any]]
    size: float
    vertical: bool
    caps: bool

    def handle(self, method: str) -> Line2D:
        """Return a method's entry for the legend."""
        return Line2D([], [], linewidth=0.14 * self.size, **self._point(method))

    def _point(self, method: str) -> dict[str, Any]:
        style = self.styles[method]
        return style | {
            "markersize": self.size * (0.62 if style["marker"] == "o" else 0.54),
            "markeredgewidth": 0.14 * self.size,
            "markeredgecolor": style["color"],
        }

    def _xy(self, values: Any, places: Any) -> tuple[Any, Any]:
        return (places, values) if self.vertical else (values, places)

    def draw(self, ax: Axes, panel: Panel, placed: list[tuple[float, Mark]], rise: float) -> None:
        """Draw each mark at its place across the axis; a density may reach `rise` beyond it."""
        low, high = ax.get_ylim() if self.vertical else ax.get_xlim()
        if low <= panel.null <= high:
            line = ax.axhline if self.vertical else ax.axvline
            line(panel.null, color=MUTED, linewidth=0.6, dashes=(4, 3), zorder=1.5, label="_null")
        if references := [at for at, mark in placed if mark.method == "reference"]:
            points = [(panel.null, at) for at in references if low <= panel.null <= high]
            style = {"marker": "D", "markersize": 0.42 * self.size, "markeredgewidth": 0}
            self._points(ax, points, "reference", color=INK, **style)
        for method, style in self.styles.items():
            own = [(at, m) for at, m in placed if m.method == method and np.isfinite(m.estimate)]
            self._intervals(ax, own, method, low, high)
            points = [(m.estimate, at) for at, m in own if low <= m.estimate <= high]
            self._points(ax, points, method, **self._point(method))
            for at, mark in own:
                if mark.draws is not None and np.ptp(mark.draws):
                    values, heights = _density(mark.draws, panel.ratio)
                    fill = ax.fill_betweenx if self.vertical else ax.fill_between
                    look: dict[str, Any] = {"color": style["color"], "alpha": 0.28, "linewidth": 0}
                    fill(values, at, at + rise * heights, zorder=1.2, label="_density", **look)

    def _points(self, ax: Axes, points: list[tuple[float, float]], name: str, **style: Any) -> None:
        if points:
            x, y = self._xy(*np.transpose(points))
            ax.plot(x, y, linestyle="none", clip_on=False, zorder=3, label=name, **style)

    def _intervals(
        self, ax: Axes, own: list[tuple[float, Mark]], method: str, low: float, high: float
    ) -> None:
        color = self.styles[method]["color"]
        for name, weight in (("limits", 0.14), ("inner", 0.36)):
            spans = [(at, m, getattr(m, name)) for at, m in own]
            spans = [(at, m, np.clip(s, low, high)) for at, m, s in spans if not np.isnan(s).any()]
            if spans:
                lines = LineCollection(
                    [np.transpose(self._xy(span, [at, at])) for at, _, span in spans],
                    linestyles=["solid" if m.converged else (0, (1.5, 1.2)) for _, m, _ in spans],
                    colors=color,
                    linewidths=weight * self.size,
                    capstyle="butt",
                    label=f"_{method} {name}",
                )
                ax.add_collection(lines, autolim=False)
        ends = [(end, at) for at, m in own for end in (*m.limits, m.estimate)]
        down, up = "v^" if self.vertical else "<>"
        arrow = {"color": color, "markersize": 0.62 * self.size, "markeredgewidth": 0}
        below = sorted({(low, at) for end, at in ends if end < low})
        above = sorted({(high, at) for end, at in ends if end > high})
        self._points(ax, below, "_arrow", marker=down, **arrow)
        self._points(ax, above, "_arrow", marker=up, **arrow)
        if self.caps:
            caps = [(end, at) for at, m in own for end in m.limits if low <= end <= high]
            cap = {"markersize": 0.6 * self.size, "markeredgewidth": 0.14 * self.size}
            self._points(ax, caps, "_cap", marker="_" if self.vertical else "|", color=color, **cap)


def _density(draws: np.ndarray, ratio: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return a kernel density along the axis (of the logarithm, for ratios), peaking at 1."""
    along = linear(draws, ratio)
    along = along[np.isfinite(along)]
    low, high = np.quantile(along, [0.001, 0.999])
    grid = np.linspace(low, high, 96)
    heights = GaussianKDE(along)(grid)
    return np.exp(grid) if ratio else grid, heights / heights.max()
