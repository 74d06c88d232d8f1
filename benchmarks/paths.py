"""Steps to true mastery in a closed loop on simulated students, for the planner and its rivals.

python -m benchmarks.paths [sample|other|half-graph ...] [--students N] [--seed N]

After a simulated term, a policy sets each student one question at a time. All policies get the same estimates of
each student, and the same scope. Every constant was chosen on seeds 100 to 111. This is evidence from
simulation only.
"""

import argparse
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.simulator import Simulation, SimulationSettings, simulate
from ktmodels.data.simulator.simulation import TERM_START
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS
from ktmodels.models.lens.model import FILTER, Lens, LensSettings
from ktmodels.models.logistic import sigmoid
from ktmodels.planning.choice import Scope, fresh_question, next_question
from ktmodels.planning.learner import Learner
from ktmodels.planning.material import mastery_logit
from ktmodels.planning.planner import Planner
from ktmodels.planning.request import Aim, Request
from ktmodels.planning.search import Search

SECURE = Request().secure
GOALS, MOST_STEPS, SITTING = 3, 200, 10
_MINUTE = 1 / 24 / 60
_RAISE = 0.2  # logits

# From a student's number, estimates and scope to a question. Nothing hidden is passed.
Policy = Callable[[int, Learner, Scope], int]


@dataclass(frozen=True, eq=False)
class School:
    """The models learn from `training`, another cohort's term. `log` holds the term of those who practise."""

    training: Log
    log: Log
    lens: Lens
    planner: Planner
    learners: list[Learner]
    goals: list[tuple[int, ...]]
    truth: Simulation

    @classmethod
    def of(cls, settings: SimulationSettings, students: int) -> Self:
        training = simulate(settings).log
        truth = simulate(replace(settings, seed=settings.seed + 1, students=students))
        log = replace(truth.log, edges=training.edges)
        lens = Lens(LensSettings(predictor=FILTER)).fit(training)
        planner = Planner.fit(training, lens)
        learners, random = planner.learners(log), np.random.default_rng(settings.seed)
        return cls(training, log, lens, planner, learners, [_goals(one, random) for one in learners], truth)


def _goals(learner: Learner, random: np.random.Generator) -> tuple[int, ...]:
    """At random among the concepts that look shaky, or the weakest where too few do."""
    met = np.flatnonzero(learner.answers >= ENOUGH_ANSWERS)
    weakest = met[np.argsort(learner.logit[met])]
    shaky = max((learner.logit[met] < mastery_logit(SECURE)).sum(), GOALS)
    return tuple(random.choice(weakest[:shaky], GOALS, replace=False).tolist())


def practise(school: School, policy: Policy) -> pd.DataFrame:
    """A row a student: `steps` until every goal is truly secure, `reached`, and `overloaded` steps.

    One sitting a day. Where the estimates say that all is secure and the truth does not, the bar that the
    policy works to is raised, and the student is marked `early`.
    """
    planner, cohort, learners = school.planner, deepcopy(school.truth.cohort), list(school.learners)
    known, simulated = planner.material.curriculum, cohort.curriculum
    questions = pd.Index(simulated.questions["question"]).get_indexer(known.questions)
    goals = pd.Index(simulated.concepts["concept"]).get_indexer(known.concepts)[np.array(school.goals)]
    rows = pd.Index(school.truth.students["student"]).get_indexer(school.log.students)
    aims = [replace(Aim.of(Request(), planner.material), goals=own) for own in school.goals]
    log, students, active = school.log, school.log.students, np.arange(len(learners))
    latest: list[list[int]] = [[] for _ in learners]
    steps, overloaded, stopped = np.zeros(len(active)), np.zeros(len(active)), np.zeros(len(active), bool)

    for step in range(MOST_STEPS + 1):
        day, turn = divmod(step, SITTING)
        time = school.truth.end + 1 + day + turn * _MINUTE
        mastery = cohort.true_mastery_of(rows[active].repeat(GOALS), goals[active].ravel(), time)
        active = active[mastery.reshape(-1, GOALS).min(axis=1) < SECURE]
        if step == MOST_STEPS or not len(active):
            break
        log, moment = log.of_students(students[active]), TERM_START + pd.Timedelta(days=time)
        logits = mastery_logit(planner.mastery(log, moment))
        asked = np.empty(len(active), int)
        for place, student in enumerate(active.tolist()):
            learner = learners[student].with_logits(logits[place], latest[student])
            learners[student] = learner = learner if turn else learner.rested()
            while not (scope := Scope.of(planner.material, learner, aims[student])).unmet:
                aims[student] = replace(aims[student], secure=aims[student].secure + _RAISE)
                stopped[student] = True
            asked[place] = policy(student, learner, scope)
        outcome = cohort.answer(rows[active], questions[asked], np.full(len(active), time))
        for student, question, correct in zip(active, asked.tolist(), outcome.correct, strict=True):
            learners[student] = planner.after(learners[student], question, failed=not correct)
            latest[student] = planner.material.tags[question]
        given = {
            "student": students[active],
            "question": known.questions[asked],
            "correct": outcome.correct.astype("int8"),
        }
        log = _with_answers(log, pd.DataFrame(given).assign(timestamp=moment))
        steps[active] += 1
        overloaded[active] += outcome.load > 1
    reached = ~np.isin(np.arange(len(steps)), active)
    return pd.DataFrame({"steps": steps, "reached": reached, "overloaded": overloaded, "early": stopped})


def _with_answers(log: Log, latest: pd.DataFrame) -> Log:
    answers = pd.concat([log.answers[list(latest)], latest], ignore_index=True)
    in_order = answers.sort_values("student", key=log.students.get_indexer, kind="stable")
    return replace(log, answers=in_order, roster=log.classes)


_NEIGHBOURS, _REST = 30, 3


def searching(planner: Planner, search: Search, *, minds_load: bool = True, fresh: bool = True) -> Policy:
    """With `fresh`, as in a path, unseen questions come first, and a sitting repeats one only if it must.

    Where nothing is within the bounds they are lifted for that step, as the page offers.
    """
    random = np.random.default_rng(0)
    sittings: dict[int, list[int]] = {}

    def policy(student: int, learner: Learner, scope: Scope) -> int:
        learner = learner if minds_load else replace(learner, overloaded=False)
        unbounded = replace(scope, aim=replace(scope.aim, bounded=False))
        if not learner.introduced.any():
            sittings[student] = []
        for tried in (scope, unbounded) if minds_load else (unbounded,):
            seed = int(random.integers(2**31))
            choice = (
                fresh_question(planner, learner, tried, sittings[student], search, seed) if fresh else None
            )
            if choice := choice or next_question(planner, learner, tried, search, seed):
                sittings[student].append(choice.question)
                return choice.question
        raise RuntimeError("The search found no question.")

    return policy


def blind_to_load(school: School) -> Policy:
    """Nor are there bounds, review after overload, or a gain that depends on load."""
    planner = replace(school.planner, practice=replace(school.planner.practice, curvature=0.0))
    return searching(planner, Search(load_penalty=0.0), minds_load=False)


def fixed_order(school: School, *, skipping: bool = False) -> Policy:
    """Round and round the questions of the goals and all that comes before them, in the course's order."""
    material = school.planner.material
    in_order = material.curriculum.questions.get_indexer(school.training.questions["question"]).tolist()
    families = [
        {*goals, *material.ancestry.members(material.ancestry.before(goals))} for goals in school.goals
    ]
    syllabi = [[q for q in in_order if material.tags[q][0] in family] for family in families]
    turns = [cycle(syllabus) for syllabus in syllabi]

    def policy(student: int, learner: Learner, scope: Scope) -> int:
        return next(q for q in turns[student] if not skipping or material.tags[q][0] in scope.wanted)

    return policy


def random_ready(school: School) -> Policy:
    random = np.random.default_rng(0)
    return lambda _, learner, scope: int(random.choice(np.concatenate([*_ready(scope).values()])))


def weakest_ready(school: School) -> Policy:
    def policy(student: int, learner: Learner, scope: Scope) -> int:
        ready = _ready(scope)
        return max(ready[min(ready, key=learner.logit.__getitem__)], key=learner.idle.__getitem__)

    return policy


def shortest_path(school: School) -> Policy:
    """Toward the goal with the least mastery missing on the way, the nearest concept first."""

    def policy(student: int, learner: Learner, scope: Scope) -> int:
        ready, missing = _ready(scope), sigmoid(np.array(scope.aim.secure)) - sigmoid(learner.logit)
        ancestry = scope.material.ancestry
        families = ({goal, *ancestry.members(ancestry[goal])} for goal in scope.unmet)
        routes = [[c for c in scope.wanted if c in family] for family in families]
        route = min(routes, key=lambda concepts: missing[concepts].sum())
        concept = min([c for c in route if c in ready] or ready, key=missing.__getitem__)
        return max(ready[concept], key=learner.idle.__getitem__)

    return policy


def collaborative(school: School) -> Policy:
    """The ready question after which the most similar training students' mastery rose most."""
    history, questions = school.lens.history(school.training), school.planner.material.curriculum.questions
    rises = (history["after"] - history["before"]).groupby([history["student"], history["question"]]).mean()
    gains = rises.unstack().reindex(index=school.training.students, columns=questions).fillna(0).to_numpy()
    others = school.planner.mastery(school.training, None)

    def policy(student: int, learner: Learner, scope: Scope) -> int:
        nearest = ((others - sigmoid(learner.logit)) ** 2).sum(axis=1).argsort()[:_NEIGHBOURS]
        ready = np.concatenate([*_ready(scope).values()]).tolist()
        gain = gains[nearest].mean(axis=0)
        return max(ready, key=lambda question: (min(learner.idle[question], _REST), gain[question]))

    return policy


def _ready(scope: Scope) -> dict[int, list[int]]:
    """Each wanted concept's questions that have nothing in their way; those mainly on it, if it has any."""
    found = {}
    for concept in scope.wanted:
        if questions := [q for q in scope.questions_on(concept) if not scope.in_the_way(q)]:
            found[concept] = [q for q in questions if scope.material.tags[q][0] == concept] or questions
    return found


PLANNER = "The planner"
POLICIES: dict[str, Callable[[School], Policy]] = {
    PLANNER: lambda school: searching(school.planner, Search()),
    "Fixed order": fixed_order,
    "Fixed order, skipping what is secure": lambda school: fixed_order(school, skipping=True),
    "Random ready question": random_ready,
    "Weakest ready concept": weakest_ready,
    "Collaborative filtering": collaborative,
    "Shortest path": shortest_path,
    "Search free to repeat": lambda school: searching(school.planner, Search(), fresh=False),
    "Search without the load term": lambda school: searching(school.planner, Search(load_penalty=0.0)),
    "Search blind to load": blind_to_load,
}


SETTINGS = {
    "sample": SimulationSettings(known_edges=1.0),
    "other": SimulationSettings(known_edges=1.0, learning=0.7, load=1.5, switch_cost=1.5, fatigue=0.5),
    "half-graph": SimulationSettings(),
}
_RESAMPLES = 2000


def row(name: str, own: pd.DataFrame, planner: pd.DataFrame) -> str:
    """Intervals are 95%, from resampling students, who are the same under every policy."""
    draws = np.random.default_rng(0).integers(len(own), size=(_RESAMPLES, len(own)))
    samples = np.vstack([np.arange(len(own)), draws])
    steps, overloaded, our_steps, our_overloaded = (
        table[column].to_numpy()[samples].mean(axis=1)
        for table in (own, planner)
        for column in ("steps", "overloaded")
    )

    def interval(values: np.ndarray, form: str) -> str:
        low, high = np.quantile(values[1:], [0.025, 0.975])
        return f"{values[0]:{form}} ({low:{form}} to {high:{form}})"

    cells = [
        name,
        interval(steps, ".0f"),
        f"{own['steps'].median():.0f}",
        f"{own['reached'].mean():.0%}",
        "" if own is planner else interval(1 - our_steps / steps, ".0%"),
        interval(overloaded, ".1f"),
        "" if own is planner else interval(our_overloaded - overloaded, "+.1f"),
        f"{own['early'].mean():.0%}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=["sample", "other"])
    parser.add_argument("--students", type=int, default=240)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for setting in arguments.settings:
        school = School.of(replace(SETTINGS[setting], seed=arguments.seed), arguments.students)
        practice = school.planner.practice
        print(f"\n{setting}: a question adds {practice.peak:.3f} ± {practice.error:.3f} logits")
        print(
            f"| Policy | Steps | Median | Done in {MOST_STEPS} | The planner saves | Steps in overload "
            f"| The planner's, less these | Called early |\n{'|---' * 8}|"
        )
        results: dict[str, pd.DataFrame] = {}
        for name, policy in POLICIES.items():
            results[name] = practise(school, policy(school))
            print(row(name, results[name], results[PLANNER]), flush=True)


if __name__ == "__main__":
    main()
