"""One student's answers as they come, and what a model that need not replay them keeps between one and the next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ktmodels.data.form import NUMBER_COLUMNS
from ktmodels.data.log import Columns, Log, credit_of
from ktmodels.models.contract import Model
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories, Past

# `question` and `quiz` are numbers. `day` is as in `Histories`, and the rest of the first six as in `Sittings`.
FIELDS = ("question", "correct", "day", "dated", "day_number", "quiz", *NUMBER_COLUMNS)
_DAY = FIELDS.index("day")


class Forecasts:
    """A built-in model that predicts open rows without reading the earlier answers again for each."""

    def forecast(self, log: Log) -> np.ndarray:
        """`predict`, where `correct` may have gaps. By default, the model's own `predict` takes those."""
        return cast(Model, self).predict(log)


def with_open_rows_last(log: Log, histories: Histories) -> tuple[Log, np.ndarray]:
    """Move each open row behind its student's answers, with a stand-in result. Also return the rows' new order.

    There it changes no answer's state, so a network can read it against the state of its own moment.
    """
    order = histories.open_rows_last
    answers = log.answers.take(order).fillna({"correct": 0}).astype({"correct": "int8"})
    return replace(log, answers=answers), order


class Resumes(ABC):
    """A model whose `predict` takes open rows, and which can go on from a student's `Past`."""

    @property
    def resumes(self) -> bool:
        """False for a fit that can do neither."""
        return True

    @abstractmethod
    def chances(self, answers: Columns, histories: Histories) -> np.ndarray:
        """`predict`, for `histories` that may have a past. `answers` has their number columns."""


class Record:
    """One student's answers, oldest first. `rows` is (FIELDS, answers), with NaN for what is not known."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows, self._size = rows, rows.shape[1]

    def __len__(self) -> int:
        return self._size

    @property
    def last_day(self) -> float:
        return self._rows[_DAY, self._size - 1] if self._size else np.nan

    def add(self, row: Mapping[str, float]) -> bool:
        """Put a `row` in its place in time, and return whether that is the end."""
        place = size = self._size
        if size == self._rows.shape[1]:
            self._rows = np.pad(self._rows, ((0, 0), (0, size + 1)))
        if self.last_day > row["day"]:
            days = self._rows[_DAY, :size]
            place = int((np.isnan(days) | (days <= row["day"])).sum())
            self._rows[:, place + 1 : size + 1] = self._rows[:, place:size].copy()
        self._rows[:, place], self._size = [row.get(name, np.nan) for name in FIELDS], size + 1
        return place == size

    def since(self, first: int, open_rows: int = 0) -> dict[str, np.ndarray]:
        """The answers from number `first` on, by field, followed by this many rows of NaN."""
        rows = np.full((len(FIELDS), self._size - first + open_rows), np.nan)
        rows[:, : self._size - first] = self._rows[:, first : self._size]
        return dict(zip(FIELDS, rows, strict=True))


def histories_of(rows: Mapping[str, np.ndarray], curriculum: Curriculum, past: Past) -> Histories:
    """Of some `rows` of a `Record`, which follow the answers in `past`."""
    question = rows["question"].astype(np.int64)
    starts = np.array([0, len(question)])
    return Histories(curriculum, starts, question, rows["correct"], credit_of(rows), rows["day"], past)


class Predictor:
    """One student's chances. Each of their answers passes through the model once.

    `scored` says whether the answers have a `score` column, which tells no credit from no word of it.
    """

    def __init__(
        self, model: Resumes, curriculum: Curriculum, tables: dict[str, Any], *, scored: bool
    ) -> None:
        self._model, self._curriculum, self._past, self._scored = model, curriculum, Past(tables), scored

    def chances(self, record: Record, questions: np.ndarray, day: float) -> np.ndarray:
        """The chance on each of these `questions`, if it were the next after `record` and were asked on `day`."""
        past = self._past
        new, rows = len(record) - past.answers, record.since(past.answers, len(questions))
        rows["question"][new:], rows["day"][new:] = questions, day
        if not self._scored:
            del rows["score"]
        found = self._model.chances(rows, histories_of(rows, self._curriculum, past))
        past.advance(new)
        return found[new:]
