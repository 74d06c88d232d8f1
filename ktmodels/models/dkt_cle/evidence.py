"""A student's record on each concept, which that concept's head reads beside the knowledge state."""

from typing import NamedTuple, Self

import numpy as np

from ktmodels.models.compiled import compiled
from ktmodels.models.histories import Histories

_DECAY = 0.9
# A record is shrunk as if it began with this many answers that went as expected.
_PRIOR_ANSWERS = 4.0


class Evidence(NamedTuple):
    """The recent mean of credit earned less credit expected."""

    before: np.ndarray  # lines up with `histories.tagged`
    after: np.ndarray

    @classmethod
    def of(cls, histories: Histories, expected: np.ndarray) -> Self:
        rows, concepts = histories.tagged
        starts, residual = np.searchsorted(rows, histories.starts), (histories.credit - expected)[rows]
        return cls(*_running_means(starts, concepts, residual, len(histories.curriculum.concepts)))

    def latest(self, histories: Histories) -> np.ndarray:
        """(students, concepts): after all of the answers."""
        rows, concepts = histories.tagged
        latest = np.zeros((histories.students, len(histories.curriculum.concepts)))
        np.add.at(latest, (histories.student[rows], concepts), self.after - self.before)
        return latest


@compiled()
def _running_means(
    starts: np.ndarray, concept: np.ndarray, residual: np.ndarray, concepts: int
) -> tuple[np.ndarray, np.ndarray]:
    before, after = np.zeros(len(concept)), np.zeros(len(concept))
    for student in range(len(starts) - 1):
        sums, counts = np.zeros(concepts), np.zeros(concepts)
        for row in range(starts[student], starts[student + 1]):
            own = concept[row]
            before[row] = sums[own] / (counts[own] + _PRIOR_ANSWERS)
            sums[own], counts[own] = _DECAY * sums[own] + residual[row], _DECAY * counts[own] + 1
            after[row] = sums[own] / (counts[own] + _PRIOR_ANSWERS)
    return before, after
