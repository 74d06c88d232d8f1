"""The examples and tables of docs/reference/analyses.md."""

import pandas as pd
import plotly.graph_objects as go
import pytest

from ktmodels.errors import UserError
from ktmodels.insights.research import cases, gates, relative_load
from ktmodels.insights.research.runs import held_out_students
from ktmodels.plots import studies
from ktmodels.plots.cases import case_figure
from tests.plots.gallery import manual

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def made():
    return manual()


def test_each_example_draws_a_figure(made):
    assert len(made.figures) == 5
    assert all(isinstance(figure, go.Figure) and figure.data for figure in made.figures)
    assert "Year 9 science" in made.html


def test_the_held_out_students_are_those_that_the_run_was_scored_on(made):
    held_out = held_out_students(made.run, made.log)
    assert f"scored on {len(held_out)} test students" in made.run.report.protocol
    predicted = made.run.predict(made.log.of_students(held_out))
    rmse = ((predicted["correct"] - predicted["p"]) ** 2).mean() ** 0.5
    assert rmse == pytest.approx(made.run.report.scores["rmse"], abs=1e-6)


def test_another_log_must_say_who_is_held_out(made):
    some = made.log.of_students(made.students[:2])
    with pytest.raises(UserError, match="held_out="):
        cases.find_cases(made.run, some)
    with pytest.raises(UserError, match="no student “nobody”"):
        cases.find_cases(made.run, some, held_out=["nobody"])
    found = cases.find_cases(made.run, some, held_out=some.students[:1])
    assert set(found["student"]) == {some.students[0]}


def test_a_what_if_changes_only_what_follows_the_flipped_answer(made):
    student = made.students[0]
    actual = cases.case_study(made.run, made.log, student, 4, span=(2, 6))
    changed = cases.case_study(made.run, made.log, student, 4, span=(2, 6), flipped=[4])
    moved = (changed.mastery - actual.mastery).abs().max(axis=1) > 1e-6
    assert moved[moved].index.tolist() == [4, 5, 6]
    assert case_figure(changed, 4, relative_load.relative_load(made.log, [student]), against=actual).data


def test_load_is_summed_up_alike_from_answers_and_from_their_tally(made):
    each, tally = relative_load.relative_load(made.log), relative_load.fit_index(made.log).tally(made.log)
    for summary in (relative_load.group_profiles, relative_load.load_distribution):
        pd.testing.assert_frame_equal(summary(each), summary(tally))


def test_mistakes_are_refused_with_their_cure(made):
    for mistake, cure in (
        (lambda: gates.modality_gates(made.run, made.log), "lt-mkt has no modality gates.*cahf-lg"),
        (lambda: cases.case_study(made.run, made.log, "nobody", 1), "no student"),
        (lambda: cases.case_study(made.run, made.log, made.students[0], 0), "steps run from 1"),
        (lambda: cases.case_study(made.run, made.log, made.students[0], 10**6), "steps run from 1"),
        (lambda: studies.slices(made.results["slices"], "colour"), "no slices by colour"),
        (lambda: studies.sensitivity(made.results["sensitivity"]), "varies no setting"),
    ):
        with pytest.raises(UserError, match=cure):
            mistake()
