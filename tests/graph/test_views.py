import networkx as nx
import pandas as pd
import pytest

from ktmodels.graph.views import is_doubtful, neighbourhood, topic_links, topics
from ktmodels.plots.graph import topic_lines


def accepted(pairs, kind="prerequisite"):
    table = pd.DataFrame([tuple(map(str, pair)) for pair in pairs], columns=["source", "target"], dtype="str")
    return table.assign(kind=kind, status="accepted")


def concepts(count, domains=1):
    return pd.DataFrame(
        {"concept": map(str, range(count)), "domain": [f"D{n % domains}" for n in range(count)]}
    )


def test_a_focus_keeps_ancestors_or_descendants_to_a_depth_but_no_siblings():
    edges = pd.concat([accepted(["ab", "bc", "cd", "de", "ax"]), accepted(["yc"], "correlation")])
    assert neighbourhood(edges, "c") == set("abcdey")
    assert neighbourhood(edges, "c", 1) == set("bcdy")
    assert neighbourhood(edges, "c", after=False) == set("abc")
    assert neighbourhood(edges, "c", 1, before=False) == set("cd")


def test_a_large_graph_of_unsure_proposals_keeps_its_surest():
    steps = {1: 0.3, 2: 0.2, 3: 0.1}
    rows = [(n, n + step, sure) for step, sure in steps.items() for n in range(100 - step)]
    edges = accepted([row[:2] for row in rows]).assign(
        status="proposed", disputed=False, confidence=[row[2] for row in rows]
    )
    assert edges.loc[~is_doubtful(edges), "confidence"].value_counts().to_dict() == {0.3: 99, 0.2: 1}
    assert is_doubtful(edges[:20]).all()
    edges.loc[edges["confidence"] < 0.3, "status"] = "accepted"
    assert is_doubtful(edges).sum() == 99


def test_topics_are_the_closely_linked_groups_and_their_links_are_counted():
    groups = [range(start, start + 16) for start in range(0, 80, 16)]
    within = [(a, b) for group in groups for a in group for b in group if a < b]
    edges = accepted([*within, (0, 16), (1, 16), (16, 32), (17, 32), (0, 32)])
    found = topics(concepts(80), edges)
    assert sorted(sorted(map(int, members)) for members in found["members"]) == list(map(list, groups))
    first = found.set_index("key")["members"].map(lambda members: min(map(int, members)))
    edges.loc[edges["target"] == "32", "status"] = ["proposed"] * 2 + ["accepted"]
    links = topic_links(found, edges)
    counted = {(first[source], first[target]): rest for source, target, *rest in links.to_numpy()}
    assert counted == {(0, 16): [2, 2, True], (16, 32): [2, 0, True], (0, 32): [1, 1, False]}
    assert {line.title: bool(line.stroke.dashes) for line in topic_lines(links)} == {
        "2 accepted prerequisites, 0 proposed": False,
        "0 accepted prerequisites, 2 proposed": True,
        "1 accepted prerequisite, 0 proposed": False,
    }
    among_proposals = topic_lines(links.assign(count=40, accepted=1))[0]
    assert among_proposals.stroke == topic_lines(links)[-1].stroke


@pytest.mark.parametrize("domains", [1, 3, 10, 100])
@pytest.mark.parametrize("shape", [nx.empty_graph(200), nx.star_graph(199), nx.path_graph(200)])
def test_any_graph_falls_into_a_screenful_of_topics_that_hold_each_concept_once(shape, domains):
    members = topics(concepts(200, domains), accepted(shape.edges))["members"]
    assert sorted(map(int, members.explode())) == list(range(200))
    assert len(members) <= 30
    assert members.map(len).max() <= 100
