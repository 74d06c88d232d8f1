import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from ktmodels.graph.ancestry import Ancestry


@given(st.lists(st.sets(st.sampled_from("abcdefgh"), min_size=2, max_size=2).map(sorted), max_size=20))
def test_masks_hold_the_ancestors_that_a_search_finds(edges):
    graph = nx.from_edgelist(edges, nx.DiGraph)
    ancestry, descendants = Ancestry(graph), Ancestry(graph.reverse(copy=False))
    for concept in graph:
        assert set(ancestry.members(ancestry[concept])) == nx.ancestors(graph, concept)
        assert descendants[concept] == descendants.mask(nx.descendants(graph, concept))
    assert set(ancestry.members(ancestry.before(graph))) == {source for source, _ in edges}
