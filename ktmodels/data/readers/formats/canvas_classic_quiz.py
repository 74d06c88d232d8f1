"""Canvas Classic Quizzes' Student Analysis: `<id>: <text>`, then a column headed by the points possible."""

import re
from collections.abc import Sequence

from ktmodels.data.readers.formats.canvas import QUIZ_COLUMNS, quiz_takers
from ktmodels.data.readers.formats.columns import export_rows, find_columns, has
from ktmodels.data.readers.formats.quiz import Question, numbers_in, read_quiz
from ktmodels.data.readers.formats.quiz_names import quiz_name
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_QUESTION = re.compile(r"([0-9]+) *: *(.*)", re.DOTALL)
_POINTS = re.compile(r"\d[\d.,．eE+-]*")


def is_header(header: Sequence[str]) -> bool:
    return has(header, "submitted section_id n_correct") and bool(_questions(header))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = export_rows(sheet, options, find_columns(sheet, QUIZ_COLUMNS))
    quiz, found, cells = quiz_name(rows), _questions(sheet.headers), sheet.cells.iloc
    maxima = numbers_in([sheet.headers[place + 1] for place in found])
    questions = [
        Question(match[1], quiz, cells[:, place + 1], maximum, cells[:, place], text=match[2])
        for (place, match), maximum in zip(found.items(), maxima, strict=True)
    ]
    return read_quiz(rows, quiz_takers(rows, quiz), questions)


def _questions(header: Sequence[str]) -> dict[int, re.Match[str]]:
    return {
        place: match
        for place, cell in enumerate(header[:-1])
        if (match := _QUESTION.fullmatch(cell)) and _POINTS.fullmatch(header[place + 1])
    }
