from dataclasses import replace

import pandas as pd
import pytest

from ktmodels.errors import UserError
from ktmodels.training.splits import plan_splits
from ktmodels.training.studies.folds import SCORED, TRAIN, UNUSED, VALIDATION, plan_folds
from ktmodels.training.studies.study import Study
from tests.models.courses import bare, course
from tests.training.studies.small import LOG, LR, PAIR

SEARCHING = Study((replace(LR, trials=2),))


def who(log, fold, role):
    return set(log.answers.loc[fold == role, "student"])


def test_a_large_course_is_split_as_the_trainer_splits_it():
    log = course(120, lengths=(2, 4))
    (fold,), split = plan_folds(replace(PAIR, split_seed=4), log).roles, plan_splits(log, 4).final
    assert [who(log, fold, role) for role in (TRAIN, VALIDATION, SCORED)] == list(
        map(set, vars(split).values())
    )


def test_the_datas_own_test_students_are_kept_but_validation_students_are_never_scored():
    late = LOG.answers["student"] >= "pupil-022"
    for name in ("test", "validation"):
        log = replace(LOG, answers=LOG.answers.assign(split=late.map({True: name, False: "train"})))
        (fold,) = plan_folds(SEARCHING, log).roles
        assert ((fold == SCORED) == late).all() == (name == "test")
        assert who(log, fold, VALIDATION)
        assert who(log, fold, VALIDATION).isdisjoint(who(log, fold, SCORED) | who(log, fold, TRAIN))


def test_folds_score_every_answer_once_and_divide_no_student():
    roles = plan_folds(replace(SEARCHING, split="folds", folds=4), LOG).roles
    assert ((roles == SCORED).sum(axis=0) == 1).all()
    for fold in roles:
        assert (pd.Series(fold).groupby(LOG.answers["student"].to_numpy()).nunique() == 1).all()


def test_in_time_only_answers_known_to_precede_the_cut_are_learned_from():
    times = LOG.answers["timestamp"].mask(LOG.answers.index % 9 == 0)
    study = replace(SEARCHING, split="time", cut="2026-01-12")
    (fold,) = plan_folds(study, replace(LOG, answers=LOG.answers.assign(timestamp=times))).roles
    assert ((fold == UNUSED) == times.isna()).all()
    assert ((fold == SCORED) == (times >= "2026-01-13")).all()


@pytest.mark.parametrize(
    ("changes", "log", "said"),
    [
        ({}, course(3), "at least 5 students"),
        ({}, course(6, lengths=(2, 3)), "to score"),
        ({"split": "folds", "folds": 9}, course(6), "only 6 students"),
        ({"split": "time"}, bare(LOG), "needs answers with times"),
        ({"split": "time", "cut": "2030-01-01"}, LOG, "choose a cut in between"),
    ],
)
def test_a_split_that_cannot_be_made(changes, log, said):
    with pytest.raises(UserError, match=said):
        plan_folds(replace(PAIR, **changes), log)
