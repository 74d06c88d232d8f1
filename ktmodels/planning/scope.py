"""Which concepts a student has to work on for a goal, and which questions could serve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ktmodels.planning.learner import Learner
from ktmodels.planning.material import Material
from ktmodels.planning.request import Aim

# The search slows with the square of the concepts in it, and looks only a few steps ahead.
_MOST_WANTED, _NEAREST = 48, 14


@dataclass(frozen=True, eq=False)
class Scope:
    """unmet: the goals that are not secure, or not shown to be by their own answers.

    wanted: those, and each such prerequisite of theirs or of a pinned question, with what it comes before.
    footing: the secure prerequisites of the wanted concepts, which can be reviewed.
    unready: all concepts that can't be built on yet.
    """

    material: Material
    aim: Aim
    unmet: tuple[int, ...]
    wanted: dict[int, int | None]
    footing: frozenset[int]
    unready: frozenset[int]

    @classmethod
    def of(cls, material: Material, learner: Learner, aim: Aim) -> Self:
        lacking = (learner.level < aim.secure) | (learner.owed(aim.secure) > 0)
        warmed_up = learner.introduced & (learner.level >= aim.shaky)
        insecure, unready = (
            frozenset(np.flatnonzero(mask).tolist()) for mask in (lacking, lacking & ~warmed_up)
        )
        unmet = tuple(goal for goal in aim.goals if goal in insecure)
        wanted: dict[int, int | None] = dict.fromkeys(unmet)
        for question in sorted(aim.pinned):
            for concept in sorted(material.needs[question] & insecure):
                wanted.setdefault(concept, material.tags[question][0])
        for concept in (waiting := list(wanted)):
            # A question's other concepts have prerequisites too, so go by the one with the fewest in its way.
            ways = (
                material.needs[q] & insecure for q in material.questions_on[concept] if q not in aim.excluded
            )
            usable = (way for way in ways if concept not in way)
            shortest = min(usable, key=len, default=material.prerequisites[concept] & insecure)
            for earlier in sorted(shortest):
                if earlier not in wanted:
                    wanted[earlier] = concept
                    waiting.append(earlier)
        footing = frozenset().union(*(material.prerequisites[concept] for concept in wanted)) - insecure
        return cls(material, aim, unmet, wanted, footing, unready)

    @property
    def is_long(self) -> bool:
        return len(self.wanted) > _MOST_WANTED

    def nearest(self, learner: Learner) -> list[int]:
        """The wanted concepts and their footing, or of very many those that the next steps could reach.

        Those are the ones with the fewest in their way, and among them what is due for review or begun.
        """
        if not self.is_long:
            return [*self.wanted, *self.footing]
        blocking = self.unready.intersection(self.wanted)

        def distance(concept: int) -> tuple[int, bool, bool]:
            before = len(self.material.ancestors[concept] & blocking)
            return before, not learner.faded[concept], not learner.introduced[concept]

        due = [concept for concept in sorted(self.footing) if learner.faded[concept]]
        return sorted([*self.wanted, *due], key=distance)[:_NEAREST]

    def questions_on(self, concept: int) -> list[int]:
        return [q for q in self.material.questions_on[concept] if q not in self.aim.excluded]

    def gates(self, question: int) -> frozenset[int]:
        """What must be ready first: its prerequisites, and any wanted concept further back."""
        further = (
            self.material.ancestors[tag].intersection(self.wanted) for tag in self.material.tags[question]
        )
        return self.material.needs[question].union(*further)

    def in_the_way(self, question: int) -> frozenset[int]:
        return self.gates(question) & self.unready
