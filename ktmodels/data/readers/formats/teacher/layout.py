"""A sheet's cells, by what they hold, and the part that each of its rows and columns plays."""

import re
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.readers.formats.totals import HIGHEST_MARK
from ktmodels.data.readers.parts import HEADING, KEY, LEFT_OUT, MAXIMA, QUESTION, STUDENT, letters
from ktmodels.data.readers.values.results import read_marks
from ktmodels.errors import UserError

LETTERS = r"[^\W\d_](?:[,;+& ]+[^\W\d_])*[.)]?|[A-F]{2,6}"
# An answer with its verdict, or with the key, such as "B (C)".
BRACKETED = re.compile(r"([^()\[\]]{0,12}?) ?[(\[]([^()\[\]\d]{1,9})[)\]]")

_CHOICE = re.compile(rf"{LETTERS}|[○◯〇+]|(?:[A-Za-z]|-*) ?[(\[][^()\[\]\d]{{1,9}}[)\]]")


def block(kind: pd.DataFrame, lines: pd.Index, places: pd.Index) -> np.ndarray:
    """Return `kind.loc[lines, places]` as an array. On a class's sheet, each pandas call costs more than its work."""
    return kind.to_numpy()[np.ix_(kind.index.get_indexer(lines), kind.columns.get_indexer(places))]


@dataclass(frozen=True, eq=False)
class Cells:
    """Tables of one shape, whose rows and columns are numbered as in the file.

    number: the cell's number, or its maximum if it is written like "/2".
    word, maximum: 1 for a tick and 0 for a cross, and the 5 of "3/5".
    blank: whether it is empty, or a word for no answer.
    mark: whether it could be a mark: a number that is small enough, a tick or a cross.
    choice: whether it could be the letter of an option.
    """

    text: pd.DataFrame
    number: pd.DataFrame
    word: pd.DataFrame
    maximum: pd.DataFrame
    blank: pd.DataFrame
    mark: pd.DataFrame
    choice: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Read each distinct cell of a `table` of text once."""
        codes, values = pd.factorize(table.to_numpy(dtype=object).ravel())
        read = read_marks(pd.Series(values, dtype="str"))
        number = read["number"].fillna(read["maximum"].where(pd.Series(values, dtype="str").str[:1] == "/"))
        mark = (read["number"].abs() <= HIGHEST_MARK) | read["word"].notna()
        choice = np.array([bool(_CHOICE.fullmatch(value)) for value in values], bool) & ~read["blank"] & ~mark
        kinds = (values, number, read["word"], read["maximum"], read["blank"] & number.isna(), mark, choice)
        arrays = (np.asarray(kind)[codes].reshape(table.shape) for kind in kinds)
        return cls(*(pd.DataFrame(array, table.index, table.columns, array.dtype) for array in arrays))

    def transposed(self) -> Self:
        """Return the same cells, with rows for columns."""
        return type(self)(*(getattr(self, kind.name).T for kind in fields(self)))

    @cached_property
    def filled(self) -> pd.DataFrame:
        """Whether each cell holds anything."""
        return self.text != ""

    @cached_property
    def worded(self) -> pd.DataFrame:
        """Whether each cell holds text that is no number, mark or letter."""
        return ~(self.blank | self.mark | self.choice | self.number.notna())

    @cached_property
    def answer(self) -> pd.DataFrame:
        """Whether each cell could be a mark or a letter."""
        return self.mark | self.choice

    def columns_of(self, kind: pd.DataFrame, lines: pd.Index) -> pd.Index:
        """Return the columns in which at least half of the answers on these `lines` are of this `kind`."""
        rows = kind.index.get_indexer(lines)
        count, answers = kind.to_numpy()[rows].sum(axis=0), (~self.blank.to_numpy()[rows]).sum(axis=0)
        return kind.columns[(count > 0) & (2 * count >= answers)]


@dataclass(eq=False)
class Layout:
    """What a sheet's rows and columns are. If it is `transposed`, "rows" are the file's columns, and the reverse.

    rows, columns: the part of each. A column has "" until the guess reaches it.
    given_rows, given_columns: those whose part the user chose, now or for an earlier file. No guess changes them.
    headings: each column's heading, joined from the rows of headings.
    top: the rows that stand above the first student.
    written: the cells' text as the file has it. In `cells`, a teacher's shorthand is spelled out.
    worth_in_key: the columns in which the key gives a maximum, not an answer.
    granted: the columns of marks that everyone was given, and of deductions. Only the totals count them.
    reasons: row -> why it is no student.
    taken: the rows that were found to be no students by their values alone.
    doubts: what has to be asked or mended before the sheet can be read.
    is_remembered: whether an earlier file's corrections were applied.
    """

    name: str
    unit: str
    cells: Cells
    transposed: bool = False
    given_rows: dict[int, str] = field(default_factory=dict)
    given_columns: dict[int, str] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)
    taken: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    doubts: list[UserError] = field(default_factory=list)
    is_remembered: bool = False

    def __post_init__(self) -> None:
        lines, places = self.cells.text.axes
        self.rows = pd.Series(self.given_rows, index=lines, dtype=object).fillna(STUDENT)
        self.columns = pd.Series(self.given_columns, index=places, dtype=object).fillna("")
        self.headings = pd.Series("", index=places, dtype=object)
        self.top = lines[:0]
        self.written, self.worth_in_key, self.granted = self.cells.text, places[:0], places[:0]

    def rows_of(self, *parts: str) -> pd.Index:
        """Return the rows that have one of these `parts`."""
        return self.rows.index[np.isin(self.rows.to_numpy(), parts)]

    def columns_of(self, *parts: str) -> pd.Index:
        """Return the columns that have one of these `parts`."""
        return self.columns.index[np.isin(self.columns.to_numpy(), parts)]

    @property
    def students(self) -> pd.Index:
        """The rows that are students."""
        return self.rows_of(STUDENT)

    def answering(self) -> pd.Index:
        """Return the students' rows that hold something under a question, as a template's spare rows don't."""
        lines = self.students
        return lines[~block(self.cells.blank, lines, self.columns_of(QUESTION)).all(axis=1)]

    @property
    def has_headings(self) -> bool:
        """Whether any row holds headings."""
        return len(self.rows_of(HEADING)) > 0

    def set_rows(self, lines: pd.Index | list[int], part: str, reason: str = "") -> None:
        """Give a `part` to those of these `lines` that the user has not decided."""
        if free := [line for line in lines if line not in self.given_rows]:
            self.rows.loc[free] = part
            self.reasons |= dict.fromkeys(free, reason)

    def take(self, lines: list[int], part: str, reason: str) -> None:
        """Give a `part` to `lines` that were found by their values alone, and so get a note."""
        self.set_rows(lines, part, reason)
        self.taken |= set(lines) - set(self.given_rows)

    def respell(self, text: pd.DataFrame) -> None:
        """Read some of the cells as if they held this `text`."""
        table = self.cells.text.copy()
        table.loc[text.index, text.columns] = text
        self.cells = Cells.of(table)

    def set_columns(self, places: pd.Index | list[int], part: str) -> None:
        """Give a `part` to those of these `places` that the user has not decided."""
        if free := [place for place in places if place not in self.given_columns]:
            self.columns.loc[free] = part

    def unexplained(self) -> list[int]:
        """Return the rows above the students that have no part yet, the nearest first."""
        return [
            line for line in self.top[::-1] if self.rows[line] == LEFT_OUT and line not in self.given_rows
        ]

    def row(self, part: str) -> pd.Series:
        """Return the cells of the first row with this `part`, or empty ones."""
        lines = self.rows_of(part)
        row = self.cells.text.loc[lines[0]] if len(lines) else pd.Series("", self.columns.index, object)
        return row.mask(row.index.isin(self.worth_in_key), "") if part == KEY else row

    def maxima(self) -> pd.Series:
        """Return each column's number in the row of maxima, or NaN."""
        lines = self.rows_of(MAXIMA)
        maxima = self.cells.number.loc[lines[0]] if len(lines) else pd.Series(np.nan, self.columns.index)
        if len(self.worth_in_key):
            return maxima.fillna(self.cells.number.loc[self.rows_of(KEY)[0], self.worth_in_key])
        return maxima

    def place(self, line: int) -> str:
        """Return how the option `layout` names the row `line`."""
        return letters(line) if self.transposed else str(line)

    def at(self, line: int) -> str:
        """Return how a message names the row `line`."""
        return f"{'column' if self.transposed else self.unit} {self.place(line)}"

    def title(self, place: int) -> str:
        """Return the heading of the column at `place`, or else what a spreadsheet calls it."""
        return self.headings[place] or (f"Row {place}" if self.transposed else f"Column {letters(place)}")
