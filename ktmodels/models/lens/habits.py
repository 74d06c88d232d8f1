"""How answers are usually given, so that an unusual pause, duration or need for hints stands out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.models.contract import Learned
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories
from ktmodels.models.residuals import pauses

_COLUMNS = ("seconds", "hints", "attempts", "reported_load")
# The pause before the answer, its partial credit, and those columns.
SIGNS = 2 + len(_COLUMNS)

# The course's mean counts for as much as this many of a question's own answers.
_PRIOR = 3
_MOST_UNUSUAL = 2.0
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True, eq=False)
class Habits:
    usual: np.ndarray  # (SIGNS, trained questions + 1): the last is for any other question
    scale: np.ndarray  # 0 for a sign that was absent or constant, which no weight can have learned to read

    @classmethod
    def fit(cls, answers: pd.DataFrame, histories: Histories) -> Self:
        size = histories.curriculum.trained_questions + 1
        usual, scale = np.zeros((SIGNS, size)), np.zeros(SIGNS)
        for sign, values in enumerate(_signs(answers, histories)):
            known = np.isfinite(values)
            question, values = histories.question[known], values[known]
            if values.size and values.std() > _LEAST_SPREAD:
                total = np.bincount(question, values, size) + _PRIOR * values.mean()
                usual[sign] = total / (np.bincount(question, minlength=size) + _PRIOR)
                scale[sign] = 1 / values.std()
        return cls(usual, scale)

    def updated(self, answers: pd.DataFrame, histories: Histories) -> Self:
        """On the same scale, which is the one that the weights learned to read."""
        return replace(self, usual=self.fit(answers, histories).usual)

    @property
    def dated(self) -> bool:
        return bool(self.scale[0])

    def unusual(self, answers: pd.DataFrame, histories: Histories) -> np.ndarray:
        """(SIGNS, answers), in standard deviations, or 0 where unknown. Only the pause is known ahead."""
        question = histories.question.clip(max=histories.curriculum.trained_questions)
        away = np.zeros((SIGNS, len(histories)))
        for sign, values in enumerate(_signs(answers, histories)):
            if self.scale[sign]:
                away[sign] = np.nan_to_num((values - self.usual[sign, question]) * self.scale[sign])
        return away.clip(-_MOST_UNUSUAL, _MOST_UNUSUAL)

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def restore(cls, learned: Learned, curriculum: Curriculum) -> Self:
        return cls(
            learned.array("usual", SIGNS, curriculum.trained_questions + 1), learned.array("scale", SIGNS)
        )


def _signs(answers: pd.DataFrame, histories: Histories) -> Iterator[np.ndarray]:
    yield pauses(histories)
    # A right answer has no partial credit to speak of, and a file without scores says nothing of it.
    yield np.where((histories.correct == 0) & ("score" in answers), histories.credit, np.nan)
    absent = np.full(len(answers), np.nan)
    for column in _COLUMNS:
        yield np.log1p(answers[column].to_numpy(float).clip(0)) if column in answers else absent
