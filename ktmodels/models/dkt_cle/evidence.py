"""A student's record on each concept, which that concept's head reads beside the knowledge state."""

from typing import NamedTuple, Self

import numpy as np
from numba import njit

from ktmodels.models.histories import Histories

_DECAY = 0.9
# A record is shrunk as if it began with this many answers that went as expected.
_PRIOR_ANSWERS = 4.0


class Evidence(NamedTuple):
    """The recent mean of credit earned less credit expected."""

    before: np.ndarray  # lines up with `histories.tagged`
    after: np.ndarray
    latest: np.ndarray  # (students, concepts)

    @classmethod
    def of(cls, histories: Histories, expected: np.ndarray) -> Self:
        rows, concepts = histories.tagged
        shape = histories.students, len(histories.curriculum.concepts)
        starts = np.searchsorted(rows, histories.starts)
        return cls(*_running_means(starts, concepts, (histories.credit - expected)[rows], *shape))


@njit(cache=True)
def _running_means(
    starts: np.ndarray, concept: np.ndarray, residual: np.ndarray, students: int, concepts: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    before, after, latest = np.zeros(len(concept)), np.zeros(len(concept)), np.zeros((students, concepts))
    for student in range(students):
        sums, counts = np.zeros(concepts), np.zeros(concepts)
        for row in range(starts[student], starts[student + 1]):
            own = concept[row]
            sums[own], counts[own] = _DECAY * sums[own] + residual[row], _DECAY * counts[own] + 1
            before[row] = latest[student, own]
            after[row] = latest[student, own] = sums[own] / (counts[own] + _PRIOR_ANSWERS)
    return before, after, latest
