"""A fitted filter: its predictions, and mastery read from its levels."""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Self

import numpy as np

from ktmodels.data.form import ACCEPTED, PREREQUISITE
from ktmodels.models.contract import INTERVAL, Learned
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories
from ktmodels.models.lens.questions import Questions
from ktmodels.models.lens.replay import Asked, Dynamics, Trace, Wiring, replay
from ktmodels.models.logistic import sigmoid

_HALF_WIDTH = NormalDist().inv_cdf(0.5 + INTERVAL / 2)
_FORWARD, _BACK, _SIDEWAYS = range(3)


@dataclass(frozen=True, eq=False)
class Filter:
    questions: Questions
    dynamics: Dynamics

    def ahead(self, histories: Histories, result: np.ndarray, asked: Asked | None = None) -> np.ndarray:
        """(3, answers): the logit, and the level's mean and variance, just before each answer."""
        return self._trace(histories, result, asked).ahead

    def mastery(self, histories: Histories, day: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mastery on `day` and the ends of its interval, each (students, concepts)."""
        final = np.empty((2, histories.students, len(histories.curriculum.concepts)))
        level, variance = self._trace(histories, histories.credit, last_day=day, final=final).final
        easiness, slope, doubt = self.questions.typical(histories.curriculum)
        logit = easiness + slope * level
        margin = _HALF_WIDTH * np.sqrt(slope**2 * variance + doubt)
        return sigmoid(logit), sigmoid(logit - margin), sigmoid(logit + margin)

    def moves(self, histories: Histories) -> np.ndarray:
        """Mastery before and after, for each concept of each answer."""
        _, concepts = histories.tagged
        levels = self._trace(histories, histories.credit, moves=np.empty((2, len(concepts)))).moves
        easiness, slope, _ = self.questions.typical(histories.curriculum)
        return sigmoid(easiness[concepts] + slope[concepts] * levels)

    def steps(self, histories: Histories) -> np.ndarray:
        """(answers, concepts): all mastery after each answer."""
        steps = np.empty((len(histories), len(histories.curriculum.concepts)))
        easiness, slope, _ = self.questions.typical(histories.curriculum)
        return sigmoid(easiness + slope * self._trace(histories, histories.credit, steps=steps).steps)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"dynamics": np.array(self.dynamics), **self.questions.arrays()}

    @classmethod
    def restore(cls, learned: Learned, curriculum: Curriculum) -> Self:
        dynamics = Dynamics(*learned.array("dynamics", len(Dynamics._fields)).tolist())
        return cls(Questions.restore(learned, curriculum), dynamics)

    def _trace(
        self,
        histories: Histories,
        result: np.ndarray,
        asked: Asked | None = None,
        last_day: float = np.nan,
        **wanted: np.ndarray,
    ) -> Trace:
        asked = self.questions.asked(histories) if asked is None else asked
        return run(
            histories, result, asked, wiring_of(histories.curriculum), self.dynamics, last_day, **wanted
        )


def run(
    histories: Histories,
    result: np.ndarray,
    asked: Asked,
    wiring: Wiring,
    dynamics: Dynamics,
    last_day: float = np.nan,
    **wanted: np.ndarray,
) -> Trace:
    """Replay the answers. `wanted` holds arrays to fill, named as in `Trace`."""
    skipped = Trace(np.empty((3, len(histories))), np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0, 0)))
    trace = skipped._replace(**wanted)
    replay(
        histories.starts, histories.question, result, histories.day, last_day, asked, wiring, dynamics, trace
    )
    return trace


@lru_cache(maxsize=8)
def wiring_of(curriculum: Curriculum) -> Wiring:
    number = {concept: place for place, concept in enumerate(curriculum.domains)}
    kinds: dict[tuple[int, int], int] = {}
    for source, target, kind, status in curriculum.edges:
        if status == ACCEPTED and source != target:
            there, back = (_FORWARD, _BACK) if kind == PREREQUISITE else (_SIDEWAYS, _SIDEWAYS)
            kinds.setdefault((number[source], number[target]), there)
            kinds.setdefault((number[target], number[source]), back)
    links = np.array(sorted((*pair, kind) for pair, kind in kinds.items()), np.int64).reshape(-1, 3)
    sources, targets, link_kinds = links.T.copy()
    starts = np.searchsorted(sources, np.arange(len(number) + 1))
    domain_of = curriculum.concept_domains + len(number)
    parts = int(domain_of.max()) + 2
    return Wiring(
        curriculum.tag_starts, curriculum.tag_concepts, domain_of, parts, starts, targets, link_kinds
    )
