"""Recognising a file by its content, and opening it as one sheet."""

from dataclasses import replace

from ktmodels.data.readers.delimited import read_delimited
from ktmodels.data.readers.fields import known_names
from ktmodels.data.readers.frames import PARQUET_MARK, read_parquet
from ktmodels.data.readers.mapping import guess_table
from ktmodels.data.readers.options import NO_OPTIONS, ReadOptions
from ktmodels.data.readers.sheet import Grid, Sheet, find_table
from ktmodels.data.readers.source import Source
from ktmodels.data.readers.workbook import OLD_EXCEL_MARK, ZIP_MARK, read_workbook
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.wording import counted, listed, quoted

_OTHER_KINDS = {
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
}


def read_sheet(source: Source, options: ReadOptions = NO_OPTIONS, *, table: str | None = None) -> Sheet:
    """`table`, where the caller knows which one it wants, helps to choose among a workbook's sheets."""
    name, content = source.name, source.unpacked()
    if content.startswith((ZIP_MARK, OLD_EXCEL_MARK)):
        return _choose_sheet(name, read_workbook(name, content, options.sheet), table)
    if content.startswith(PARQUET_MARK):
        return read_parquet(name, content)
    for mark, kind in _OTHER_KINDS.items():
        if content[:100].lstrip().lower().startswith(mark.lower()):
            raise UnusableFileError(f"{name} is {kind}, not a table. Export the data as CSV or Excel.")
    return find_table(read_delimited(name, content))


def _choose_sheet(name: str, grids: dict[str, Grid], table: str | None) -> Sheet:
    sheets = {title: find_table(grid) for title, grid in grids.items() if _has_text(grid)}
    if not sheets:
        raise UnusableFileError(f"{name} is empty. It needs a header row, and rows under it.")
    if len(sheets) == 1:
        return next(iter(sheets.values()))
    likely = [title for title, sheet in sheets.items() if known_names(sheet.headers) >= 2]
    if table is not None:
        likely = [title for title in likely if guess_table(sheets[title]) == table]
    if len(likely) != 1:
        raise AmbiguityError(
            f"{name} has the sheets {listed(sheets)}. Which should be read?",
            option="sheet",
            choices={
                title: f"{title} ({counted(len(sheet.cells), 'row')})" for title, sheet in sheets.items()
            },
        )
    chosen = sheets.pop(likely[0])
    note = f"Read the sheet {quoted(likely[0])}, and left out {listed(sheets)}."
    return replace(chosen, notes=(note, *chosen.notes))


def _has_text(grid: Grid) -> bool:
    return any((column.str.strip() != "").any() for _, column in grid.cells.items())
