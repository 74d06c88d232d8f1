"""Formats that give each student's answers as lists: one of questions, one of results, and so on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.readers import limits
from ktmodels.data.readers.blocks import split_blocks
from ktmodels.data.readers.cells import tidy
from ktmodels.data.readers.fields import known_names
from ktmodels.data.readers.options import POINT, ReadOptions
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import HEADER_SEARCH_ROWS, Sheet, check_lengths
from ktmodels.data.readers.text import Text
from ktmodels.errors import UnusableFileError
from ktmodels.wording import counted, quoted

Line = tuple[int, list[str]]

_LINE = re.compile(r"([^\r\n]*)(?:\r+\n|\r|\n|$)")
_PADDING = ' \t"\u00a0\ufeff\x1a'


def listed_lines(text: str, first: re.Pattern[str]) -> Iterator[Line]:
    """Each line's number and values, without empty lines, from the first whose values match `first`."""
    lines = ((number, match[1]) for number, match in enumerate(_LINE.finditer(text), 1))
    for number, line in islice(lines, HEADER_SEARCH_ROWS):
        separator = next((mark for mark in ";\t|" if mark in line), ",")
        if len(line) < limits.MAX_CELL_CHARACTERS and first.fullmatch(
            ",".join(head := _values(line, separator))
        ):
            yield number, head
            for number, line in lines:
                # A first line of one number shows no separator.
                if len(head) == 1:
                    separator = next((mark for mark in ";\t|" if mark in line), ",")
                if values := _values(line, separator):
                    yield number, values
            return
        # A title may come first, but under a table's header any row could look like a first line.
        if len(cells := _values(line, separator)) > 2 or known_names(cells) > 1:
            return


def all_lines(file: Text, first: re.Pattern[str], lists: int) -> list[Line]:
    """Of a file that has at most `lists` values for each answer."""
    split_blocks(file)  # For its limits on lines.
    values = sum(map(file.content.count, (b",", b";", b"\t", b"|")))
    limits.check_shape(file.name, values // lists, lists)
    return list(listed_lines(file.content.decode(), first))


def blocks_of(name: str, lines: Sequence[Line], size: int) -> Iterator[Sequence[Line]]:
    for start in range(0, len(lines), size):
        block = lines[start : start + size]
        if len(block) < size:
            raise UnusableFileError(
                f"{name}, line {block[0][0]}: the last student has {len(block)} of {size} lines. "
                "The file seems cut short; copy or download it again."
            )
        yield block


def check_lists(name: str, lists: Sequence[Line], results: Line) -> None:
    for number, values in lists:
        if len(values) != len(results[1]):
            raise UnusableFileError(
                f"{name}, line {number} has {counted(len(values), 'value')}, but line {results[0]} has "
                f"{len(results[1]):,} results. Each of a student's lists needs one value for each answer."
            )
    if strange := set(results[1]) - {"0", "1"}:
        raise UnusableFileError(
            f"{name}, line {results[0]}: {quoted(min(strange))} is not a result, 0 or 1. "
            "Correct it, or check that no line is missing above it."
        )


def split_lists(cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """All the values in a column of lists with commas, and the length of each list."""
    lists = pc.split_pattern(pa.array(cells.str.strip(", ")), ",")
    values = pd.Series(pd.array(pc.list_flatten(lists), dtype="str")).str.strip()
    return values, pc.list_value_length(lists).to_numpy()


def answer_rows(
    name: str, columns: Mapping[str, Sequence[str]], options: ReadOptions, notes: tuple[str, ...], unit: str
) -> Rows:
    """Rows for answers that are on no line of their own. They are counted from 1, each as a `unit`."""
    cells = pd.DataFrame(columns, dtype="str").apply(tidy)
    limits.check_shape(name, *cells.shape)
    if cells.empty:
        raise UnusableFileError(f"{name} has no answers. Check that the right file was chosen.")
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1)).loc[:, (cells != "").any()]
    check_lengths(cells, name, unit)
    # No header can be repeated among these rows.
    sheet = Sheet(name, cells, ("",) * cells.shape[1], unit, POINT, notes=notes)
    return Rows(sheet, {field: field for field in cells}, options, fixed=True)


def _values(line: str, separator: str) -> list[str]:
    trimmed = line.rstrip(_PADDING + separator)
    return [value.strip(_PADDING) for value in trimmed.split(separator)] if trimmed else []
