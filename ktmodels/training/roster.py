"""Students who are followed one answer at a time, as a tutor needs."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ktmodels.data.form import AFFECT_COLUMNS, EDGE_COLUMNS, NUMBER_COLUMNS, SIGNAL_PREFIX
from ktmodels.data.lists import join_list
from ktmodels.data.log import Log
from ktmodels.errors import NotFoundError, UserError
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.filter.follower import Follower
from ktmodels.models.filter.mastery import MasteryFilter
from ktmodels.models.filter.sittings import (
    END,
    Tags,
    dated_rows,
    day_number,
    day_numbers,
    digests,
    primary_concepts,
    quiz_numbers,
)
from ktmodels.models.filter.tracer import FilterMastery
from ktmodels.models.histories import day_of, days_of
from ktmodels.models.resuming import FIELDS, Predictor, Record, Resumes
from ktmodels.training.forecast import forecast
from ktmodels.training.soundness import watched
from ktmodels.wording import composed, listed, quoted

_MAY_BE_NEGATIVE = (*AFFECT_COLUMNS, "reported_load", "score")


@dataclass(eq=False)
class _Student:
    """`added` is in the data form. `follows` is the time that an answer without one would take."""

    record: Record
    class_name: str
    follows: pd.Timestamp | None
    added: list[dict[str, Any]] = field(default_factory=list)
    predictor: Predictor | None = None
    follower: Follower | None = None


class Roster:
    """Students' answers so far, with what a `model` makes of them. Get one from `Run.roster`.

    Every figure equals the one that the run gives for `log`. A model that `Resumes` reads each answer once, when
    a figure is next asked for. Others replay the student's answers each time. A roster is for one thread.
    """

    def __init__(self, model: Model, log: Log, *, is_doubted: bool = False) -> None:
        self._watched = partial(watched, model, is_doubted=is_doubted)
        self._model, self._course = model, log.answered()
        self._curriculum = model.curriculum.including(log)
        self._questions = pd.Index(log.questions["question"])
        self._asked = self._curriculum.questions.get_indexer(self._questions)
        self._numbers = dict(zip(self._questions.tolist(), self._asked.tolist(), strict=True))
        self._students: dict[str, _Student] = {}
        self._added: list[dict[str, Any]] = []
        self._tables: dict[str, Any] = {}
        self._now, self._scored = self._course.now, "score" in log.answers

        fitted = model.mastery_filter if isinstance(model, FilterMastery) else None
        self._filter = fitted if isinstance(fitted, MasteryFilter) else None
        self._quizzes: dict[str, int] = {}
        self._undated: dict[int, int] = {}
        quiz, names = quiz_numbers(self._course)
        dated = set(np.unique(quiz[dated_rows(self._course)]).tolist())
        for number, name in enumerate(names):
            self._quiz_number(name, dated=number in dated)

    @property
    def log(self) -> Log:
        """All answers so far, in a log from which `Run.roster` can go on another day."""
        return self._with_rows(self._course, self._added)

    def add(
        self,
        student: str,
        question: str,
        correct: int | bool | None = None,
        *,
        timestamp: date | str | None = None,
        assessment: str | None = None,
        class_name: str | None = None,
        **numbers: float | None,
    ) -> None:
        """Record that `student`, who may be new, answered `question`. Nothing is recorded if it is refused.

        `correct` is 1 for full credit, else 0, and may be left to `score` and `max_score`. `timestamp`,
        `assessment`, `class_name` and any `numbers`, such as `seconds` or `hints`, are the data form's columns.
        """
        student, question = _name(student, "student"), _name(question, "question")
        number, measures = self._number(question), _checked(numbers)
        answer: dict[str, Any] = {
            "student": student,
            "question": question,
            "correct": _result(correct, measures),
            **measures,
        }
        moment, own = self._time_of(timestamp), self._student(student)
        quiz = -1
        if _is_given(assessment):
            answer["assessment"] = _name(assessment, "assessment")
            quiz = self._quiz_number(answer["assessment"], dated=moment is not None)
        if _is_given(class_name) and _name(class_name, "class") != own.class_name:
            own.class_name, own.follower = _name(class_name, "class"), None
        if own.class_name:
            answer["class"] = own.class_name
        if moment is not None:
            answer["timestamp"] = own.follows = moment
            self._now = moment if self._now is None else max(self._now, moment)
        if "score" in measures and not self._scored:
            self._scored = True
            self._start_again(self._students.values())

        when = {"day": day_of(own.follows), "day_number": day_number(own.follows, self._course.zone)}
        if not own.record.add(
            answer | when | {"question": number, "dated": moment is not None, "quiz": quiz}
        ):
            self._start_again([own])
        own.added.append(answer)
        self._added.append(answer)
        self._students[student] = own

    def chances(
        self, student: str, questions: Iterable[str] | None = None, at: date | str | None = None
    ) -> pd.Series:
        """The chance of full credit on each of `questions` (by default all), were it the next that `student` answers.

        `at` is when they would answer, as `Log.moment` reads it, and by default the time of their latest answer.
        Only answers up to it count. A student who has none yet gets a new student's chances.
        """
        student, names, asked = _name(student, "student"), self._questions, self._asked
        if questions is not None:
            given = [_name(q, "question") for q in ([questions] if isinstance(questions, str) else questions)]
            names, asked = (
                pd.Index(given, dtype="str", name="question"),
                np.array([*map(self._number, given)]),
            )
        moment = None if at is None else self._moment(at)
        found = self._watched(partial(self._chances, student, names, asked, moment))
        return pd.Series(found, names, name="p", copy=False)

    def _chances(
        self, student: str, names: pd.Index, asked: np.ndarray, moment: pd.Timestamp | None
    ) -> np.ndarray:
        own, model = self._student(student), self._model
        day = own.record.last_day if moment is None else day_of(moment)
        if not len(names):
            found = np.empty(0)
        elif isinstance(model, Resumes) and model.resumes and not day < own.record.last_day:
            # It is handed back only once it has finished, since an interruption would leave it half moved.
            predictor, own.predictor = own.predictor, None
            predictor = predictor or Predictor(model, self._curriculum, self._tables, scored=self._scored)
            found, own.predictor = predictor.chances(own.record, asked, day), predictor
        else:
            found = self._replayed_chances(student, own, names, moment)
        return found

    def mastery(self, student: str, at: date | str | None = None) -> pd.DataFrame:
        """`concept, mastery, low, high, answers`: the rows that `Run.mastery` gives `student`.

        `at` is by default the time of anyone's latest answer.
        """
        student, model = _name(student, "student"), self._model
        if not isinstance(model, TracesMastery):
            raise UserError(f"{model.name} predicts answers but gives no mastery. Train another model.")
        if not len((own := self._student(student)).record):
            raise NotFoundError(f"Student {quoted(student)} has no answers yet. Add one first.")
        if at is not None and self._now is None:
            raise UserError("These answers have no dates, so they have no earlier days. Leave out `at`.")
        moment = self._now if at is None else self._moment(at)
        return self._watched(partial(self._mastery, model, student, own, moment))

    def _mastery(
        self, model: TracesMastery, student: str, own: _Student, moment: pd.Timestamp | None
    ) -> pd.DataFrame:
        if self._filter is None or (day := day_of(moment)) < own.record.last_day:
            return model.mastery(self._log_of(student, own), moment).drop(columns="student")
        follower, own.follower = own.follower, None
        follower = follower or Follower(
            self._filter, self._curriculum, self._tags, self._tables, own.class_name, self._undated
        )
        found = follower.mastery(own.record, day, day_number(moment, self._course.zone))
        own.follower, (shown, concepts) = follower, self._shown
        figures = zip(("mastery", "low", "high", "answers"), found, strict=True)
        return pd.DataFrame({"concept": concepts.copy(), **{n: v[shown] for n, v in figures}}, copy=False)

    @cached_property
    def _tags(self) -> Tags:
        known = self._curriculum
        return Tags(primary_concepts(self._course, known.questions), known.tag_starts, known.tag_concepts)

    @cached_property
    def _shown(self) -> tuple[np.ndarray, Any]:
        shown = self._curriculum.shown(self._course)
        return shown, self._curriculum.concepts.take(shown).array

    @cached_property
    def _first_classes(self) -> dict[str, str]:
        """Of the students who had answers from the start."""
        return self._course.classes.to_dict()

    def _student(self, student: str) -> _Student:
        """One without answers is not kept, so that asking about an id leaves nothing behind."""
        if student in self._students:
            return self._students[student]
        if student not in self._first_classes:
            listed_in = self._course.roster
            named = None if listed_in is None else listed_in.get(student)
            return _Student(Record(np.empty((len(FIELDS), 0))), named if isinstance(named, str) else "", None)
        log = self._course.of_students([student])
        answers, (quiz, names) = log.answers, quiz_numbers(log)
        columns = {
            **{name: answers[name] for name in ("correct", *NUMBER_COLUMNS) if name in answers},
            "question": self._curriculum.questions.get_indexer(answers["question"]),
            "day": days_of(log),
            "dated": dated_rows(log),
            "day_number": day_numbers(log.days_of(log.times)),
            "quiz": np.array([*(self._quizzes[name] for name in names), -1])[quiz],
        }
        absent = np.full(len(answers), np.nan)
        rows = np.array([np.asarray(columns.get(name, absent), float) for name in FIELDS])
        latest = log.times.iloc[-1]
        own = _Student(Record(rows), self._first_classes[student], None if pd.isna(latest) else latest)
        return self._students.setdefault(student, own)

    def _number(self, question: str) -> int:
        if question not in self._numbers:
            raise NotFoundError(
                f"There is no question {quoted(question)}. Check its id, or start the roster from a log "
                "whose questions include it."
            )
        return self._numbers[question]

    def _quiz_number(self, name: str, *, dated: bool) -> int:
        """A quiz has a place of its own in the order of work until anyone's answer in it has a time."""
        if name not in self._quizzes:
            self._quizzes[name] = len(self._quizzes)
            if self._filter and not dated:
                self._undated[self._quizzes[name]] = self._filter.quizzes.get(digests([name]).item(), END)
        elif dated and self._undated.pop(self._quizzes[name], None) is not None:
            self._start_again(self._students.values())
        return self._quizzes[name]

    @staticmethod
    def _start_again(students: Iterable[_Student]) -> None:
        """For when a new answer changes what earlier ones mean."""
        for own in students:
            own.predictor = own.follower = None

    def _moment(self, when: date | str) -> pd.Timestamp:
        if not isinstance(when, date | str | np.datetime64) or pd.isna(when):
            raise UserError(f"{when!r} is not a time. Give a datetime, or text such as 2026-03-31 14:00.")
        return self._course.moment(pd.Timestamp(when) if isinstance(when, np.datetime64) else when).as_unit(
            "us"
        )

    def _time_of(self, timestamp: date | str | None) -> pd.Timestamp | None:
        """An answer with only a day stands at its start, as in a file."""
        if timestamp is None or not _is_given(timestamp):
            return None
        if isinstance(timestamp, str):
            with suppress(ValueError):
                timestamp = date.fromisoformat(timestamp.strip())
        return self._moment(datetime.combine(timestamp, time()) if type(timestamp) is date else timestamp)

    def _replayed_chances(
        self, student: str, own: _Student, questions: pd.Index, moment: pd.Timestamp | None
    ) -> np.ndarray:
        log = self._log_of(student, own)
        log = log if moment is None else log.until(moment)
        asked = pd.DataFrame({"student": student, "question": questions, "correct": np.nan})
        if moment is not None:
            asked["timestamp"] = moment
        answers = pd.concat([log.answers, asked], ignore_index=True)
        return forecast(self._model, replace(log, answers=answers))[len(log.answers) :]

    def _log_of(self, student: str, own: _Student) -> Log:
        log = self._with_rows(self._course.of_students([student]), own.added)
        if self._scored and "score" not in log.answers:
            log = replace(log, answers=log.answers.assign(score=np.nan, max_score=np.nan))
        return log

    def _with_rows(self, log: Log, rows: list[dict[str, Any]]) -> Log:
        if not rows:
            return log
        answers = pd.concat([log.answers, pd.DataFrame(rows)]).astype({"correct": "int8"})
        classes = {row["student"]: row["class"] for row in rows if "class" in row}
        roster = None if log.roster is None else pd.Series(log.roster.to_dict() | classes, dtype="str")
        return replace(log, answers=Log.build(answers).answers, roster=roster)


def course_of(curriculum: Curriculum) -> Log:
    """A log without answers, of the questions, concepts and edges in `curriculum`."""
    answers = pd.DataFrame(columns=["student", "question", "correct"], dtype="str").astype(
        {"correct": "int8"}
    )
    questions = {"question": list(curriculum.tags), "concepts": [*map(join_list, curriculum.tags.values())]}
    concepts = {"concept": list(curriculum.domains), "domain": list(curriculum.domains.values())}
    edges = pd.DataFrame(list(curriculum.edges), columns=list(EDGE_COLUMNS))
    return Log.build(answers, pd.DataFrame(questions), pd.DataFrame(concepts), edges)


def _is_given(value: Any) -> bool:
    return value != "" if isinstance(value, str) else not pd.isna(value)


def _name(given: object, kind: str) -> str:
    """Ids are text, but a table that pandas read gives whole numbers for some."""
    if not isinstance(given, str | int | np.integer) or not (name := composed(str(given)).strip()):
        raise UserError(f"{given!r} can't name a {kind}. Give it as text.")
    return name


def _checked(numbers: Mapping[str, float | None]) -> dict[str, float]:
    """Without those that are empty."""
    checked: dict[str, float] = {}
    for name, value in numbers.items():
        if name not in NUMBER_COLUMNS and not name.startswith(SIGNAL_PREFIX):
            known = listed(("timestamp", "assessment", "class_name", *NUMBER_COLUMNS), most=len(FIELDS))
            raise UserError(f"An answer has no {quoted(name)}. It can have {known}, or a signal_ column.")
        if value is None or not _is_given(value):
            continue
        least = -math.inf if name in _MAY_BE_NEGATIVE or name not in NUMBER_COLUMNS else 0
        if not (isinstance(value, Real | np.bool_) and math.isfinite(value) and float(value) >= least):
            raise UserError(f"`{name}` must be a number{' from 0 up' * (least == 0)}, not {value!r}.")
        checked[name] = float(value)
    return checked


def _result(correct: object, numbers: Mapping[str, float]) -> int:
    if "score" in numbers and not numbers.get("max_score"):
        raise UserError("A `score` needs its `max_score`, a number above 0.")
    if not _is_given(correct) and "score" in numbers:
        return int(numbers["score"] >= numbers["max_score"])
    if not isinstance(correct, Real | np.bool_) or correct not in (0, 1):
        raise UserError(
            f"`correct` must be 1 or 0, not {correct!r}. For partial credit, give `score` and `max_score`."
        )
    return int(correct == 1)
