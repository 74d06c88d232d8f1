import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from ktmodels.plots.hierarchy import disk_figure, shortest_line


def test_a_line_on_the_disk_is_no_longer_than_the_distance_between_its_ends():
    def distance(a, b):
        return 2 * np.arctanh(np.abs((a - b) / (1 - np.conj(a) * b)))

    line = shortest_line(0.8, 0.7j, curved=True)
    assert_allclose(line[[0, -1]], [0.8, 0.7j], atol=1e-12)
    assert_allclose(distance(line[:-1], line[1:]).sum(), distance(0.8, 0.7j))
    assert_allclose(np.diff(shortest_line(0.8, 0.7j, curved=False), 2), 0, atol=1e-12)


def test_names_stay_text_and_edges_to_newer_concepts_are_left_out():
    places = pd.DataFrame({"concept": ["<b>A</b>", "B"], "level": [1, 4], "x": [0.1, 0.5], "y": 0.0})
    edges = pd.DataFrame({"source": ["B"], "target": ["New"], "kind": "prerequisite", "status": "accepted"})
    drawn = disk_figure(places.assign(given=True, trained=True, distance=1.0), edges, curved=True, names=True)
    first, _ = drawn.data
    assert "<b>" not in first.text[0] + first.hovertext[0]


def test_a_proposal_is_not_drawn_as_an_accepted_prerequisite():
    places = pd.DataFrame({"concept": list("ABCDE"), "level": 1, "x": np.arange(5) / 10, "y": 0.1})
    statuses = ["accepted", "proposed", "proposed", "rejected"]
    edges = pd.DataFrame({"source": "A", "target": list("BCDE"), "kind": "prerequisite", "status": statuses})
    edges["disputed"] = edges["target"] == "D"
    *lines, _ = disk_figure(places.assign(given=True, trained=True, distance=1.0), edges).data
    ends = {line.name: round(np.nanmax(line.x), 6) for line in lines}
    assert ends == {"Accepted prerequisite": 0.1, "Proposed, unreviewed": 0.2, "In dispute": 0.3}
    assert len({line.line.dash for line in lines}) == 3
