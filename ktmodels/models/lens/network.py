"""A small recurrent network that corrects the filter's logit, in NumPy.

A question has two vectors, each its own plus the mean of its concepts'. When it is answered, one is added to
the student's memory, times the surprise. When it is asked, the other reads that memory, and the features.
The memory's units fade at fixed rates, from a couple of answers to a couple of hundred.
"""

from typing import Any, NamedTuple

import numpy as np

from ktmodels.models.contract import Learned
from ktmodels.models.curriculum import Curriculum, Renumbering, carried, padded
from ktmodels.models.histories import Histories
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
        found, nothing = np.empty(len(evidence.logit)), Tables(*[np.empty((0, 0), np.float32)] * 3)
        everyone = np.arange(evidence.histories.students)
        met = _Met.by(evidence.histories, everyone)
        recall(_answers(evidence), everyone, met.places, self._tables(met), self._decay, found, nothing)
        return found

    def slopes(self, evidence: Evidence, students: np.ndarray, corrections: np.ndarray) -> "Network":
        """Of these training students' summed log loss. Their rows of `corrections` are filled in on the way."""
        met = _Met.by(evidence.histories, students)
        tables = self._tables(met)
        found = Tables(*map(np.zeros_like, tables))
        recall(_answers(evidence), students, met.places, tables, self._decay, corrections, found)

        answered = found.answered * self._gain
        vectors = np.hstack([found.reading @ self.features.T + found.asked + _LIKENESS * answered, answered])
        questions = np.zeros_like(self.questions)
        questions[met.questions] = vectors
        return Network(
            questions=questions,
            concepts=(met.tag_shares.T @ vectors)[: len(self.concepts)],
            features=tables.asked.T @ found.reading,
            general=found.reading.sum(0),
        )

    @property
    def _decay(self) -> np.ndarray:
        shares = np.linspace(0, 1, len(self.features), dtype=np.float32)
        return 1 - 1 / (_SHORTEST_MEMORY * (_LONGEST_MEMORY / _SHORTEST_MEMORY) ** shares)

    @property
    def _gain(self) -> np.ndarray:
        """Gives slow and fast units the same variance."""
        return _SURPRISE_SCALE * np.sqrt(1 - self._decay**2)

    def _tables(self, met: "_Met") -> Tables:
        vectors = met.tag_shares @ padded(self.concepts, met.tag_shares.shape[1])
        trained = met.questions[met.questions < len(self.questions)]
        vectors[: len(trained)] += self.questions[trained]
        asked, own = vectors[:, : len(self.features)].copy(), vectors[:, len(self.features) :]
        return Tables(asked @ self.features + self.general, asked, self._gain * (own + _LIKENESS * asked))


class _Met(NamedTuple):
    """The questions that some students met, in rising order. No others need tables."""

    questions: np.ndarray
    places: np.ndarray  # among these, by question
    tag_shares: Any

    @classmethod
    def by(cls, histories: Histories, students: np.ndarray) -> "_Met":
        met = np.zeros(len(histories.curriculum.questions), bool)
        met[histories.question[histories.rows_of(students)]] = True
        questions = np.flatnonzero(met)
        return cls(questions, np.cumsum(met) - 1, histories.curriculum.tag_shares[questions])


def _shapes(curriculum: Curriculum, width: int) -> list[tuple[int, ...]]:
    vectors = [(count, 2 * width) for count in (curriculum.trained_questions, curriculum.trained_concepts)]
    return [*vectors, (width, FEATURES), (FEATURES,)]


def _answers(evidence: Evidence) -> Answers:
    histories = evidence.histories
    return Answers(histories.starts, histories.question, histories.correct, evidence.logit, evidence.features)
