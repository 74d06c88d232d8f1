from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.alerts import HARDER, LARGE_DROP, ever_called_slipping, newly_flagged, slippers_found
from benchmarks.weekly_quizzes import Term
from ktmodels.insights.teaching.alerts import HELD_BACK, INACTIVE, RETEACH, SLIPPING, STUCK
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.changes import FELL
from ktmodels.insights.teaching.classwork import Classwork
from tests.insights.teaching.classes import MONDAY, ShareOfMarks, log_of, mostly_right, quiz


def found(log, classes=None):
    table = Briefing(Classwork.of(log, classes), ShareOfMarks()).alerts
    assert table["reason"].all()
    assert table["how_sure"].all()
    return {tuple(row) for row in table[["kind", "student", "concept"]].to_numpy()}


def reason_for(kind, log):
    return Briefing(Classwork.of(log), ShareOfMarks()).alerts.set_index("kind").loc[kind, "reason"]


def but_s0(credit):
    return lambda s, q: credit if s == 0 else mostly_right(s, q)


USUAL = [quiz(week, mostly_right) for week in range(3)]


@pytest.mark.parametrize("without", [[], ["timestamp"]])
def test_a_student_who_falls_behind_classmates_is_slipping(without):
    assert found(log_of(*USUAL, quiz(3, but_s0(0), "B"), without=without)) == {(SLIPPING, "s0", "")}


def test_a_student_has_the_same_alerts_alone_as_among_the_class():
    log = log_of(*USUAL, *(quiz(week, but_s0(0), "B", students=19) for week in (3, 4)))
    briefing = Briefing(Classwork.of(log), ShareOfMarks())
    own = {student: briefing.alerts_of(student).to_numpy().tolist() for student in ("s0", "s1", "s19")}
    assert [bool(rows) for rows in own.values()] == [True, False, True]
    for student, rows in own.items():
        assert rows == briefing.alerts[briefing.alerts["student"] == student].to_numpy().tolist()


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
    assert found(log, pd.Series(["x"] * 5 + ["y"] * 15, index=log.students)) == {(RETEACH, "", "B")}


def test_no_alert_comes_from_too_few_answers_or_classmates():
    assert found(log_of(*USUAL, quiz(3, lambda s, q: s > 10, "B", questions=2))) == set()
    assert found(log_of(*(quiz(week, lambda s, q: s > 1, students=4) for week in range(3)))) == set()


def test_stuck_takes_a_second_round_and_ends_on_catching_up():
    first = quiz(0, but_s0(0), questions=12)
    assert found(log_of(first)) == set()
    assert found(log_of(first, quiz(1, but_s0(0)))) == {(STUCK, "s0", "")}
    assert found(log_of(first, quiz(1, but_s0(1), questions=9))) == set()


def test_a_long_lag_is_forgiven_once_the_latest_answers_keep_up():
    behind = [quiz(week, but_s0(0), questions=12) for week in range(4)]
    assert found(log_of(*behind, quiz(4, mostly_right, questions=12))) == set()


def test_one_weak_concept_among_good_work_is_not_stuck():
    weak = [quiz(week, but_s0(0)) for week in range(2)]
    good = [quiz(week, but_s0(1), "B", questions=18) for week in range(2)]
    assert found(log_of(*weak, *good)) == set()


def test_stuck_names_the_concepts_to_begin_with():
    log = log_of(quiz(0, but_s0(1), "B"), *(quiz(week, but_s0(0), questions=12) for week in range(2)))
    assert reason_for(STUCK, log).endswith("Above all on “A”.")


def with_maxima(answers, maxima):
    """The quiz with its questions out of so many marks."""
    most = np.resize(maxima, len(answers))
    return answers.assign(score=answers["score"] * most, max_score=most.astype(float))


@pytest.mark.parametrize(("kind", "earlier"), [(SLIPPING, 3), (STUCK, 0)])
def test_alerts_test_and_quote_shares_of_the_marks(kind, earlier):
    def right_on(questions):
        def credit(s, q):
            return q % 5 in questions if s == 0 else (s + q) % 10 != 0

        weeks = range(earlier, earlier + (1 if earlier else 2))
        latest = (with_maxima(quiz(week, credit, questions=20), [1, 1, 1, 6, 6]) for week in weeks)
        return log_of(*(quiz(week, but_s0(1), questions=12) for week in range(earlier)), *latest)

    assert reason_for(kind, right_on([0, 1, 2])).startswith("Earned 20% of the marks")
    assert found(right_on([3, 4])) == set()


def test_the_scale_of_a_quiz_changes_no_alert():
    last = quiz(3, but_s0(0), "B")
    assert reason_for(SLIPPING, log_of(*USUAL, with_maxima(last, [50]))) == reason_for(
        SLIPPING, log_of(*USUAL, last)
    )


def test_a_right_or_wrong_quiz_after_finely_marked_work_is_allowed_its_luck():
    essays = (quiz(week, lambda s, q: 0.7 + 0.01 * ((s + q) % 3)) for week in range(3))
    assert found(log_of(*essays, quiz(3, lambda s, q: q < 3 + s % 4))) == set()


def test_those_who_lost_ground_are_those_who_are_slipping():
    briefing = Briefing(Classwork.of(Term(slippers=6, drop=LARGE_DROP).log(0)), ShareOfMarks())
    fell = briefing.changes.movers.set_index("direction").loc[[FELL], "reason"]
    assert fell.tolist() == briefing.alerts.set_index("kind").loc[[SLIPPING], "reason"].tolist()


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


@pytest.mark.slow
@pytest.mark.parametrize("term", [Term(students=300), Term(students=300, partial_credit=True)])
def test_in_simulation_few_are_ever_called_slipping_in_ten_steady_weeks(term):
    assert np.mean([ever_called_slipping(term, seed) for seed in range(3)]) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "least"),
    [(Term(), 0.4), (Term(weeks=7, slipping_weeks=2), 0.65), (Term(partial_credit=True), 0.75)],
)
def test_in_simulation_slipping_finds_large_falls(term, least):
    assert np.mean([slippers_found(replace(term, drop=LARGE_DROP), seed) for seed in range(20)]) >= least


@pytest.mark.slow
def test_in_simulation_a_harder_quiz_newly_flags_at_most_one_student_in_twenty():
    flagged = pd.DataFrame(newly_flagged(Term(students=120, harder=HARDER), seed) for seed in range(4))
    assert (flagged.mean() <= 0.05).all()
