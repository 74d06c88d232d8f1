"""DataShop's student-step export, and its KDD Cup 2010 variant: a row for each step of a student."""

from collections.abc import Sequence

from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.columns import has
from ktmodels.data.readers.formats.datashop import step_rows
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_COLUMNS = {
    "correct": "first_attempt correct_first_attempt",
    "timestamp": "first_transaction_time",
    "seconds": "step_duration_(sec)",
    "hints": "hints",
    "incorrects": "incorrects",
    "corrects": "corrects",
}


def is_header(header: Sequence[str]) -> bool:
    return has(header, "anon_student_id", "problem_name", "step_name", _COLUMNS["correct"])


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = step_rows(sheet, options, _COLUMNS)
    rows.skip_where(rows.keywords("correct").isin(["study", "unknown"]), "Its first attempt was not marked.")
    return answers_from(rows, attempts=read_numbers(rows, "incorrects") + read_numbers(rows, "corrects"))
