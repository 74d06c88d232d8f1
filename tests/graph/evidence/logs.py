"""Logs from a logistic model, which shares nothing with the simulator."""

import numpy as np
import pandas as pd
from scipy.special import expit

from ktmodels.data.log import Log


def logistic_log(students=400, concepts=10, questions=4, *, seed=0, easiness=0.5, spread=1.2, link=0.0):
    """Concepts c0, c1... are answered in turn. With `link`, a knack for c0 carries over to c1."""
    random = np.random.default_rng(seed)
    knack = random.normal(0, 1, (students, concepts))
    knack[:, 1] += link * knack[:, 0]
    logit = random.normal(0, spread, (students, 1)) + np.repeat(knack, questions, axis=1)
    logit += random.normal(easiness, 0.7, concepts * questions)
    student, question = np.indices(logit.shape).reshape(2, -1)
    answers = pd.DataFrame(
        {
            "student": pd.Series(student).map("s{}".format),
            "question": pd.Series(question).map("q{}".format),
            "correct": (random.random(logit.shape) < expit(logit)).ravel().astype("int8"),
            "timestamp": pd.to_datetime(question, unit="D", utc=True),
        }
    )
    tags = [(f"q{number}", f"c{number // questions}") for number in range(concepts * questions)]
    return Log.build(answers, pd.DataFrame(tags, columns=["question", "concepts"]))


def edges(*pairs, kind="prerequisite", status="accepted"):
    names = [(f"c{source}", f"c{target}") for source, target in pairs]
    return pd.DataFrame(names, columns=["source", "target"]).assign(kind=kind, status=status)
