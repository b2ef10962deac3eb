"""Draw a causal diagram.

The layout is made in points and drawn in data units, words included. On Axes of any size the
whole picture therefore scales as one, and an arrow that cleared a box still does.
"""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, Polygon
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from regcompare import files
from regcompare.errors import RegcompareError
from regcompare.labels import Labels, label
from regcompare.plots import canvas, dag_layout
from regcompare.plots.dag_layout import Edge

MOST_VARIABLES, MOST_ARROWS = 60, 200
_NAME_SIZE, _ROLE_SIZE, _HEAD, _MARGIN = 10.0, 7.5, 7.0, 6.0
_BOXES: dict[str, dict[str, Any]] = {
    "exposure": {"edgecolor": canvas.PALETTE[0], "facecolor": "#E3F0F8", "linewidth": 1.6},
    "outcome": {"edgecolor": canvas.PALETTE[1], "facecolor": "#FBEBDF", "linewidth": 1.6},
    "unobserved": {"edgecolor": canvas.MUTED, "facecolor": "white", "linestyle": (0, (3, 2))},
    "adjusted": {"edgecolor": canvas.INK, "facecolor": "#DDDDDD"},
    "": {"edgecolor": canvas.MUTED, "facecolor": "white"},
}


class _Words(Text):
    """Text whose size is in data units."""

    def __init__(self, xy: np.ndarray, words: str, size: float, color: str) -> None:
        super().__init__(xy[0], xy[1], words, size=size, color=color, ha="center", va="center")
        self.set(in_layout=False, **canvas.LITERAL)
        self.data_size = size

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (self.data_size, 0)])
        self.set_fontsize(max((right - left) / renderer.points_to_pixels(1), 1))
        super().draw(renderer)


def plot_dag(
    graph: nx.DiGraph,
    pairs: Sequence[Edge],
    roles: Mapping[str, str],
    *,
    labels: Labels | None = None,
    ax: Axes | None = None,
    width: str | float | None = None,
    path: files.PathLike | None = None,
    dpi: float = 300,
) -> Axes:
    """Draw the graph's arrows and the two-headed `pairs`, with each box captioned by its role."""
    canvas.check_path(path, dpi=dpi)
    if len(graph) > MOST_VARIABLES or len(graph.edges) + len(pairs) > MOST_ARROWS:
        raise RegcompareError(
            f"A drawing holds at most {MOST_VARIABLES} variables and {MOST_ARROWS} arrows. Merge "
            "variables that play the same part, and draw that diagram."
        )
    # A name with no label of the user's is shown as typed, not read as a formula term.
    words = {n: _wrapped(label(n, labels) if labels and n in labels else n) for n in graph}
    sizes = {name: _box_size(words[name], roles.get(name, "")) for name in graph}

    order = list(nx.topological_sort(graph))
    pairs = [(a, b) if order.index(a) < order.index(b) else (b, a) for a, b in pairs]
    positions = nx.get_node_attributes(graph, "pos")
    centres = dag_layout.spread(positions, sizes) if len(positions) == len(graph) else None
    lanes: dict[Edge, np.ndarray] = {}
    if centres is None:
        centres, lanes = dag_layout.layered(sizes, [*graph.edges, *pairs])
    arrows = [(a, b, False) for a, b in graph.edges] + [(a, b, True) for a, b in pairs]
    routes = dag_layout.route(arrows, centres, sizes, lanes)

    corners = [centres[name] + side * sizes[name] for name in graph for side in (-0.5, 0.5)]
    drawn = np.vstack([*corners, *routes.values()])
    low, high = drawn.min(axis=0) - _MARGIN, drawn.max(axis=0) + _MARGIN
    inches = (high - low) / 72 + 0.1
    ax = canvas.axes(ax, tuple(inches * min(1, 20 / inches.max())), width=width)
    # On roomy Axes, leave space round the diagram rather than swell its words.
    room = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    pad = np.maximum(room / 1.2 - (high - low), 0) / 2 * (width is None)
    low, high = low - pad, high + pad
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()

    for (a, b, both), points in routes.items():
        _draw_arrow(ax, points, f"{a} {'<->' if both else '->'} {b}", both=both)
    for name in graph:
        _draw_box(ax, name, words[name], roles.get(name, ""), centres[name], sizes[name])
    canvas.save(ax, path, dpi=dpi)
    return ax


def _wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, 18, break_long_words=False) for line in text.split("\n"))


def _box_size(words: str, role: str) -> np.ndarray:
    lines = [(line, _NAME_SIZE) for line in words.split("\n")] + [(role, _ROLE_SIZE)] * bool(role)
    measure = text_to_path.get_text_width_height_descent
    width = max(measure(line, FontProperties(size=size), False)[0] for line, size in lines)
    return np.array([max(width, 10) + 16, 1.25 * sum(size for _, size in lines) + 10])


def _draw_box(
    ax: Axes, name: str, words: str, role: str, centre: np.ndarray, size: np.ndarray
) -> None:
    corner = tuple(centre - size / 2)
    style = "round,pad=0,rounding_size=5"
    ax.add_patch(FancyBboxPatch(corner, size[0], size[1], style, label=name, **_BOXES[role]))
    up = np.array([0, 1.0])
    ax.add_artist(_Words(centre + up * bool(role) * 4.2, words, _NAME_SIZE, canvas.INK))
    if role:
        ax.add_artist(_Words(centre - up * (size[1] / 2 - 8.5), role, _ROLE_SIZE, canvas.MUTED))


def _draw_arrow(ax: Axes, points: np.ndarray, name: str, *, both: bool) -> None:
    for _ in range(1 + both):
        # The shaft stops inside the head, which would otherwise lose its point.
        tip = points[-1]
        points = points[np.hypot(*(points - tip).T) > 0.8 * _HEAD]
        back = (points[-1] - tip) * _HEAD / np.hypot(*(points[-1] - tip))
        side = 0.36 * back[::-1] * [-1, 1]
        head = [tip, tip + back + side, tip + back - side]
        ax.add_patch(Polygon(head, facecolor=canvas.INK, edgecolor="none"))
        points = points[::-1]
    style = (0, (4, 2.5)) if both else "solid"
    ax.plot(*points.T, color=canvas.INK, linewidth=0.9, linestyle=style, marker="", label=name)
