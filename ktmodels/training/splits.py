"""Which students a model learns from, and which it is scored on. A student is never divided."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ktmodels.data.form import SPLITS
from ktmodels.data.log import Log
from ktmodels.errors import TrainingError

LEAST_STUDENTS_TO_SPARE = 100
LEAST_STUDENTS_TO_SCORE = 5
LEAST_ANSWERS_TO_SCORE = 30
FOLDS = 5
POOLING = (
    "AUC is the mean of the folds' own AUCs, each weighted by its pairs of a right and a wrong answer. "
    "The other scores take all folds' answers together."
)
_TEST_SHARE, _VALIDATION_SHARE = 0.2, 0.1
# A run's file keeps its split only as a sentence.
_SPLIT_NAMES = {
    "split at random": "random split",
    "own split was followed": "own split",
    "names no test students": "own split, no test",
    "holds nobody out": "trial split",
    r"(\d+)-fold cross-validation": r"\1 folds",
    "too small to score": "not scored",
}


@dataclass(frozen=True)
class Split:
    train: tuple[str, ...]
    validation: tuple[str, ...] = ()
    scored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """`final` gives the model that is kept. Each of `folds` gives one that is only scored."""

    final: Split
    protocol: str
    folds: tuple[Split, ...] = ()
    notes: tuple[str, ...] = ()


def plan_splits(log: Log, seed: int) -> Plan:
    if log.answers.empty:
        raise TrainingError("There are no answers to learn from. Import some first.")
    if "split" in log.answers and (log.answers["split"].fillna("") != "").any():
        return _as_given(log, seed)
    students = shuffled_students(log, seed)
    if len(students) < LEAST_STUDENTS_TO_SPARE:
        return _on_everyone(log, seed)
    split = _at_random(students)
    return Plan(split, f"Students were split at random. {_describe(split)}")


def split_name(protocol: str) -> str:
    """Two or three words for the split that a run's `protocol` describes."""
    found = (
        match.expand(name) for words, name in _SPLIT_NAMES.items() if (match := re.search(words, protocol))
    )
    return next(found, "unknown split")


def with_pooling(protocol: str) -> str:
    """The `protocol` of a run or a study, which says how folds are pooled even if it was stored without."""
    lacks_it = "-fold cross-validation" in protocol and POOLING not in protocol
    return f"{protocol} {POOLING}" if lacks_it else protocol


def _as_given(log: Log, seed: int) -> Plan:
    by_student = _ranks(log)
    furthest = by_student["max"].fillna(0)
    train, validation, test = (
        tuple(furthest.index[furthest == rank].tolist()) for rank in range(len(SPLITS))
    )
    if not train:
        raise TrainingError(
            "The split column leaves no student to train on: each has a validation or test row. "
            "Mark whole students as train, or leave the column out."
        )
    if test:
        split = Split(train, validation, test)
        plan = Plan(split, f"The data's own split was followed. {_describe(split)}")
    elif validation:
        plan = Plan(
            Split(train, validation, validation),
            f"The data's own split names no test students. Trained on {_students(len(train))} and scored on "
            f"{_students(len(validation), 'validation')}, who also guided the fit, "
            "so the scores may flatter it.",
        )
    else:
        plan = _on_everyone(log, seed)
    return replace(plan, notes=_notes_on_labels(by_student))


def marked_for_test(log: Log) -> pd.Index:
    """The students whom the split column, if there is one, holds out for testing."""
    if "split" not in log.answers:
        return log.students[:0]
    furthest = _ranks(log)["max"]
    return furthest.index[furthest == len(SPLITS) - 1]


def held_out_for_test(log: Log) -> pd.Index:
    """A course's test students: those who are marked so, or else those of the random split with seed 0.

    A course too small to spare any has none.
    """
    if len(marked := marked_for_test(log)) or len(log.students) < LEAST_STUDENTS_TO_SPARE:
        return marked
    return pd.Index(_at_random(shuffled_students(log, 0)).scored, dtype="str")


def _at_random(students: tuple[str, ...]) -> Split:
    """Of `students` who are already shuffled."""
    test = round(_TEST_SHARE * len(students))
    held_out = test + round(_VALIDATION_SHARE * len(students))
    return Split(students[held_out:], students[test:held_out], students[:test])


def _ranks(log: Log) -> pd.DataFrame:
    """Each student's `min` and `max` place in SPLITS, which runs from least to most held out."""
    places, labels = pd.factorize(log.answers["split"].astype("str").fillna(""))
    if unknown := set(labels) - {"", *SPLITS}:
        raise TrainingError(f"The split column holds {min(unknown)!r}. Use {', '.join(SPLITS)} or nothing.")
    ranks = np.array([SPLITS.index(label) if label else np.nan for label in labels])[places]
    return pd.Series(ranks).groupby(log.answers["student"].array, sort=False).agg(["min", "max"])


def _notes_on_labels(by_student: pd.DataFrame) -> tuple[str, ...]:
    notes = []
    if blank := int(by_student["max"].isna().sum()):
        notes.append(f"Training included {_students(blank)} whom the split column leaves blank.")
    if divided := int((by_student["min"] < by_student["max"]).sum()):
        notes.append(
            f"The split column puts {_students(divided)} in more than one split. Each was held out whole: "
            "for testing if any row says test, else for validation."
        )
    return tuple(notes)


def _on_everyone(log: Log, seed: int) -> Plan:
    students = shuffled_students(log, seed)
    final, everyone = Split(students), _students(len(students))
    if len(students) < LEAST_STUDENTS_TO_SCORE or len(log.answers) < LEAST_ANSWERS_TO_SCORE:
        return Plan(
            final,
            f"Fitted on {everyone}. The course is too small to score: that takes "
            f"{LEAST_STUDENTS_TO_SCORE} students and {LEAST_ANSWERS_TO_SCORE} answers.",
        )
    folds = folds_of(students, FOLDS)
    if len(students) < LEAST_STUDENTS_TO_SPARE:
        protocol = f"Scored by {FOLDS}-fold cross-validation over {everyone}, then fitted on them all."
        return Plan(final, with_pooling(protocol), folds)
    return Plan(
        final,
        f"The data's own split holds nobody out. A trial fit was scored on {_students(len(folds[0].scored))} "
        f"whom it had not seen, then the model was fitted on all {everyone}.",
        folds[:1],
    )


def folds_of(students: tuple[str, ...], count: int) -> tuple[Split, ...]:
    return tuple(
        Split(
            tuple(s for place, s in enumerate(students) if place % count != fold), (), students[fold::count]
        )
        for fold in range(count)
    )


def shuffled_students(log: Log, seed: int) -> tuple[str, ...]:
    names = sorted(log.students.tolist())
    return tuple(names[place] for place in np.random.default_rng(seed).permutation(len(names)))


def _describe(split: Split) -> str:
    guided = f", with {len(split.validation):,} more for validation," if split.validation else ""
    scored = _students(len(split.scored), "test")
    return f"Trained on {_students(len(split.train))}{guided} and scored on {scored}."


def _students(count: int, kind: str = "") -> str:
    return " ".join(filter(None, [f"{count:,}", kind, "student" if count == 1 else "students"]))
