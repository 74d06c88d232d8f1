"""A tiny course in which one column tells of the next result."""

from functools import cache

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.cahf_lg.model import CahfLg
from ktmodels.models.settings import parse_settings

COLUMNS = {"code": "compiles", "hints": "hints", "affect": "bored", "behaviour": "signal_pupil"}
QUICK = {**CahfLg.quick_settings, "epochs": 3, "learning_rate": 0.02}
_STUDENTS, _STEPS = 60, 30


def course(telling, noisy, seed=0):
    """`telling` shows whether the student is about to have a bad moment, which results alone can't."""
    random, size = np.random.default_rng(seed), _STUDENTS * _STEPS
    bad_moment = random.random(size) < 0.4
    answers = {
        "student": [f"s{seed}-{row // _STEPS}" for row in range(size)],
        "question": [f"q{number}" for number in random.integers(0, 4, size)],
        "correct": (random.random(size) < np.where(bad_moment, 0.2, 0.85)).astype("int8"),
        COLUMNS[telling]: np.roll(bad_moment, -1) * 1.0,
        COLUMNS[noisy]: (random.random(size) < 0.4) * 1.0,
    }
    questions = pd.DataFrame({"question": ["q0", "q1", "q2"], "concepts": ["Sums", "Sums", "Speed"]})
    concepts = pd.DataFrame({"concept": ["Sums", "Speed"], "domain": ["Maths", "Physics"]})
    return Log.build(pd.DataFrame(answers), questions, concepts)


@cache
def fitted(telling, noisy):
    return CahfLg(parse_settings(CahfLg, QUICK)).fit(course(telling, noisy), course(telling, noisy, seed=1))
