"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from itertools import zip_longest
from typing import IO

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ktmodels.data.readers import limits
from ktmodels.data.readers.cells import as_text
from ktmodels.data.readers.options import POINT
from ktmodels.data.readers.sheet import Grid
from ktmodels.errors import UnusableFileError
from ktmodels.wording import listed, quoted

ZIP_MARK, OLD_EXCEL_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(name: str, content: bytes, wanted: str | None) -> dict[str, Grid]:
    """The wanted sheet, or else every visible sheet that has anything on it."""
    try:
        if content.startswith(ZIP_MARK):
            _check_archive(name, content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            grids = {title: _grid(name, workbook, title) for title in _titles(name, workbook, wanted)}
    except PasswordError as error:
        raise UnusableFileError(f"{name} has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise UnusableFileError(
            f"{name} is a damaged workbook, or another kind of file. Save it again as .xlsx or CSV."
        ) from error
    return {title: grid for title, grid in grids.items() if not grid.cells.empty}


def _titles(name: str, workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    titles = [sheet.name for sheet in sheets]
    if found := [title for title in titles if title.strip().casefold() == wanted.strip().casefold()]:
        return [wanted] if wanted in found else found
    raise UnusableFileError(f"{name} has no sheet {quoted(wanted)}. Its sheets are {listed(titles)}.")


def _check_archive(name: str, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check_size(name, size, limits.MAX_UNPACKED_WORKBOOK_BYTES, unpacked=True)
        for part in archive.infolist():
            if "worksheets/" in part.filename and not part.flag_bits & 1:
                with archive.open(part) as xml:
                    _check_extent(name, xml)


def _check_extent(name: str, xml: IO[bytes]) -> None:
    """Calamine sets memory aside for the whole rectangle, so one far-off cell would end the process."""
    rows, columns, tail = 0, 0, b""
    while block := xml.read(4 * limits.MEGABYTE):
        if places := _FILLED_CELL.findall(tail + block):
            letters, numbers = map(set, zip(*places, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
            limits.check_shape(name, rows, columns, cells=limits.MAX_WORKBOOK_CELLS)
        tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _grid(name: str, workbook: CalamineWorkbook, title: str) -> Grid:
    sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
    last_row, last_column = sheet.end or (0, 0)
    limits.check_shape(name, last_row + 1, last_column + 1, cells=limits.MAX_WORKBOOK_CELLS)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    columns = {
        place: [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in column]
        for place, column in enumerate(zip_longest(*rows, fillvalue=""))
    }
    return Grid(name, pd.DataFrame(columns, index=pd.RangeIndex(1, len(rows) + 1), dtype="str"), "row", POINT)
