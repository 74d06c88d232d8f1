"""A group's mastery as an Excel workbook."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import PatternFill
from openpyxl.worksheet._write_only import WriteOnlyWorksheet
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from ktmodels.insights.teaching.answer_counts import FIGURES, MARKS, NO_ANSWERS
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.class_comparison import class_lags, class_table, has_several_classes
from ktmodels.insights.teaching.class_mastery import sorted_names
from ktmodels.insights.teaching.differences import with_reasons
from ktmodels.wording import out_of

_DETAILS = ["student", "domain", "concept", "level", *FIGURES, "answers", *MARKS, "evidence", "why"]


class Book(Workbook):
    """A workbook that is written row by row, in memory.

    openpyxl's own puts each sheet in a temporary file, and does not notice when a full disk cuts off its end.
    """

    def __init__(self) -> None:
        super().__init__(write_only=True)

    def new_sheet(self, title: str) -> Any:
        self._add_sheet(sheet := _Sheet(self, title))
        return sheet

    def to_bytes(self) -> bytes:
        ExcelWriter(self, _Archive(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED)).save()
        return file.getvalue()


class _Sheet(WriteOnlyWorksheet):
    def _get_writer(self) -> None:
        if self._writer is None:
            self._writer: Any = _SheetWriter(self, io.BytesIO())
            self._writer.write_top()


class _SheetWriter(WorksheetWriter):
    def cleanup(self) -> None:
        """There is no file to remove."""


class _Archive(zipfile.ZipFile):
    def write(self, sheet: Any, name: Any = None, *_: Any, **__: Any) -> None:  # type: ignore[override]
        self.writestr(name, sheet.getvalue())


def mastery_workbook(briefing: Briefing, about: Sequence[str]) -> bytes:
    """Write the `briefing` as a workbook. `about` are lines that say what it is."""
    answered = with_reasons(briefing, briefing.mastery[briefing.mastery["evidence"] != NO_ANSWERS])
    book = Book()

    grid = _grid(answered, answered["mastery"].where(answered["level"] != ""))
    sheet = _add_sheet(book, "Mastery", about[0], grid)
    limits = [*briefing.thresholds.starts[1:], 101]
    for colour, limit in zip(briefing.thresholds.colours().values(), limits, strict=True):
        fill = PatternFill(bgColor=colour.removeprefix("#"))
        rule = FormulaRule([f"AND(ISNUMBER(B3),ROUND(100*B3,0)<{limit})"], stopIfTrue=True, fill=fill)
        sheet.conditional_formatting.add(f"B3:XFD{len(grid) + 3}", rule)
    marks = list(map(out_of, answered["marks"], answered["out_of"]))
    _add_sheet(book, "Marks", about[0], _grid(answered, marks))
    _add_sheet(book, "Details", about[0], answered[_DETAILS])
    if has_several_classes(work := briefing.work):
        _add_sheet(book, "Classes", about[0], class_table(work, briefing.mastery, class_lags(work)))
    _add_sheet(book, "Needs attention", about[0], briefing.alerts)
    _add_sheet(book, "About", about[0], pd.DataFrame({"About": about[1:]}))
    return book.to_bytes()


def _grid(cells: pd.DataFrame, values: object) -> pd.DataFrame:
    grid = cells.assign(value=values).pivot(index="student", columns="concept", values="value")
    grid = grid.loc[sorted_names(cells["student"]), cells["concept"].unique()]
    return grid.reset_index(names="student", allow_duplicates=True)


def _add_sheet(book: Book, name: str, title: str, table: pd.DataFrame) -> Any:
    sheet = book.new_sheet(name)
    sheet.freeze_panes = "B3"
    sheet.sheet_format.defaultColWidth = 18
    sheet.column_dimensions["A"].width = 28
    sheet.append([safe_cell(sheet, title)])
    shares = [name == "Mastery" or column not in MARKS for column in table]
    for row in (table.columns, *table.itertuples(index=False)):
        sheet.append([safe_cell(sheet, value, share=share) for value, share in zip(row, shares, strict=True)])
    return sheet


def safe_cell(sheet: Any, value: object, *, share: bool = False) -> object:
    """A cell of `sheet` in which text stays text. With `share`, a number is shown as a percentage."""
    if pd.isna(value) or value == "":
        return None
    if isinstance(value, str):
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        # openpyxl takes "=1+1" for a formula. The prefix keeps it text when the cell is edited, too.
        cell.data_type, cell.quotePrefix = "s", True
        return cell
    if share and isinstance(value, float):
        cell = WriteOnlyCell(sheet, round(value, 4))
        cell.number_format = "0%"
        return cell
    return value
