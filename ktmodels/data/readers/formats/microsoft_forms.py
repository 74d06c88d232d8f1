"""A Microsoft Forms quiz: `<text>`, `Points - <text>`, `Feedback - <text>` for each question."""

import re
from collections.abc import Sequence

from ktmodels.data.readers.formats.columns import export_rows, find_columns, with_american_dates
from ktmodels.data.readers.formats.forms import (
    form_questions,
    personal_columns,
    read_form,
    unscored_questions,
)
from ktmodels.data.readers.formats.people import email_column
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_PREFIXED = re.compile(r"(?P<word>[^\W\d]+(?: [^\W\d]+)?) *[-–—:] *(?P<text>.+)", re.DOTALL)
# The first columns may be translated, but keep these places.
_FIRST_COLUMNS = {"timestamp": 2, "student": 3, "name": 4}
_YEAR_AND_TIME = "[0-9]{2} [0-9]{1,2}:[0-9]{2}:[0-9]{2}"
_ENGLISH = {"timestamp": "completion_time", "student": "email", "name": "name"}


def is_header(header: Sequence[str]) -> bool:
    return bool(form_questions(header, _PREFIXED))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    questions = form_questions(sheet.headers, _PREFIXED)
    unscored = unscored_questions(sheet, questions, no_points="")
    responses = {question.response for question in questions}
    others = [column for place, column in enumerate(sheet.cells.columns) if place not in responses]
    account = find_columns(sheet, _ENGLISH, others)
    if "timestamp" not in account and min(responses) > max(_FIRST_COLUMNS.values()):
        account = {field: others[place] for field, place in _FIRST_COLUMNS.items()}
    # An anonymous form has a word in place of each address, and no names.
    signed_in = email_column(sheet, [column for field, column in account.items() if field == "student"])
    account = {
        field: column
        for field, column in account.items()
        if (sheet.cells[column] != "").any() and (signed_in or field != "student")
    }
    mapping = personal_columns(sheet, unscored) | account
    rows = export_rows(with_american_dates(sheet, account.get("timestamp"), _YEAR_AND_TIME), options, mapping)
    if signed_in and rows.mapping.get("student") == signed_in["student"]:
        rows["student"] = rows["student"].where(rows["student"].str.contains("@"), "")
    return read_form(rows, questions, unscored)
