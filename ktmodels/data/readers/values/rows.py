"""A sheet's rows while they are read, with an account of each one left out and each choice made."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from ktmodels.data.readers.containers.cells import (
    Distinct,
    Parsed,
    keyword,
    keywords,
    per_value,
)
from ktmodels.data.readers.containers.sheet import Sheet, repeated_headers
from ktmodels.data.readers.fields import key
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.parts import place_name
from ktmodels.data.readers.reading import Reading, WrittenTimes
from ktmodels.errors import UnusableFileError
from ktmodels.wording import counted, listed, quoted

# More faults than this suggest a wrong column or a wrong reading, not slips of the hand.
FEW_ROWS, FEW_SHARE = 3, 0.1

TOTAL_WORDS = frozenset({"total", "totals", "grand total", "subtotal", "total score"})


def are_few(count: int, among: int) -> bool:
    return count <= max(FEW_ROWS, FEW_SHARE * among) and 2 * count <= among


class Rows:
    """`rows[field]` is that field's text in the rows still kept, indexed by line.

    `fixed` says that the format, not a guess, decided the mapping, so that it needs no explaining. The columns
    `beside` it are read too, though they are no field.
    """

    def __init__(
        self,
        sheet: Sheet,
        mapping: Mapping[str, str],
        options: ReadOptions,
        *,
        fixed: bool = False,
        beside: Collection[str] = (),
    ) -> None:
        self.sheet, self.mapping, self.options, self._fixed = sheet, dict(mapping), options, fixed
        self.notes = [*sheet.notes, *([] if fixed else self._mapping_notes(beside))]
        columns = {field: sheet.cells[column] for field, column in mapping.items()}
        self._set_cells(pd.DataFrame(columns, index=sheet.cells.index, copy=False))
        self._reasons: list[pd.Series] = []
        self._faults = 0
        self.times = WrittenTimes()
        if self.lines.empty:
            raise UnusableFileError(f"{sheet.name} has a header but no rows under it.")
        self.skip(repeated_headers(sheet), "It repeats the header.")
        self.reject(
            sheet.overlong.intersection(self.lines) if len(sheet.overlong) else sheet.overlong,
            "It has more cells than the header.",
            cure="Put quotation marks around any value that contains the separator.",
        )

    def __contains__(self, field: str) -> bool:
        return field in self.mapping

    def __getitem__(self, field: str) -> pd.Series:
        """A field that the file lacks is empty."""
        return self._cells[field] if field in self else pd.Series("", index=self.lines, dtype="str")

    def __setitem__(self, field: str, text: pd.Series) -> None:
        """Put a format's own spelling of a field in place of the cells that it came from."""
        self._cells[field] = text.astype("str").reindex(self.lines)
        self._distinct.pop(field, None)

    def distinct(self, field: str) -> Distinct:
        if field not in self._distinct:
            self._distinct[field] = Distinct.of(self[field])
        return self._distinct[field]

    def per_value(self, field: str, parse: Callable[[pd.Series], Parsed]) -> Parsed:
        return self.distinct(field).spread(parse(self.distinct(field).values))

    def firsts(self, *fields: str) -> Self:
        """Only the first row with each combination of these fields. Its notes are these rows' notes."""
        codes = {field: self.distinct(field).codes for field in fields if field in self}
        repeated = pd.DataFrame(codes, copy=False).duplicated().to_numpy()
        firsts = copy(self)
        firsts._set_cells(self._cells.filter(fields)[~repeated])
        return firsts

    @property
    def lines(self) -> pd.Index:
        return self._cells.index

    def column(self, field: str) -> str:
        return f"column {quoted(self.mapping[field])}"

    def at(self, line: int) -> str:
        return f"{self.sheet.unit} {place_name(self.sheet.unit, line)}"

    def place(self, line: int, field: str | None = None) -> str:
        return ", ".join([self.sheet.name, self.at(line), *([self.column(field)] if field else [])])

    def example(self, line: int, field: str) -> str:
        return f"{quoted(self.sheet.cells.at[line, self.mapping[field]])} on {self.at(line)}"

    def keywords(self, field: str) -> pd.Series:
        return self.per_value(field, keywords)

    def sort(self, ranks: pd.Series) -> None:
        """Students in order of first appearance, and each one's rows by rank, then as they are."""
        first_seen, _ = pd.factorize(self["student"])
        self._set_cells(self._cells.take(np.lexsort((ranks.reindex(self.lines).to_numpy(), first_seen))))

    def skip_where(self, unwanted: pd.Series, reason: str) -> None:
        self.skip(self.lines[unwanted.reindex(self.lines)], reason)

    def skip(self, lines: pd.Index, reason: str | pd.Series) -> None:
        """Leave out rows that are sound, but not data."""
        if len(lines):
            self._reasons.append(pd.Series(reason, index=lines, dtype="str"))
            self._set_cells(self._cells[~self.lines.isin(lines)])
        if self.lines.empty:
            commonest = pd.concat(self._reasons).value_counts().idxmax()
            line = next(reasons for reasons in self._reasons if (reasons == commonest).any()).index[0]
            raise UnusableFileError(
                f"{self.sheet.name} has nothing to import: every row was skipped, such as {self.at(line)}. "
                f"{commonest} Check that the right file and columns were chosen."
            )

    def reject(
        self, lines: pd.Index, reason: str | pd.Series, *, cure: str, field: str | None = None
    ) -> None:
        """Leave out rows that can't be read, or refuse the file if it has more than a few."""
        self._faults += len(lines)
        if len(lines) and not are_few(self._faults, len(self.lines) - len(lines) + self._faults):
            first = reason if isinstance(reason, str) else reason.iloc[0]
            raise UnusableFileError(
                f"{self.place(lines[0], field)}: {first} In all, {self._faults:,} of "
                f"{counted(len(self.sheet.cells), 'row')} can't be read. {cure}"
            )
        self.skip(lines, reason)

    def reject_values(self, field: str, bad: pd.Series, *, expected: str) -> None:
        values = self[field][bad]
        reasons = per_value(
            values, lambda distinct: distinct.map(lambda text: f"{quoted(text)} is not {expected}.")
        )
        self.reject(values.index, reasons, field=field, cure="Correct those cells, or choose another column.")

    def reject_empty(self, field: str) -> None:
        self.reject(
            self.distinct(field).lines_with(self.distinct(field).values == ""),
            f"It has no {field}.",
            field=field,
            cure="Fill in those cells, or choose another column.",
        )

    def skip_closing_total(self) -> None:
        """A last row that starts with "Total", in whichever column comes first."""
        row = self.sheet.cells.loc[self.lines[-1]]
        if keyword(next(filter(None, row), "")).removesuffix(":") in TOTAL_WORDS and len(self.lines) > 1:
            self.skip(self.lines[-1:], "It is a summary row.")

    def reading(self, table: str, **contents: Any) -> Reading:
        reasons = pd.concat([pd.Series(index=self.lines[:0], dtype="str"), *self._reasons]).sort_index()
        skipped = pd.DataFrame({"line": reasons.index.to_numpy("int64"), "reason": reasons.array})
        mapping, notes = {} if self._fixed else self.mapping, list(dict.fromkeys(self.notes))
        return Reading(
            self.sheet.name,
            table,
            mapping,
            skipped,
            notes,
            unit=self.sheet.unit,
            times=self.times,
            columns={column: field for field, column in self.mapping.items()} | contents.pop("columns", {}),
            **contents,
        )

    def _set_cells(self, cells: pd.DataFrame) -> None:
        self._cells = cells
        self._distinct: dict[str, Distinct] = {}

    def _mapping_notes(self, beside: Collection[str]) -> list[str]:
        renamed = [
            f"{quoted(column)} as {field}"
            for field, column in self.mapping.items()
            if key(column) != key(field)
        ]
        unused = [
            column for column in self.sheet.cells.columns if column not in (*self.mapping.values(), *beside)
        ]
        return [
            *([f"Read {', '.join(renamed)}."] if renamed else []),
            *([f"Left out the column{'s' * (len(unused) > 1)} {listed(unused)}."] if unused else []),
        ]
