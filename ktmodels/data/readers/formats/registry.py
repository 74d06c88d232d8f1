"""The formats, each under its key in `FORMAT_NAMES`. A new one is a module here and a line in each list."""

from collections.abc import Sequence
from typing import Protocol

from ktmodels.data.readers.fields import FIELDS, fields_named, known_names
from ktmodels.data.readers.formats import (
    assistments_2009,
    assistments_2012,
    assistments_2017,
    canvas_classic_quiz,
    canvas_gradebook,
    canvas_new_quiz,
    datashop_steps,
    datashop_transactions,
    dkt_text,
    google_forms,
    gradescope,
    kahoot,
    microsoft_forms,
    moodle,
    progsnap2,
    pykt_sequences,
    pykt_text,
    refusals,
    teacher_sheet,
    xapi,
)
from ktmodels.data.readers.options import TEACHER_SHEET, ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.text import Text


class SheetFormat(Protocol):
    def is_header(self, header: Sequence[str]) -> bool: ...
    def read(self, sheet: Sheet, options: ReadOptions) -> Reading: ...


class TextFormat(Protocol):
    def recognises(self, file: Text) -> bool: ...
    def read(self, file: Text, options: ReadOptions) -> Reading: ...


DBE_KT22 = "dbe-kt22"
TEXT_FORMATS: dict[str, TextFormat] = {"xapi": xapi, "pykt-text": pykt_text, "dkt-text": dkt_text}
# The first that fits is taken, so the loosest comes last.
SHEET_FORMATS: dict[str, SheetFormat] = {
    "google-forms": google_forms,
    "microsoft-forms": microsoft_forms,
    "canvas-gradebook": canvas_gradebook,
    "canvas-classic-quiz": canvas_classic_quiz,
    "canvas-new-quiz": canvas_new_quiz,
    "moodle": moodle,
    "kahoot": kahoot,
    "gradescope": gradescope,
    "assistments-2009": assistments_2009,
    "assistments-2012": assistments_2012,
    "assistments-2017": assistments_2017,
    "datashop-steps": datashop_steps,
    "datashop-transactions": datashop_transactions,
    "pykt-sequences": pykt_sequences,
    "progsnap2": progsnap2,
    TEACHER_SHEET: teacher_sheet,
}
_TELLING_FIELDS = (
    ("answers", {"student", "question"}),
    ("questions", {"question", "text"}),
    ("questions", {"question", "concepts"}),
    ("concepts", {"concept", "description"}),
    ("edges", {"source", "target"}),
)


def format_of_header(header: Sequence[str]) -> str | None:
    return next((name for name, known in SHEET_FORMATS.items() if known.is_header(header)), None)


def is_header(row: Sequence[str]) -> bool:
    """Whether a row is, beyond doubt, a header."""
    return _heads_plain_table(row) or format_of_header(row) is not None or refusals.is_header(row)


def _heads_plain_table(row: Sequence[str]) -> bool:
    fields = {table: fields_named(table, row) for table in FIELDS}
    if {"student", "question"} <= fields["answers"] and fields["answers"] & {"correct", "score"}:
        return True
    # A line of details, such as "Topic, Fractions, Subject, Maths", is only half names.
    is_all_names = 2 * known_names(row) > sum(map(bool, row))
    return is_all_names and any(needed <= fields[table] for table, needed in _TELLING_FIELDS)
