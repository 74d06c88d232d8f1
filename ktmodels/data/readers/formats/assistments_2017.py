"""ASSISTments 2017: a row for each action, whether an attempt or a request for a hint."""

from collections.abc import Sequence

from ktmodels.data.form import AFFECT_COLUMNS
from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.columns import export_rows, find_columns, has
from ktmodels.data.readers.formats.events import since_last_answer
from ktmodels.data.readers.formats.skills import gather_skills
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.times import read_times

_COLUMNS = {
    "student": "student_id itest_id",
    "question": "problem_id",
    "correct": "correct",
    "timestamp": "start_time",
    "concepts": "skill",
    "seconds": "time_taken",
    "scaffolds": "scaffold",
    "attempts": "attempt_count",
    "hint": "hint",
    **{state: f"res_{state} confidence({state})" for state in AFFECT_COLUMNS},
}


def is_header(header: Sequence[str]) -> bool:
    return has(header, "student_id itest_id", "problem_id", "correct", "hint", "scaffold", "start_time")


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = export_rows(sheet, options, find_columns(sheet, _COLUMNS))
    gather_skills(rows, lambda skill: [] if skill.lower() == "noskill" else [skill])
    if "timestamp" in rows:
        rows.sort(read_times(rows).rank())
    is_hint = read_numbers(rows, "hint") == 1
    hints = since_last_answer(is_hint, ~is_hint, [rows["student"], rows["question"]])
    rows.skip_where(is_hint, "It asks for a hint, which counts towards the next attempt at its problem.")
    return answers_from(rows, hints=hints)
