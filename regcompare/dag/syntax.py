"""Read a causal diagram in dagitty's syntax.

A statement is a chain of names or braced groups joined by arrows, with optional attributes in
brackets. Statements need no separator: white space, semicolons and commas all serve.
"""

import itertools
import math
import re
from typing import NoReturn

import networkx as nx

from regcompare.errors import RegcompareError

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(
    rf"""(?P<arrow><->|->|<-)
    | (?P<name>[\w.]+|{_QUOTED})
    | (?P<attributes>\[(?:{_QUOTED}|[^]["])*\])
    | (?P<open>\{{) | (?P<close>\}}) | (?P<equals>=) | (?P<separator>[;,])
    | (?P<other>\S) | (?P<end>\Z)""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf"([^\s,;=]+)(?:\s*=\s*({_QUOTED}|[^\s,;]+))?")
_HEADER = re.compile(rf"\s*(dag|digraph|pdag|mag|pag|graph)\b\s*(?:[\w.]+|{_QUOTED})?\s*(?=\{{)")
_ROLES = {
    "exposure": ("exposure", "source", "e"),
    "outcome": ("outcome", "target", "o"),
    "unobserved": ("latent", "unobserved", "l", "u"),
    "adjusted": ("adjusted", "a"),
}


def parse(text: str) -> tuple[nx.DiGraph, list[tuple[str, str]]]:
    """Return the graph of one-way arrows, and the pairs joined by ``<->``.

    Nodes keep the order of their first mention, and carry their roles and ``pos``.

    >>> graph, pairs = parse("z -> {x y}; x <-> y; z [latent]")
    >>> list(graph.edges), pairs, graph.nodes["z"]
    ([('z', 'x'), ('z', 'y')], [('x', 'y')], {'unobserved': True})
    """
    header = _HEADER.match(text)
    if header and header[1] not in ("dag", "digraph"):
        raise RegcompareError(
            f"A {header[1]} leaves the direction of some edges open. Give each edge an arrow, "
            "and write the diagram as dag { ... }."
        )
    reader = _Reader(text, header.end() if header else 0)
    reader.statements(until="end")
    return reader.graph, list(reader.pairs.edges)


def quote(name: str) -> str:
    """Write a name so that `parse` reads it back."""
    return name if re.fullmatch(r"[\w.]+", name) else '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def _unquote(word: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word


class _Reader:
    """Recursive descent, one token ahead. Each rule returns the names that it met."""

    def __init__(self, text: str, start: int) -> None:
        self.tokens = _TOKEN.finditer(text, start)
        self.next = next(self.tokens)
        self.graph, self.pairs = nx.DiGraph(), nx.Graph()

    def take(self, kind: str) -> str:
        """Consume and return the next token if it is of this kind, else return ""."""
        token = self.next
        if token.lastgroup != kind:
            return ""
        self.next = next(self.tokens)
        return token[0]

    def fail(self, expected: str) -> NoReturn:
        text, at = self.next.string, self.next.start()
        rest = text[at : at + 30].partition("\n")[0]
        line = text.count("\n", 0, at) + 1
        raise RegcompareError(
            f"Cannot read line {line} of the DAG: expected {expected}, found "
            f"{repr(rest) if rest else 'the end'}. The arrows are ->, <- and <->, and a name with "
            "spaces or punctuation goes in double quotes."
        )

    def statements(self, until: str) -> list[str]:
        names = []
        while self.next.lastgroup != until:
            if self.next.lastgroup == "end":
                self.fail("a closing }")
            if not self.take("separator"):
                names += self.chain()
        return list(dict.fromkeys(names))

    def chain(self) -> list[str]:
        groups = [self.group()]
        while arrow := self.take("arrow"):
            groups.append(self.group())
            pairs = itertools.product(groups[-2], groups[-1])
            graph = self.pairs if arrow == "<->" else self.graph
            graph.add_edges_from((b, a) if arrow == "<-" else (a, b) for a, b in pairs)
        for key, value in _ATTRIBUTE.findall(self.take("attributes")[1:-1]):
            if len(groups) == 1:
                for name in groups[0]:
                    self.mark(name, key, _unquote(value))
            elif not value:  # a role here would be lost; an arrow's bend or weight may be
                raise RegcompareError(
                    f"[{key}] follows an arrow, so it marks no variable. Give it a statement of "
                    f'its own, as in "a -> b; b [{key}]".'
                )
        return [name for group in groups for name in group]

    def group(self) -> list[str]:
        if self.take("open"):
            names = self.statements(until="close")
            self.take("close")
            return names
        name = _unquote(self.take("name") or self.fail("a name"))
        if name == "bb" and self.take("equals"):  # dagitty.net's bounding box
            self.take("name")
            return []
        self.graph.add_node(name)
        return [name]

    def mark(self, name: str, key: str, value: str) -> None:
        role = next((role for role, words in _ROLES.items() if key in words), None)
        if role:
            self.graph.nodes[name][role] = True
        elif key == "pos":
            self.graph.nodes[name]["pos"] = _position(name, value)
        elif not value:
            # Ignoring a misspelt `latent`, or `selected`, would change which sets are valid.
            raise RegcompareError(
                f"{name!r} is marked [{key}], which is not supported. A variable can be marked "
                "exposure, outcome, latent or adjusted."
            )


def _position(name: str, value: str) -> tuple[float, float]:
    try:
        x, y = map(float, value.split(","))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise RegcompareError(f'The pos of {name!r} must be two numbers, as in pos="1,2".')
    return x, y
