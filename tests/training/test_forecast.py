from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ktmodels import read_log, train
from ktmodels.data.log import Log
from ktmodels.data.readers import ReadOptions
from ktmodels.models.bkt import BKT
from ktmodels.training import forecast
from ktmodels.training.checks.courses import course, steps
from tests.training.test_roster import KINDS, newcomers, trained


class OwnModel(BKT):
    """A researcher's, so its open rows are replayed."""


def fitted(kind, model):
    if model == "lens":
        return trained(kind)
    log = KINDS[kind](course())
    split = np.where(log.answers["student"] < "pupil-020", "train", "test")
    log = replace(log, answers=log.answers.assign(split=split))
    return train(log, model, settings=model.quick_settings, device="cpu")


def opened(log, rows):
    gaps = {name: log.answers[name].astype(float).mask(rows) for name in ("correct", "score")}
    return replace(log, answers=log.answers.assign(**gaps))


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("dated", "lens"),
        ("some dates", "lens"),
        pytest.param("some dates", OwnModel, marks=pytest.mark.slow),
    ],
)
def test_an_open_row_gets_a_chance_and_changes_no_other(kind, model, monkeypatch):
    monkeypatch.setattr(forecast, "_ROWS_AT_ONCE", 20)
    run, log = fitted(kind, model), newcomers(kind, 30)
    step, open_steps = steps(log), [0, 3, 4, 9, 29]
    is_open = np.isin(step, open_steps)
    found = run.predict(opened(log, is_open))
    assert found["correct"].isna().sum() == is_open.sum()
    for rows in (~is_open, *(step == own for own in open_steps)):
        alone = run.predict(replace(log, answers=log.answers[~is_open | rows]))
        index = log.answers.index[rows]
        assert found["p"][index].to_numpy() == pytest.approx(alone["p"][index], abs=2e-6)


def test_a_file_of_open_rows_alone_is_predicted_as_for_new_students():
    log = newcomers()
    found = trained().predict(opened(log, np.ones(len(log.answers), bool)))
    assert (found.groupby("question")["p"].agg(np.ptp) < 1e-6).all()


def test_open_rows_cost_lens_no_replay(monkeypatch):
    run, log, read = trained(), newcomers(), []
    chances = run.model.chances
    monkeypatch.setattr(
        run.model, "chances", lambda rows, part: read.append(len(part)) or chances(rows, part)
    )
    assert run.predict(opened(log, steps(log) % 2 == 1))["p"].between(0, 1).all()
    assert read == [len(log.answers)]


@pytest.mark.slow
def test_open_rows_are_no_answers_to_training_or_to_mastery(class_log):
    is_open = steps(class_log) % 4 == 1
    table = opened(KINDS["dated"](class_log), is_open).answers[["student", "question", "correct"]]
    log = read_log(table, options=ReadOptions(keep_unanswered=True))
    answered = Log.build(class_log.answers.loc[~is_open, list(table)], log.questions)
    run, plain = (train(given, settings={"predictor": "filter"}) for given in (log, answered))
    assert run.report.scores == plain.report.scores
    assert run.predict(log)["p"].between(0, 1).all()
    pd.testing.assert_frame_equal(run.mastery(log), plain.mastery(answered))
    pd.testing.assert_frame_equal(run.history(log), plain.history(answered))
