"""Decide what may be adjusted for, and say why a set fails.

Both effects have one form of rule: avoid some forbidden variables, and block every path that is
left once the effect's own arrows are removed. For the total effect that is the adjustment
criterion, which is complete; for the direct effect it is the single-door criterion.

A two-headed arrow is a hidden parent of its two ends. Such nodes are tuples; variables are strings.
"""

import itertools
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any

import networkx as nx

from regcompare.dag.separation import minimal_separators, open_path
from regcompare.errors import check_choice


@dataclass(frozen=True)
class Verdict:
    """Whether a set of variables is a valid adjustment. True if so; prints as plain words.

    Attributes
    ----------
    problems : dict
        A sentence for each kind of fault found: ``"mediator"``, ``"descendant of a mediator"``,
        ``"descendant of the outcome"``, ``"open back door"``, ``"open indirect path"`` or
        ``"collider"``. Of the open paths, only a shortest one is named.
    """

    problems: dict[str, str]

    @property
    def valid(self) -> bool:
        """Whether the adjustment identifies the effect, if the diagram is right."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.valid

    def __repr__(self) -> str:
        return "; ".join(self.problems.values()) or "valid"


class Criterion:
    """The rule for one effect of one exposure on one outcome."""

    def __init__(self, graph: nx.DiGraph, exposure: str, outcome: str, effect: str) -> None:
        check_choice("effect", effect, ["total", "direct"])
        self.graph, self.exposure, self.outcome = graph, exposure, outcome
        causal = {outcome}  # the nodes after the exposure on the effect's own paths
        if effect == "total":
            causal = nx.descendants(graph, exposure) & (nx.ancestors(graph, outcome) | causal)
        self.mediators = causal - {outcome}
        self.forbidden = causal.union(*(nx.descendants(graph, node) for node in causal))
        self.rest = graph.copy()
        self.rest.remove_edges_from((exposure, node) for node in causal)

    def minimal_sets(self, observed: Set[str]) -> Iterator[frozenset[str]]:
        """Yield the valid sets of observed variables that have no member to spare."""
        return minimal_separators(self.rest, self.exposure, self.outcome, observed - self.forbidden)

    def judge(self, adjusted: Set[str]) -> Verdict:
        """Find what is wrong with adjusting for these variables."""
        found: dict[str, list[str]] = {}
        for kind, sentence in itertools.chain(self._misplaced(adjusted), self._open(adjusted)):
            found.setdefault(kind, []).append(sentence)
        return Verdict({kind: "; ".join(sentences) for kind, sentences in found.items()})

    def _misplaced(self, adjusted: Set[str]) -> Iterator[tuple[str, str]]:
        for name in sorted(adjusted & self.forbidden):
            ancestors = nx.ancestors(self.graph, name)
            if name in self.mediators:
                path = nx.shortest_path(self.graph, self.exposure, name)
                path += nx.shortest_path(self.graph, name, self.outcome)[1:]
                yield "mediator", f"{name} is a mediator ({self._spell(path)})"
            elif self.outcome in ancestors:
                yield "descendant of the outcome", f"{name} is a descendant of the outcome"
            else:
                mediator = self._nearest(ancestors & self.mediators, name, upstream=True)
                sentence = f"{name} is a descendant of the mediator {mediator}"
                yield "descendant of a mediator", sentence

    def _open(self, adjusted: Set[str]) -> Iterator[tuple[str, str]]:
        ends = self.exposure, self.outcome
        # A path that adjustment failed to close comes before one that adjustment opened.
        if path := open_path(self.rest, *ends, adjusted, colliders=False):
            kind = "indirect path" if self.graph.has_edge(*path[:2]) else "back door"
            yield f"open {kind}", f"the {kind} {self._spell(path)} is open"
        elif path := open_path(self.rest, *ends, adjusted, colliders=True):
            causes = [
                self._opener(node, adjusted)
                for before, node, after in zip(path, path[1:], path[2:], strict=False)
                if self.graph.has_edge(before, node) and self.graph.has_edge(after, node)
            ]
            yield "collider", f"adjusting for {' and '.join(causes)} opens {self._spell(path)}"

    def _opener(self, collider: str, adjusted: Set[str]) -> str:
        if collider in adjusted:
            return f"the collider {collider}"
        below = nx.descendants(self.rest, collider) & adjusted
        name = self._nearest(below, collider, upstream=False)
        return f"{name} (a descendant of the collider {collider})"

    def _nearest(self, names: Set[str], origin: str, *, upstream: bool) -> str:
        return next(
            node for _, node in nx.bfs_edges(self.graph, origin, reverse=upstream) if node in names
        )

    def _spell(self, path: list[Any]) -> str:
        words = [path[0]]
        for before, node in itertools.pairwise(path):
            if isinstance(before, tuple):
                words += ["<->", node]
            elif isinstance(node, str):
                words += ["->" if self.graph.has_edge(before, node) else "<-", node]
        return " ".join(words)
