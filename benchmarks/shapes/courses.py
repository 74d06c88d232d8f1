"""Simulated courses of several shapes. Each grows in its own direction, and its files grow in line with its size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED, PREREQUISITE, PROPOSED

CLASS_SIZE = 30
FIRST_CLASS, FIRST_STUDENT = "Class 0", "s0"
_FIRST_DAY = pd.Timestamp("2020-01-06 09:00")
_DOMAINS = ("Algebra", "Geometry", "Statistics")


class Tables(NamedTuple):
    """Each table of `answers` is a file. One that has no `question` column is a teacher's sheet."""

    answers: list[pd.DataFrame]
    questions: pd.DataFrame | None = None
    edges: pd.DataFrame | None = None


def sparse(size: float, random: np.random.Generator) -> Tables:
    """2,000 students give 5 answers each to 400 untagged questions. Both numbers grow."""
    student = np.arange(round(2000 * size)).repeat(5)
    answers = _answers(student, random.integers(0, round(400 * size), len(student)), random)
    return Tables([answers.assign(**{"class": np.where(student < CLASS_SIZE, FIRST_CLASS, "")})])


def long(size: float, random: np.random.Generator) -> Tables:
    """12 students give 250 answers each to 200 questions on 20 concepts. Their histories grow."""
    student = np.arange(12).repeat(round(250 * size))
    answers = _answers(student, random.integers(0, 200, len(student)), random)
    return Tables([answers], _questions(200, 20), _edges(20, 1, random))


def wide(size: float, random: np.random.Generator) -> Tables:
    """One class's sheet of marks has 180 columns, on 60 concepts. The columns and concepts grow."""
    questions, concepts = round(180 * size), round(60 * size)
    answers = _answers(*_all_pairs(CLASS_SIZE, questions), random)
    return Tables([_sheet(answers)], _questions(questions, concepts), _edges(concepts, 1, random))


def classes(size: float, random: np.random.Generator) -> Tables:
    """2 classes answer 60 questions on 12 concepts. The number of classes grows."""
    answers = _answers(*_all_pairs(round(2 * CLASS_SIZE * size), 60), random)
    return Tables([answers], _questions(60, 12), _edges(12, 1, random))


def files(size: float, random: np.random.Generator) -> Tables:
    """One class sits 10 weekly quizzes of 10 new questions, each in a file: logs and sheets in turn. The weeks grow."""
    weeks = max(round(10 * size), 2)
    answers = _answers(*_all_pairs(CLASS_SIZE, 10 * weeks), random, days_apart=7)
    by_week = answers.groupby(answers.groupby("student").cumcount() // 10)
    weekly = [_sheet(own) if week % 2 else own for week, (_, own) in enumerate(by_week)]
    return Tables(weekly, _questions(10 * weeks, 20), _edges(20, 1, random))


def dense(size: float, random: np.random.Generator) -> Tables:
    """30 concepts each need up to 12 earlier ones, and half of those edges await review. The concepts grow."""
    concepts = max(round(30 * size), 12)
    answers = _answers(*_all_pairs(CLASS_SIZE, 2 * concepts), random)
    edges = _edges(concepts, 12, random)
    edges["status"] = random.choice([ACCEPTED, PROPOSED], len(edges))
    return Tables([answers], _questions(2 * concepts, concepts), edges)


def deep(size: float, random: np.random.Generator) -> Tables:
    """A chain of 250 concepts, each with a question that 3 of one class answer. The chain grows.

    A shortcut into every tenth concept awaits review.
    """
    concepts = round(250 * size)
    student, question = _all_pairs(CLASS_SIZE, concepts)
    asked = student % 10 == question % 10
    later = np.arange(1, concepts)
    shortcuts = _linked(later[9::10] // 2, later[9::10]).assign(status=PROPOSED)
    edges = pd.concat([_linked(later - 1, later), shortcuts])
    return Tables([_answers(student[asked], question[asked], random)], _questions(concepts, concepts), edges)


SHAPES: dict[str, Callable[[float, np.random.Generator], Tables]] = {
    shape.__name__: shape for shape in (sparse, long, wide, classes, files, dense, deep)
}


@dataclass(frozen=True)
class Course:
    """The files of one shape at one size, in `folder`."""

    shape: str
    size: float
    folder: Path

    @cached_property
    def tables(self) -> Tables:
        return SHAPES[self.shape](self.size, np.random.default_rng(0))

    @property
    def answer_files(self) -> list[Path]:
        return [self.folder / f"Quiz {number}.csv" for number in range(len(self.tables.answers))]

    @property
    def other_files(self) -> dict[str, Path]:
        """By the name of their table."""
        names = ("questions", "concepts", "edges") if self.tables.questions is not None else ()
        return {name: self.folder / f"{name}.csv" for name in names}

    @property
    def last_concept(self) -> str:
        return "q0" if self.tables.questions is None else self.tables.questions["concepts"].iloc[-1]

    @cached_property
    def answers(self) -> pd.DataFrame:
        """All of them, a row each."""
        logs = (
            table
            if "question" in table
            else table.melt(["student", "class"], var_name="question", value_name="correct")
            for table in self.tables.answers
        )
        return pd.concat(logs, ignore_index=True)

    def write(self) -> None:
        """Also `answers.csv` with all the answers, `week.csv` with later ones, and `open.csv` to predict."""
        self.folder.mkdir(parents=True)
        for file, table in zip(self.answer_files, self.tables.answers, strict=True):
            table.to_csv(file, index=False)
        if (questions := self.tables.questions) is not None and self.tables.edges is not None:
            names = questions["concepts"].unique()
            domains = np.array(_DOMAINS)[np.arange(len(names)) * len(_DOMAINS) // len(names)]
            concepts = pd.DataFrame({"concept": names, "domain": domains})
            for file, table in zip(
                self.other_files.values(), (questions, concepts, self.tables.edges), strict=True
            ):
                table.to_csv(file, index=False)
        answers = self.answers
        answers.to_csv(self.folder / "answers.csv", index=False)
        week = answers[answers["class"] == FIRST_CLASS].groupby("student").tail(5)
        latest = answers["timestamp"].max() if "timestamp" in answers else _FIRST_DAY
        week.assign(timestamp=latest + pd.Timedelta(days=7)).to_csv(self.folder / "week.csv", index=False)
        # One new student gives a twentieth of all the answers, with an open row after each.
        own = answers.loc[::20, ["question", "correct"]].astype({"correct": "Int8"}).assign(student="new")
        asked = pd.concat([own, own.assign(correct=pd.NA)]).sort_index(kind="stable")
        asked.to_csv(self.folder / "open.csv", index=False)


def _all_pairs(students: int, questions: int) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(np.arange(students * questions), questions)


def _answers(
    student: np.ndarray, question: np.ndarray, random: np.random.Generator, days_apart: int = 1
) -> pd.DataFrame:
    """`student` is ascending. Each gives ten answers a sitting, a minute apart."""
    step = np.arange(len(student)) - np.searchsorted(student, student)
    ability, easiness = (random.normal(0, 1, numbers.max() + 1) for numbers in (student, question))
    ability[0] = -1  # Paths are planned for the first student, who must have a long way to go.
    return pd.DataFrame(
        {
            "student": _named("s", student),
            "class": _named("Class ", student // CLASS_SIZE),
            "question": _named("q", question),
            "correct": (random.logistic(size=len(step)) < ability[student] + easiness[question]).astype(int),
            "timestamp": _FIRST_DAY + pd.to_timedelta(step // 10 * days_apart * 1440 + step % 10, "min"),
        }
    )


def _sheet(answers: pd.DataFrame) -> pd.DataFrame:
    marks = answers.pivot(index=["student", "class"], columns="question", values="correct")
    return marks[answers["question"].unique()].reset_index()


def _questions(count: int, concepts: int) -> pd.DataFrame:
    numbers = np.arange(count)
    return pd.DataFrame(
        {
            "question": _named("q", numbers),
            "concepts": _named("Concept ", numbers * concepts // count),
            "text": _named("Simulated question ", numbers),
        }
    )


def _edges(concepts: int, each: int, random: np.random.Generator) -> pd.DataFrame:
    """Every edge points forward, so there is no cycle."""
    target = np.arange(1, concepts).repeat(each)
    return _linked(random.integers(0, target), target).drop_duplicates()


def _linked(source: np.ndarray, target: np.ndarray) -> pd.DataFrame:
    ends = {"source": _named("Concept ", source), "target": _named("Concept ", target)}
    return pd.DataFrame(ends).assign(kind=PREREQUISITE, status=ACCEPTED)


def _named(prefix: str, numbers: np.ndarray) -> pd.Series:
    return prefix + pd.Series(numbers).astype("str")
