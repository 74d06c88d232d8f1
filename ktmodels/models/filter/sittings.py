"""A log as the mastery filter reads it: its sittings, when each was, and what each answer weighs."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numba.extending import register_jitable

from ktmodels.data.log import Log
from ktmodels.models.compiled import compiled
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories, days_of

# A position orders a class's work. It is DAY × the day's number, plus either the number of an undated stretch
# of answers, or QUIZ and the number of an undated quiz.
DAY, QUIZ = 2**16, 2**15
END = 2**18 * DAY - 1
# A Monday before any time that the readers accept, so that days count from 1 and weeks are whole.
DAY_ZERO = pd.Timestamp("1949-12-26")
# In right-or-wrong answers: what a sitting's average question can count for, however many marks it has.
_WEIGHTS = (0.5, 4.0)
_MOST_FROM_PARTIAL_CREDIT = 3.0
_RETRY = 0.5  # A second try straight after the first says less.
_MICROSECONDS_A_DAY = 86_400e6
_LONGEST_PAUSE, _PAUSE_WITHOUT_A_QUIZ = 6 * 3600e6, 5 * 60e6  # in microseconds
_LONGEST_SITTING = 200
_FIRST_STRETCH = 10  # answers of one student on one concept


@dataclass(frozen=True, eq=False)
class Sittings:
    """
    classes: each student's.
    max_marks, opens, retry: for each answer, its marks on offer, and the flags of its `Division`.
    position: for each concept of each answer, in the order of `histories.tagged`.
    quizzes: the position of each undated quiz, by the digest of its name.
    settled: how many of the answers a `Past` is to take in, since no later one can change what they mean.
    """

    histories: Histories
    classes: pd.Series
    max_marks: np.ndarray
    opens: np.ndarray
    retry: np.ndarray
    position: np.ndarray
    quizzes: Mapping[int, int]
    settled: int = 0

    @classmethod
    def of(
        cls, log: Log, known: Curriculum, quizzes: Mapping[int, int] | None = None, until: float = np.nan
    ) -> Self:
        """With the `quizzes` of an earlier fit, any other undated quiz comes after them all."""
        histories, classes = Histories.of(log, known), log.classes
        if (later := histories.day > until).any():
            histories, log = histories.where(~later), replace(log, answers=log.answers[~later])
        answers, (rows, _), curriculum = log.answers, histories.tagged, histories.curriculum
        (quiz, names), dated = quiz_numbers(log), dated_rows(log)
        work = Work(histories.student, histories.question, quiz, histories.day, dated)
        primary = primary_concepts(log, curriculum.questions, work)
        tags = Tags(primary, curriculum.tag_starts, curriculum.tag_concepts)
        opens, retry, stretch = divide(work, tags, Counters.zeros(tags))
        days = day_numbers(log.days_of(log.times[opens]))[opens.cumsum() - 1]

        # An answer without a date, in a quiz that has them, follows the student's previous one.
        undated = (quiz >= 0) & ~np.isin(quiz, pd.unique(quiz[dated]))
        keys, position = digests(names), days * DAY
        if quizzes is None:
            found = pd.DataFrame({"day": days[undated], "row": answers.index[undated]}).groupby(
                keys[quiz[undated]]
            )
            order = found.agg(day=("day", "max"), row=("row", "min")).sort_values("row")
            number = np.arange(len(order)).clip(max=QUIZ - 1)
            quizzes = dict((order["day"].cummax() * DAY + QUIZ + number).items())
        position[undated] = np.array([quizzes.get(key, END) for key in keys.tolist()], np.int64)[
            quiz[undated]
        ]
        return cls(histories, classes, log.max_marks, opens, retry, position[rows] + stretch, quizzes)

    @cached_property
    def tag_starts(self) -> np.ndarray:
        starts, question = self.histories.curriculum.tag_starts, self.histories.question
        return np.concatenate([[0], (starts[question + 1] - starts[question]).cumsum()])

    @cached_property
    def tag(self) -> np.ndarray:
        """For each concept of each answer, its place in the curriculum's `tag_concepts`."""
        histories = self.histories
        first = histories.curriculum.tag_starts[histories.question] - self.tag_starts[:-1]
        return np.arange(self.tag_starts[-1]) + first[histories.tagged[0]]

    def weights(self, per_mark: float) -> np.ndarray:
        """For each concept of each answer. Among questions answered together, they go by the marks.

        From one quiz to another they go by the root, since one's ten marks may be another's one.
        """
        histories, usual = self.histories, self._usual_marks
        marks = self.max_marks * np.where(self.retry, _RETRY, 1.0) / np.diff(self.tag_starts)
        return marks[histories.tagged[0]] / usual * (per_mark * usual**0.5).clip(*_WEIGHTS)

    def weight_per_mark(self) -> float:
        """So that an average answer weighs 1, or more as far as partial credit scatters less than right or wrong."""
        credit, question = self.histories.credit, self.histories.question
        counts = np.bincount(question)
        mean = np.bincount(question, credit) / counts.clip(1)
        partial = credit @ (1 - credit) / (counts @ (mean * (1 - mean)) + 1)
        return min(1 / (1 - partial), _MOST_FROM_PARTIAL_CREDIT) / np.mean(self._usual_marks**0.5)

    @cached_property
    def _usual_marks(self) -> np.ndarray:
        marks, rows = self.max_marks, self.histories.tagged[0]
        if (marks == marks[:1]).all():
            return marks[:1]
        together, _ = pd.factorize(self.histories.student[rows] * (END + 1) + self.position)
        return (np.bincount(together, marks[rows]) / np.bincount(together))[together]


def sitting_numbers(log: Log) -> np.ndarray:
    """Return the number of each answer's sitting, counting from 0 through `log`.

    A sitting is one student's go at a quiz, or their answers without a long pause. With neither a quiz nor a time,
    it is a run of answers from the same stretch of their primary concepts.
    """
    student, (question, names) = (
        pd.factorize(log.answers["student"])[0],
        pd.factorize(log.answers["question"]),
    )
    work = Work(student, question, quiz_numbers(log)[0], days_of(log), dated_rows(log))
    no_tags = Tags(primary_concepts(log, names, work), np.zeros(len(names) + 1, int), np.zeros(0, int))
    return divide(work, no_tags, Counters.zeros(no_tags)).opens.cumsum() - 1


def quiz_numbers(log: Log) -> tuple[np.ndarray, pd.Index]:
    """Return each answer's place among the names of the quizzes in `log`, or -1, and those names."""
    if "assessment" not in log.answers:
        return np.full(len(log.answers), -1), pd.Index([], dtype="str")
    quiz, names = pd.factorize(log.answers["assessment"])
    return np.where(np.r_[names == "", True][quiz], -1, quiz), names


def dated_rows(log: Log) -> np.ndarray:
    """Flag the answers that have a time of their own."""
    answers = log.answers
    return np.array(answers["timestamp"].notna()) if "timestamp" in answers else np.zeros(len(answers), bool)


class Work(NamedTuple):
    """For each answer. `quiz` is -1 outside one. `day` is as in `Histories`, and `dated` as in `dated_rows`."""

    student: np.ndarray
    question: np.ndarray
    quiz: np.ndarray
    day: np.ndarray
    dated: np.ndarray


class Tags(NamedTuple):
    """By question: a number for its primary concept, and its concepts as in `Curriculum`."""

    primary: np.ndarray
    starts: np.ndarray
    concepts: np.ndarray


class Division(NamedTuple):
    """Whether each answer opens a sitting, and whether it repeats the question just before it. For each concept of
    each answer, its stretch, which is 0 where there is a quiz or a time.
    """

    opens: np.ndarray
    retry: np.ndarray
    stretch: np.ndarray


class Counters(NamedTuple):
    """What `divide` remembers of earlier answers. A count is kept with whose it is, so that none needs clearing."""

    previous: (
        np.ndarray
    )  # the last answer's `Work` and stretch; the run, its most goes; the sitting, its length
    goes: np.ndarray  # by question: the run, and the goes in it
    by_primary: np.ndarray  # the student, and their answers
    by_concept: np.ndarray  # the same, then the last sitting and its stretch

    @classmethod
    def zeros(cls, tags: Tags) -> "Counters":
        sizes = (
            (len(tags.primary), 2),
            (tags.primary.max(initial=0) + 1, 2),
            (tags.concepts.max(initial=0) + 1, 4),
        )
        return cls(np.full(9, -1.0), *(np.full(size, -1) for size in sizes))


def primary_concepts(log: Log, questions: pd.Index, work: Work | None = None) -> np.ndarray:
    """Number the primary concept that `log` gives each of `questions`, unless all of `work` has a quiz or a time."""
    if work is not None and not ((work.quiz < 0) & np.isnan(work.day)).any():
        return np.zeros(len(questions), int)
    primary = log.tags.drop_duplicates("question").set_index("question")["concept"]
    return pd.factorize(primary.reindex(questions), use_na_sentinel=False)[0]


def divide(work: Work, tags: Tags, counters: Counters) -> Division:
    """Divide `work` into sittings and stretches, going on from `counters` and moving them."""
    size = (tags.starts[work.question + 1] - tags.starts[work.question]).sum()
    found = Division(np.empty(len(work.day), bool), np.empty(len(work.day), bool), np.zeros(size, np.int64))
    _divide(work, tags, counters, found)
    return found


@compiled()
def _divide(work: Work, tags: Tags, counters: Counters, found: Division) -> None:
    """A run is work without a break. A second go at one of its questions opens another sitting, and so does a third."""
    previous, goes, by_primary, by_concept = counters
    was_student, was_question, was_quiz, was_day, was_stretch, run, most_goes, sitting, length = previous
    place = 0
    for row in range(len(work.day)):
        student, question, quiz, day = work.student[row], work.question[row], work.quiz[row], work.day[row]
        pause, loose = np.rint((day - was_day) * _MICROSECONDS_A_DAY), quiz < 0 and math.isnan(day)
        stretch = _next_stretch(by_primary, tags.primary[question], student) if loose else -1
        if quiz >= 0:
            close = not pause > _LONGEST_PAUSE
        else:
            close = stretch == was_stretch if loose else work.dated[row] and pause <= _PAUSE_WITHOUT_A_QUIZ
        opens = not close or quiz != was_quiz or student != was_student
        if opens:
            run, most_goes = run + 1, 0.0
        goes[question, 1] = goes[question, 1] + 1 if goes[question, 0] == run else 0
        goes[question, 0] = run
        if opens or goes[question, 1] > most_goes or length == _LONGEST_SITTING:
            sitting, length, most_goes = sitting + 1, 0.0, max(most_goes, goes[question, 1])
        found.opens[row], length = length == 0, length + 1
        found.retry[row] = student == was_student and question == was_question and not pause > _LONGEST_PAUSE

        for tag in range(tags.starts[question], tags.starts[question + 1]):
            if loose:
                concept = tags.concepts[tag]
                own = _next_stretch(by_concept, concept, student)
                # A sitting lies in one stretch of each of its concepts.
                if by_concept[concept, 2] != sitting:
                    by_concept[concept, 2], by_concept[concept, 3] = sitting, own
                found.stretch[place] = by_concept[concept, 3]
            place += 1
        was_student, was_question, was_quiz, was_day, was_stretch = student, question, quiz, day, stretch
    previous[0], previous[1], previous[2], previous[3] = was_student, was_question, was_quiz, was_day
    previous[4], previous[5], previous[6], previous[7], previous[8] = (
        was_stretch,
        run,
        most_goes,
        sitting,
        length,
    )


@register_jitable
def _next_stretch(counts: np.ndarray, concept: int, student: int) -> int:
    """Count an answer, and return its stretch of the student's work on the concept, from 0.

    Later stretches are longer, because learning slows.
    """
    counts[concept, 1] = counts[concept, 1] + 1 if counts[concept, 0] == student else 0
    counts[concept, 0] = student
    return int(3 * math.log1p(counts[concept, 1] // _FIRST_STRETCH / 2))


def day_numbers(days: pd.Series) -> np.ndarray:
    """Of midnights without a zone; 0 where there is none."""
    since = days.to_numpy().astype("datetime64[D]") - np.datetime64(DAY_ZERO.date())
    return since.view(np.int64).clip(0, END // DAY - 1)  # NaT is the smallest integer.


def day_number(moment: pd.Timestamp | None, zone: str) -> int:
    """`day_numbers` for the day of `zone` on which one `moment` falls. One without a zone is read as UTC."""
    if moment is None:
        return 0
    day = (moment if moment.tzinfo else moment.tz_localize("UTC")).tz_convert(zone).date()
    return min(max((day - DAY_ZERO.date()).days, 0), END // DAY - 1)


def digests(names: Iterable[str]) -> np.ndarray:
    """A run keeps these in place of the names of classes and quizzes, which may hold a student's."""
    found = b"".join(hashlib.sha256(name.encode()).digest()[:8] for name in names)
    return np.frombuffer(found, "<i8")
