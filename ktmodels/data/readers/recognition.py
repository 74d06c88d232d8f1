"""Recognising a file's format, and handing it to that format's reader."""

from dataclasses import replace

from ktmodels.data.readers.archive import Archive
from ktmodels.data.readers.fields import Table, key, keys
from ktmodels.data.readers.files import as_sheet, open_file, open_member
from ktmodels.data.readers.formats import dbe_kt22, teacher_columns
from ktmodels.data.readers.formats.refusals import refusal
from ktmodels.data.readers.formats.registry import DBE_KT22, SHEET_FORMATS, TEXT_FORMATS, format_of_header
from ktmodels.data.readers.mapping import guess_plain_table
from ktmodels.data.readers.options import FORMAT_NAMES, LONG_FORM, NO_OPTIONS, TEACHER_SHEET, ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.source import Source
from ktmodels.data.readers.tables import read_table
from ktmodels.data.readers.text import Text
from ktmodels.errors import UnusableFileError


def read_file(
    source: Source,
    options: ReadOptions = NO_OPTIONS,
    *,
    table: str | None = None,
    keep_unanswered: bool = False,
) -> Reading:
    """Any file that the product reads. Without `table`, which one it holds is recognised too."""
    options = replace(options, keep_unanswered=keep_unanswered or options.keep_unanswered)
    opened = open_file(source, options, table)
    if isinstance(opened, Archive):
        if _may_be(DBE_KT22, options, table) and dbe_kt22.recognises(opened):
            return _labelled(dbe_kt22.read(opened, options), DBE_KT22)
        opened = open_member(opened, options, table)
    if isinstance(opened, Text):
        for name, text_format in TEXT_FORMATS.items():
            if _may_be(name, options, table) and text_format.recognises(opened):
                return _labelled(text_format.read(opened, options), name)
    return read_any_sheet(as_sheet(opened), options, table)


def read_any_sheet(sheet: Sheet, options: ReadOptions, table: str | None) -> Reading:
    name = _format(sheet, options, table) if table in (None, "answers") else LONG_FORM
    if name == LONG_FORM:
        return read_table(sheet, table or guess_plain_table(sheet), options)
    return _labelled(SHEET_FORMATS[name].read(sheet, options), name)


def guess_table(sheet: Sheet) -> Table:
    """An export of results holds answers, even one that is refused and could pass for a roster."""
    return "answers" if format_of_header(sheet.headers) or refusal(sheet) else guess_plain_table(sheet)


def _may_be(name: str, options: ReadOptions, table: str | None) -> bool:
    return options.format in (None, name) and table in (None, "answers")


def _format(sheet: Sheet, options: ReadOptions, table: str | None) -> str:
    if name := options.format:
        if name in (LONG_FORM, TEACHER_SHEET) or (
            name in SHEET_FORMATS and SHEET_FORMATS[name].is_header(sheet.headers)
        ):
            return name
        raise UnusableFileError(
            f"{sheet.name} is not laid out as the format “{FORMAT_NAMES[name]}”. "
            "Export it again unchanged, or let its format be recognised."
        )
    recognised = format_of_header(sheet.headers)
    if recognised not in (None, TEACHER_SHEET):
        return recognised
    if not keys("question correct score").isdisjoint(map(key, options.mapping)):
        return LONG_FORM
    if reason := refusal(sheet):
        raise UnusableFileError(f"{sheet.name} {reason}")
    return TEACHER_SHEET if recognised or teacher_columns.holds_marks(sheet, table) else LONG_FORM


def _labelled(reading: Reading, name: str) -> Reading:
    return replace(reading, format=FORMAT_NAMES[name])
