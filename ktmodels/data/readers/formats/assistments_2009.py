"""ASSISTments 2009, the skill builder data. It has no times: `order_id` gives the order."""

from collections.abc import Sequence

from ktmodels.data.readers.formats.assistments import read_problem_logs
from ktmodels.data.readers.formats.columns import has
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet


def is_header(header: Sequence[str]) -> bool:
    return has(header, "order_id", "user_id", "problem_id", "correct")


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    return read_problem_logs(sheet, options, {"order": "order_id"})
