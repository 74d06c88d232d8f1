import numpy as np
import pandas as pd
import pytest

from benchmarks.alerts import HARDER, LARGE_DROP, newly_flagged, slippers_found
from benchmarks.weekly_quizzes import Term
from ktmodels.insights.teaching.alerts import HELD_BACK, INACTIVE, RETEACH, SLIPPING, STUCK, alerts
from ktmodels.insights.teaching.classwork import Classwork
from tests.insights.teaching.classes import MONDAY, levels_of, log_of, mostly_right, quiz


def found(log, classes=None):
    table = alerts(Classwork.of(log, classes), levels_of(log))
    assert table["reason"].all()
    assert table["how_sure"].all()
    return {tuple(row) for row in table[["kind", "student", "concept"]].to_numpy()}


def but_s0(credit):
    return lambda s, q: credit if s == 0 else mostly_right(s, q)


USUAL = [quiz(week, mostly_right) for week in range(3)]


@pytest.mark.parametrize("without", [[], ["timestamp"]])
def test_a_student_who_falls_behind_classmates_is_slipping(without):
    assert found(log_of(*USUAL, quiz(3, but_s0(0), "B"), without=without)) == {(SLIPPING, "s0", "")}


def test_slipping_needs_no_dates_or_quizzes():
    log = log_of(*USUAL, quiz(3, but_s0(0), "B", questions=10), without=["timestamp", "assessment"])
    assert found(log) == {(SLIPPING, "s0", "")}


def test_slipping_ends_with_a_recovery_and_is_not_seen_beforehand():
    log = log_of(*USUAL, quiz(3, but_s0(0), "B", questions=12), quiz(4, but_s0(1)))
    assert found(log) == found(log.until(MONDAY + pd.Timedelta(weeks=2))) == set()


def test_a_quiz_that_all_fail_flags_the_concept_and_no_student():
    assert found(log_of(*USUAL, quiz(3, lambda s, q: not mostly_right(s, q), "B"))) == {(RETEACH, "", "B")}


def test_students_are_judged_within_their_own_class():
    log = log_of(*USUAL, quiz(3, lambda s, q: s >= 5, "B"))
    assert (SLIPPING, "s0", "") in found(log)
    assert found(log, pd.Series(["x"] * 5 + ["y"] * 15, index=log.students)) == set()


def test_no_alert_comes_from_too_few_answers_or_classmates():
    assert found(log_of(*USUAL, quiz(3, lambda s, q: s > 10, "B", questions=2))) == set()
    assert found(log_of(*(quiz(week, lambda s, q: s > 1, students=4) for week in range(3)))) == set()


def test_stuck_takes_a_second_round_and_ends_on_catching_up():
    first = quiz(0, but_s0(0), questions=12)
    assert found(log_of(first)) == set()
    assert found(log_of(first, quiz(1, but_s0(0)), quiz(0, but_s0(1), "B", questions=18))) >= {
        (STUCK, "s0", "A")
    }
    assert found(log_of(first, quiz(1, but_s0(1), questions=9))) == set()


def test_a_student_can_be_stuck_on_everything_with_few_answers_on_each_concept():
    quizzes = (quiz(week, but_s0(0), f"C{week}", questions=2) for week in range(8))
    assert found(log_of(*quizzes)) == {(STUCK, "s0", "")}


@pytest.mark.parametrize(
    ("status", "expected"), [("accepted", {(HELD_BACK, "s0", "A")}), ("proposed", set())]
)
def test_held_back_names_the_deepest_accepted_prerequisite(status, expected):
    quizzes = (quiz(0, but_s0(0), concept) for concept in "ABC")
    assert found(log_of(*quizzes, edges=[("A", "B", status), ("B", "C", status)])) == expected


def test_a_weak_prerequisite_holds_nothing_back_that_goes_well():
    log = log_of(quiz(0, but_s0(0)), quiz(0, but_s0(1), "B"), edges=[("A", "B", "accepted")])
    assert found(log) == set()


def test_inactive_takes_two_rounds_that_most_of_the_class_took():
    once = [*USUAL, quiz(3, but_s0(None))]
    assert found(log_of(*once, quiz(4, mostly_right, students=20).query("student == 's1'"))) == set()
    log = log_of(*once, quiz(9, but_s0(None)))
    roster = pd.Series("", index=[*log.students, "never came"])
    assert found(log, roster) == {(INACTIVE, "s0", ""), (INACTIVE, "never came", "")}


def test_in_simulation_slipping_finds_most_large_falls_and_about_half_of_moderate_ones():
    for term, least in ((Term(drop=LARGE_DROP), 0.5), (Term(slipping_weeks=2), 0.4)):
        assert np.mean([slippers_found(term, seed) for seed in range(10)]) > least


def test_in_simulation_a_harder_quiz_newly_flags_at_most_one_student_in_twenty():
    flagged = pd.DataFrame(newly_flagged(Term(students=120, harder=HARDER), seed) for seed in range(4))
    assert (flagged.mean() <= 0.05).all()
