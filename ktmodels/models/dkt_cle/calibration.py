"""Calibration to each student: after each of their ratings, a gradient step on the ordinal loss.

The step moves two offsets to the load's logits: a habit, which settles, and a mood, which fades. Both are
worked out afresh from the rows given, so a saved run holds nothing of any student.
"""

from typing import NamedTuple, Self

import numpy as np

from ktmodels.models.compiled import compiled
from ktmodels.models.dkt_cle.ordinal import exceeded
from ktmodels.models.logistic import log_losses

_FIRST_GUESS = (1.0, 0.3, 0.5, 0.8, 0.1)
_BOUNDS = ((0, 10), (0, 2), (0, 10), (0, 0.999), (0, 2))
_MOST_ITERATIONS = 30
_MOST_RATINGS = 30_000  # Five numbers need no more.


class Calibration(NamedTuple):
    """The defaults change nothing."""

    habit_rate: float = 0.0  # the size of the first step
    habit_settling: float = 0.0  # after n ratings, a step is 1 + n × this times smaller
    mood_rate: float = 0.0
    mood_persistence: float = 0.0  # the share that is left after each answer
    sharpening: float = 0.0  # once the offsets are known less is in doubt, so logits grow by this share

    @classmethod
    def fit(cls, logits: np.ndarray, grades: np.ndarray, starts: np.ndarray) -> Self:
        """The rates with the least ordinal loss, each rating predicted from that student's earlier ones."""
        from scipy.optimize import minimize  # Slow to import, and browsing never fits.

        rated = np.flatnonzero(~np.isnan(grades))[:_MOST_RATINGS]
        end = rated[-1] + 1
        logits, grades, starts = logits[:end], grades[:end], starts.clip(max=end)
        uncalibrated, target = logits[rated], exceeded(grades[rated])

        def loss(rates: np.ndarray) -> float:
            stretch, offset = _follow(logits, grades, starts, *rates)
            return log_losses(stretch[rated, None] * uncalibrated + offset[rated, None], target).mean()

        best = minimize(
            loss, _FIRST_GUESS, bounds=_BOUNDS, options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-6}
        )
        return cls(*best.x.tolist())

    def applied(self, logits: np.ndarray, grades: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """(answers, cuts). Student s has the rows `starts[s] : starts[s + 1]`."""
        stretch, offset = _follow(logits, grades, starts, *map(float, self))
        return stretch[:, None] * logits + offset[:, None]


@compiled()
def _follow(
    logits: np.ndarray,
    grades: np.ndarray,
    starts: np.ndarray,
    habit_rate: float,
    habit_settling: float,
    mood_rate: float,
    mood_persistence: float,
    sharpening: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's stretch and offset, before its own rating is read."""
    stretch, offset, cuts = np.ones(len(grades)), np.zeros(len(grades)), logits.shape[1]
    for student in range(len(starts) - 1):
        habit, mood, ratings = 0.0, 0.0, 0
        for row in range(starts[student], starts[student + 1]):
            stretch[row], offset[row] = 1 + sharpening * ratings / (ratings + 1), habit + mood
            mood *= mood_persistence
            if not np.isnan(grades[row]):
                # The mean log loss over the cuts falls this fast as the offset rises.
                slope = grades[row] / cuts
                for cut in range(cuts):
                    slope -= 1 / (1 + np.exp(-stretch[row] * logits[row, cut] - offset[row])) / cuts
                habit += habit_rate / (1 + habit_settling * ratings) * slope
                mood += mood_rate * slope
                ratings += 1
    return stretch, offset
