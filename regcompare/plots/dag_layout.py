"""Place a diagram's boxes and route its arrows, in points.

Causes stand to the left of their effects, in columns. An arrow that skips a column reserves a lane
in it, like a box of no height, so there is always a route that touches no other box.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression
from scipy.spatial import KDTree

Edge = tuple[str, str]
Arrow = tuple[str, str, bool]  # from, to, and whether it has two heads
Points = Mapping[Any, np.ndarray]

_COLUMN_GAP, _ROW_GAP, _LANE_GAP, _CLEARANCE = 42.0, 24.0, 20.0, 5.0
_BENDS = (0, 0.1, -0.1, 0.2, -0.2, 0.3, -0.3, 0.4, -0.4, 0.55, -0.55)
_LANE_BEND = 0.6  # what a route through lanes counts as
_WIDEST = 1500.0
_STEP = 1.5  # between the points of a route


def layered(
    sizes: Points, edges: Sequence[Edge]
) -> tuple[dict[str, np.ndarray], dict[Edge, np.ndarray]]:
    """Return the centre of each box, and for each edge a curve through its lanes."""
    column = _columns(list(sizes), edges)
    chains = {}
    for a, b in edges:
        lanes = {(a, b, i): i for i in range(column[a] + 1, column[b])}
        chains[a, b] = [a, *lanes, b]
        column |= lanes
    links = nx.DiGraph()
    links.add_nodes_from(column)
    for chain in chains.values():
        nx.add_path(links, chain)
    columns: list[list[Any]] = [[] for _ in range(max(column.values()) + 1)]
    for node, i in column.items():
        columns[i].append(node)

    y = _heights(_untangled(columns, links), links, sizes)
    widths = np.array([max(sizes[n][0] for n in nodes if n in sizes) for nodes in columns])
    # A tall diagram needs wider gaps, or its arrows run nearly upright.
    gap = max(_COLUMN_GAP, 0.4 * max((abs(y[a] - y[b]) for a, b in links.edges), default=0))
    x = np.cumsum(widths + gap) - widths / 2

    curves = {}
    for edge, chain in chains.items():
        # Level across each column, so that the curve climbs only in the gaps.
        at = [column[node] for node in chain]
        knots = (x[at, None] + widths[at, None] * [-0.5, 0.5]).ravel()
        curve = PchipInterpolator(knots, np.repeat([y[node] for node in chain], 2))
        along = np.arange(x[at[0]], x[at[-1]], _STEP)
        curves[edge] = np.column_stack([along, curve(along)])
    return {name: np.array([x[column[name]], y[name]]) for name in sizes}, curves


def spread(positions: Points, sizes: Points) -> dict[str, np.ndarray] | None:
    """Scale given positions until the boxes stand apart; None if some are too close for that."""
    size = np.array(list(sizes.values()))
    i, j = np.triu_indices(len(size), 1)
    layouts = []
    for stretch in (1, 1.5, 2):  # boxes are wide, so a wider picture is often a smaller one
        xy = np.array([positions[name] for name in sizes]) * [stretch, -1]  # dagitty's y runs down
        room = (np.abs(xy[i] - xy[j]) / ((size[i] + size[j]) / 2 + _ROW_GAP)).max(axis=1)
        if room.size and room.min() > np.ptp(xy, axis=0).max() / _WIDEST:
            layouts.append(xy / room.min())
    if not layouts:
        return None
    return dict(zip(sizes, min(layouts, key=lambda xy: np.ptp(xy, axis=0).sum()), strict=True))


def route(
    arrows: Sequence[Arrow], centres: Points, sizes: Points, lanes: Mapping[Edge, np.ndarray]
) -> dict[Arrow, np.ndarray]:
    """Return the points of each arrow, cut short at its own two boxes.

    Shortest first, each takes a line, an arc or its lane: whichever clears the other boxes, bends
    least and runs least along the arrows already placed. Only without a lane can none be clear.
    """
    routes: dict[Arrow, np.ndarray] = {}
    for arrow in sorted(arrows, key=lambda a: (a[2], math.dist(centres[a[0]], centres[a[1]]))):
        a, b, two_headed = arrow
        boxes = [a, b, *(name for name in sizes if name not in (a, b))]
        middle, half = (
            np.array([centres[n] for n in boxes]),
            np.array([sizes[n] / 2 for n in boxes]),
        )
        step = centres[b] - centres[a]
        t = np.linspace(0, 1, int(np.hypot(*step) / _STEP))[:, None]
        line, bulge = centres[a] + t * step, 2 * t * (1 - t) * step[::-1] * [-1, 1]
        # By convention a two-headed arrow is curved.
        bends = [bend for bend in _BENDS if abs(bend) > 0.25 or not two_headed]
        options = [(line + bend * bulge, abs(bend)) for bend in bends]
        if (a, b) in lanes:
            options.append((lanes[a, b], _LANE_BEND))

        placed = KDTree(np.vstack([np.empty((0, 2)), *routes.values()]), balanced_tree=False)
        scored = []
        for points, bend in options:
            apart = np.maximum(
                *(np.abs(points[:, [k]] - middle[:, k]) - half[:, k] for k in (0, 1))
            )
            outside = (apart[:, :2] > 2).all(axis=1)
            hits = (apart[outside, 2:] < _CLEARANCE).sum()
            crowded = np.sum(placed.query(points[outside], distance_upper_bound=5)[0] < 5)
            scored.append((hits, crowded * _STEP + 100 * bend, points[outside]))
        routes[arrow] = min(scored, key=lambda option: option[:2])[2]
    return routes


def _columns(names: list[str], edges: Sequence[Edge]) -> dict[Any, int]:
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(edges)
    column = {n: i for i, nodes in enumerate(nx.topological_generations(graph)) for n in nodes}
    for node in reversed(list(column)):  # move a cause up to its effects if that shortens arrows
        if graph.out_degree(node) > graph.in_degree(node):
            column[node] = min(column[child] for child in graph.succ[node]) - 1
    return {name: column[name] for name in names}


def _untangled(columns: list[list[Any]], links: nx.DiGraph) -> list[list[Any]]:
    """Sort each column by its neighbours' mean rank, to and fro; keep the fewest crossings."""
    rank = {node: i for nodes in columns for i, node in enumerate(nodes)}

    def crossings() -> int:
        count = 0
        for nodes in columns[:-1]:
            ends = np.array([(rank[a], rank[b]) for a in nodes for b in links.succ[a]])
            count += ((ends[:, None] - ends).prod(axis=2) < 0).sum()
        return count

    fewest, best = crossings(), dict(rank)
    for sweep, side in [(columns[1:], links.pred), (columns[-2::-1], links.succ)] * 6:
        for nodes in sweep:
            pull = {n: np.mean([rank[other] for other in side[n] or [n]]) for n in nodes}
            rank |= {n: i for i, n in enumerate(sorted(nodes, key=lambda n: (pull[n], rank[n])))}
        if (count := crossings()) < fewest:
            fewest, best = count, dict(rank)
    return [sorted(nodes, key=best.__getitem__) for nodes in columns]


def _heights(columns: list[list[Any]], links: nx.DiGraph, sizes: Points) -> dict[Any, float]:
    """Draw each node towards its neighbours, keeping each column's order and spacing."""
    y = dict.fromkeys(links, 0.0)
    for nodes in (columns + columns[::-1]) * 10:
        room = np.array([sizes[n][1] + _ROW_GAP if n in sizes else _LANE_GAP for n in nodes])
        packed = np.cumsum(room) - room / 2
        near = [[y[m] for m in itertools.chain(links.pred[n], links.succ[n])] for n in nodes]
        wanted = np.array([sum(ys) / max(len(ys), 1) for ys in near])
        # The nearest heights that do not overlap: what is left after packing must not rise.
        placed = isotonic_regression(wanted + packed, increasing=False).x - packed
        y |= zip(nodes, placed, strict=True)
    return y
