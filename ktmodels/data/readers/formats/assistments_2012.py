"""ASSISTments 2012, with times and detectors' estimates of affect."""

from collections.abc import Sequence

from ktmodels.data.readers.formats.assistments import read_problem_logs
from ktmodels.data.readers.formats.columns import has
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet

_COLUMNS = {
    "order": "problem_log_id",
    "timestamp": "start_time",
    **{
        state: f"average_confidence({state})"
        for state in ("bored", "concentrating", "confused", "frustrated")
    },
}


def is_header(header: Sequence[str]) -> bool:
    return has(header, "problem_log_id", "user_id", "problem_id", "correct")


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    return read_problem_logs(sheet, options, _COLUMNS)
