"""Each student's first tries at questions, averaged in the ways that comparing two concepts needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ktmodels.data.coding import coded_column
from ktmodels.data.log import Log
from ktmodels.data.sorting import repeats_in

TARGET_TRIES = 5  # later ones show what practice on the target added, not what the student brought to it
DIFFICULTY_ROUNDS = 5
CELLS_AT_ONCE = 200_000  # students × sources, which bounds the memory

# What an answer measures, given a target. Roles 0 and 1 are the two halves of ability.
_TRIED, _UNUSED = 2, 3
_ROLES = 4


@dataclass(frozen=True, eq=False)
class Comparison:
    """One target against several sources. A result is mean credit above what its questions usually earn.

    source, target: (sources, students) results, NaN where the student has no such answers.
    halves: (2, sources, students): two separate measures of ability, from questions on neither concept.
    usual: (sources,): the credit that a source's questions usually earn.
    classes: (students,) numbers.
    """

    source: np.ndarray
    target: np.ndarray
    halves: np.ndarray
    usual: np.ndarray
    classes: np.ndarray


class FirstTries:
    """A student's first answer to each question. A concept is its place in `concepts`."""

    def __init__(self, log: Log, classes: pd.Series | None = None) -> None:
        """`classes`, by student, are a roster's. Without one they are those beside the answers."""
        student, asked = (coded_column(log.answers[name]) for name in ("student", "question"))
        first = np.ones(len(student), bool)
        first[repeats_in([student.codes, asked.codes]).rows] = False
        # Answers dated alike share a step, since their order is unknown. Undated ones go by their rows.
        times = log.answers.reindex(columns=["timestamp"])["timestamp"]
        self._step = (times != times.shift()).to_numpy().cumsum(dtype=np.int32)[first]
        self._student, students = student.codes[first], len(student.categories)
        question, questions, credit = asked.codes[first], asked.categories, log.credit[first]
        usual = _usual_credit(self._student, question, credit)
        self._surplus = credit - usual
        self._classes = np.zeros(students, int)
        if classes is not None:
            self._classes = pd.factorize(classes.reindex(student.categories), use_na_sentinel=False)[0]
        elif "class" in log.answers:
            named = pd.Series(coded_column(log.answers["class"])[first]).groupby(self._student).first()
            self._classes = pd.factorize(named, use_na_sentinel=False)[0]

        tags = log.tags.assign(question=questions.get_indexer(log.tags["question"]))
        tags = tags[tags["question"] >= 0].drop_duplicates().sort_values("question", kind="stable")
        concept, self.concepts = pd.factorize(tags["concept"])
        shape = len(self.concepts), len(questions)
        tagged = sparse.csc_array((np.ones(len(tags), bool), (concept, tags["question"])), shape=shape)
        self._answers_on = tagged[:, question].tocsr()  # (concepts, answers)
        self._usual = self._answers_on @ usual / np.diff(self._answers_on.indptr)

        # Whole concepts go to a half, so that a knack for one concept is not taken for ability.
        primary = concept[~tags["question"].duplicated().to_numpy()]
        self._half = (pd.factorize(primary)[0] % 2).astype(np.int8)[question]
        self._in_halves = _sums(
            self._half.astype(int) * students + self._student, self._surplus, (2, students)
        )

    def compare(self, target: int, sources: np.ndarray, *, beforehand: bool) -> Iterator[Comparison]:
        """With `beforehand`, the first few tries at the target against what came before them; else all.

        A question on both concepts counts for neither. The sources come in batches, in their order.
        """
        on_target = np.sort(self._answers_on[[target]].indices)
        students, firsts, places = np.unique(self._student[on_target], return_index=True, return_inverse=True)
        columns = np.full(len(self._classes), -1)
        columns[students] = np.arange(len(students))

        # Only the answers on the target and its sources are gone through, however large the course.
        role_on_target = np.full(len(on_target), _TRIED)
        if beforehand:
            role_on_target[np.arange(len(on_target)) - firsts[places] >= TARGET_TRIES] = _UNUSED
        in_all, moved = (
            _sums(roles * len(students) + places, self._surplus[on_target], (_ROLES, 1, len(students)))
            for roles in (role_on_target, self._half[on_target].astype(int))
        )
        in_all[:, :_TRIED] = self._in_halves[:, :, None, students] - moved[:, :_TRIED]

        size = max(CELLS_AT_ONCE // len(students), 1)
        for batch in np.split(sources, range(size, len(sources), size)):
            entries = self._answers_on[batch]
            row = np.repeat(np.arange(len(batch)), np.diff(entries.indptr))
            column = columns[self._student[entries.indices]]
            row, answer, column = (values[column >= 0] for values in (row, entries.indices, column))
            place = np.searchsorted(on_target, answer).clip(max=len(on_target) - 1)
            role = np.where(on_target[place] == answer, role_on_target[place], self._half[answer])
            shape = len(batch), len(students)
            cells, surplus = row * len(students) + column, self._surplus[answer]
            on_source = _sums(role * np.prod(shape) + cells, surplus, (_ROLES, *shape))
            off_source = _mean(in_all[:, :_UNUSED] - on_source[:, :_UNUSED])
            counted = (
                self._step[answer] < self._step[on_target[firsts]][column] if beforehand else role != _TRIED
            )
            yield Comparison(
                source=_mean(_sums(cells[counted], surplus[counted], shape)),
                target=off_source[_TRIED],
                halves=off_source[:_TRIED],
                usual=self._usual[batch],
                classes=self._classes[students],
            )


def _sums(cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(2, *shape): the total of the values in each cell, and their number."""
    sums = [np.bincount(cells, weights, np.prod(shape)) for weights in (values, None)]
    return np.reshape(sums, (2, *shape))


def _mean(sums: np.ndarray) -> np.ndarray:
    total, count = sums
    return total / np.where(count > 0, count, np.nan)


def _usual_credit(student: np.ndarray, question: np.ndarray, credit: np.ndarray) -> np.ndarray:
    """What an average student earns on each answer's question, even if only strong ones were set it."""
    tries = sparse.coo_array((np.ones(len(credit)), (student, question)), shape=_extent(student, question))
    own, takers = tries.sum(axis=1), tries.sum(axis=0)
    earned, given = np.bincount(student, credit), np.bincount(question, credit)
    usual = given / takers
    for _ in range(DIFFICULTY_ROUNDS):
        usual = (given - tries.T @ ((earned - tries @ usual) / own)) / takers
    return usual[question]


def _extent(*numbers: np.ndarray) -> tuple[int, ...]:
    return tuple(int(each.max(initial=-1)) + 1 for each in numbers)
