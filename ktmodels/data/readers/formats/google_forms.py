"""A Google Forms quiz's downloaded CSV: `<text>`, `<text> [Score]`, `<text> [Feedback]` for each question."""

import re
from collections.abc import Sequence

from ktmodels.data.readers.formats.columns import export_rows, find_columns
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

TIME_NAMES = "timestamp horodateur zeitstempel marca_temporal carimbo_de_data/hora informazioni_cronologiche"

_BRACKETED = re.compile(r"(?P<text>.*?) *\[(?P<word>[^\[\]0-9]+)\]", re.DOTALL)
_NO_POINTS = r"(?:.*/ *0(?:[.,]0*)?)?"


def is_header(header: Sequence[str]) -> bool:
    return bool(form_questions(header, _BRACKETED))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    questions = form_questions(sheet.headers, _BRACKETED)
    unscored = unscored_questions(sheet, questions, _NO_POINTS)
    responses = {question.response for question in questions}
    others = [
        sheet.cells.columns[place]
        for place, header in enumerate(sheet.headers)
        if place not in responses and not _BRACKETED.fullmatch(header)
    ]
    mapping = {
        "timestamp": sheet.cells.columns[0] if sheet.cells.columns[0] in others else "",
        **find_columns(sheet, {"timestamp": TIME_NAMES}, others),
        **personal_columns(sheet, {column: column for column in others} | unscored),
        **email_column(sheet, others),
    }
    return read_form(export_rows(sheet, options, mapping), questions, unscored)
