"""A Google Forms quiz's downloaded CSV: `<text>`, `<text> [Score]`, `<text> [Feedback]` for each question."""

import re
from collections.abc import Sequence

from ktmodels.data.readers.fields import key
from ktmodels.data.readers.formats import people
from ktmodels.data.readers.formats.columns import export_rows, find_columns
from ktmodels.data.readers.formats.quiz import Question, attempt_times, read_quiz
from ktmodels.data.readers.formats.quiz_names import quiz_name, worded_ids
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

TIME_NAMES = "timestamp horodateur zeitstempel marca_temporal carimbo_de_data/hora informazioni_cronologiche"

_BRACKETED = re.compile(r"(.*)\[[^\[\]0-9]+\]", re.DOTALL)
_WITHOUT_POINTS = r"(?:.*/ *0(?:[.,]0*)?)?"


def is_header(header: Sequence[str]) -> bool:
    return bool(_question_places(header))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    columns, places = sheet.cells.columns, _question_places(sheet.headers)
    texts = {place: sheet.headers[place] for place in places}
    unscored = {
        columns[place]: text
        for place, text in texts.items()
        if people.is_plainly_personal(text)
        or sheet.cells[columns[place + 1]].str.fullmatch(_WITHOUT_POINTS).all()
    }
    taken = {place + step for place in places for step in range(3)}
    others = [column for place, column in enumerate(columns) if place not in taken]
    mapping = {
        "timestamp": next(iter(others), ""),
        **find_columns(sheet, {"timestamp": TIME_NAMES}, others),
        **people.personal_columns(sheet, {column: column for column in others} | unscored),
        **people.email_column(sheet, others),
    }
    rows = export_rows(sheet, options, mapping)
    people.ask_who_answered(rows, unscored)

    quiz = quiz_name(rows)
    scored = [place for place in places if columns[place] not in unscored]
    cells = sheet.cells.iloc
    questions = [
        Question(name, quiz, cells[:, place + 1], responses=cells[:, place], text=texts[place])
        for place, name in zip(scored, worded_ids(quiz, [texts[place] for place in scored]), strict=True)
    ]
    return read_quiz(
        rows, people.identify(rows, retakes=True, anonymous=(quiz, attempt_times(rows))), questions
    )


def _question_places(header: Sequence[str]) -> list[int]:
    """The words in brackets are translated, so only their pattern counts."""
    stems = [key(match[1]) if (match := _BRACKETED.fullmatch(cell)) else None for cell in header]
    places: list[int] = []
    for place, cell in enumerate(header[:-2]):
        if (not places or place > places[-1] + 2) and key(cell) == stems[place + 1] == stems[place + 2]:
            places.append(place)
    return places
