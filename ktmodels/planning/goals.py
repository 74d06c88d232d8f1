"""A path's goals: the student's weakest concepts, what keeps one from being practised, and each one's share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS
from ktmodels.planning.choice import Scope, add_prerequisites, insecure_and_unready
from ktmodels.planning.learner import Learner
from ktmodels.planning.material import Material
from ktmodels.planning.planner import Planner
from ktmodels.planning.request import Aim

_FIRST_GOALS = 3
_LEAST_CHANCE = 0.3
EXCLUDED, TOO_HARD, TOO_EASY, TANGLED = "excluded", "too hard", "too easy", "tangled"


def obstacle(planner: Planner, learner: Learner, aim: Aim, concept: int) -> str | None:
    """Name what keeps `learner` from every question on `concept`, other than its prerequisites, if anything does."""
    material = planner.material
    allowed = [question for question in material.questions_on[concept] if question not in aim.excluded]
    # A question that is also on something that builds on the concept has to wait for the concept itself.
    usable = [question for question in allowed if concept not in material.needs[question]]
    if not usable:
        return TANGLED if allowed else EXCLUDED
    heaviest = -np.inf
    for question in usable:
        load = planner.outlook(learner, question).load
        if not aim.bounded or learner.comfort.allows(load):
            return None
        heaviest = max(heaviest, load)
    return TOO_HARD if heaviest > learner.comfort.high else TOO_EASY


def needs_teaching(planner: Planner, learner: Learner, aim: Aim, concept: int) -> bool:
    """Whether every question on `concept` is over the limit on load, or very likely to be answered wrongly."""
    questions = planner.material.questions_on[concept]
    unlikely = all(planner.outlook(learner, question).chance < _LEAST_CHANCE for question in questions)
    return unlikely or obstacle(planner, learner, replace(aim, bounded=True), concept) == TOO_HARD


@dataclass(frozen=True, eq=False)
class Needs:
    """The concepts to take as goals where the teacher names none, in `ranks` that each start with the weakest.

    First come those that are not secure and have enough answers, then those with some, and then those with too
    few answers to say. Only a student with none of these gets the concepts that the class has not met.
    """

    planner: Planner
    learner: Learner
    aim: Aim
    ranks: list[list[int]]

    @classmethod
    def of(cls, planner: Planner, learner: Learner, aim: Aim) -> Self:
        order = np.argsort(learner.logit, kind="stable")
        order = order[[bool(planner.material.questions_on[concept]) for concept in order]]
        weak, answers, met = learner.logit[order] < aim.secure, learner.answers[order], ~learner.unseen[order]
        few, hinted = answers < ENOUGH_ANSWERS, weak & (answers > 0)
        kinds = [weak & ~few, hinted & few, met & few & ~hinted]
        ranks = [order[kind].tolist() for kind in kinds if kind.any()]
        return cls(planner, learner, aim, ranks or [order[~met].tolist()])

    def first_goals(self) -> tuple[int, ...]:
        """The weakest few that can be practised. If none can, the weakest, so that the path says why."""
        for rank in self.ranks:
            if goals := tuple(islice(self._open(rank), _FIRST_GOALS)):
                return goals
        return tuple(self.ranks[0][:_FIRST_GOALS])

    def next_goals(self, learner: Learner, aim: Aim, asked: Sequence[int], steps: int) -> list[int]:
        """The weakest concepts after `aim`'s last goal that can be practised, up to one that could give a question.

        On a long chain whose start is out of bounds, none can, and a search for each would take minutes.
        """
        if not aim.goals:
            return []
        ranking, material, found = self._ranking(), self.planner.material, []
        of_all, of_unserved = (_Frontier(material, learner, aim) for _ in range(2))
        masks = _masks(material, asked)

        def opens(goal: int) -> bool:
            # `neglected` may set apart the goals that no step has served.
            frontiers = [of_all] if _steps_for(goal, material, masks) else [of_all, of_unserved]
            opened = [frontier.opens(goal) for frontier in frontiers]
            return any(opened) or frontiers[-1].goals <= steps

        for goal in aim.goals:
            opens(goal)
        for goal in self._open(ranking[ranking.index(aim.goals[-1]) + 1 :]):
            found.append(goal)
            if opens(goal):
                break
        return found

    def passed_over(self, goals: Sequence[int]) -> list[int]:
        """The concepts that are among the very weakest, or rank before one of `goals`, and are no goal."""
        ranking = self._ranking()
        end = max(ranking.index(goals[-1]) if goals else 0, len(self.ranks[0][:_FIRST_GOALS]))
        taken = set(goals)
        return [concept for concept in ranking[:end] if concept not in taken]

    def doubtful(self, goals: Sequence[int]) -> list[int]:
        """The concepts that look weaker than one of `goals`, but rank after them for lack of answers."""
        logit, answers = self.learner.logit, self.learner.answers
        strongest, placed = logit[list(goals)].max(initial=-np.inf), {*goals, *self.passed_over(goals)}
        return [c for c in self._ranking() if c not in placed and answers[c] and logit[c] < strongest]

    def _ranking(self) -> list[int]:
        return [concept for rank in self.ranks for concept in rank]

    def _open(self, concepts: list[int]) -> Iterator[int]:
        return (c for c in concepts if obstacle(self.planner, self.learner, self.aim, c) is None)


class _Frontier:
    """What is wanted as goals are added, at a cost that does not grow with those that there are."""

    def __init__(self, material: Material, learner: Learner, aim: Aim) -> None:
        self._material, self._aim, self.goals = material, aim, 0
        self._insecure, unready = insecure_and_unready(learner, aim)
        self._unready = material.ancestry.mask(unready)
        self._wanted, self._wanted_mask = dict[int, int | None](), 0

    def opens(self, goal: int) -> bool:
        """Add the `goal`, and say whether that brings a question with nothing in its way."""
        if goal not in self._insecure:
            return False
        material, new = self._material, [] if goal in self._wanted else [goal]
        self.goals += 1
        self._wanted[goal] = None
        add_prerequisites(self._wanted, new, material, self._aim, self._insecure)
        self._wanted_mask |= material.ancestry.mask(new)
        questions = (question for concept in new for question in material.questions_on[concept])
        return not all(material.gates(question, self._wanted_mask) & self._unready for question in questions)


def _steps_for(goal: int, material: Material, asked: Sequence[int]) -> int:
    """A step on a prerequisite counts for the goals that build on it. `asked` has the mask of each one's concepts."""
    family = material.ancestry[goal] | material.ancestry.mask([goal])
    return sum(bool(family & concepts) for concepts in asked)


def _masks(material: Material, questions: Sequence[int]) -> list[int]:
    return [material.ancestry.mask(material.tags[question]) for question in questions]


def neglected(scope: Scope, learner: Learner, asked: Sequence[int], steps: int) -> Scope | None:
    """The scope of the goals that have not had their share of the `steps`, once they need all that are left.

    Left to itself, the search would spend every step on the goal that rises fastest.
    """
    material, share = scope.material, max(steps // (len(scope.aim.goals) + 1), 1)
    owed, masks = {}, _masks(material, asked)
    for goal in scope.unmet:
        if (had := _steps_for(goal, material, masks)) < share:
            owed[goal] = share - had
    if len(owed) == len(scope.unmet) or sum(owed.values()) < steps - len(asked):
        return None
    return Scope.of(material, learner, replace(scope.aim, goals=tuple(owed)))
