from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from defusedxml.ElementTree import fromstring
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ktmodels.errors import UserError
from ktmodels.graph import layout
from ktmodels.plots.files import content
from ktmodels.plots.graph import Picture, concept_nodes, domain_colours, edge_lines, with_questions
from ktmodels.plots.graph_figure import graph_figure

ODD_NAME = '</text><script>"x" -> y; \\N \x01 面积'


def picture(names, domains, rows, questions=None, **options):
    """Each of `rows` has the places of its source and target, and a confidence."""
    concepts = pd.DataFrame(
        {"key": [f"c{n}" for n in range(len(names))], "concept": names, "domain": domains}
    )
    edges = pd.DataFrame(
        [(f"e{a}-{b}", names[a], names[b], confidence) for a, b, confidence in rows],
        columns=["key", "source", "target", "confidence"],
    ).assign(kind="prerequisite", status="proposed", disputed=False)
    colours = domain_colours(concepts)
    nodes = concept_nodes(concepts, colours)
    if questions is not None:
        nodes = with_questions(nodes, concepts.set_index("key")["concept"].to_dict(), questions)
    doubtful = set(edges.loc[edges["confidence"] < 0.6, "key"])
    return Picture.of(nodes, edge_lines(concepts, edges, {"e0-2"}, doubtful), colours, **options)


def holds(box, points, margin=0):
    inside = np.subtract(points, box[:2])
    return ((inside > margin) & (inside < np.subtract(box[2:], margin))).all(axis=-1)


def overlap(one, other):
    return all(
        one[a] + 0.5 < other[a] + other[a + 2] and other[a] + 0.5 < one[a] + one[a + 2] for a in (0, 1)
    )


def assert_readable(drawn):
    boxes, regions = drawn.layout.boxes, drawn.layout.regions
    assert not any(overlap(*pair) for table in (boxes, regions) for pair in combinations(table.values(), 2))
    assert all(holds(regions[node.domain], boxes[node.key].centre) for node in drawn.nodes)
    for key, source, target, _ in (line.link for line in drawn.lines):
        route = np.array(drawn.layout.routes[key])
        points = np.linspace(route[:-1], route[1:], 12)
        assert holds(boxes[source], route[0], -3)
        assert holds(boxes[target], route[-1], -3)
        assert not any(
            holds(box, points).any() for other, box in boxes.items() if other not in (source, target)
        )


PAIRS = st.dictionaries(
    st.sampled_from(list(combinations(range(14), 2))), st.sampled_from([0.3, 0.9]), max_size=30
)


@pytest.mark.slow
@settings(max_examples=8, phases=[Phase.generate])  # Shrinking would start hundreds of processes.
@given(PAIRS, st.lists(st.sampled_from("XYZ"), min_size=14, max_size=14), st.booleans())
def test_no_boxes_overlap_and_no_edge_runs_through_one(pairs, domains, together):
    names = [f"Concept {'long ' * (n % 4)}{n}" for n in range(14)]
    assert_readable(
        picture(names, domains, [(*pair, sure) for pair, sure in pairs.items()], together=together)
    )


def test_a_large_picture_is_as_readable_and_is_layered_across_domains():
    rows = [(n // 2, n, 0.9) for n in range(1, 120)] + [(n, n + 37, 0.3) for n in range(3, 80, 7)]
    drawn = picture([f"Concept {n}" for n in range(120)], list("XYZ" * 40), rows)
    assert_readable(drawn)
    boxes = drawn.layout.boxes
    assert all(boxes[f"c{n // 2}"].x < boxes[f"c{n}"].x for n in range(1, 120))


def test_a_new_edge_moves_nothing():
    graph = (list("ABCD"), list("XXXY"))
    before = picture(*graph, [(0, 1, 0.9), (1, 2, 0.9)])
    after = picture(*graph, [(0, 1, 0.9), (2, 1, 0.9), (0, 2, 0.9), (3, 0, 0.9)], before=before)
    assert after.layout.boxes == before.layout.boxes
    assert after.layout.routes["e0-1"] == before.layout.routes["e0-1"]
    assert_readable(after)


@pytest.mark.slow
def test_unfolding_questions_neither_turns_the_layers_nor_swaps_the_regions():
    graph = (
        [f"Concept {n}" for n in range(18)],
        list("XXXXXXYYYYYYZZZZZZ"),
        [(n - n % 6, n, 0.9) for n in range(18) if n % 6],
    )
    tags = [name for name in graph[0][:6] for _ in range(12)]
    questions = pd.DataFrame({"question": map(str, range(72)), "concepts": tags, "text": ""})
    before = picture(*graph)
    assert picture(*graph, questions).layout.plan != before.layout.plan
    after = picture(*graph, questions, before=before)
    assert after.layout.plan == before.layout.plan
    assert_readable(after)


def test_questions_stand_under_each_of_their_concepts():
    tags = ["B|A", *["B"] * 14, ""]
    questions = pd.DataFrame({"question": [f"q{n}" for n in range(16)], "concepts": tags, "text": ""})
    drawn = picture(list("AB"), ["", ""], [(0, 1, 0.9)], questions)
    assert [[each.label for each in node.questions] for node in drawn.nodes] == [
        ["q0"],
        [*(f"q{n}" for n in range(11)), "4 more"],
    ]
    assert not any(overlap(*pair) for pair in combinations([box for _, box in drawn.boxes()], 2))


@pytest.mark.slow
def test_the_file_has_the_edges_on_show_and_whole_names_as_text():
    long, asked = "A name that goes on and on " * 4, "Quiz of the first week: question 12"
    questions = pd.DataFrame({"question": [asked], "concepts": ["C"], "text": ""})
    drawn = picture([ODD_NAME, long, "C"], [long, long, "<Y>"], [(0, 1, 0.9), (0, 2, 0.9)], questions)
    written = "".join("".join(fromstring(content(graph_figure(drawn), "svg")).itertext()).split())
    for text in ("<Y>", "</text><script>", asked, "Proposed", "without 1 further edge"):
        assert text.replace(" ", "") in written
    assert written.count(long.replace(" ", "")) == 2
    assert "…" not in written
    lines = [graph_figure(shown).data[0].x for shown in (drawn, drawn.around("c2"))]
    assert [np.isnan(line).sum() for line in lines] == [1, 2]


def test_a_layout_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(layout, "_PATIENCE_SECONDS", 0.001)
    with pytest.raises(UserError, match="too many edges"):
        picture(["Not laid out before"], ["Slow"], [])
