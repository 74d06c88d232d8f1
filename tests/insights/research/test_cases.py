from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ktmodels.insights.research import cases
from ktmodels.insights.research.cases import (
    SURPRISE,
    TRANSFER,
    analyse,
    found_cases,
    largest_change,
    opening_case,
    overloads,
    side_by_side,
    training_note,
    transfers,
)
from ktmodels.insights.research.relative_load import relative_load
from ktmodels.insights.research.replays import ABSENT, Case, View, links, replay, stored_replay, what_if
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.lens.model import Lens
from ktmodels.plots.cases import case_figure
from ktmodels.progress import silent
from tests.models.lt_mkt.runs import TRAINING, VALIDATION, answering, fitted

LOG, VIEW = VALIDATION.of_students(VALIDATION.students[:1]), View(3, 9, 5)


def test_a_span_shows_what_the_whole_history_gives():
    case = replay(fitted(), LOG, VIEW)
    assert_allclose(case.answers["p"], fitted().predict(LOG)[2:9], atol=1e-6)
    assert_allclose(case.mastery, fitted().timeline(LOG).loc[3:9, case.mastery.columns], atol=1e-6)
    assert case.table()["asked"].sum() == len(LOG.answers[2:9].merge(LOG.tags))


def test_neighbours_of_the_asked_concepts_are_in_view():
    case = replay(fitted(), answering("q0"), View.around(1).within(1))
    assert set(case.mastery) == {"Sums", "Ratios", "Loops"}
    assert set(case.senders_at(1)["sender"]) == {"Sums", "Ratios", "Loops"}


def test_a_flipped_answer_changes_only_what_follows():
    actual = replay(fitted(), LOG, VIEW)
    both = side_by_side(actual, what_if(fitted(), LOG, replace(VIEW, flipped=[5]), actual), "if")
    for column, steps in (("correct", {5}), ("mastery", {5, 6, 7, 8, 9}), ("p", {6, 7, 8, 9})):
        assert set(both.loc[both[column] != both[f"{column}_if"], "step"]) == steps
    assert (
        largest_change(actual, what_if(fitted(), LOG, VIEW, actual))
        == "The what-if changes no state in this span."
    )


def test_a_dropped_edge_leaves_the_graph_and_changes_its_ends():
    actual = replay(fitted(), LOG, VIEW)
    changed = what_if(fitted(), LOG, replace(VIEW, dropped=[["Sums", "Loops"]]), actual)
    assert len(changed.edges) == len(actual.edges) - 1
    assert set(actual.mastery.columns[(changed.mastery != actual.mastery).any()]) == {"Sums", "Loops"}


def test_a_model_without_attention_can_be_compared():
    actual = replay(fitted(), LOG, VIEW)
    other = replay(Lens().fit(TRAINING), LOG, VIEW, actual.concepts)
    assert other.attention.empty
    assert other.mastery.columns.equals(actual.mastery.columns)
    assert set(actual.edges["status"]) == {"accepted", "proposed"}
    assert set(other.edges["status"]) == {"accepted"}


def test_chosen_cells_are_those_of_the_whole_timeline():
    model, names = fitted(), [*fitted().curriculum.concepts, "unknown"]
    steps, concepts = np.arange(len(LOG.answers) + 2).repeat(len(names)), np.tile(names, len(LOG.answers) + 2)
    from_timeline = AttendsToEdges.mastery_after(model, LOG, steps, concepts)
    assert 0 < np.isnan(from_timeline).mean() < 0.5
    np.testing.assert_allclose(model.mastery_after(LOG, steps, concepts), from_timeline, atol=1e-6)


def test_transfer_is_a_rise_that_needs_the_graph():
    history = pd.DataFrame({"student": "s1", "step": [1, 2], "concept": "A", "correct": 1})
    timeline = pd.DataFrame({"A": [0.5, 0.9], "B": [0.5, 0.6], "C": [0.5, 0.8], "D": [0.1, 0.9]}, [1, 2])
    without_graph = timeline.assign(B=[0.5, 0.52], D=0.1)

    def reader(table):
        return lambda *cells: table.stack().reindex(pd.MultiIndex.from_arrays(cells)).to_numpy()

    found = transfers(history, reader(timeline), reader(without_graph), [("B", "A"), ("A", "C")])
    assert found[["step", "concept", "size"]].to_numpy().tolist() == [[2, "B", pytest.approx(0.08)]]


def test_overload_is_a_miss_on_a_strong_concept_straight_after_a_switch():
    load = pd.DataFrame({"step": range(1, 8), "domain": list("xyxyxxy"), "switches": [0, 1, 5, 5, 5, 5, 5]})
    answers = load[["step"]].assign(
        concept="A", correct=[0, 0, 0, 1, 0, 0, 0], before=[0.9] * 4 + [0.4, 0.9, 0.9], earlier=[9] * 6 + [0]
    )
    assert overloads(answers, load)["step"].tolist() == [3]


def test_the_largest_surprise_is_found_among_held_out_students():
    held_out = VALIDATION.students[:3].tolist()
    cases = found_cases(fitted(), analyse(fitted(), VALIDATION, held_out, silent), VALIDATION.edges)
    log = VALIDATION.of_students(held_out)
    assert set(cases["student"]) == set(held_out)
    largest = (log.answers["correct"] - fitted().predict(log)).abs().max()
    assert cases.loc[cases["kind"] == SURPRISE, "size"].iloc[0] == pytest.approx(largest)


@cache
def stored():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cases, "_LEAST_RISE", 1e-6)  # Two epochs teach little transfer.
        return analyse(fitted(), VALIDATION, VALIDATION.students[:3].tolist(), silent)


def found_transfers(edges):
    return found_cases(fitted(), stored(), edges).loc[lambda found: found["kind"] == TRANSFER]


@pytest.mark.slow
def test_a_transfer_is_measured_against_the_loss_of_its_own_edge():
    candidates = stored()["cases"][stored()["cases"]["kind"] == TRANSFER]
    assert len(candidates) > 1
    for found in candidates.itertuples():
        log = VALIDATION.of_students([found.student])
        rise, anyway = (
            model.timeline(log)[found.concept].diff()[found.step]
            for model in (fitted(), fitted().without_edges([(found.practised, found.concept)]))
        )
        assert found.size == pytest.approx(rise - max(anyway, 0), abs=1e-6)


@pytest.mark.slow
def test_found_cases_follow_a_later_review_and_put_accepted_edges_first():
    edges = VALIDATION.edges.assign(status="accepted", disputed=False)
    before = found_transfers(edges)
    edge = before["edge"].iloc[0].removesuffix(" (accepted)")
    it = [f"{a} {'→' if kind == 'prerequisite' else '↔'} {b}" == edge for a, b, kind, *_ in edges.to_numpy()]
    for graph, words in (
        (edges.assign(status=np.where(it, "proposed", "accepted")), "proposed, unreviewed"),
        (edges.assign(status=np.where(it, "proposed", "accepted"), disputed=it), "in dispute"),
        (edges.assign(status=np.where(it, "rejected", "accepted")), "rejected"),
        (edges[~np.array(it)], "not in the course's graph"),
    ):
        after = found_transfers(graph)
        assert after["status"].iloc[0] == opening_case(after)["status"] == "accepted"
        assert after["finding"].iloc[-1].endswith(f"It rests on {edge} ({words}).")


def test_a_pair_with_two_edges_counts_as_its_less_trusted_one():
    edges = pd.DataFrame([("A", "B", "prerequisite", "proposed"), ("B", "A", "correlation", "accepted")])
    words = "A → B (proposed, unreviewed) and B ↔ A (accepted)"
    assert links(edges) == {frozenset("AB"): (words, "proposed")}


def test_an_edge_that_was_reversed_is_not_taken_for_its_opposite():
    swapped = LOG.edges.rename(columns={"source": "target", "target": "source"})
    case = replay(fitted(), LOG, VIEW).reviewed(swapped)
    assert dict(case.edges[["kind", "status"]].to_numpy()) == {
        "prerequisite": ABSENT,
        "correlation": "accepted",
    }


def test_attention_says_which_edge_it_lies_on():
    senders = replay(fitted(), answering("q0"), View(1, 1, 1)).senders_at(1)
    assert dict(senders[["sender", "status"]].to_numpy()) == {
        "Sums": "",
        "Ratios": "accepted",
        "Loops": "proposed",
    }


def test_the_page_opens_on_right_and_wrong_answers():
    found = pd.DataFrame({"mixed": [False, True, True], "status": ["accepted", "proposed", ""]})
    assert opening_case(found).name == 2
    log = answering(*["q0"] * 30, "q3", *["q0"] * 30, correct=[1] * 30 + [0] * 31)
    assert View.of_results(log) == View(23, 34, 31, "Speed")


def test_the_span_follows_a_step_beyond_it():
    assert [VIEW.at(step) for step in (1, 9, 10)] == [View(1, 7, 1), View(3, 9, 9), View(4, 10, 10)]


@pytest.mark.slow
@pytest.mark.parametrize("names", [{}, {"Sums": "{Adding}", "Speed": "Sums"}])
def test_a_stored_replay_is_the_live_one_also_after_a_rename(names):
    model = copy(fitted())
    model.curriculum = model.curriculum.renamed(names)
    questions = VALIDATION.questions.assign(
        concepts=[
            "|".join(names.get(tag, tag) for tag in tags.split("|"))
            for tags in VALIDATION.questions["concepts"]
        ]
    )
    course = VALIDATION.explained_by(
        questions, VALIDATION.concepts.replace(names), VALIDATION.edges.replace(names), {}
    )
    for found in found_cases(model, stored(), course.edges).groupby("kind").head(2).itertuples():
        log = course.of_students([found.student])
        view = View.around(found.step, found.concept).within(len(log.answers))
        own = {
            name: table[table["student"] == found.student] if "student" in table else table
            for name, table in stored().items()
        }
        kept, live = stored_replay(model, log, view, own), replay(model, log, view)
        assert kept.focus == found.concept
        assert found.concept in found.finding
        for table in (Case.table, Case.attention_table):
            pd.testing.assert_frame_equal(table(kept), table(live), check_dtype=False, check_like=True)
        assert stored_replay(model, log, replace(view, first=view.step, last=view.step), own) is None


@pytest.mark.slow
@pytest.mark.parametrize("lacking", ["edges", "use of the graph", "a second answer"])
def test_cases_are_found_and_stored_where_there_can_be_no_transfer(lacking):
    model = fitted(graph=False) if lacking == "use of the graph" else fitted()
    if lacking == "edges":
        model = model.without_edges(edge[:2] for edge in model.curriculum.edges)
    log = answering("q0") if lacking == "a second answer" else LOG
    tables = analyse(model, log, [], silent)
    found = found_cases(model, tables, log.edges)
    first = opening_case(found)
    assert TRANSFER not in set(found["kind"])
    view = View.around(first["step"], first["concept"]).within(len(log.answers))
    case = stored_replay(model, log, view, tables)
    assert case.senders_at(view.step).empty == (lacking != "a second answer")
    assert case_figure(case, view.step, relative_load(log)).data
    assert "training or validation" in training_note(tables, log.students[0])
