"""A Microsoft Forms quiz: `<text>`, `Points - <text>`, `Feedback - <text>` for each question."""

import re
from collections.abc import Sequence

from ktmodels.data.readers.fields import key
from ktmodels.data.readers.formats import people
from ktmodels.data.readers.formats.columns import export_rows, find_columns, with_american_dates
from ktmodels.data.readers.formats.quiz import Question, attempt_times, read_quiz
from ktmodels.data.readers.formats.quiz_names import quiz_name, worded_ids
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_PREFIXED = re.compile(r"([^\W\d]+(?: [^\W\d]+)?)(?: +[-–—]| *:) +(.+)", re.DOTALL)
# The first columns may be translated, but keep these places.
_FIRST_COLUMNS = {"timestamp": 2, "student": 3, "name": 4}
_ENGLISH = {"timestamp": "completion_time", "student": "email", "name": "name"}


def is_header(header: Sequence[str]) -> bool:
    return bool(_texts(header))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    columns, texts = sheet.cells.columns, _texts(sheet.headers)
    first = columns[: min(texts)].tolist()
    mapping = find_columns(sheet, _ENGLISH, first)
    if "timestamp" not in mapping and len(first) > max(_FIRST_COLUMNS.values()):
        mapping = {field: first[place] for field, place in _FIRST_COLUMNS.items()}
    unscored = {
        columns[place]: text
        for place, text in texts.items()
        if people.is_plainly_personal(text) or (sheet.cells[columns[place + 1]] == "").all()
    }
    # An anonymous form has a word in place of each address, and no names.
    email = people.email_column(sheet, first)
    account = {field: column for field, column in mapping.items() if email or field == "timestamp"} | email
    asked = people.personal_columns(sheet, unscored)
    rows = export_rows(with_american_dates(sheet, mapping.get("timestamp")), options, asked | account)
    if email and "student" not in options.mapping:
        rows["student"] = rows["student"].where(rows["student"].str.contains("@"), "")
    people.ask_who_answered(rows, unscored)

    quiz = quiz_name(rows)
    scored = [place for place in texts if columns[place] not in unscored]
    cells = sheet.cells.iloc
    questions = [
        Question(name, quiz, cells[:, place + 1], responses=cells[:, place], text=texts[place])
        for place, name in zip(scored, worded_ids(quiz, [texts[place] for place in scored]), strict=True)
    ]
    return read_quiz(
        rows, people.identify(rows, retakes=True, anonymous=(quiz, attempt_times(rows))), questions
    )


def _texts(header: Sequence[str]) -> dict[int, str]:
    """Place -> text of each question. One called Name has the header `Name2`, beside `Points - Name`."""
    parts = [_PREFIXED.fullmatch(cell) for cell in header]
    texts = {}
    for place, (cell, points, feedback) in enumerate(zip(header, parts[1:], parts[2:], strict=False)):
        if points and feedback and key(points[1]) != key(feedback[1]):
            spellings = {key(text).rstrip("0123456789") for text in (cell, points[2], feedback[2])}
            if len(spellings) == 1:
                texts[place] = points[2]
    return texts
