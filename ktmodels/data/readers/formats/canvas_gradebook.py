"""The Canvas gradebook: a column `<title> (<id>)` for each assignment, and a row of points possible."""

import math
import re
from collections.abc import Sequence

from ktmodels.data.readers.formats.canvas import skip_test_student
from ktmodels.data.readers.formats.columns import export_rows, find_columns, has
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.formats.quiz import Question, numbers_in, read_quiz
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_COLUMNS = {
    "student": "id",
    "name": "student",
    "first_name": "first_name",
    "last_name": "last_name",
    "class": "section",
}
_ASSIGNMENT = re.compile(r"(.*?) *[(（]([0-9]+)[)）]", re.DOTALL)
_TOTAL = re.compile(r"(?:current|final)[ _](?:score|points|grade) *\([0-9]+\)$", re.IGNORECASE)
_NOTE = "Each column of a gradebook is a whole assignment. A quiz's Student Analysis gives single questions."


def is_header(header: Sequence[str]) -> bool:
    if not has(header, "id", "student last_name sis_login_id"):
        return False
    # A teacher's own "Q1 (2)" gives a maximum, where Canvas gives a long id.
    has_ids = any(len(match[2]) > 3 for match in map(_ASSIGNMENT.fullmatch, header) if match)
    return has_ids or has(header, "current_score final_score")


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    mapping = find_columns(sheet, _COLUMNS)
    if "last_name" not in mapping:
        mapping.setdefault("name", sheet.cells.columns[0])
    rows = export_rows(sheet, options, mapping)
    titles = {
        column: match[1]
        for column in sheet.cells.columns
        if (match := _ASSIGNMENT.fullmatch(column)) and not _TOTAL.search(column)
    }
    without_id = sheet.cells[mapping["student"]] == ""
    maxima = dict.fromkeys(titles, math.nan)
    for cells in sheet.cells.loc[without_id, list(titles)].to_numpy().tolist():
        if not all(map(math.isnan, points := numbers_in(cells))):
            # Beside the points possible, only a total has a word: "(read only)".
            stated = zip(titles, cells, points, strict=True)
            maxima = {column: number for column, cell, number in stated if not (cell and math.isnan(number))}
            break
    rows.skip_where(without_id, "It describes the assignments.")
    skip_test_student(rows)
    rows.notes.append(_NOTE)
    # The file's name has the day of the export in it, so each assignment is its own assessment.
    questions = [
        Question(column, column, sheet.cells[column], maximum, text=titles[column])
        for column, maximum in maxima.items()
    ]
    return read_quiz(rows, identify(rows, retakes=False), questions)
