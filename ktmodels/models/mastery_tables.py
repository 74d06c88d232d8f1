"""The three tables of `TracesMastery`, from a model's arrays."""

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.histories import Histories


def mastery_table(
    log: Log, histories: Histories, mastery: np.ndarray, low: np.ndarray, high: np.ndarray
) -> pd.DataFrame:
    """Each array is (students, concepts)."""
    shown = histories.curriculum.shown(log)
    numbers = {"mastery": mastery, "low": low, "high": high, "answers": histories.totals()}
    return pd.DataFrame(
        {
            "student": log.students.repeat(len(shown)),
            "concept": histories.curriculum.concepts.take(np.tile(shown, histories.students)),
            **{column: values[:, shown].ravel() for column, values in numbers.items()},
        }
    )


def history_table(log: Log, histories: Histories, before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
    """Each array lines up with `histories.tagged`."""
    rows, concepts = histories.tagged
    return pd.DataFrame(
        {
            "student": log.answers["student"].array.take(rows),
            "step": histories.step[rows] + 1,
            "question": log.answers["question"].array.take(rows),
            "concept": histories.curriculum.concepts.take(concepts),
            "correct": histories.correct[rows].astype(int),
            "before": before,
            "after": after,
        }
    )


def require_one_student(log: Log) -> None:
    if len(log.students) > 1:
        raise ValueError("A timeline is one student's. Choose one with `log.of_students([student])`.")


def timeline_table(log: Log, histories: Histories, mastery: np.ndarray) -> pd.DataFrame:
    """`mastery` is (steps, concepts)."""
    shown = histories.curriculum.shown(log)
    return pd.DataFrame(
        mastery[:, shown],
        index=pd.RangeIndex(1, len(histories) + 1, name="step"),
        columns=histories.curriculum.concepts.take(shown).rename("concept"),
    )
