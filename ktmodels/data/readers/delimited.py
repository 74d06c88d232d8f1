"""CSV, TSV and their kin: text into a grid of cells, each row under its line number."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ktmodels.data.readers import limits
from ktmodels.data.readers.fields import known_names
from ktmodels.data.readers.options import POINT
from ktmodels.data.readers.sheet import HEADER_SEARCH_ROWS, Grid
from ktmodels.data.readers.text import Text
from ktmodels.errors import UnusableFileError

SEPARATORS = (",", ";", "\t", "|")

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\r\n" ])"?[,;\t ]*(?=[\r\n]|$)', re.IGNORECASE | re.ASCII)
_OPEN_QUOTE = re.compile(r'(?:^|\t)"[^"\t\n]*(?:\t|$)', re.MULTILINE)
_SAMPLE_CHARACTERS = 200_000
_ROWS_AT_ONCE = 20_000


def read_delimited(file: Text) -> Grid:
    name, text = file.name, file.text
    if stated := _SEPARATOR_LINE.match(text):
        separator, text = stated[1], text[stated.end() :]
    else:
        separator = max(SEPARATORS, key=lambda separator: _fit(text[:_SAMPLE_CHARACTERS], separator))
    lines = _count_lines(text)
    limits.check_shape(name, lines, 1)
    cells, widths = _regular_rows(name, text, separator, lines), None
    if cells is None and separator == "\t" and _OPEN_QUOTE.search(text):
        # DataShop and most other writers of tabs never quote, so a step's name can start with the mark.
        cells = _regular_rows(name, text, separator, lines, quoting=False)
    if cells is None:
        cells, widths = _any_rows(name, text, separator)
    # Semicolons come from places where a point may group thousands.
    return Grid(name, cells, "line", None if separator == ";" else POINT, widths, file.notes)


def _count_lines(text: str) -> int:
    breaks = text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
    return breaks + (not text.endswith(("\n", "\r")))


def _first_rows(sample: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # Reported, with its line, when the whole file is read.
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
        rows.extend(islice(filter(None, reader), HEADER_SEARCH_ROWS))
    return rows


def _fit(sample: str, separator: str) -> tuple[int, float, int]:
    """Better where a row splits into familiar names, then where rows split evenly, then more finely."""
    rows = _first_rows(sample, separator) or [[]]
    known = max(map(known_names, rows))
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return known if known >= 2 else 0, count / len(rows) if width > 1 else 0, width


def _regular_rows(
    name: str, text: str, separator: str, lines: int, *, quoting: bool = True
) -> pd.DataFrame | None:
    """Arrow's much faster reading, of a file whose every line is one whole row. None for any other."""
    first = _first_rows(text[:_SAMPLE_CHARACTERS], separator)
    width = len(first[0]) if first else 1
    limits.check_shape(name, lines, width)
    last_line = text[-_SAMPLE_CHARACTERS:].rstrip("\r\n").rpartition("\n")[2]
    if quoting and '"' in text and (' "' in text or last_line.count('"') % 2):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            read_options=pyarrow.csv.ReadOptions(column_names=names, block_size=16 * limits.MEGABYTE),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quoting and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.to_pandas().set_axis(pd.RangeIndex(1, lines + 1)) if len(table) == lines else None


def _any_rows(name: str, text: str, separator: str) -> tuple[pd.DataFrame, pd.Series]:
    records, count, widest = _records(name, text, separator), 0, 0
    parts, widths = [pd.DataFrame(index=pd.Index([], dtype="int64"))], list[int]()
    while batch := dict(islice(records, _ROWS_AT_ONCE)):
        widths.extend(map(len, batch.values()))
        count, widest = count + len(batch), max(widest, *widths[count:])
        limits.check_shape(name, count, widest)
        columns = dict(enumerate(zip_longest(*batch.values(), fillvalue="")))
        parts.append(pd.DataFrame(columns, index=list(batch), dtype="str"))
    cells = pd.concat(parts).astype("str").fillna("")
    return cells, pd.Series(widths, index=cells.index, dtype="int64")


def _records(name: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            taken.append(line)
            yield line
        taken.append("")  # So that a quote still open at the end shows as a row of several lines.
        yield ""

    mark = re.escape(separator)
    cell = rf'(?: *"(?:[^"]++|"")*+" *| *+(?!")[^{mark}\r\n]*+)'
    sound_row = re.compile(rf"{cell}(?:{mark}{cell})*+[\r\n]*")
    line = 1
    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            # A stray quote would swallow the rows after it without a sign.
            if len(taken) > 1 and not sound_row.fullmatch("".join(taken)):
                raise UnusableFileError(
                    f'{name}, line {line}: a quotation mark (") opens a cell and is not closed properly. '
                    "Close or remove it."
                )
            if row:
                yield line, row
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise UnusableFileError(
            f"{name}, line {line}: a cell has more than {limits.MAX_CELL_CHARACTERS:,} characters, which is "
            'the limit. Shorten it, or close the quotation mark (") that opens it.'
        ) from error
