import numpy as np
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.jobs import training
from ktmodels.jobs.training import refresh_course
from ktmodels.store import reviewing
from ktmodels.store.erasing import delete_student
from ktmodels.store.run_files import open_run
from ktmodels.store.run_rows import TRAINED, UPDATED
from ktmodels.store.shown_runs import is_behind, published_run

pytestmark = pytest.mark.slow

NEWCOMERS = "student,question,correct,timestamp,concepts,split\n" + "\n".join(
    f"{student},{question},{correct},2026-03-08T10:00:00Z,C,{split}"
    for student, split in (("s1", ""), ("new 1", ""), ("new 2", "train"), ("new 3", "test"))
    for question, correct in (("easy", 1), ("hard", 0))
)


@pytest.fixture
def first(workspace, monkeypatch):
    """The first run of a course that counts as large."""
    monkeypatch.setattr(training, "LEAST_ANSWERS_TO_UPDATE", 600)
    add(workspace, quiz(110))
    return refreshed(workspace)


def refreshed(workspace):
    return refresh_course(workspace, now(workspace).course.key)


def ids(workspace, keys):
    return set(now(workspace).roster.set_index("key")["id"][keys])


def test_a_small_course_is_trained_again(workspace):
    add(workspace, quiz())
    refreshed(workspace)
    add(workspace, quiz(2, day=8))
    assert refreshed(workspace).origin == TRAINED


def test_a_large_course_that_grew_is_updated_and_says_so(workspace, first):
    for text in (NEWCOMERS, quiz(5, day=9)):
        add(workspace, text)
        assert is_behind(workspace, first.course)
        run = refreshed(workspace)
        assert (first.origin, run.origin) == (TRAINED, UPDATED)
        assert published_run(workspace, now(workspace).course) == run
        assert not is_behind(workspace, first.course)
        assert run.report.scores == first.report.scores
        assert run.report.protocol.count("not scored again") == 1
    assert np.isfinite(now(workspace).predict(run, now(workspace).log)["p"]).all()
    mastery = now(workspace).mastery(run).set_index(["student", "concept"])
    assert mastery.loc[("new 3", "C"), "answers"] == 2


def test_an_update_learns_from_new_students_and_from_nobody_held_out(workspace, first):
    add(workspace, NEWCOMERS)
    run = refreshed(workspace)
    seen = ids(workspace, run.seen_students)
    assert seen == ids(workspace, first.seen_students) | {"new 1", "new 2"}
    assert len(run.seen_students) == len(seen) == 90
    assert open_run(workspace, run).model.rates.answers.sum() == len(now(workspace).log_for(seen).answers)


def test_growth_counts_from_the_last_full_training(workspace, first):
    origins = []
    for day in (8, 9, 10):
        add(workspace, quiz(30, day=day))
        origins.append(refreshed(workspace).origin)
    assert origins == [UPDATED, TRAINED, UPDATED]


def test_nothing_is_inherited_from_before_a_deletion(workspace, first):
    delete_student(workspace, first.course, first.seen_students[0])
    add(workspace, quiz(1, day=8).replace("s0", "new"))
    assert refreshed(workspace).origin == TRAINED


def test_a_corrected_key_takes_a_full_training(workspace, first):
    add(workspace, quiz(110).replace(",q5,0,", ",q5,1,"), repeats="regrade")
    assert len(now(workspace).log.answers) == first.report.answers
    assert refreshed(workspace).origin == TRAINED


def test_an_export_that_repeats_earlier_weeks_is_still_an_update(workspace, first):
    add(workspace, quiz(110) + "\n" + quiz(5, day=9).partition("\n")[2])
    assert refreshed(workspace).origin == UPDATED


def test_a_student_who_is_later_marked_for_testing_is_unlearned(workspace, first):
    student = min(ids(workspace, first.seen_students))
    add(workspace, f"student,question,correct,timestamp,split\n{student},q0,1,2026-03-09T10:00:00Z,test")
    assert student not in ids(workspace, refreshed(workspace).seen_students)


def test_a_new_edge_between_known_concepts_takes_a_full_training(workspace, first):
    reviewing.add_edge(workspace, first.course, "Reviewer 1", "A", "B", "prerequisite", "")
    assert refreshed(workspace).origin == TRAINED


def test_a_run_does_not_name_a_student_who_was_deleted_while_it_trained(workspace):
    add(workspace, quiz())
    gateway = now(workspace)
    waiting = [gateway.roster["key"].iloc[0]]

    def delete_once(step):
        while waiting:
            delete_student(workspace, gateway.course.key, waiting.pop())

    run = refresh_course(workspace, gateway.course.key, delete_once)
    assert set(run.seen_students) == set(now(workspace).roster["key"])
    assert is_behind(workspace, gateway.course.key)
