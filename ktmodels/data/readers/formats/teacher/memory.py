"""A sheet's corrections, kept so that next week's sheet of the same pattern needs none.

No text of the sheet is kept, only checksums of its headings and of the labels of rows that are no students.
"""

import json
import zlib
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Self

import pandas as pd

from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.formats.teacher.headings import find_headings
from ktmodels.data.readers.formats.teacher.layout import Layout
from ktmodels.data.readers.formats.teacher.words import is_full_name
from ktmodels.data.readers.formats.totals import heading_shape
from ktmodels.data.readers.parts import CLASS, IDENTITY, LEFT_OUT, QUESTION, STUDENT

_END_ROWS = 12


@dataclass(frozen=True)
class Memory:
    """What was corrected, and what another sheet must share to be of the same pattern.

    anchors: the headings of the columns about the students.
    shape: the shape of most questions' headings, or "" if they are worded.
    width: the number of columns, where there are no anchors.
    label_places: the columns in which rows have their labels.
    rows: each corrected row's count from the top, or from the end if negative, its label and its part.
    columns: a heading, or the shape of a series of them -> the part.
    """

    transposed: bool
    anchors: list[str]
    shape: str
    width: int
    label_places: list[int]
    rows: list[tuple[int, str, str]]
    columns: dict[str, str]

    @classmethod
    def of(cls, layout: Layout) -> Self:
        """Remember the parts that were given in `layout`, but not which student or question was left out."""
        names, questions = _names(layout), layout.columns_of(QUESTION)
        shapes = layout.headings.map(heading_shape)
        series = shapes[shapes.str.contains("0") & shapes.duplicated(keep=False)]
        columns = {}
        for place, part in layout.given_columns.items():
            fellows = set(layout.columns[series.index[series == series.get(place)]])
            if not (part == LEFT_OUT and QUESTION in fellows):
                columns[_checksum(series[place]) if fellows == {part} else names[place]] = part
        labels = layout.columns_of(*IDENTITY).tolist()
        lines, students = layout.rows.index, layout.students
        rows = [
            (lines.get_loc(line) - len(lines) * int(line > students[-1]), _label(layout, line, labels), part)
            for line, part in layout.given_rows.items()
            if part != STUDENT and not students[0] < line < students[-1]
            if part != LEFT_OUT or not _may_be_student(layout, line)
        ]
        usual = series[series.index.isin(questions)].mode()
        shape = _checksum(usual[0]) if len(usual) and 2 * (series == usual[0]).sum() > len(questions) else ""
        anchors = names[layout.columns_of(*IDENTITY, CLASS)].tolist()
        return cls(layout.transposed, anchors, shape, 0 if anchors else len(names), labels, rows, columns)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read what `as_text` wrote."""
        return cls(**json.loads(text))

    def as_text(self) -> str:
        """Return this as JSON."""
        return json.dumps(asdict(self))

    def without_students(self, names: Iterable[str]) -> Self:
        """Forget what was left out and has one of these `names`: that was for one quiz only."""
        given = list(filter(None, names))
        labels, headings = set(map(_short_checksum, given)), {_checksum(keyword(name)) for name in given}
        return replace(
            self,
            rows=[row for row in self.rows if row[2] != LEFT_OUT or row[1] not in labels],
            columns={heading: part for heading, part in self.columns.items() if heading not in headings},
        )

    def applied(self, blank: Layout) -> Layout | None:
        """Return `blank` with these corrections under its own and with its headings, if it is of this pattern."""
        layout = replace(blank, given_rows=self._rows_in(blank) | blank.given_rows, is_remembered=True)
        find_headings(layout)
        names, shapes = _names(layout), layout.headings.map(heading_shape).map(_checksum)
        fits = set(self.anchors) < set(names) and self.width in (0, len(names))
        if not fits or (self.shape and layout.has_headings and self.shape not in shapes.array):
            return None
        for place in names.index.difference(list(layout.given_columns)):
            if part := self.columns.get(names[place]) or self.columns.get(shapes[place]):
                layout.given_columns = layout.given_columns | {place: part}
                layout.columns[place] = part
        return layout

    def _rows_in(self, layout: Layout) -> dict[int, str]:
        lines, parts = layout.rows.index, {}
        for count, label, part in self.rows:
            usual = [lines[count]] if -len(lines) <= count < len(lines) else []
            # A row with a label may have moved a little.
            near = (
                []
                if label == _short_checksum("")
                else lines[:_END_ROWS]
                if count >= 0
                else lines[-_END_ROWS:]
            )
            found = (line for line in [*usual, *near] if _label(layout, line, self.label_places) == label)
            line = next(found, None)
            # The checksum is so short that some student's name has it too.
            if line is not None and not (
                (part == LEFT_OUT or line not in usual)
                and _is_personal(_text_of_label(layout, line, self.label_places))
            ):
                parts[line] = part
        return parts


def _names(layout: Layout) -> pd.Series:
    """A column without a heading is known by its place."""
    headed = layout.has_headings
    names = [
        keyword(heading) if heading and headed else f"#{place}" for place, heading in layout.headings.items()
    ]
    return pd.Series(map(_checksum, names), layout.headings.index)


def _may_be_student(layout: Layout, line: int) -> bool:
    own = list(filter(None, layout.cells.text.loc[line, layout.columns_of(*IDENTITY, CLASS)]))
    names = layout.cells.text.loc[layout.students, layout.columns_of(*IDENTITY)].to_numpy().ravel()
    # Where the class goes by first names, any one word may be one.
    by_one_word = 2 * sum(name.isalpha() for name in names) > len(names)
    return len(own) > 1 or any(_is_personal(cell) or (by_one_word and cell.isalpha()) for cell in own)


def _is_personal(cell: str) -> bool:
    return is_full_name(cell) or "@" in cell or cell[-1:].isdecimal()


def _text_of_label(layout: Layout, line: int, places: Collection[int]) -> str:
    row = layout.cells.text.loc[line]
    return str(next(filter(None, row[row.index.isin(places)]), ""))


def _label(layout: Layout, line: int, places: Collection[int]) -> str:
    return _short_checksum(_text_of_label(layout, line, places))


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _short_checksum(text: str) -> str:
    """Enough to tell a row from its neighbours, and too little to tell who anyone is."""
    return _checksum(keyword(text))[:3]
