"""The shortcuts that keep a deep graph quick must change no path."""

from functools import cache

import pandas as pd
import pytest

from benchmarks.shapes.courses import Course
from ktmodels import read_log
from ktmodels.models.filter.tracer import traced_alone
from ktmodels.planning import choice, goals, path
from ktmodels.planning.planner import Planner
from ktmodels.planning.request import Request

pytestmark = pytest.mark.slow


@cache
def planned(shape, size):
    course = Course(shape, size, None)
    log = read_log(course.answers, questions=course.tables.questions, edges=course.tables.edges)
    planner = Planner.fit(log, traced_alone(log))
    return planner, planner.learners(log.of_students(log.students[:4]), log.now), course.last_concept


@pytest.mark.parametrize(("shape", "size"), [("deep", 0.22), ("dense", 1.8)])
def test_a_path_is_the_one_that_searching_every_goal_and_question_gives(shape, size, monkeypatch):
    planner, learners, last = planned(shape, size)
    wishes = {}, {"goals": (last,)}, {"shaky": 0.2, "secure": 0.45}, {"excluded": ("q2", "q3", "q4", "q5")}
    requests = [Request(steps=4, **each) for each in wishes]

    def paths():
        return [path.plan_path(planner, learner, request) for learner in learners for request in requests]

    quick = paths()
    monkeypatch.setattr(choice, "_within_reach", lambda scope, questions, horizon: questions)
    monkeypatch.setattr(goals._Frontier, "opens", lambda *_: True)
    assert any(len(each.goals) > 20 for each in quick)
    assert any(len(each.steps) for each in quick)
    for found, expected in zip(quick, paths(), strict=True):
        pd.testing.assert_frame_equal(found.steps, expected.steps, check_exact=True)
        assert (found.goals, found.notes) == (expected.goals, expected.notes)


def test_a_chain_whose_start_is_excluded_is_not_searched_for_each_goal(monkeypatch):
    planner, (learner, *_), _ = planned("deep", 1)
    searches, first_asking = [], path._first_asking
    monkeypatch.setattr(path, "_first_asking", lambda *given: searches.append(1) or first_asking(*given))
    found = path.plan_path(planner, learner, Request(excluded=("q0",), steps=3))
    assert (found.ending, len(found.goals) > 20) == (path.BLOCKED, True)
    assert len(searches) <= 4
