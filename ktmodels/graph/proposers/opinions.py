"""How the built-in model's scores for a pair of concepts become a confidence and a reason.

The weights are rounded logistic regressions on the development parts of AL-CPL and Metacademy, which share
no concept with the parts that `benchmarks/` scores.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

from scipy.special import expit

from ktmodels.graph.proposers.syllabus import Concept

DEFINITION_WEIGHT, STAGE_WEIGHT, ECHO_WEIGHT, MENTION_WEIGHT = 1.9, 3.0, 5.8, 1.5
RELATED_BIAS, SIMILARITY_WEIGHT, NEED_WEIGHT = -2.4, 7.0, 0.04
# A long name is improbable anywhere, so a gap in log-probability counts for little beyond this.
TELLING_GAP = 10.0


@dataclass(frozen=True)
class Side:
    """One concept of a pair.

    stage: how far into a course the model expects it, from 1 to 9.
    needed: the log-probability of its name among what the other concept's definition relies on.
    echo: the similarity of its name to the other concept's name and description.
    """

    concept: Concept
    stage: float
    needed: float
    echo: float


@dataclass(frozen=True)
class PairOpinion:
    source: Side
    target: Side
    similarity: float

    def reversed(self) -> Self:
        return replace(self, source=self.target, target=self.source)

    @property
    def related(self) -> float:
        """The chance that the two are linked at all."""
        if self.source.concept == self.target.concept:
            return 0.0
        needed = max(self.source.needed, self.target.needed)
        return float(expit(RELATED_BIAS + SIMILARITY_WEIGHT * self.similarity + NEED_WEIGHT * needed))

    @property
    def source_first(self) -> float:
        """If they are linked, the chance that it is this way round."""
        source, target = self.source, self.target
        return float(
            expit(
                DEFINITION_WEIGHT * math.tanh((source.needed - target.needed) / TELLING_GAP)
                + STAGE_WEIGHT * (target.stage - source.stage)
                + ECHO_WEIGHT * (source.echo - target.echo)
                + MENTION_WEIGHT * (_is_named(source, by=target) - _is_named(target, by=source))
            )
        )

    @property
    def confidence(self) -> float:
        return self.related * self.source_first

    @property
    def reason_related(self) -> str:
        return f"Similarity of meaning: {self.similarity:.2f}, where 1 is the same."

    @property
    def reason_ordered(self) -> str:
        source, target = self.source, self.target
        first, second = f"“{source.concept.name}”", f"“{target.concept.name}”"
        sentences = [
            self.reason_related,
            f"On a scale of 1 to 9 through a course, the model puts {first} at {source.stage:.1f} and "
            f"{second} at {target.stage:.1f}.",
            f"It finds {first} {_times(source.needed - target.needed)} likely in a definition of {second} "
            "than the reverse.",
        ]
        if source.concept.description or target.concept.description:
            sentences.append(
                f"Each name's similarity to the other's text: {source.echo:.2f} and {target.echo:.2f}."
            )
        if _is_named(source, by=target):
            sentences.append(f"The text of {second} names {first}.")
        if _is_named(target, by=source):
            sentences.append(f"The text of {first} names {second}.")
        return " ".join(sentences)


def _is_named(side: Side, *, by: Side) -> bool:
    name = re.escape(re.sub(r"(?<=\w{3})s$", "", side.concept.plain_name))
    return bool(re.search(rf"(?<!\w){name}(e?s)?(?!\w)", by.concept.text, re.IGNORECASE))


def _times(gap: float) -> str:
    ratio = math.exp(min(abs(gap), 7))
    times = "over 1,000" if ratio > 1000 else f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}"
    return f"{times} times {'more' if gap >= 0 else 'less'}"
