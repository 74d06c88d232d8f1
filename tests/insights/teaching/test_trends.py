from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.moving_class import CONCEPT, FALL, RECOVERY, RISE, STEADY, Weeks
from ktmodels.insights.teaching import learning_curves as curves
from ktmodels.insights.teaching import trends
from ktmodels.insights.teaching.alerts import RETEACH
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.certainty import SOME, STRONG
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.models.filter.tracer import traced_alone
from tests.insights.teaching.classes import log_of, mostly_right, quiz


def briefing(term, seed=0):
    log = term.log(seed)
    return Briefing(Classwork.of(log, log.classes), traced_alone(log))


def reteach(found):
    return found.alerts[(found.alerts["kind"] == RETEACH) & (found.alerts["concept"] == CONCEPT)]


@pytest.mark.slow
@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    ("term", "verdict", "curve", "how_sure"),
    [
        (Weeks(RISE, 2), trends.ROSE, {curves.RISING}, []),
        (Weeks(FALL, 2), trends.FELL, {curves.FALLING}, [STRONG]),
        (Weeks((0.25,) * 3, 2), trends.NO_CLEAR_CHANGE, {curves.FLAT, curves.UNCLEAR}, [STRONG]),
        (Weeks(STEADY, 2, harder=1.4), trends.MARKS_FELL, {curves.UNCLEAR}, []),
        (Weeks(RECOVERY, 2), trends.MARKS_ROSE, {curves.UNCLEAR}, []),
        (Weeks(RECOVERY, 2, retaught_after=2), trends.ROSE, {curves.RISING}, []),
        (Weeks((0.08, 0.08, 0.35, 0.35), repeated=True), trends.ROSE, {curves.RISING}, [SOME]),
        (Weeks((0.2,)), trends.TOO_EARLY, {curves.FLAT, curves.UNCLEAR}, [SOME]),
    ],
)
def test_every_view_tells_the_same_story(term, verdict, curve, how_sure, dated):
    found = briefing(replace(term, dated=dated))
    assert found.trends.by_concept().at[CONCEPT, "verdict"] == verdict
    if found.changes:
        assert found.changes.concepts.set_index("concept").at[CONCEPT, "verdict"] == verdict
    judged = curves.learning_curves(found.work.log, found.thresholds, found.trends).verdicts
    assert judged.set_index("concept").at[CONCEPT, "verdict"] in curve
    assert reteach(found)["how_sure"].tolist() == how_sure


def test_the_course_has_the_marks_the_reteaching_and_the_heat_map_s_average():
    found = briefing(Weeks(RECOVERY, retaught_after=2))
    points, answers = found.trends.points, found.work.log.answers
    assert points["marks"].tolist() == pytest.approx(answers.groupby("assessment")["correct"].mean().tolist())
    assert points["retaught"].tolist() == [False, False, True]
    assert points["mastery"].iloc[-1] == pytest.approx(found.mastery["mastery"].mean())
    assert found.trends.verdicts["reason"].item().startswith("Since it was retaught, marks went from")


def test_classes_are_judged_each_by_itself():
    found = briefing(Weeks(RISE, classes=2, other_shares=(0.25,) * 4))
    assert found.trends.by_concept().at[CONCEPT, "verdict"] == "“7A”: rose; “7B”: no clear change"
    assert reteach(found)["reason"].item().startswith("In “7B”, ")


@pytest.mark.slow
def test_a_steady_class_is_seldom_said_to_have_changed():
    term = Weeks((0.6,) * 8, 2, balanced=False)
    verdicts = pd.concat(briefing(term, seed).trends.verdicts for seed in range(12))["verdict"]
    assert verdicts.isin([trends.ROSE, trends.FELL]).mean() < 0.06


def test_a_run_that_has_not_seen_the_latest_weeks_still_gives_their_verdict():
    found = briefing(Weeks(RISE))
    log = found.work.log
    stale = traced_alone(log.until(log.now - pd.Timedelta(days=10)))
    pd.testing.assert_frame_equal(replace(found, model=stale).trends.verdicts, found.trends.verdicts)


def test_a_failed_new_topic_is_to_be_retaught_and_its_recovery_is_seen():
    failed = Weeks((0.22,), 2, questions=10)
    assert len(reteach(briefing(failed))) == 1
    recovered = briefing(replace(failed, shares=(0.22, 0.62), retaught_after=1))
    assert recovered.trends.by_concept().at[CONCEPT, "verdict"] == trends.ROSE
    assert reteach(recovered).empty


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_moderate_recovery_is_confirmed_and_never_called_strong_evidence_for_reteaching(seed):
    weeks = [briefing(Weeks((0.27, 0.27, *[0.6] * later), 2), seed) for later in (1, 2, 3)]
    assert [found for found in weeks if STRONG in reteach(found)["how_sure"].tolist()] == []
    assert {found.trends.by_concept().at[CONCEPT, "verdict"] for found in weeks[1:]} == {trends.ROSE}


def test_one_class_s_fall_on_questions_that_others_did_well_on_is_no_hard_quiz():
    found = briefing(Weeks((0.75, 0.75, 0.25), classes=4, other_shares=(0.75,) * 3))
    assert found.trends.by_concept().at[CONCEPT, "verdict"].startswith("“7A”: fell;")


def test_undated_quizzes_whose_long_names_differ_at_the_end_are_told_apart():
    names = [f"{'Year 9 mathematics, autumn term, ' * 2}week {week}" for week in range(3)]
    quizzes = (quiz(week, mostly_right).assign(assessment=name) for week, name in enumerate(names))
    log = log_of(*quizzes, without=["timestamp"])
    points = Briefing(Classwork.of(log, log.classes), traced_alone(log)).trends.points
    assert points["round"].tolist() == [f"“{name}”" for name in names]
