"""Blackboard's test results: six columns for each question, side by side or with a row for each question."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktmodels.data.readers.containers.cells import per_value
from ktmodels.data.readers.containers.sheet import Sheet
from ktmodels.data.readers.fields import key
from ktmodels.data.readers.formats.blanks import UNMARKED
from ktmodels.data.readers.formats.columns import export_rows, find_columns, plain_text
from ktmodels.data.readers.formats.people import NAME_COLUMNS, identify
from ktmodels.data.readers.formats.quiz import numbers_in, quiz_name, read_quiz
from ktmodels.data.readers.formats.stacked import by_wording, questions_of
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading

_PART = re.compile(r"(questionid|question|answer|possiblepoints|autoscore|manualscore)([0-9]*)")
_PARTS = ["questionid", "question", "answer", "possiblepoints", "autoscore", "manualscore"]
_NEEDED = {"question", "answer", "possiblepoints", "autoscore"}
_UNANSWERED = "<unanswered>"


def is_header(header: Sequence[str]) -> bool:
    """Whether `header` is that of the results by user, or by question and user."""
    return bool(_question_places(header))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    """Read a Blackboard test's results. A question is its text, since pools and shuffling change its place."""
    rows = export_rows(sheet, options, find_columns(sheet, NAME_COLUMNS | {"student": "username student_id"}))
    rows.skip_where(rows["student"].str.endswith("_previewuser"), "It is a teacher's preview.")
    quiz, people = quiz_name(rows), identify(rows, retakes=True)
    cells, places = sheet.cells.loc[rows.lines], _question_places(sheet.headers)
    stacked = pd.concat(
        cells.iloc[:, list(parts.values())].set_axis(list(parts), axis="columns") for parts in places.values()
    )
    stacked = stacked.reindex(columns=_PARTS).astype("str").fillna("").sort_index(kind="stable")
    stacked = stacked[(stacked != "").any(axis="columns")]
    students = people["student"].reindex(stacked.index)
    # With a row for each question, another attempt starts the questions' numbers again.
    numbers = stacked["questionid"].mask(stacked["questionid"] == "", stacked["question"])
    again = students.groupby([students.to_numpy(), numbers.to_numpy()]).cumcount()
    attempts = [students, again if "" in places else stacked.index.to_series()]

    response = per_value(stacked["answer"], lambda distinct: distinct.map(_response).astype("str"))
    mark = stacked["manualscore"].mask(stacked["manualscore"] == "", stacked["autoscore"])
    # Words, in whatever language, say that the answer awaits marking.
    mark = mark.mask(np.isnan(numbers_in(mark.tolist())), UNMARKED)
    # Until an attempt is handed in, it has no score at all.
    is_scored = (mark != UNMARKED).groupby([part.to_numpy() for part in attempts]).transform("any")
    answers = stacked.assign(
        **by_wording(quiz, stacked["question"].mask(stacked["question"] == "", numbers), attempts),
        assessment=quiz,
        column="Auto Score",
        mark=mark.mask((mark == UNMARKED) & (stacked["answer"].str.lower() == _UNANSWERED), "0"),
        maximum=stacked["possiblepoints"],
        response=response,
    )
    return read_quiz(rows, people, questions_of(answers), handed_in=is_scored.groupby(level=0).any())


def _question_places(header: Sequence[str]) -> dict[str, dict[str, int]]:
    """Number -> part -> the place of its column. With a row for each question, the number is ""."""
    found: dict[str, dict[str, int]] = {}
    for place, cell in enumerate(header):
        if match := _PART.fullmatch(key(cell)):
            found.setdefault(match[2], {})[match[1]] = place
    return {number: parts for number, parts in found.items() if parts.keys() >= _NEEDED}


def _response(answer: str) -> str:
    return "" if answer.lower() == _UNANSWERED else plain_text(answer)
