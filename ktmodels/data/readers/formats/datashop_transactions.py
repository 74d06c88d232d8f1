"""DataShop's transaction export: a row for each action. The first at each step is the answer."""

from collections.abc import Sequence

from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.columns import has
from ktmodels.data.readers.formats.datashop import step_rows
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_COLUMNS = {
    "correct": "outcome",
    "outcome": "outcome",
    "timestamp": "time",
    "duration": "duration_(sec)",
    "attempt": "attempt_at_step",
}


def is_header(header: Sequence[str]) -> bool:
    return has(header, "anon_student_id", "problem_name", "step_name", "attempt_at_step", "outcome")


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = step_rows(sheet, options, _COLUMNS)
    outcome, first = rows.keywords("outcome"), read_numbers(rows, "attempt") == 1
    step = [rows["student"], rows["question"]]
    visit = [*step, first.groupby(step).cumsum()]
    is_hint, is_attempt = outcome == "hint", outcome.isin(["correct", "incorrect"])
    totals = {
        "hints": is_hint.astype(float).groupby(visit).transform("sum"),
        "attempts": is_attempt.astype(float).groupby(visit).transform("sum"),
        "seconds": read_numbers(rows, "duration").groupby(visit).transform("sum", min_count=1),
    }
    rows.skip_where(~first, "It is not the first attempt at its step.")
    rows.skip_where(~is_hint & ~is_attempt, "Its first attempt was not marked.")
    return answers_from(rows, **totals)
