"""Which paths between two nodes are open, and which sets block them all.

networkx tests d-separation and finds one separator. It neither names an open path nor lists
every minimal separator, so those two are written here.
"""

import itertools
from collections import deque
from collections.abc import Hashable, Iterator, Set
from typing import Any

import networkx as nx


def open_path(
    graph: nx.DiGraph, start: str, end: str, given: Set[str], *, colliders: bool
) -> list[Any]:
    """Return a shortest path left open by `given`, or [] if there is none.

    The search is over (node, whether an arrow points into it). The shortest open walk never
    repeats a node: cutting out the loop would leave a shorter one that is still open.
    """
    opened = set(given).union(*(nx.ancestors(graph, node) for node in given)) if colliders else ()
    queue: deque[tuple[list[Any], bool]] = deque([([start], False)])
    seen = {(start, False)}
    while queue:
        path, pointed_at = queue.popleft()
        node = path[-1]
        if node == end:
            return path
        steps = []
        if node in opened if pointed_at else node not in given:
            steps += [(parent, False) for parent in graph.pred[node]]
        if node not in given:
            steps += [(child, True) for child in graph.succ[node]]
        for step in steps:
            if step not in seen:
                seen.add(step)
                queue.append(([*path, step[0]], step[1]))
    return []


def minimal_separators(
    graph: nx.DiGraph, start: str, end: str, allowed: Set[str]
) -> Iterator[frozenset[Any]]:
    """Yield each minimal set of `allowed` nodes that d-separates `start` from `end`.

    These are the minimal vertex cuts in the moral graph of the two nodes' ancestors. Every cut is
    reached from the one nearest to `start` by pushing its members towards `end` one at a time, so
    the work grows with the number of answers, not with the number of subsets.
    """
    ancestors = {start, end} | nx.ancestors(graph, start) | nx.ancestors(graph, end)
    moral = nx.moral_graph(graph.subgraph(ancestors))
    for node in ancestors - allowed - {start, end}:  # it cannot block, so paths run through it
        moral.add_edges_from(itertools.combinations(list(moral[node]), 2))
        moral.remove_node(node)
    neighbours = {node: set(moral[node]) for node in moral}
    if end in neighbours[start]:
        return

    def trimmed(cut: Set[Hashable]) -> frozenset[Hashable]:
        """Keep the members of a cut that can be reached from `end`."""
        reached: set[Hashable] = {end}
        stack = list(reached)
        while stack:
            new = neighbours[stack.pop()] - reached
            reached |= new
            stack += new - cut
        return frozenset(reached & cut)

    queue = [trimmed(neighbours[start])]
    seen = set(queue)
    yield queue[0]
    for cut in queue:
        for node in cut - neighbours[end]:
            pushed = trimmed(cut | neighbours[node])
            if pushed not in seen:
                seen.add(pushed)
                queue.append(pushed)
                yield pushed
