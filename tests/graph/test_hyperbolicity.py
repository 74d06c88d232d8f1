import networkx as nx
import pandas as pd
import pytest

from ktmodels.data.log import Log
from ktmodels.graph.hyperbolicity import course_hyperbolicity, hyperbolicity


@pytest.mark.parametrize("tree", [nx.path_graph(4), nx.star_graph(9), nx.balanced_tree(3, 5)])
def test_a_tree_is_at_zero(tree):
    found = hyperbolicity(tree)
    assert (found.nodes, found.links, found.worst) == (len(tree), len(tree) - 1, 0)
    assert found.exact == (len(tree) < 40)


@pytest.mark.parametrize("quarter", [1, 2, 5])
def test_a_ring_reaches_a_quarter_of_its_length(quarter):
    found = hyperbolicity(nx.cycle_graph(4 * quarter))
    assert (found.worst, found.diameter, found.exact) == (quarter, 2 * quarter, True)


def test_a_sample_is_repeatable_and_never_overstates():
    grid = nx.grid_2d_graph(16, 16)
    found = hyperbolicity(grid)
    assert found == hyperbolicity(grid)
    assert not found.exact
    assert 10 < found.worst <= 15


def test_only_the_largest_part_is_measured():
    assert hyperbolicity(nx.disjoint_union(nx.cycle_graph(4), nx.path_graph(5))).worst == 0
    assert hyperbolicity(nx.disjoint_union(nx.path_graph(3), nx.path_graph(3))) is None
    assert hyperbolicity(nx.Graph()) is None


def test_a_question_can_close_a_ring_and_a_rejected_edge_cannot():
    edges = pd.DataFrame({"source": [*"ABCD"], "target": [*"BCDA"], "kind": "prerequisite"})
    log = Log.build(
        pd.DataFrame({"student": ["s1"], "question": ["B"], "correct": [1]}),
        pd.DataFrame({"question": ["B"], "concepts": ["A|C"]}),
        edges=edges.assign(status=["accepted", "proposed", "accepted", "rejected"]),
    )
    assert course_hyperbolicity(log)[["nodes", "worst"]].to_numpy().tolist() == [[4, 0], [5, 1]]
    assert course_hyperbolicity(Log.build(log.answers)).empty
