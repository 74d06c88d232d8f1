"""The loops clear only what a student moved, so nothing of it may reach the next student."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ktmodels.models.filter.tracer import traced_alone
from ktmodels.models.lens.model import FILTER, Lens, LensSettings
from ktmodels.training.checks.courses import course, steps


def test_students_with_few_answers_get_exactly_what_each_would_alone():
    log = course(8, lengths=(3, 7))
    dated_late = log.answers["timestamp"].mask(steps(log) < 2)
    log = replace(log, answers=log.answers.assign(timestamp=dated_late))
    lens, tracer = Lens(LensSettings(predictor=FILTER)).fit(log), traced_alone(log)
    alone = [log.of_students([student]) for student in log.students]
    assert len(log.edges)
    np.testing.assert_allclose(lens.predict(log), np.concatenate(list(map(lens.predict, alone))), rtol=1e-12)
    for table in (tracer.history, lambda some: tracer.mastery(some, log.now)):
        pd.testing.assert_frame_equal(table(log), pd.concat(map(table, alone), ignore_index=True), rtol=1e-12)
