from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ktmodels.training.forecast import forecast
from tests.models.courses import steps


def opened(log, rows):
    gaps = {name: log.answers[name].astype(float).mask(rows) for name in ("correct", "score")}
    return replace(log, answers=log.answers.assign(**gaps))


def test_without_open_rows_it_is_the_runs_prediction(class_run, class_log):
    pd.testing.assert_frame_equal(forecast(class_run, class_log), class_run.predict(class_log))


def test_an_open_row_gets_a_chance_and_changes_no_other(class_run, class_log):
    step = steps(class_log)
    is_open = np.isin(step, [3, 4, 9])
    found = forecast(class_run, opened(class_log, is_open))
    assert found["correct"].isna().sum() == is_open.sum()
    for rows in (~is_open, step == 3, step == 4, step == 9):
        alone = class_run.predict(replace(class_log, answers=class_log.answers[~is_open | rows]))
        index = class_log.answers.index[rows]
        assert found["p"][index].to_numpy() == pytest.approx(alone["p"][index], abs=1e-6)


def test_a_file_of_open_rows_alone_is_predicted_as_for_new_students(class_run, class_log):
    log = class_log.of_students(class_log.students[:2])
    found = forecast(class_run, opened(log, np.ones(len(log.answers), bool)))
    assert (found.groupby("question")["p"].agg(np.ptp) < 1e-6).all()
