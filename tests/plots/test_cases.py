from dataclasses import replace

import pandas as pd
import pytest

from ktmodels.insights.research.relative_load import relative_load
from ktmodels.insights.research.replays import Case
from ktmodels.models.abilities.attention import ATTENTION_COLUMNS
from ktmodels.plots.cases import case_figure
from ktmodels.plots.text import as_typed
from ktmodels.training.checks.courses import course

LONG = "Solving <b>simultaneous</b> linear equations in two unknowns by elimination, at $5 or $6"
NAMES = [LONG, "B", "C", "D"]
EDGES = [
    (LONG, "B", "prerequisite", "accepted"),
    (LONG, "C", "prerequisite", "proposed"),
    (LONG, "D", "correlation", "in dispute"),
    ("D", "C", "prerequisite", "rejected"),
]
CASE = Case(
    pd.DataFrame({"concept": NAMES, "domain": ["Maths", "Maths", "Maths", "Code"]}),
    pd.DataFrame(0.5, [1, 2], NAMES),
    pd.DataFrame(
        {
            "step": [1, 2],
            "question": "q",
            "text": "",
            "concepts": [[LONG], ["B"]],
            "correct": [1, 0],
            "p": 0.5,
        }
    ),
    pd.DataFrame(EDGES, columns=["source", "target", "kind", "status"]),
    pd.DataFrame(columns=ATTENTION_COLUMNS),
    "lt-mkt",
    focus=LONG,
)
LOAD = relative_load(course(3), ["pupil-000"])


def titles(figure):
    return [as_typed(note.text) for note in figure.layout.annotations]


def test_each_status_has_its_own_line_and_a_place_in_the_key():
    figure = case_figure(CASE, 1, LOAD)
    key = {(t.line.color, t.line.dash): t.name for t in figure.data if (t.name or "").startswith("Edge ")}
    arcs = [t for t in figure.data if t.xaxis == "x2" and t.mode == "lines"]
    assert len(key) == 4
    assert len(arcs) == 8
    for arc in arcs:
        assert key[arc.line.color, arc.line.dash] == f"Edge {arc.hovertext.rpartition(': ')[2]}"


def test_an_arrow_points_from_the_prerequisite_to_what_follows():
    heads = [t for t in case_figure(CASE, 1, LOAD).data if t.xaxis == "x2" and t.hoverinfo == "skip"]
    assert {t.y[0]: t.marker.symbol for t in heads} == {
        0.5: "triangle-down",
        1: "triangle-down",
        2.5: "triangle-up",
    }


@pytest.mark.parametrize("narrow", [False, True])
def test_names_are_whole_and_the_case_s_concept_is_marked(narrow):
    first, second, *_ = case_figure(CASE, 1, LOAD, narrow=narrow).layout.yaxis.ticktext
    assert "".join(as_typed(first).split()) == "".join(LONG.split())
    assert first.count("<b>") == 1
    assert second == "B"


def test_a_difference_is_titled_by_what_is_subtracted():
    changed = replace(CASE, mastery=CASE.mastery + 0.1, flipped=[2], dropped=[["B", "C"]])
    figure = case_figure(changed, 1, LOAD, against=CASE)
    assert "Mastery: what-if minus actual\nFlipped answers: 2\nDropped edges: B — C" in titles(figure)
    assert figure.data[0].z == pytest.approx(10)
    assert "Mastery: lens minus lt-mkt" in titles(
        case_figure(replace(CASE, model="lens"), 1, LOAD, against=CASE)
    )
