"""A sheet as a person is shown it: its cells, with the part that each row and column has in the reading."""

import re
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.containers.sheet import Sheet
from ktmodels.data.readers.fields import known_names
from ktmodels.data.readers.formats.teacher import words
from ktmodels.data.readers.formats.teacher.guess import lay_out
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.parts import (
    COLUMN_PARTS,
    FIELD_OF_PART,
    HEADING,
    LEFT_OUT,
    ROW_PARTS,
    STUDENT,
    letters,
)
from ktmodels.data.readers.reading import Reading
from ktmodels.errors import UserError
from ktmodels.wording import quoted

HIDDEN_CELL = "•••"

_LAID_OUT_ROWS = 5_000
_FIRST_ROWS, _LAST_ROWS, _OTHER_ROWS = 40, 10, 30
_FIRST_COLUMNS, _LAST_COLUMNS = 70, 10
_NUMBER_ALONE = re.compile(
    r"(?:[^\W\d_]{1,12}|q\. ?no)?[ ._#№-]*[0-9]{1,3}(?:\.[0-9]{1,2})? ?\(?[^\W\d_]?\)?"
)
# The readers look past a remark, in brackets, say, and it may name someone.
_REMARK = re.compile(r"(?:[(\[/%:]|out of).*[^\W\d_]", re.DOTALL)
_PART_OF_FIELD = {field: part for part, field in FIELD_OF_PART.items()}


@dataclass(frozen=True, eq=False)
class Picture:
    """The start and end of a sheet, turned so that students are rows.

    cells: text. Rows and columns are labelled as the option `layout` names them: by number and by letter.
    rows, columns: the part of each. In a program's export or a plain table, a column's part can be any field.
    is_editable: whether the reading follows the option `layout`.
    unshown: how many rows and how many columns are not in `cells`.
    """

    cells: pd.DataFrame
    rows: pd.Series
    columns: pd.Series
    transposed: bool
    is_editable: bool
    unshown: tuple[int, int]

    @classmethod
    def of_layout(cls, sheet: Sheet, options: ReadOptions) -> Self:
        """Picture `sheet` as one of students by questions."""
        layout = lay_out(sheet, options, most_rows=_LAID_OUT_ROWS)
        shown = cls._cut(sheet, layout.written, layout.rows, layout.columns, transposed=layout.transposed)
        return replace(shown, is_editable=True)

    @classmethod
    def of_reading(cls, sheet: Sheet, reading: Reading | None) -> Self:
        """Picture `sheet` as another format's `reading` took it. Without one, nothing is read."""
        table = sheet.whole(_FIRST_ROWS + _LAST_ROWS)
        fields = reading.columns if reading else {}
        parts = {
            place: fields.get(name, LEFT_OUT) for name, place in zip(sheet.cells, sheet.places, strict=True)
        }
        columns = pd.Series(parts, table.columns, object).fillna(LEFT_OUT).replace(_PART_OF_FIELD)
        is_read = (table.index > sheet.header_line) & ~table.index.isin(
            reading.skipped["line"] if reading else []
        )
        rows = (
            pd.Series(LEFT_OUT, table.index)
            .mask(is_read, STUDENT)
            .mask(table.index == sheet.header_line, HEADING)
        )
        return cls._cut(sheet, table, rows, columns, transposed=False)

    @classmethod
    def _cut(
        cls, sheet: Sheet, table: pd.DataFrame, rows: pd.Series, columns: pd.Series, *, transposed: bool
    ) -> Self:
        lines = (
            rows.index[:_FIRST_ROWS]
            .union(rows.index[-_LAST_ROWS:])
            .union(rows.index[rows != STUDENT][:_OTHER_ROWS])
        )
        places = columns.index[:_FIRST_COLUMNS].union(columns.index[-_LAST_COLUMNS:])
        down, across = (letters, str) if transposed else (str, letters)
        height = len(rows) if transposed else max(len(sheet.filled), len(sheet.cells) + 1)
        return cls(
            table.loc[lines, places].rename(index=down, columns=across),
            rows[lines].rename(index=down),
            columns[places].rename(index=across),
            transposed,
            is_editable=False,
            unshown=(height - len(lines), len(columns) - len(places)),
        )

    def checked_place(self, typed: str, part: str) -> str:
        """Return the range of rows or columns that was `typed`, if it is in the sheet and can have this `part`."""
        ends = re.split(" ?[:-] ?", typed.strip().upper())
        for shown, allowed in ((self.rows, ROW_PARTS), (self.columns, COLUMN_PARTS)):
            first, last = shown.index[[0, -1]]
            order = [(len(place), place) for place in (first, *ends, last)]
            is_alike = all(
                end.isdecimal() == first.isdecimal() and end.isalnum() and end.isascii() for end in ends
            )
            if is_alike and len(ends) <= 2 and order == sorted(order):
                if part not in allowed:
                    raise UserError(f"Those can't have that part. They can be {', '.join(allowed)}.")
                return ":".join(ends)
        raise UserError(f"The sheet has nothing at {quoted(typed)}. Type a range such as D:K or 2:4.")

    def without_students(self) -> Self:
        """Return this with only usual headings and labels legible. A row that is misread may be a student's."""
        is_student = (self.rows == STUDENT).to_numpy()[:, None]
        is_safe = self.cells.map(is_usual_heading).to_numpy(dtype=bool) & ~is_student
        return replace(self, cells=self.cells.where(is_safe, HIDDEN_CELL))


def is_usual_heading(cell: str) -> bool:
    """Whether `cell` is a heading or label that is surely no student's name, id or mark."""
    word = keyword(cell)
    is_question = words.is_labelled(cell) and bool(_NUMBER_ALONE.fullmatch(word))
    is_known = bool(known_names([cell]) or words.has_person([cell]) or words.TOTAL.fullmatch(word))
    # These are also names.
    if word in ("max", "mark", "marks", "key", "sum"):
        return False
    return is_question or (not _REMARK.search(word) and (is_known or bool(words.part_of_label(cell))))
