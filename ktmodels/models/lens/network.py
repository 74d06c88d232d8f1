"""A small recurrent network that corrects the filter's logit, in NumPy.

A question has two vectors, each its own plus the mean of its concepts'. When it is answered, one is added to
the student's memory, times the surprise. When it is asked, the other reads that memory, and the features.
The memory's units fade at fixed rates, from a couple of answers to a couple of hundred.
"""

from typing import NamedTuple

import numpy as np

from ktmodels.models.contract import Learned
from ktmodels.models.curriculum import Curriculum, Renumbering, carried, padded
from ktmodels.models.lens.features import FEATURES, Evidence
from ktmodels.models.lens.recall import Answers, Tables, recall

_SHORTEST_MEMORY, _LONGEST_MEMORY = 2, 200  # in answers
# Brings a surprise, which is mostly small, near the size of the other inputs.
_SURPRISE_SCALE = 3.0
# Questions that are asked alike start out answered alike.
_LIKENESS = 0.7
_FIRST_SCALE = 0.1


class Network(NamedTuple):
    """Float32 weights, or slopes in them."""

    questions: np.ndarray  # (trained questions, 2 × width): when asked, then when answered
    concepts: np.ndarray  # (trained concepts, 2 × width)
    features: np.ndarray  # (width, FEATURES): what each unit of an asked vector reads
    general: np.ndarray  # (FEATURES,): what every question reads

    @classmethod
    def untrained(cls, curriculum: Curriculum, width: int, random: np.random.Generator) -> "Network":
        questions, concepts, *others = _shapes(curriculum, width)
        vectors = (
            _FIRST_SCALE * random.standard_normal(shape, np.float32) for shape in (questions, concepts)
        )
        return cls(*vectors, *(np.zeros(shape, np.float32) for shape in others))

    @classmethod
    def restore(cls, learned: Learned, curriculum: Curriculum, width: int) -> "Network":
        shapes = zip(cls._fields, _shapes(curriculum, width), strict=True)
        return cls(*(learned.array(name, *shape).astype(np.float32) for name, shape in shapes))

    def renumbered(self, places: Renumbering) -> "Network":
        return self._replace(
            questions=carried(self.questions, places.questions),
            concepts=carried(self.concepts, places.concepts),
        )

    def correction(self, evidence: Evidence) -> np.ndarray:
        histories, found = evidence.histories, np.empty(len(evidence.logit))
        nothing = Tables(*[np.empty((0, 0), np.float32)] * 3)
        tables, everyone = self._tables(histories.curriculum), np.arange(histories.students)
        recall(_answers(evidence), everyone, tables, self._decay, found, nothing)
        return found

    def slopes(self, evidence: Evidence, students: np.ndarray, corrections: np.ndarray) -> "Network":
        """Of these students' summed log loss. Their rows of `corrections` are filled in on the way."""
        curriculum = evidence.histories.curriculum
        tables = self._tables(curriculum)
        found = Tables(*map(np.zeros_like, tables))
        recall(_answers(evidence), students, tables, self._decay, corrections, found)

        answered = found.answered * self._gain
        vectors = np.hstack([found.asked + found.reading @ self.features.T + _LIKENESS * answered, answered])
        return Network(
            questions=vectors[: len(self.questions)],
            concepts=(curriculum.tag_shares.T @ vectors)[: len(self.concepts)],
            features=tables.asked.T @ found.reading,
            general=found.reading.sum(0),
        )

    @property
    def _decay(self) -> np.ndarray:
        return (1 - 1 / np.geomspace(_SHORTEST_MEMORY, _LONGEST_MEMORY, len(self.features))).astype(
            np.float32
        )

    @property
    def _gain(self) -> np.ndarray:
        """Gives slow and fast units the same variance."""
        return _SURPRISE_SCALE * np.sqrt(1 - self._decay**2)

    def _tables(self, curriculum: Curriculum) -> Tables:
        vectors = curriculum.tag_shares @ padded(self.concepts, len(curriculum.concepts))
        vectors[: len(self.questions)] += self.questions
        asked, own = np.hsplit(vectors, 2)
        asked = np.ascontiguousarray(asked)
        return Tables(asked @ self.features + self.general, asked, self._gain * (own + _LIKENESS * asked))


def _shapes(curriculum: Curriculum, width: int) -> list[tuple[int, ...]]:
    vectors = [(count, 2 * width) for count in (curriculum.trained_questions, curriculum.trained_concepts)]
    return [*vectors, (width, FEATURES), (FEATURES,)]


def _answers(evidence: Evidence) -> Answers:
    histories = evidence.histories
    return Answers(histories.starts, histories.question, histories.correct, evidence.logit, evidence.features)
