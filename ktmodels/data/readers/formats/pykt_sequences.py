"""pyKT's sequence files: a row for each stretch of a student's answers, with a padded list in each cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text
from ktmodels.data.readers import limits
from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.columns import export_rows, find_columns, has
from ktmodels.data.readers.formats.sequences import answer_rows, split_lists
from ktmodels.data.readers.formats.skills import gather_skills
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet
from ktmodels.errors import UnusableFileError
from ktmodels.wording import counted

_LISTS = {
    "question": "questions concepts",
    "concepts": "concepts",
    "correct": "responses",
    "timestamp": "timestamps",
    "milliseconds": "usetimes",
    "selected": "selectmasks",
    "repeat": "is_repeat",
}
_PADDING = _TEST_FOLD = "-1"


def is_header(header: Sequence[str]) -> bool:
    return has(header, "uid", "responses", "questions concepts")


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    stretches = export_rows(sheet, options, find_columns(sheet, {"student": "uid", "fold": "fold"} | _LISTS))
    stretches.skip_closing_total()
    places = _places(stretches)
    kept = places["correct"] != _PADDING
    if "selected" in places:
        kept &= places.pop("selected") == "1"
    columns = {field: values[kept].replace(_PADDING, "") for field, values in places.items()}
    rows = answer_rows(sheet.name, columns, options, sheet.notes, "answer")
    gather_skills(rows, lambda cell: cell.split("_"))
    rows.skip_where(rows["repeat"] == "1", "It repeats an answer, as the file does for each further skill.")
    milliseconds = read_numbers(rows, "milliseconds")
    return answers_from(rows, seconds=milliseconds.where(milliseconds >= 0) / 1000)


def _places(rows: Rows) -> pd.DataFrame:
    """One row for each place in the lists."""
    fields = [field for field in _LISTS if field in rows]
    commas = (pc.sum(pc.count_substring(arrow_text(rows[field]), ",")).as_py() for field in fields)
    limits.check_cells(rows.sheet.name, sum(commas))
    lists = {field: split_lists(rows[field]) for field in fields}
    lengths = lists["correct"][1]
    for field, (_, own_lengths) in lists.items():
        if (differs := own_lengths != lengths).any():
            place = differs.argmax()
            raise UnusableFileError(
                f"{rows.place(rows.lines[place], field)} has {counted(own_lengths[place], 'value')} for "
                f"{lengths[place]:,} responses. Each list in a row needs the same length."
            )
    of_row = np.repeat(np.arange(len(lengths)), lengths)
    split = pd.Series("test", index=rows.lines, dtype="str").where(rows["fold"] == _TEST_FOLD, "")
    return pd.DataFrame(
        {"student": rows["student"].array.take(of_row), "split": split.array.take(of_row)}
        | {field: values for field, (values, _) in lists.items()}
    )
