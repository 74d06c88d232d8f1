"""Choosing a learner's next question: which concepts they have to work on, and the search among their questions."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple, Self

import numpy as np

from ktmodels.planning.learner import MASSING_DECAY, Learner
from ktmodels.planning.material import SWITCH_WINDOW, Material, mastery_logit
from ktmodels.planning.planner import Planner
from ktmodels.planning.practice import FIRM_MASTERY, LEAST_GAIN, MIDDLE_MASTERY
from ktmodels.planning.request import Aim
from ktmodels.planning.search import NONE, Options, Search, State, Terms, best_option

# The search slows with the square of the concepts in it, and looks only a few steps ahead.
_MOST_WANTED, _NEAREST = 48, 14

_PREREQUISITE_IMPORTANCE = 0.8  # α; a goal's is 1
_QUESTIONS_A_CONCEPT = 24


@dataclass(frozen=True, eq=False)
class Scope:
    """The concepts that a student has to work on for a goal.

    unmet: the goals that are not secure, or not shown to be by their own answers.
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
        insecure, unready = insecure_and_unready(learner, aim)
        unmet = tuple(goal for goal in aim.goals if goal in insecure)
        wanted: dict[int, int | None] = dict.fromkeys(unmet)
        for question in sorted(aim.pinned):
            for concept in sorted(material.needs[question] & insecure):
                wanted.setdefault(concept, material.tags[question][0])
        add_prerequisites(wanted, list(wanted), material, aim, insecure)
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

        def distance(concept: int) -> tuple[int, bool, bool]:
            return self.blocking(concept), not learner.faded[concept], not learner.introduced[concept]

        due = [concept for concept in sorted(self.footing) if learner.faded[concept]]
        return sorted([*self.wanted, *due], key=distance)[:_NEAREST]

    def questions_on(self, concept: int) -> list[int]:
        return [q for q in self.material.questions_on[concept] if q not in self.aim.excluded]

    def without(self, questions: Collection[int]) -> Self:
        return replace(self, aim=replace(self.aim, excluded=self.aim.excluded.union(questions)))

    def gates(self, question: int) -> int:
        """The mask of what must be ready first: its prerequisites, and any wanted concept further back."""
        return self.material.gates(question, self.wanted_mask)

    def in_the_way(self, question: int) -> int:
        """How many of its `gates` are not ready."""
        return (self.gates(question) & self._unready_mask).bit_count()

    def blocking(self, concept: int) -> int:
        """How many of the wanted concepts that come before this one are not ready."""
        return (self.material.ancestry[concept] & self.wanted_mask & self._unready_mask).bit_count()

    @cached_property
    def wanted_mask(self) -> int:
        return self.material.ancestry.mask(self.wanted)

    @cached_property
    def _unready_mask(self) -> int:
        return self.material.ancestry.mask(self.unready)


def insecure_and_unready(learner: Learner, aim: Aim) -> tuple[frozenset[int], frozenset[int]]:
    """The concepts that are not shown to be secure, and those of them that can't be built on yet."""
    lacking = (learner.logit < aim.secure) | (learner.owed(aim.secure) > 0)
    warmed_up = learner.introduced & (learner.logit >= aim.shaky)
    return frozenset(np.flatnonzero(lacking).tolist()), frozenset(
        np.flatnonzero(lacking & ~warmed_up).tolist()
    )


def add_prerequisites(
    wanted: dict[int, int | None], new: list[int], material: Material, aim: Aim, insecure: frozenset[int]
) -> None:
    """Add to `wanted`, and to the `new` ones among them, the `insecure` concepts that those rest on."""
    for concept in new:
        # A question's other concepts have prerequisites too, so go by the one with the fewest in its way.
        ways = (material.needs[q] & insecure for q in material.questions_on[concept] if q not in aim.excluded)
        usable = (way for way in ways if concept not in way)
        shortest = min(usable, key=len, default=material.prerequisites[concept] & insecure)
        for earlier in sorted(shortest):
            if earlier not in wanted:
                wanted[earlier] = concept
                new.append(earlier)


class Choice(NamedTuple):
    question: int
    claim: int


def fresh_question(
    planner: Planner, learner: Learner, scope: Scope, asked: Collection[int], search: Search, seed: int
) -> Choice | None:
    """Like `next_question`, but it is one that the student has never met, or else not among those just `asked`."""
    met = frozenset(np.flatnonzero(np.isfinite(learner.idle)).tolist())
    for barred in dict.fromkeys([met, frozenset(asked)]):
        if choice := next_question(planner, learner, scope.without(barred), search, seed):
            return choice
    return None


def next_question(
    planner: Planner, learner: Learner, scope: Scope, search: Search, seed: int
) -> Choice | None:
    """Search the questions in `scope` for the best one to ask `learner`, with the `search` settings and a `seed`.

    The result is None where there is nothing left to ask, or nothing that is allowed.
    """
    nearest, everything = scope.nearest(learner), [*scope.wanted, *scope.footing]
    for concepts in [nearest] if nearest == everything else [nearest, everything]:
        listed = shortlist(planner, learner, scope, concepts)
        if questions := _within_reach(scope, listed, search.horizon):
            arrays = search_arrays(planner, learner, scope, questions, _involved(scope, listed))
            place, claim = best_option(*arrays, search, seed)
            if claim != NONE:
                return Choice(questions[place], claim)
    return None


def shortlist(planner: Planner, learner: Learner, scope: Scope, concepts: list[int]) -> list[int]:
    """List the questions on `concepts` to search. Of very many, keep those that are ready and near the best load."""

    def unsuitability(question: int) -> tuple[int, float]:
        distance = abs(planner.outlook(learner, question).load - learner.comfort.best)
        staleness = learner.comfort.tolerance / learner.idle[question]
        return scope.in_the_way(question), distance + staleness

    chosen = set(scope.aim.pinned)
    for concept in concepts:
        questions = scope.questions_on(concept)
        if len(questions) > _QUESTIONS_A_CONCEPT:
            questions = sorted(questions, key=unsuitability)[:_QUESTIONS_A_CONCEPT]
        chosen.update(questions)
    return sorted(chosen)


def _within_reach(scope: Scope, questions: list[int], horizon: int) -> list[int]:
    """Those that the search could come to. A step makes at most its own concepts ready."""
    waits = [scope.in_the_way(question) for question in questions]
    if all(waits):
        return []
    most = (horizon - 1) * max(len(scope.material.tags[question]) for question in questions)
    return [question for question, wait in zip(questions, waits, strict=True) if wait <= most]


def _involved(scope: Scope, questions: list[int]) -> list[int]:
    """Their concepts and gates. The mean mastery of the wanted ones among these sets the search's weights."""
    material = scope.material
    gates = material.ancestry.members(reduce(or_, map(scope.gates, questions)))
    return sorted(set(gates).union(*(material.tags[question] for question in questions)))


def search_arrays(
    planner: Planner, learner: Learner, scope: Scope, questions: list[int], concepts: list[int]
) -> tuple[Options, State, Terms]:
    """Lay out the choice among `questions`, which involve these `concepts`, as the compiled search reads it."""
    material, comfort, unmet = planner.material, learner.comfort, set(scope.unmet)
    tags = [material.tags[q] for q in questions]
    gates = [material.ancestry.members(scope.gates(q)) for q in questions]
    importance = [1.0 if c in unmet else _PREREQUISITE_IMPORTANCE * (c in scope.wanted) for c in concepts]
    options = Options(
        planner.chance.easiness[questions],
        (planner.load.base[questions] + comfort.offset - comfort.best) / comfort.tolerance,
        material.domain[questions],
        _table(tags, concepts),
        _table(gates, concepts),
        learner.answers[[own[0] for own in tags]] > 0,
        np.array(importance),
    )
    # What comes earlier in the graph is reviewed earlier.
    urgency = np.zeros(len(learner.logit))
    for concept in np.flatnonzero(learner.faded).tolist():
        if concept in scope.wanted or concept in scope.footing:
            urgency[concept] = 1 / (2 + material.ancestry[concept].bit_count())
    rows = (learner.logit, learner.owed(scope.aim.secure), urgency, learner.massed, learner.introduced)
    state = State(
        np.array([row[concepts] for row in rows]),
        np.array([learner.idle[questions], [question in scope.aim.pinned for question in questions]]),
        np.array([learner.domain, learner.switches, learner.overloaded]),
    )
    return options, state, _terms(planner, learner, scope)


def _table(rows: list[list[int]], concepts: list[int]) -> np.ndarray:
    place, width = {concept: place for place, concept in enumerate(concepts)}, max(map(len, rows))
    return np.array(
        [[place[concept] for concept in row] + [-1] * (width - len(row)) for row in rows], np.int64
    )


def _terms(planner: Planner, learner: Learner, scope: Scope) -> Terms:
    chance, load, practice, comfort = planner.chance, planner.load, planner.practice, learner.comfort
    low, high = (comfort.low, comfort.high) if scope.aim.bounded else (-np.inf, np.inf)
    return Terms(
        slope=chance.slope,
        switching_chance=chance.switching,
        seen_chance=chance.seen,
        miss_load=load.miss / comfort.tolerance,
        switching_load=load.switching / comfort.tolerance,
        low=(low - comfort.best) / comfort.tolerance,
        high=(high - comfort.best) / comfort.tolerance,
        peak=practice.peak,
        headroom=practice.headroom,
        hold=practice.hold,
        curvature=practice.curvature,
        secondary=practice.secondary,
        least_gain=LEAST_GAIN,
        middle=float(mastery_logit(MIDDLE_MASTERY)),
        firm=FIRM_MASTERY,
        shaky=scope.aim.shaky,
        secure=scope.aim.secure,
        massing_decay=MASSING_DECAY,
        window=SWITCH_WINDOW,
    )
