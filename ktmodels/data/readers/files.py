"""Opening a file by its content, and finding the one sheet to read."""

from dataclasses import replace

from ktmodels.data.readers.archive import Archive
from ktmodels.data.readers.delimited import read_delimited
from ktmodels.data.readers.fields import known_names
from ktmodels.data.readers.formats.refusals import refusal
from ktmodels.data.readers.formats.registry import format_of_header, is_header
from ktmodels.data.readers.frames import PARQUET_MARK, read_parquet
from ktmodels.data.readers.mapping import guess_plain_table
from ktmodels.data.readers.options import NO_OPTIONS, ReadOptions
from ktmodels.data.readers.sheet import Grid, Sheet, find_table
from ktmodels.data.readers.source import Source
from ktmodels.data.readers.text import Text, decode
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
    opened = open_file(source, options, table)
    return as_sheet(open_member(opened, options, table) if isinstance(opened, Archive) else opened)


def open_file(source: Source, options: ReadOptions, table: str | None) -> Archive | Sheet | Text:
    name, content = source.name, source.unpacked()
    if content.startswith(ZIP_MARK) and not (archive := Archive(name, content)).is_workbook():
        return archive
    if content.startswith((ZIP_MARK, OLD_EXCEL_MARK)):
        return _choose_sheet(name, read_workbook(name, content, options.sheet), table)
    if content.startswith(PARQUET_MARK):
        return read_parquet(name, content)
    for mark, kind in _OTHER_KINDS.items():
        if content[:100].lstrip().lower().startswith(mark.lower()):
            raise UnusableFileError(f"{name} is {kind}, not a table. Export the data as CSV or Excel.")
    return decode(name, content)


def open_member(archive: Archive, options: ReadOptions, table: str | None) -> Sheet | Text:
    member = archive.chosen(options.sheet)
    names_member = len(archive.paths()) > 1
    opened = open_file(member, replace(options, sheet=None) if names_member else options, table)
    if isinstance(opened, Archive):
        raise UnusableFileError(f"{archive.name} holds another zip archive. Unpack it first.")
    return replace(opened, notes=(f"Read {quoted(member.name)} from the archive.", *opened.notes))


def as_sheet(opened: Sheet | Text) -> Sheet:
    return find_table(read_delimited(opened), is_header) if isinstance(opened, Text) else opened


def _choose_sheet(name: str, grids: dict[str, Grid], table: str | None) -> Sheet:
    sheets = {
        title: replace(find_table(grid, is_header), title=title, workbook=grids)
        for title, grid in grids.items()
        if _has_text(grid)
    }
    if not sheets:
        raise UnusableFileError(f"{name} is empty. It needs a header row, and rows under it.")
    if len(sheets) == 1:
        return next(iter(sheets.values()))
    likely = _likely_sheets(sheets, table)
    if len(likely) != 1:
        raise AmbiguityError(
            f"{name} has the sheets {listed(sheets)}. Which should be read?",
            option="sheet",
            choices={
                title: f"{title} ({counted(len(sheet.cells), 'row')})" for title, sheet in sheets.items()
            },
        )
    chosen = sheets.pop(likely[0])
    note = f"Read the sheet {quoted(likely[0])}, and left out {listed(sheets, most=5)}."
    return replace(chosen, notes=(note, *chosen.notes))


def _likely_sheets(sheets: dict[str, Sheet], table: str | None) -> list[str]:
    if table in (None, "answers"):
        if exports := [title for title, sheet in sheets.items() if format_of_header(sheet.headers)]:
            return exports
        if refused := [title for title, sheet in sheets.items() if refusal(sheet)]:
            return refused[:1]
    likely = [title for title, sheet in sheets.items() if known_names(sheet.headers) >= 2]
    return [title for title in likely if table in (None, guess_plain_table(sheets[title]))]


def _has_text(grid: Grid) -> bool:
    return any((column.str.strip() != "").any() for _, column in grid.cells.items())
