"""A simulated school district, of the size of the LT-MKT paper's largest data set.

    python -m benchmarks.district_data FOLDER [--share 0.1]

Each class works through a stretch of a shared bank of quizzes. The sample course's simulator steps through
time, which suits one school; here every answer is drawn at once, so that 11 million take seconds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ktmodels.data.form import PREREQUISITE

ANSWERS = 11_000_000
STUDENTS = 29_000
QUESTIONS = 28_000
CONCEPTS = 1_245
EDGES = 2_000
DOMAINS = ("Algebra", "Geometry", "Statistics", "Physics", "Programming")
CLASS_SIZE = 30
QUIZ_LENGTH = 10
QUIZZES = QUESTIONS // QUIZ_LENGTH
NEW_QUIZZES = 20  # first set in the last week
NEWCOMERS_SHARE = 0.005  # students who join in the last week
WEEKS = 36
SCHOOL_DAYS = 5
FIRST_DAY = np.datetime64("2025-09-01T00:00:00")
HOUR = 3600
_UNQUOTED = csv.WriteOptions(quoting_style="none", quoting_header="none")


def write_district(folder: Path, share: float = 1.0, seed: int = 0) -> None:
    """`share` scales the answers and the students; the curriculum stays whole."""
    random = np.random.default_rng(seed)
    concepts = _concepts()
    edges = _edges(concepts, random)
    questions = _questions(concepts, random)
    answers = _answers(questions, round(STUDENTS * share), round(ANSWERS * share), random)
    last_week = answers["timestamp"] >= FIRST_DAY + np.timedelta64(WEEKS, "W")
    week = answers[last_week]
    week = week.assign(concepts=questions["concepts"].array.take(week["question"].cat.codes))
    tables = {
        "concepts": concepts,
        "edges": edges,
        "questions": questions.loc[: QUESTIONS - 1, ["question", "concepts", "text"]],
        "answers": answers[~last_week],
        "week": week,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / f"{name}.csv", _UNQUOTED)


def write_with_gaps(answers: Path, target: Path, share: float = 0.01) -> None:
    """As in a real export, some questions were left unanswered."""
    table = csv.read_csv(answers)
    empty = np.random.default_rng(0).random(len(table)) < share
    results = pa.array(table["correct"].to_numpy(), mask=empty)
    csv.write_csv(
        table.set_column(table.column_names.index("correct"), "correct", results), target, _UNQUOTED
    )


def _concepts() -> pd.DataFrame:
    domains = np.array(DOMAINS)[np.arange(CONCEPTS) * len(DOMAINS) // CONCEPTS]
    names = [f"{domain} topic {number:04}" for number, domain in enumerate(domains)]
    descriptions = [f"A simulated concept of {domain.lower()}." for domain in domains]
    return pd.DataFrame({"concept": names, "domain": domains, "description": descriptions})


def _edges(concepts: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Every edge points forward in teaching order, so there is no cycle."""
    sources = random.integers(0, CONCEPTS, 2 * EDGES)
    pairs = pd.DataFrame({"source": sources, "target": sources + random.geometric(0.25, len(sources))})
    pairs = pairs[pairs["target"] < CONCEPTS].drop_duplicates().head(EDGES).sort_values(["source", "target"])
    return pairs.map(concepts["concept"].get).assign(kind=PREREQUISITE)


def _questions(concepts: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Quiz k is made of questions 10k to 10k + 9, on neighbouring concepts. The new quizzes come last."""
    count = QUESTIONS + NEW_QUIZZES * QUIZ_LENGTH
    places = np.r_[np.arange(QUESTIONS), random.integers(0, QUESTIONS, NEW_QUIZZES).repeat(QUIZ_LENGTH)]
    primary = (places * CONCEPTS // QUESTIONS + random.integers(-1, 2, count)) % CONCEPTS
    tags = np.c_[primary, primary - random.integers(1, 6, count), random.integers(0, CONCEPTS, count)]
    lengths = random.choice([1, 2, 3], count, p=[0.75, 0.2, 0.05])
    names = concepts["concept"].to_numpy()[tags]
    joined = ["|".join(dict.fromkeys(row[:length])) for row, length in zip(names, lengths, strict=True)]
    return pd.DataFrame(
        {
            "question": [f"q{number:05}" for number in range(count)],
            "concepts": joined,
            "text": [f"Simulated question {number} on {name}." for number, name in enumerate(names[:, 0])],
            "primary": primary,
            "easiness": random.normal(0.2, 0.5, CONCEPTS)[primary] + random.normal(0, 0.7, count),
        }
    )


def _sittings(students: int, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Who sat which quiz on which school day: `count` sittings in the year, and the last week's on top."""
    days = (WEEKS + 1) * SCHOOL_DAYS
    year = WEEKS * SCHOOL_DAYS
    newcomers = round(students * NEWCOMERS_SHARE)
    classes = np.r_[np.arange(students), random.integers(0, students, newcomers)] // CLASS_SIZE
    class_count = classes.max() + 1

    is_set = random.random((class_count, days)) < random.beta(2, 4, (class_count, 1)) + 0.03
    is_set[:, 0] = True
    starts = random.permutation(class_count) * QUIZZES // class_count
    is_review = random.random(is_set.shape) < 0.15
    reached = (is_set & ~is_review).cumsum(axis=1)
    quizzes = (starts[:, None] + np.where(is_review, random.integers(0, reached + 1), reached)) % QUIZZES
    is_new = (np.arange(days) >= year) & (random.random(is_set.shape) < 0.1)
    quizzes = np.where(is_new, QUIZZES + random.integers(0, NEW_QUIZZES, is_set.shape), quizzes)

    student, day = np.nonzero(is_set[classes])
    enrolled = (student < students) | (day >= year)
    student, day = student[enrolled], day[enrolled]
    reluctance = random.exponential(size=len(day)) * random.lognormal(0, 0.9, len(classes))[student]
    reluctance[day == 0] = 0  # so that every student has an answer
    sat = reluctance <= np.partition(reluctance[day < year], count - 1)[count - 1]
    student, day = student[sat], day[sat]
    lesson = random.integers(8, 15, is_set.shape)[classes[student], day]
    start = (day // SCHOOL_DAYS * 7 + day % SCHOOL_DAYS) * 24 * HOUR + lesson * HOUR
    return pd.DataFrame(
        {
            "student": student,
            "class": classes[student],
            "quiz": quizzes[classes[student], day],
            "start": start + random.integers(0, 600, len(day)),
        }
    )


def _answers(questions: pd.DataFrame, students: int, count: int, random: np.random.Generator) -> pd.DataFrame:
    """In order of time. logit = easiness + ability + its drift + flair for the concept + practice."""
    sittings = _sittings(students, count // QUIZ_LENGTH, random)
    student, group, quiz, start = (sittings[name].to_numpy().repeat(QUIZ_LENGTH) for name in sittings)
    question = quiz * QUIZ_LENGTH + np.tile(np.arange(QUIZ_LENGTH), len(sittings))
    seconds = start + random.integers(10, 150, (len(sittings), QUIZ_LENGTH)).cumsum(axis=1).ravel()

    cell, cells = pd.factorize(student * CONCEPTS + questions["primary"].to_numpy()[question])
    practice = pd.Series(cell).groupby(cell).cumcount().to_numpy()
    ability, drift = random.normal(0, [[0.8], [0.4]], (2, student.max() + 1))
    logit = (
        questions["easiness"].to_numpy()[question]
        + ability[student]
        + drift[student] * seconds / seconds.max()
        + random.normal(0, 0.3, group.max() + 1)[group]
        + random.normal(0, 0.7, len(cells))[cell]
        + 0.35 * np.log1p(practice)
    )
    order = np.argsort(seconds, kind="stable")
    return pd.DataFrame(
        {
            "student": _named("s{:05}", student[order]),
            "question": _named("q{:05}", question[order]),
            "correct": (random.logistic(size=len(logit)) < logit)[order].astype(np.int8),
            "timestamp": FIRST_DAY + seconds[order].astype("timedelta64[s]"),
            "assessment": _named("Quiz {:04}", quiz[order]),
            "class": _named("Class {:03}", group[order]),
        }
    )


def _named(pattern: str, numbers: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(numbers, [pattern.format(number) for number in range(numbers.max() + 1)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a simulated district's answers and curriculum.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="0.1 gives a tenth of the answers")
    arguments = parser.parse_args()
    write_district(arguments.folder, arguments.share)
