"""A course's planner: what it has learned from the answers, and how it picks and projects one step."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log, some_students
from ktmodels.errors import UserError
from ktmodels.models.contract import TracesMastery
from ktmodels.models.histories import day_of
from ktmodels.models.logistic import sigmoid
from ktmodels.planning.forecast import Chance, Load, shrunk_means
from ktmodels.planning.learner import BOUND, Comfort, Learner, concept_states, idle_steps
from ktmodels.planning.material import SWITCH_WINDOW, Attempts, Material
from ktmodels.planning.practice import Practice

# The fit takes whole students up to this many answers, or this many for each question if that is more.
_ANSWERS, _ANSWERS_A_QUESTION = 60_000, 40


class Outlook(NamedTuple):
    chance: float
    load: float


def sample_to_fit(log: Log) -> Log:
    """Draw whole students from `log`, as many as the planner's fit needs."""
    return some_students(log, max(_ANSWERS, _ANSWERS_A_QUESTION * len(log.questions)))


@dataclass(frozen=True, eq=False)
class Planner:
    """What a course's answers say of its questions and of practice. It holds nothing about any one student.

    `estimated` says that load is a model's estimate, not the index. `answered` says of each concept whether any
    student in the fit has met it.
    """

    tracer: TracesMastery
    material: Material
    chance: Chance
    load: Load
    practice: Practice
    estimated: bool
    answered: np.ndarray

    @classmethod
    def fit(cls, log: Log, tracer: TracesMastery, loads: pd.DataFrame | None = None) -> Self:
        """Learn from the answers in `log`, with mastery from `tracer`.

        `loads` is `EstimatesLoad.load` of at least the students in `sample_to_fit(log)`. Without it, load is the
        index.
        """
        if log.answers.empty:
            raise UserError("A path is planned from answers, and there are none. Import some first.")
        sample = sample_to_fit(log)
        material = Material.of(sample)
        attempts = Attempts.of(sample, material, tracer, loads)
        chance = Chance.fit(attempts)
        load = Load.fit(attempts, chance.of_answers(attempts))
        practice = Practice.fit(attempts, chance, load)
        answered = np.bincount(attempts.histories.tagged[1], minlength=len(material.curriculum.concepts)) > 0
        return cls(tracer, material, chance, load, practice, loads is not None, answered)

    def learners(
        self,
        log: Log,
        at: pd.Timestamp | None = None,
        loads: pd.DataFrame | None = None,
        met: pd.DataFrame | None = None,
    ) -> list[Learner]:
        """Give the state of each student of `log` at the start of a new sitting `at` a time, from their own
        answers.

        `loads` is as for `fit`. `met` is the course's `met_concepts`; without it, all classes count as one.
        """
        attempts = Attempts.of(log, self.material, self.tracer, loads)
        histories = attempts.histories
        states = concept_states(attempts, self.mastery(log, at), day_of(log.now if at is None else at))
        states["marks"], states["out_of"] = (
            histories.totals(log.max_marks * part) for part in (log.credit, 1)
        )
        states["unseen"] = ~self._met(log, met) & (states["answers"] == 0)
        expected = self.load.of_answers(attempts, self.chance.of_answers(attempts))
        felt = expected if attempts.load is None else attempts.load
        offsets = shrunk_means(histories.student, felt - expected, histories.students)
        shifts = self.practice.shifts(attempts, self.chance, self.load)
        learners = []
        for student, (start, end) in enumerate(zip(histories.starts[:-1], histories.starts[1:], strict=True)):
            comfort = self._comfort(float(shifts[student]), float(offsets[student]))
            idle = idle_steps(histories.question[start:end], len(self.material.tags))
            own: dict[str, Any] = {name: rows[student] for name, rows in states.items()}
            learners.append(Learner(**own, idle=idle, comfort=comfort))
        return learners

    def mastery(self, log: Log, at: pd.Timestamp | None) -> np.ndarray:
        """Give mastery `at` a time as (students of `log`, concepts). A concept without questions counts as known."""
        table = self.tracer.mastery(log, at).pivot(index="student", columns="concept", values="mastery")
        return (
            table.reindex(index=log.students, columns=self.material.curriculum.concepts).fillna(1).to_numpy()
        )

    def outlook(self, learner: Learner, question: int) -> Outlook:
        """Forecast the chance of success and the load, were `learner` asked `question` now."""
        switching = learner.switches_after(self.material.domain[question]).bit_count() / SWITCH_WINDOW
        logit = learner.logit[self.material.tags[question]].mean()
        chance = self.chance.of(question, logit, switching, np.isfinite(learner.idle[question]))
        return Outlook(
            float(chance), float(self.load.of(question, chance, switching)) + learner.comfort.offset
        )

    def after(self, learner: Learner, question: int, *, failed: bool = False) -> Learner:
        """Return `learner` after practising `question`. Having `failed` it affects only overload, not mastery."""
        material, comfort, load = self.material, learner.comfort, self.outlook(learner, question).load
        tags, domain = material.tags[question], int(material.domain[question])
        footing = float(sigmoid(learner.logit[list(material.needs[question])].min(initial=np.inf)))
        gains = self.practice.gain(learner.logit[tags], footing, (load - comfort.best) / comfort.tolerance)
        practised = learner.practised(question, tags, domain, gains)
        return replace(practised, overloaded=comfort.overloaded(load, failed=failed))

    def _met(self, log: Log, met: pd.DataFrame | None) -> np.ndarray:
        """Whether each student's class has met each concept. A concept without questions counts as met."""
        material, found = self.material, self.answered
        if met is not None:
            group, names = pd.factorize(log.classes)
            concepts = material.curriculum.concepts
            found = np.array([concepts.isin(met.loc[met["class"] == name, "concept"]) for name in names])[
                group
            ]
        return found | np.array([not questions for questions in material.questions_on])

    def _comfort(self, shift: float, offset: float) -> Comfort:
        """The bounds always take in the loads that are usual in the course."""
        tolerance = self.load.tolerance
        best = self.load.best + shift * tolerance
        low = min(best - BOUND * tolerance, self.load.usual[0])
        high = max(best + BOUND * tolerance, self.load.usual[1])
        return Comfort(best + offset, low + offset, high + offset, tolerance, offset)
