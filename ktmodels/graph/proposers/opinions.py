"""How the built-in model's scores become a confidence and a reason."""

import math
from dataclasses import dataclass

from ktmodels.graph.proposers.syllabus import Concept


@dataclass(frozen=True)
class PairOpinion:
    source: Concept
    target: Concept
    similarity: float
    source_basic: float
    target_basic: float
    source_in_target: float
    target_in_source: float

    def reversed(self) -> "PairOpinion":
        return PairOpinion(
            self.target,
            self.source,
            self.similarity,
            self.target_basic,
            self.source_basic,
            self.target_in_source,
            self.source_in_target,
        )

    @property
    def confidence(self) -> float:
        lead = self.source_basic - self.target_basic + self.source_in_target - self.target_in_source
        return 1 / (1 + math.exp(-0.4 * lead)) / (1 + math.exp(2.5 - 7 * self.similarity))

    @property
    def reason(self) -> str:
        return f"Similarity of meaning {self.similarity:.2f}."
