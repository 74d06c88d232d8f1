"""The next question for a learner: their scope is laid out as arrays, and searched."""

from typing import NamedTuple

import numpy as np

from ktmodels.planning.attempts import SWITCH_WINDOW, level_of
from ktmodels.planning.learner import MASSING_DECAY, Learner
from ktmodels.planning.planner import Planner
from ktmodels.planning.practice import FIRM_MASTERY, LEAST_GAIN, MIDDLE_MASTERY
from ktmodels.planning.problem import Options, Search, State, Terms
from ktmodels.planning.scope import Scope
from ktmodels.planning.search import NONE, best_option

_PREREQUISITE_IMPORTANCE = 0.8  # α; a goal's is 1
_QUESTIONS_A_CONCEPT = 24


class Choice(NamedTuple):
    question: int
    claim: int


def next_question(
    planner: Planner, learner: Learner, scope: Scope, search: Search, seed: int
) -> Choice | None:
    """None where there is nothing left to ask, or nothing that is allowed."""
    nearest, everything = scope.nearest(learner), [*scope.wanted, *scope.footing]
    for concepts in [nearest] if nearest == everything else [nearest, everything]:
        if questions := shortlist(planner, learner, scope, concepts):
            place, claim = best_option(*laid_out(planner, learner, scope, questions), search, seed)
            if claim != NONE:
                return Choice(questions[place], claim)
    return None


def shortlist(planner: Planner, learner: Learner, scope: Scope, concepts: list[int]) -> list[int]:
    """Of a concept with very many questions, those that are ready, not just asked and near the best load."""

    def unsuitability(question: int) -> tuple[int, float]:
        distance = abs(planner.outlook(learner, question).load - learner.comfort.best)
        staleness = learner.comfort.tolerance / learner.idle[question]
        return len(scope.in_the_way(question)), distance + staleness

    chosen = set(scope.aim.pinned)
    for concept in concepts:
        questions = scope.questions_on(concept)
        if len(questions) > _QUESTIONS_A_CONCEPT:
            questions = sorted(questions, key=unsuitability)[:_QUESTIONS_A_CONCEPT]
        chosen.update(questions)
    return sorted(chosen)


def laid_out(
    planner: Planner, learner: Learner, scope: Scope, questions: list[int]
) -> tuple[Options, State, Terms]:
    material, comfort = planner.material, learner.comfort
    tags, gates = [material.tags[q] for q in questions], [sorted(scope.gates(q)) for q in questions]
    concepts = sorted(set().union(*tags, *gates))
    importance = [
        1.0 if c in scope.unmet else _PREREQUISITE_IMPORTANCE * (c in scope.wanted) for c in concepts
    ]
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
    urgency = np.zeros(len(learner.level))
    for concept in (*scope.wanted, *scope.footing):
        urgency[concept] = learner.faded[concept] / (2 + len(material.ancestors[concept]))
    rows = (learner.level, learner.owed(scope.aim.secure), urgency, learner.massed, learner.introduced)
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
        middle=float(level_of(MIDDLE_MASTERY)),
        firm=FIRM_MASTERY,
        shaky=scope.aim.shaky,
        secure=scope.aim.secure,
        massing_decay=MASSING_DECAY,
        window=SWITCH_WINDOW,
    )
