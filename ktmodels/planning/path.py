"""One student's whole path, and the paper's measures of their quality.

A path is made by searching for a step, projecting it, and searching again, until the goals are met or the steps run
out.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.logistic import sigmoid
from ktmodels.planning import reasons
from ktmodels.planning.choice import Choice, Scope, fresh_question, next_question
from ktmodels.planning.goals import Needs, needs_teaching, neglected, obstacle
from ktmodels.planning.learner import NO_DOMAIN, Comfort, Learner
from ktmodels.planning.material import mastery_logit
from ktmodels.planning.planner import Planner
from ktmodels.planning.request import Aim, Request
from ktmodels.planning.search import Search
from ktmodels.wording import counted, listed

MET, REACHED, UNFINISHED, BLOCKED, NO_QUESTIONS = (
    "already met",
    "reached",
    "unfinished",
    "blocked",
    "no questions",
)
COLUMNS = ["step", "question", "concept", "p", "load", "reason"]
_MORE_COLUMNS = ["purpose", "seen", "feels", "ready", "gain", "minutes"]

_LEAST_LOAD = 0.01


@dataclass(frozen=True, eq=False)
class Path:
    """One student's planned questions, and the mastery that they are expected to bring.

    steps: `COLUMNS`, then its `purpose`, whether the student has `seen` the question, how its load `feels`,
        whether its prerequisites were `ready`, the mastery that it is expected to `gain` over its concepts, and
        the `minutes` that it usually takes.
    mastery: a row after each step, from 0, and a column for each goal and each concept on the way; on a long way,
        only for those that are practised.
    unanswered: those of its concepts on which the student has no answers. Their mastery is a guess, or NaN if
        nobody in the class has any, as is then the `p` of their questions.
    notes: the first says why the path ends, as `ending` does.
    teach_first: the concepts on the way that are too hard to practise or that the class has not met, each after
        its prerequisites. A note names them.
    """

    goals: tuple[str, ...]
    steps: pd.DataFrame
    mastery: pd.DataFrame
    comfort: Comfort
    ending: str
    notes: tuple[str, ...]
    unanswered: tuple[str, ...] = ()
    teach_first: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class WhatIf:
    """Results to suppose for some steps. The mastery model reads them as real ones, in a copy of the log.

    `log` is one student's. `results` says whether a step, counted from 1, is answered right.
    """

    log: Log
    results: Mapping[int, bool]
    at: pd.Timestamp | None = None

    def logit_change(self, planner: Planner, asked: list[int]) -> np.ndarray:
        """How far the supposed result of the last of these questions moves each concept's logit."""
        return self._logits(planner, asked) - self._logits(planner, asked[:-1])

    def _logits(self, planner: Planner, asked: list[int]) -> np.ndarray:
        names, at = planner.material.curriculum.questions, self.log.now if self.at is None else self.at
        dated = {} if at is None else {"timestamp": at}
        supposed = [
            {"student": self.log.students[0], "question": names[question], "correct": int(self.results[step])}
            for step, question in enumerate(asked, start=1)
            if step in self.results
        ]
        rows = [self.log.answers, *([pd.DataFrame(supposed).assign(**dated)] if supposed else [])]
        return mastery_logit(
            planner.mastery(replace(self.log, answers=pd.concat(rows, ignore_index=True)), at)[0]
        )


@dataclass(frozen=True)
class Quality:
    """The paper's measures of a path, whose formulas it leaves open. The first three run from 0 to 1.

    prerequisites: the share of steps whose accepted prerequisites were ready.
    variety: the share of steps that ask a question for the first time in the path.
    smoothness: 1 less the mean change in the chance of success from one step to the next.
    efficiency: points of mastery expected, over time × mean load. Time is in `minutes`, or in steps without.
    """

    prerequisites: float
    variety: float
    smoothness: float
    efficiency: float
    minutes: float | None

    @classmethod
    def of(cls, steps: pd.DataFrame) -> Self:
        """Measure a path by its `steps`, of which there must be at least one."""
        minutes = None if steps["minutes"].hasnans else float(steps["minutes"].sum())
        effort = (minutes or len(steps)) * max(steps["load"].mean(), _LEAST_LOAD)
        jumps = steps["p"].diff().abs()
        return cls(
            float(steps["ready"].mean()),
            steps["question"].nunique() / len(steps),
            float(1 - jumps.sum() / max(jumps.count(), 1)),
            float(100 * steps["gain"].sum() / effort),
            minutes,
        )

    @property
    def overall(self) -> float:
        return (self.prerequisites + self.variety + self.smoothness) / 3


def plan_path(planner: Planner, learner: Learner, request: Request, what_if: WhatIf | None = None) -> Path:
    """Plan the path that `request` asks for, for one of the `planner`'s learners.

    Each step goes as expected for `learner`, unless `what_if` gives it a result. Earlier steps stay as they were.
    """
    material, names = planner.material, planner.material.curriculum.concepts
    aim = Aim.of(request, material)
    start = learner = learner.with_guesses_capped(aim.shaky)
    empty = [names[goal] for goal in aim.goals if not material.questions_on[goal]]
    needs = None if request.goals else Needs.of(planner, learner, aim)
    goals = needs.first_goals() if needs else tuple(goal for goal in aim.goals if material.questions_on[goal])
    aim = replace(aim, goals=goals)
    scope, random = Scope.of(material, learner, aim), np.random.default_rng(request.seed)
    shown = [] if scope.is_long else list(scope.wanted)
    logits, rows = [_known_logits(learner)], []
    asked: list[int] = []

    while len(asked) < request.steps and (scope.unmet or aim.pinned):
        search = Search()._replace(horizon=min(Search().horizon, request.steps - len(asked)))
        seed = int(random.integers(2**31))
        scopes = filter(None, [neglected(scope, learner, asked, request.steps), scope])
        choice, state = _first_asking(planner, learner, scopes, asked, search, seed)
        if choice is None and needs and (more := needs.next_goals(learner, aim, asked, request.steps)):
            aim = replace(aim, goals=(*aim.goals, *more))
            random.integers(2**31, size=len(more) - 1)  # Each goal has its own seed, searched or not.
            scope = Scope.of(material, learner, aim)
            continue
        if choice is None and not _others_remain(scope, asked):
            choice, state = _repeat(planner, learner, scope, asked, search, seed)
        if choice is None:
            break
        asked.append(choice.question)
        rows.append(_row(planner, state, scope, choice, step=len(asked), needs_break=state is not learner))
        learner = _after(planner, state, asked, what_if).with_guesses_capped(aim.shaky)
        aim = replace(aim, pinned=aim.pinned - {choice.question})
        scope = Scope.of(material, learner, aim)
        shown.append(names.get_loc(rows[-1]["concept"]))
        logits.append(_known_logits(learner))

    columns = list(dict.fromkeys([*aim.goals, *shown]))
    mastery = pd.DataFrame(sigmoid(np.array(logits)[:, columns]), columns=names[columns].rename("concept"))
    teach_first, skipped = _left_out(planner, start, scope, asked, needs)
    ending, notes = _ending(learner, scope, asked, request.steps, empty, skipped)
    return Path(
        tuple(names[list(aim.goals)]),
        pd.DataFrame(rows, columns=[*COLUMNS, *_MORE_COLUMNS]),
        mastery.rename_axis("step"),
        learner.comfort,
        ending,
        notes,
        tuple(names[concept] for concept in columns if not learner.out_of[concept]),
        teach_first,
    )


def _with_or_without_a_break(learner: Learner) -> list[Learner]:
    """It may be only the change of domain that makes a question too much."""
    return [learner] if learner.domain == NO_DOMAIN else [learner, learner.paused()]


def _first_asking(
    planner: Planner, learner: Learner, scopes: Iterable[Scope], asked: list[int], search: Search, seed: int
) -> tuple[Choice | None, Learner]:
    for scope, state in product(scopes, _with_or_without_a_break(learner)):
        if choice := fresh_question(planner, state, scope, asked, search, seed):
            return choice, state
    return None, learner


def _others_remain(scope: Scope, asked: list[int]) -> bool:
    """Whether a wanted concept has a question that is ready and not yet asked, though it is out of bounds."""
    questions = (question for concept in scope.wanted for question in scope.questions_on(concept))
    return any(question not in asked and not scope.in_the_way(question) for question in questions)


def _repeat(
    planner: Planner, learner: Learner, scope: Scope, asked: list[int], search: Search, seed: int
) -> tuple[Choice | None, Learner]:
    """One of the questions that have been asked least often."""
    times = Counter(asked)
    for most, state in product(sorted(set(times.values())), _with_or_without_a_break(learner)):
        worn = [question for question in times if times[question] > most]
        if choice := next_question(planner, state, scope.without(worn), search, seed):
            return choice, state
    return None, learner


def _known_logits(learner: Learner) -> np.ndarray:
    return np.where(learner.unseen, np.nan, learner.logit)


def _row(
    planner: Planner, learner: Learner, scope: Scope, choice: Choice, *, step: int, needs_break: bool
) -> dict:
    material, question = planner.material, choice.question
    chance, load = planner.outlook(learner, question)
    concept, purpose, reason = reasons.explain(choice, learner, scope)
    return {
        "step": step,
        "question": material.curriculum.questions[question],
        "concept": material.curriculum.concepts[concept],
        "p": np.nan if learner.unseen[material.tags[question]].any() else chance,
        "load": min(max(load, 0.0), 1.0),
        "reason": reason + " Take a break first: the subject changes." * needs_break,
        "purpose": purpose,
        "seen": bool(np.isfinite(learner.idle[question])),
        "feels": learner.comfort.feeling(load),
        "ready": not material.needs[question] & scope.unready,
        "gain": (sigmoid(planner.after(learner, question).logit) - sigmoid(learner.logit)).sum(),
        "minutes": material.minutes[question],
    }


def _after(planner: Planner, learner: Learner, asked: list[int], what_if: WhatIf | None) -> Learner:
    if what_if is None or len(asked) not in what_if.results:
        return planner.after(learner, asked[-1])
    learner = planner.after(learner, asked[-1], failed=not what_if.results[len(asked)])
    return learner.with_logits(
        learner.logit + what_if.logit_change(planner, asked), planner.material.tags[asked[-1]]
    )


def _left_out(
    planner: Planner, start: Learner, scope: Scope, asked: list[int], needs: Needs | None
) -> tuple[tuple[str, ...], list[str]]:
    """The concepts to teach first, and notes that account for each goal or weaker concept that has no step."""
    material, aim, names = scope.material, scope.aim, scope.material.curriculum.concepts
    practised = {tag for question in asked for tag in material.tags[question]}
    due = [concept for concept in scope.wanted if not scope.blocking(concept)]
    lacking = [*(needs.passed_over(aim.goals) if needs else []), *scope.unmet, *due]
    causes = {c: obstacle(planner, start, aim, c) for c in dict.fromkeys(lacking) if c not in practised}

    def too_hard(concept: int) -> bool:
        return not start.unseen[concept] and needs_teaching(planner, start, aim, concept)

    to_teach = {*filter(too_hard, set(lacking)), *(c for c in (*lacking, *scope.wanted) if start.unseen[c])}
    ancestry, among = material.ancestry, material.ancestry.mask(to_teach)
    in_order = sorted(to_teach, key=lambda c: ((ancestry[c] & among).bit_count(), start.logit[c], c))
    teach_first, untaught = names[in_order], start.unseen[in_order]
    notes = [
        *reasons.teach_first(teach_first[~untaught].tolist(), teach_first[untaught].tolist()),
        *reasons.obstacles({names[concept]: cause for concept, cause in causes.items()}),
    ]
    if asked or notes:
        notes += reasons.unreached(scope, [goal for goal in scope.unmet if causes.get(goal, "") is None])
    if needs and (doubtful := [c for c in needs.doubtful(aim.goals) if c not in practised]):
        notes.append(
            f"Left for later, with low marks but too few answers to say: {listed(names[doubtful], most=5)}."
        )
    return tuple(teach_first), notes


def _ending(
    learner: Learner, scope: Scope, asked: list[int], allowed: int, empty: list[str], skipped: list[str]
) -> tuple[str, tuple[str, ...]]:
    material, aim, taken, notes = scope.material, scope.aim, len(asked), list(skipped)
    names = material.curriculum.concepts
    goals, unmet = (listed(names[list(some)], most=5) for some in (aim.goals, scope.unmet))
    if scope.unmet and 0 < taken < allowed and _others_remain(scope, asked):
        ending, first = (
            BLOCKED,
            f"The path ends after {counted(taken, 'step')}: the other questions toward {unmet} are too hard or too "
            "easy for this student for now. To set them anyway, allow any load.",
        )
    elif scope.unmet and taken < allowed:
        ending, first = (
            BLOCKED,
            f"The goal can't be reached within the bounds: no further question may be asked toward {unmet}.",
        )
        notes = notes or [reasons.deadlock(names[sorted(scope.unready.intersection(scope.wanted))].tolist())]
    elif scope.unmet and learner.unseen[list(scope.unmet)].all():
        ending, first = UNFINISHED, f"It is too early to say how many steps are needed for {unmet}."
    elif scope.unmet:
        ending, first = UNFINISHED, f"Expect more than {counted(allowed, 'step')} to be needed for {unmet}."
    elif taken and aim.goals:
        ending, first = REACHED, f"Expected to be {aim.secure_word} after {counted(taken, 'step')}: {goals}."
    elif aim.goals or not empty:
        ending, first = (
            MET,
            f"The goal is already met: this student is {aim.secure_word} on {goals or 'every concept'}.",
        )
    else:
        ending, first = NO_QUESTIONS, "The goal has no questions, so it can't be practised."

    if scope.is_long and len(scope.wanted) > len(scope.unmet):
        notes.append(
            f"The goal rests on {counted(len(scope.wanted) - len(scope.unmet), 'concept')} on which this student is "
            f"not yet shown to be {aim.secure_word}, so the path starts with the earliest of them."
        )
    if empty:
        notes.append(f"No questions are tagged with {listed(empty)}. Tag some, or choose another goal.")
    if aim.pinned:
        left = listed(material.curriculum.questions[sorted(aim.pinned)])
        notes.append(f"Pinned, but the path ends before it or its prerequisites are reached: {left}.")
    if any(material.untagged[material.questions_on[goal]].any() for goal in aim.goals):
        notes.append(
            "A question with no concept stands for itself, so it can only be repeated. Tag the questions."
        )
    return ending, (first, *notes)
