from functools import cache

import numpy as np
import pandas as pd
import pytest

from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.insights.research import load_kinds as kinds_of_load
from ktmodels.insights.research.load_kinds import (
    basis_sentence,
    inputs_sentence,
    kind_names,
    students_most_in,
)
from ktmodels.plots.load import COLOURINGS, kind_rates, kinds_map

EASY, HARD, HINTED = "Easy questions answered quickly", "Hard questions answered slowly", "with hints"


def planted(students=30):
    """Ten easy, quick questions and ten hard, slow ones. s0 to s5 take hints on the hard ones."""
    random = np.random.default_rng(0)
    student, question = (values.ravel() for values in np.indices((students, 20)))
    hard = question >= 10
    return pd.DataFrame(
        {
            "student": [f"s{number}" for number in student],
            "question": [f"q{number}" for number in question],
            "correct": (random.random(len(hard)) < np.where(hard, 0.2, 0.9)).astype(int),
            "seconds": np.where(hard, 90, 10) * random.lognormal(0, 0.1, len(hard)),
            "hints": 3 * (hard & (student < 6)),
            "split": "train",
        }
    )


def kinds_in(answers):
    return kinds_of_load.load_kinds(Log.build(answers), quick=True)


@cache
def found():
    return kinds_in(planted())


@pytest.mark.slow
def test_planted_kinds_are_found_named_and_counted():
    kinds, answers = found()["kinds"].set_index("name"), planted()
    hinted = kinds[kinds.index.str.endswith(HINTED)]
    assert set(kinds.index) - set(hinted.index) == {EASY, HARD}
    assert (kinds.loc[[EASY, HARD], "answers"].tolist(), hinted["answers"].item()) == ([300, 240], 60)
    assert kinds.at[EASY, "right"] == pytest.approx(answers.loc[answers["seconds"] < 30, "correct"].mean())
    assert kinds.at[EASY, "low"] < 0.9 < kinds.at[EASY, "high"] < 1
    assert kinds["stability"].min() > 0.9
    most = students_most_in(found()["students"], hinted["cluster"].item())
    assert (most["student"].tolist(), set(most["share"])) == ([f"s{n}" for n in range(6)], {0.5})
    assert inputs_sentence(found()) == "Answers are laid out by difficulty, time taken and hints."
    assert "not telling answers apart: coverage and switches of domain" in basis_sentence(found())


@pytest.mark.slow
def test_neither_ids_nor_the_order_of_students_change_the_map():
    answers = planted().sort_values("student", ascending=False, kind="stable")
    other = kinds_in(answers.assign(student="x" + answers["student"].str[::-1]))
    pd.testing.assert_frame_equal(other["kinds"], found()["kinds"])
    assert np.allclose(other["points"][["x", "y"]], found()["points"][["x", "y"]], atol=1e-3)


@pytest.mark.slow
def test_every_kind_is_in_the_key_of_the_figures():
    names = {f"{row.cluster}. {row.name}" for row in found()["kinds"].itertuples()}
    assert {trace.name for trace in kinds_map(found()).data if trace.name} == names
    assert len(kind_rates(found()["kinds"]).data) == len(names)
    for colouring in COLOURINGS:
        marks = [trace for trace in kinds_map(found(), colouring).data if trace.mode == "markers"]
        assert sum(len(trace.x) for trace in marks) == 600


def test_a_question_seen_once_is_not_hard_because_it_was_missed():
    answers = planted()[["student", "question", "correct", "split"]]
    with pytest.raises(UserError, match="don't differ"):
        kinds_in(answers.assign(question=answers["student"] + answers["question"]))


def test_a_tiny_course_is_refused():
    with pytest.raises(UserError, match="too small"):
        kinds_in(planted(2))


def test_a_name_holds_for_most_of_its_answers():
    scores = pd.DataFrame(
        {
            "difficulty": [1, 1, 1, -1, -1, -1, 0, 0, 0],
            "switches": [2, 2, np.nan, 0, 0, 0, 0, 0, 0],
            "hints": [-0.5, -0.5, -0.5, 2, 2, 2, 3, -0.1, -0.1],
        }
    )
    assert kind_names(scores, pd.Series(np.arange(9) // 3)).tolist() == [
        "Hard questions after switching",
        "Easy questions with hints",
        "Ordinary questions",
    ]


def test_an_interval_widens_when_students_differ_and_is_left_out_for_a_few():
    students = np.arange(400) // 20
    alike, apart = (
        kinds_of_load._success(pd.DataFrame({"cluster": 1, "student": students, "correct": correct})).iloc[0]
        for correct in (np.arange(400) % 2, students % 2)
    )
    assert (alike["low"], apart["low"]) == pytest.approx((0.448, 0.284), abs=0.002)
    few = pd.DataFrame({"cluster": 1, "student": students % 2, "correct": 1})
    assert kinds_of_load._success(few)["low"].isna().all()


def test_two_answers_of_two_do_not_come_first():
    students = pd.DataFrame(
        {"student": ["a", "b"], "cluster": 1, "answers": [2, 80], "all_answers": [2, 100]}
    )
    assert students_most_in(students, 1)["student"].tolist() == ["b", "a"]
