import numpy as np
import pandas as pd
import pytest

from ktmodels.data.log import Log
from ktmodels.errors import TrainingError
from ktmodels.training.splits import POOLING, Split, plan_splits, split_name, with_pooling


def log_of(students, each=10, split=None):
    names = np.repeat([f"s{number}" for number in range(students)], each)
    answers = pd.DataFrame({"student": names, "question": "q", "correct": 1})
    return Log.build(answers if split is None else answers.assign(split=split))


def test_a_large_course_is_split_by_student_whatever_the_order_of_its_rows():
    log = log_of(200)
    final = plan_splits(log, 0).final
    assert [len(final.train), len(final.validation), len(final.scored)] == [140, 20, 40]
    assert {*final.train, *final.validation, *final.scored} == set(log.students)
    assert plan_splits(Log.build(log.answers[::-1]), 0).final == final != plan_splits(log, 1).final


def test_one_class_is_cross_validated_and_then_fitted_whole():
    log = log_of(30)
    plan = plan_splits(log, 0)
    assert set(plan.final.train) == set(log.students)
    assert sorted(student for fold in plan.folds for student in fold.scored) == sorted(log.students)
    assert all(set(fold.train) == set(log.students) - set(fold.scored) for fold in plan.folds)


@pytest.mark.parametrize(("students", "each"), [(4, 50), (10, 2)])
def test_a_tiny_course_says_that_it_cannot_be_scored(students, each):
    plan = plan_splits(log_of(students, each), 0)
    assert not plan.folds
    assert not plan.final.scored
    assert "too small to score" in plan.protocol


def test_a_given_split_is_followed_and_a_divided_student_is_held_out_whole():
    labels = ["train", "train", None, None, "validation", "validation", "train", "test"]
    plan = plan_splits(log_of(4, 2, labels), 0)
    assert plan.final == Split(("s0", "s1"), ("s2",), ("s3",))
    assert len(plan.notes) == 2


def test_without_test_students_the_validation_students_are_scored_with_a_warning():
    plan = plan_splits(log_of(2, 1, ["train", "validation"]), 0)
    assert plan.final == Split(("s0",), ("s1",), ("s1",))
    assert "flatter" in plan.protocol


def test_a_split_that_holds_nobody_out_trains_on_everyone():
    plan = plan_splits(log_of(120, 1, "train"), 0)
    assert (len(plan.final.train), len(plan.folds)) == (120, 1)


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (log_of(3).of_students([]), "no answers"),
        (log_of(3, split="test"), "no student to train on"),
        (log_of(3, split="holdout"), "'holdout'"),
    ],
)
def test_what_cannot_be_split_is_refused(log, cause):
    with pytest.raises(TrainingError, match=cause):
        plan_splits(log, 0)


@pytest.mark.parametrize(
    ("students", "labels", "name"),
    [
        (200, None, "random split"),
        (30, None, "5 folds"),
        (2, None, "not scored"),
        (30, ["train", "test"], "own split"),
        (30, ["train", "validation"], "own split, no test"),
        (200, ["train"], "trial split"),
    ],
)
def test_every_split_has_a_name_and_folds_say_how_they_are_pooled(students, labels, name):
    split = labels and np.repeat(np.resize(labels, students), 10)
    protocol = plan_splits(log_of(students, split=split), 0).protocol
    assert split_name(protocol) == name
    assert (POOLING in protocol) == (name == "5 folds")
    assert with_pooling(protocol.removesuffix(f" {POOLING}")) == protocol == with_pooling(protocol)
