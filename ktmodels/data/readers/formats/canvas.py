"""What Canvas's three exports share."""

import pandas as pd

from ktmodels.data.readers.fields import key, keys
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.roster import full_names
from ktmodels.data.readers.rows import Rows

QUIZ_COLUMNS = {
    "student": "id",
    "name": "name",
    "class": "section section_names",
    "timestamp": "submitted",
    "attempt": "attempt",
}

_TEST_STUDENT = keys("student_test test_student")


def skip_test_student(rows: Rows) -> None:
    rows.skip_where(full_names(rows).map(key).isin(_TEST_STUDENT), "It is Canvas's test student.")


def quiz_takers(rows: Rows, quiz: str) -> pd.DataFrame:
    """Also puts each student's attempts in order, which the report lists newest first."""
    skip_test_student(rows)
    rows.sort(read_numbers(rows, "attempt"))
    return identify(rows, retakes=True, anonymous=None if "student" in rows else quiz)
