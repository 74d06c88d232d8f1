"""Finding the columns that a format names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ktmodels.data.readers.fields import key, keys
from ktmodels.data.readers.mapping import chosen_mapping
from ktmodels.data.readers.options import MONTH_FIRST, ReadOptions
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet

_UNPADDED = r"[1-9][0-9]?/[1-9][0-9]?/"


def has(header: Iterable[str], *wanted: str) -> bool:
    """Each of `wanted` is a list of names, with spaces between, of which the header must have one."""
    spelled = set(map(key, header))
    return all(not keys(names).isdisjoint(spelled) for names in wanted)


def find_columns(
    sheet: Sheet, wanted: Mapping[str, str], among: Sequence[str] | None = None
) -> dict[str, str]:
    """Field -> the column with the first of its names that the sheet has. Fields it lacks are left out."""
    columns = sheet.cells.columns if among is None else among
    by_key = {key(column): column for column in reversed(columns)}
    found = {
        field: next((by_key[name] for name in map(key, names.split()) if name in by_key), "")
        for field, names in wanted.items()
    }
    return {field: column for field, column in found.items() if column}


def export_rows(sheet: Sheet, options: ReadOptions, mapping: Mapping[str, str]) -> Rows:
    """The rows under a format's own mapping, in which the user's choices replace the format's."""
    mapping = {**mapping, **chosen_mapping(sheet, "answers", options.mapping)}
    rows = Rows(sheet, {field: column for field, column in mapping.items() if column}, options, fixed=True)
    for field in rows.mapping.keys() & {"student", "question", "concepts"}:
        rows[field] = whole_ids(rows[field])
    return rows


def whole_ids(ids: pd.Series) -> pd.Series:
    """pandas saves a column of numeric ids that has gaps as 501.0."""
    return ids.str.removesuffix(".0") if ids.str.fullmatch(r"(?:[0-9]+\.0)?").all() else ids


def with_american_dates(sheet: Sheet, column: str | None, ending: str) -> Sheet:
    """For an exporter that writes the month first, unpadded, and then a year and time that match `ending`.

    Dates in any other shape have been through somebody's spreadsheet, which may have put the day first.
    """
    if column and sheet.cells[column].str.fullmatch(rf"(?:{_UNPADDED}{ending}|\.)?").all():
        return replace(sheet, date_order=MONTH_FIRST)
    return sheet
