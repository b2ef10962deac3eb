import itertools

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

from regcompare.dag.separation import minimal_separators, open_path

NODES = "abcdefgh"
PAIRS = list(itertools.combinations(NODES, 2))


@st.composite
def problems(draw):
    start, end, *others = draw(st.permutations(NODES))
    graph = nx.empty_graph(NODES, nx.DiGraph)
    graph.add_edges_from(draw(st.sets(st.sampled_from(PAIRS), min_size=7, max_size=16)))
    graph.remove_edges_from([(start, end), (end, start)])
    return graph, start, end, set(others[: draw(st.integers(0, 6))])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(problems())
def test_separators_are_those_found_by_trying_every_subset(problem):
    graph, start, end, allowed = problem
    subsets = (frozenset(s) for n in range(7) for s in itertools.combinations(allowed, n))
    valid = [s for s in subsets if nx.is_d_separator(graph, {start}, {end}, set(s))]
    minimal = [s for s in valid if not any(other < s for other in valid)]
    found = minimal_separators(graph, start, end, allowed)
    assert sorted(map(sorted, found)) == sorted(map(sorted, minimal))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(problems())
def test_the_path_named_is_open_by_the_definition(problem):
    graph, start, end, adjusted = problem
    path = open_path(graph, start, end, adjusted, colliders=True)
    assert bool(path) != nx.is_d_separator(graph, {start}, {end}, adjusted)
    assert not path or nx.is_simple_path(graph.to_undirected(), path)
    for before, node, after in zip(path, path[1:], path[2:], strict=False):
        if graph.has_edge(before, node) and graph.has_edge(after, node):
            assert adjusted & {node, *nx.descendants(graph, node)}
        else:
            assert node not in adjusted
