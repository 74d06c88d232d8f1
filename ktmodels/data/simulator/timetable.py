"""Who is taught what, and which questions they are set, on each school day. It never sees a result."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.simulator.curriculum import PADDING, Curriculum
from ktmodels.data.simulator.settings import SimulationSettings

SCHOOL_DAYS_A_WEEK = 5
LESSON_HOUR = 8.5
SITTING_HOURS = (10, 11, 13, 14)
MIXED_SHARE = 0.55
REVIEW_SHARE = 0.2
PACE_SPREAD = 0.08
WEAK_LESSON = 0.15  # the quality of the lessons that go badly
WEAK_SHARE = 0.04
MISSED_LESSON = 0.5  # an absent student catches up from the book
LONG_ABSENCE_SHARE = 0.06
LONG_ABSENCE_DAYS = 10


@dataclass(frozen=True, eq=False)
class Timetable:
    """`time` is in days since the term began. A student has at most one row for each day and turn.

    lessons: `student, day, turn, time, concept, quality`.
    tasks: `student, day, turn, time, question`, where `time` is when the sitting starts.
    """

    lessons: pd.DataFrame
    tasks: pd.DataFrame

    @classmethod
    def draw(cls, curriculum: Curriculum, settings: SimulationSettings) -> Self:
        random = np.random.default_rng([settings.seed, 2])
        students = np.arange(settings.students)
        classes = [
            _ClassPlan(members, curriculum, settings, random)
            for members in np.split(students, students[settings.class_size :: settings.class_size])
        ]
        return cls(
            pd.concat([plan.lessons() for plan in classes], ignore_index=True),
            pd.concat([plan.tasks() for plan in classes], ignore_index=True),
        )


class _ClassPlan:
    """One class's term. Days are counted in school days until they are written out."""

    def __init__(
        self,
        students: np.ndarray,
        curriculum: Curriculum,
        settings: SimulationSettings,
        random: np.random.Generator,
    ) -> None:
        self.students, self.curriculum, self.settings, self.random = students, curriculum, settings, random
        self.term_days = settings.weeks * SCHOOL_DAYS_A_WEEK
        self.taught_on = self._lesson_days()
        self.present = self._attendance()
        tags = curriculum.tags
        self.askable_on = np.where(tags == PADDING, 0, self.taught_on[tags]).max(axis=1)
        self.times_set = np.zeros(len(curriculum.concepts))
        self.times_seen = np.zeros((len(students), len(curriculum.questions)))

    def lessons(self) -> pd.DataFrame:
        concepts = np.flatnonzero(self.taught_on < self.term_days)
        days = self.taught_on[concepts]
        quality = self.random.uniform(0.8, 1.2, len(concepts))
        weak = self.random.choice(len(concepts), int(np.ceil(WEAK_SHARE * len(concepts))), replace=False)
        quality[weak] = WEAK_LESSON
        received = quality**self.settings.class_differences * np.where(
            self.present[:, days], 1, MISSED_LESSON
        )
        turns = pd.Series(days).groupby(days).cumcount().to_numpy()
        return self._table(days, turns, LESSON_HOUR, concept=concepts, quality=received)

    def tasks(self) -> pd.DataFrame:
        """Two sittings a week. A class shares the concepts, but not their order or questions."""
        weekdays = [self.random.integers(0, 2), self.random.integers(3, 5)]
        weeks = np.arange(0, self.term_days, SCHOOL_DAYS_A_WEEK)[:, None] + weekdays
        weeks = weeks[weeks[:, 0] >= self.askable_on.min()]
        days, length = weeks.ravel(), self.settings.sitting_length
        questions = np.empty((len(self.students), len(weeks), len(weekdays) * length), int)
        for week, first_day in enumerate(weeks[:, 0]):
            questions[:, week] = self._week(first_day, sittings=len(weekdays))
        diligence = self.random.uniform(0.85, 1.0, (len(self.students), 1))
        finished = (
            self.random.binomial(length, diligence, (len(self.students), len(days))) * self.present[:, days]
        )
        tasks = self._table(
            np.repeat(days, length),
            np.tile(np.arange(length), len(days)),
            self.random.choice(SITTING_HOURS),
            question=questions.reshape(len(self.students), -1),
        )
        return tasks[(np.arange(length) < finished[..., None]).ravel()]

    def _lesson_days(self) -> np.ndarray:
        """Each domain's concepts are spread over the term. A slow class never reaches the last ones."""
        domains = self.curriculum.concept_domains
        progress = pd.Series(domains).groupby(domains).cumcount().to_numpy() / np.bincount(domains)[domains]
        spread = PACE_SPREAD * self.settings.class_differences
        slowness = 0.92 + self.random.uniform(-spread, 2.5 * spread)
        return (progress * slowness * self.term_days).astype(int)

    def _attendance(self) -> np.ndarray:
        """(students, school days): odd days off for all, and two weeks off for a few."""
        count = len(self.students)
        present = self.random.random((count, self.term_days)) > self.random.beta(1.5, 35, (count, 1))
        since = np.arange(self.term_days) - self.random.integers(0, self.term_days, (count, 1))
        away = self.random.random((count, 1)) < LONG_ABSENCE_SHARE
        return present & ~(away & (since >= 0) & (since < LONG_ABSENCE_DAYS))

    def _week(self, day: int, sittings: int) -> np.ndarray:
        """(students, questions): a worksheet a sitting, or for some students all of them shuffled together.

        Either way a question may come at any place, so a switch says nothing about what is asked.
        """
        sheets = np.stack([self._worksheet(day) for _ in range(sittings)], axis=1)
        order = self.random.random(sheets.shape[:2]).argsort(axis=1)
        apart = np.take_along_axis(sheets, order[..., None], axis=1).reshape(len(sheets), -1)
        mixed = self.random.random((len(sheets), 1)) < MIXED_SHARE
        return np.where(mixed, self.random.permuted(apart, axis=1), apart)

    def _worksheet(self, day: int) -> np.ndarray:
        """(students, questions) on the domain that has had the least practice for what it has taught."""
        primary, domains = self.curriculum.tags[:, 0], self.curriculum.concept_domains
        askable = np.flatnonzero(self.askable_on <= day)
        concepts = np.unique(primary[askable])
        practice = pd.Series(self.times_set[concepts]).groupby(domains[concepts]).mean()
        concepts = concepts[domains[concepts] == (practice + self.random.random(len(practice))).idxmin()]
        chosen = [
            self._least_seen(askable[primary[askable] == self._next_concept(concepts)])
            for _ in range(self.settings.sitting_length)
        ]
        return self.random.permuted(np.column_stack(chosen), axis=1)

    def _next_concept(self, concepts: np.ndarray) -> int:
        """The least practised one, which is usually the newest, or any one for review."""
        if self.random.random() < REVIEW_SHARE:
            concept = self.random.choice(concepts)
        else:
            concept = concepts[np.argmin(self.times_set[concepts] + self.random.random(len(concepts)))]
        self.times_set[concept] += 1
        return int(concept)

    def _least_seen(self, questions: np.ndarray) -> np.ndarray:
        seen = self.times_seen[:, questions]
        chosen = questions[np.argmin(seen + self.random.random(seen.shape), axis=1)]
        self.times_seen[np.arange(len(chosen)), chosen] += 1
        return chosen

    def _table(self, days: np.ndarray, turns: np.ndarray, hour: float, **columns: np.ndarray) -> pd.DataFrame:
        """One row for each student and entry. A column has a value an entry, or one a student and entry."""
        weeks, weekdays = np.divmod(days, SCHOOL_DAYS_A_WEEK)
        dates = 7 * weeks + weekdays
        named = {"student": self.students[:, None], "day": dates, "turn": turns, "time": dates + hour / 24}
        named |= columns
        shape = (len(self.students), len(days))
        return pd.DataFrame({name: np.broadcast_to(values, shape).ravel() for name, values in named.items()})
