import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ktmodels.graph.ancestry import Ancestry, Reach


@given(st.lists(st.sets(st.sampled_from("abcdefgh"), min_size=2, max_size=2).map(sorted), max_size=20))
def test_masks_hold_the_ancestors_that_a_search_finds(edges):
    graph = nx.from_edgelist(edges, nx.DiGraph)
    ancestry, descendants = Ancestry(graph), Ancestry(graph.reverse(copy=False))
    for concept in graph:
        assert set(ancestry.members(ancestry[concept])) == nx.ancestors(graph, concept)
        assert descendants[concept] == descendants.mask(nx.descendants(graph, concept))
    assert set(ancestry.members(ancestry.before(graph))) == {source for source, _ in edges}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=20))
def test_reach_is_the_transitive_closure_also_with_cycles(edges):
    graph = nx.empty_graph(10, nx.DiGraph)
    graph.add_edges_from(edges)
    found = Reach(nx.to_scipy_sparse_array(graph)).leads(*np.indices((10, 10)))
    assert set(zip(*found.nonzero(), strict=True)) == set(nx.transitive_closure(graph).edges)
