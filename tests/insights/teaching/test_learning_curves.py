import numpy as np
import pandas as pd
import pytest

from ktmodels.data.log import Log
from ktmodels.insights.teaching import learning_curves as curves
from ktmodels.insights.teaching.levels import Thresholds


def practise(start, gain, *, students=120, easiness=None, shuffled=True, leave_after=None):
    """The chance of a right answer goes from `start` to `start + gain` over eight answers."""
    random, rows = np.random.default_rng(0), []
    for student in range(students):
        own = random.uniform(-0.1, 0.1) if leave_after is None else (0.3 if student % 2 else -0.3)
        order = random.permutation(8) if shuffled else np.arange(8)
        for place, question in enumerate(order[:leave_after] if own > 0 else order):
            chance = start + own + gain * np.log(place + 1) / np.log(8) + (easiness or [0] * 8)[question]
            rows.append((f"s{student}", f"q{question}", int(random.random() < chance)))
    answers = pd.DataFrame(rows, columns=["student", "question", "correct"])
    log = Log.build(answers, answers[["question"]].drop_duplicates().assign(concepts="A"))
    return curves.learning_curves(log, Thresholds())


@pytest.mark.parametrize(
    ("start", "gain", "verdict"),
    [
        (0.4, 0.35, curves.RISING),
        (0.7, -0.35, curves.FALLING),
        (0.4, 0, curves.FLAT),
        (0.88, 0, curves.HIGH),
    ],
)
def test_a_planted_trend_gets_its_verdict(start, gain, verdict):
    found = practise(start, gain).verdicts.iloc[0]
    assert found["verdict"] == verdict
    assert found["low"] - 0.03 < gain < found["high"] + 0.03
    assert "same order" not in found["guidance"]


def test_strong_students_leaving_early_is_no_fall():
    found = practise(0.5, 0, leave_after=3)
    assert found.points["marks"].iloc[-1] < found.points["marks"].iloc[0] - 0.2
    assert found.verdicts["verdict"].item() != curves.FALLING


def test_one_hard_last_question_is_no_fall():
    found = practise(0.65, 0, easiness=[0, 0.1, -0.1, 0, 0.1, 0, 0.1, -0.5], shuffled=False)
    assert found.verdicts["verdict"].item() == curves.UNCLEAR


def test_a_rise_over_questions_in_one_order_says_that_they_may_be_easier():
    assert "may just be easier" in practise(0.3, 0.5, shuffled=False).verdicts["guidance"].item()


def test_a_few_students_get_a_curve_and_no_verdict():
    found = practise(0.2, 0.7, students=6)
    assert (len(found.points), found.verdicts["verdict"].item()) == (8, curves.TOO_FEW)
