"""A log as flat arrays of numbers, one student's answers after another's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ktmodels.data.log import Log, draw_students
from ktmodels.models.curriculum import Curriculum

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_DAY = pd.Timedelta(days=1)
# Work on this many answers stays in the processor's cache.
_PART = 50_000

Kept = TypeVar("Kept")


@dataclass(eq=False)
class Past:
    """What the loops carry over from one student's earlier answers, so that they need not read them again.

    tables: what depends on the model and the curriculum alone. All of a roster's students share it.
    states: what each loop changes in place, by name.
    recent, coming: the latest few values by name, as they were before this pass and will be after it.
    """

    tables: dict[str, Any]
    answers: int = 0
    states: dict[str, Any] = field(default_factory=dict)
    recent: dict[str, np.ndarray] = field(default_factory=dict)
    coming: dict[str, np.ndarray] = field(default_factory=dict)

    def advance(self, answers: int) -> None:
        """End a pass that took in this many `answers`."""
        self.answers += answers
        self.recent |= self.coming


@dataclass(frozen=True, eq=False)
class Histories:
    """Student s has the rows `starts[s] : starts[s + 1]`, which line up with `log.answers`.

    An open row has no result: it is predicted, and changes nothing. With a `past`, the rows are one student's
    next ones. So whatever reads earlier rows must do so through `step`, `before` or a `state`.
    """

    curriculum: Curriculum
    starts: np.ndarray
    question: np.ndarray
    correct: np.ndarray  # NaN for an open row
    credit: np.ndarray  # likewise, even if it has a score
    day: np.ndarray  # NaN where undated
    past: Past | None = None

    @classmethod
    def of(cls, log: Log, known: Curriculum) -> Self:
        """Convert `log`. Its questions keep their numbers in `known`, and new ones are numbered after them."""
        curriculum = known.including(log)
        students, _ = pd.factorize(log.answers["student"])
        questions, names = pd.factorize(log.answers["question"])
        correct = np.array(log.answers["correct"], dtype=float)
        return cls(
            curriculum,
            starts=_starts(np.bincount(students)),
            question=curriculum.questions.get_indexer(names)[questions],
            correct=correct,
            credit=np.where(np.isnan(correct), np.nan, log.credit),
            day=days_of(log),
        )

    def __len__(self) -> int:
        return len(self.question)

    @property
    def students(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def student(self) -> np.ndarray:
        return np.repeat(np.arange(self.students), np.diff(self.starts))

    @cached_property
    def step(self) -> np.ndarray:
        """How many answers the student gave before this one."""
        earlier = self._answers_above
        return earlier - earlier[self.starts[self.student]] + (self.past.answers if self.past else 0)

    @cached_property
    def is_open(self) -> np.ndarray:
        return np.isnan(self.correct)

    @property
    def resumed(self) -> bool:
        """Whether each `state` holds earlier answers, so that a loop must not clear it."""
        return self.past is not None and self.past.answers > 0

    def state(self, name: str, new: Callable[[], Kept]) -> Kept:
        """Return what a loop left under this `name` in the `past`, or else a `new` one. Use each once a pass."""
        return new() if self.past is None else _kept(self.past.states, name, new)

    def table(self, name: str, new: Callable[[], Kept]) -> Kept:
        """Like `state`, for what is the same for every student and is never changed."""
        return new() if self.past is None else _kept(self.past.tables, name, new)

    def before(self, name: str, values: np.ndarray, reach: int) -> np.ndarray:
        """(rows, reach): the `values` of the answers before each row, the furthest back first.

        Any that lie further back than the row's `step` mean nothing. The `past` keeps them under this `name`.
        """
        some_open, nothing = self.is_open.any(), np.zeros(reach, values.dtype)
        recent = self.past.recent.get(name, nothing) if self.past else nothing
        line = np.concatenate([recent, values[~self.is_open] if some_open else values])
        if self.past:
            self.past.coming[name] = line[-reach:].copy()
        windows = sliding_window_view(line, reach)
        return windows[self._answers_above] if some_open else windows[:-1]

    def since_latest(self, marked: np.ndarray) -> np.ndarray:
        """How many answers back the latest `marked` one is, or 0 for a marked row. Every step 0 must be marked."""
        above = self._answers_above
        return np.where(marked, 0, above - np.maximum.accumulate(above * (marked & ~self.is_open)))

    @property
    def open_rows_last(self) -> np.ndarray:
        """The order of rows in which each student's open ones stand behind their answers."""
        return np.lexsort((self.is_open, self.student))

    @property
    def _answers_above(self) -> np.ndarray:
        return np.arange(len(self)) - self.is_open.cumsum() + self.is_open

    @cached_property
    def tagged(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the concept, for each concept of each answer."""
        tag_starts = self.curriculum.tag_starts
        counts = tag_starts[self.question + 1] - tag_starts[self.question]
        rows = np.repeat(np.arange(len(self)), counts)
        places = np.arange(len(rows)) + (tag_starts[self.question] - _starts(counts)[:-1])[rows]
        return rows, self.curriculum.tag_concepts[places]

    @property
    def has_partial_credit(self) -> bool:
        return bool((self.credit != self.correct).any())

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(students, concepts): the number of answers, or the sum of their `weights`."""
        rows, concepts = self.tagged
        shape = (self.students, len(self.curriculum.concepts))
        cells = self.student[rows] * shape[1] + concepts
        return np.bincount(cells, None if weights is None else weights[rows], shape[0] * shape[1]).reshape(
            shape
        )

    def where(self, keep: np.ndarray) -> Self:
        """Only these rows. Every student keeps their number, with no answers if need be."""
        return replace(
            self,
            starts=_starts(np.bincount(self.student[keep], minlength=self.students)),
            question=self.question[keep],
            correct=self.correct[keep],
            credit=self.credit[keep],
            day=self.day[keep],
        )

    def rows_of(self, students: np.ndarray) -> np.ndarray:
        """Return the rows of these `students`, one student's after another's."""
        lengths = self.starts[students + 1] - self.starts[students]
        return np.arange(lengths.sum()) + (self.starts[students] - _starts(lengths)[:-1]).repeat(lengths)

    def parts(self, answers: int = _PART) -> Iterator[tuple[slice, Self]]:
        """Runs of whole students with about this many answers, each with its rows."""
        cuts = [*np.unique(self.starts[:-1] // answers, return_index=True)[1].tolist(), self.students]
        for first, last in pairwise(cuts):
            rows = slice(self.starts[first], self.starts[last])
            columns = {name: getattr(self, name)[rows] for name in ("question", "correct", "credit", "day")}
            yield rows, replace(self, starts=self.starts[first : last + 1] - rows.start, **columns)

    def sample(self, answers: int, seed: int) -> np.ndarray:
        """Which rows to keep for a random choice of whole students with about this many answers."""
        lengths = np.diff(self.starts)
        return np.isin(np.arange(self.students), draw_students(lengths, answers, seed)).repeat(lengths)

    def until(self, day: float) -> Self:
        """Return the answers up to `day`, and any that are undated."""
        return self.where(~(self.day > day))


def days_of(log: Log) -> np.ndarray:
    """The time of each answer of `log`, in days since 1970."""
    return np.array((log.times - _EPOCH) / _DAY, dtype=float)


def day_of(moment: pd.Timestamp | None) -> float:
    """A moment on the scale of `Histories.day`. One without a zone is read as UTC."""
    if moment is None or pd.isna(moment):
        return np.nan
    moment = pd.Timestamp(moment)
    return ((moment if moment.tzinfo else moment.tz_localize("UTC")) - _EPOCH) / _DAY


def _kept(kept: dict[str, Any], name: str, new: Callable[[], Kept]) -> Kept:
    if name not in kept:
        kept[name] = new()
    return kept[name]


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
