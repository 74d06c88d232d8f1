"""CSV that a spreadsheet opens as text, and that reads back unchanged."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

ROWS_AT_ONCE, _CELLS_AT_ONCE = 300_000, 5_000_000
_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """Write `table` as CSV, with its column names unless `header` is false.

    Text that a spreadsheet would run as a formula gains a leading apostrophe. Times are in ISO 8601.
    """
    # Arrow's own writer quotes all text, and pandas' takes minutes over a district's mastery.
    lines = pd.Series(dtype="str")
    if len(table.columns):
        joined = pc.binary_join_element_wise(
            *_columns(table), pa.scalar(",", pa.large_string()), null_handling="replace"
        )
        # A reader would skip an empty line.
        lines = pd.Series(joined, dtype="str").replace("", '""')
    names = [",".join(_text(pd.Series(table.columns, dtype="str")))] if header else []
    return "\n".join([*names, *lines.tolist(), ""])


def in_pieces(parts: Iterable[pd.DataFrame]) -> Iterator[str]:
    """Yield the CSV of the table that has these `parts`, without ever holding all of its text."""
    for place, part in enumerate(parts):
        rows = max(min(ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(part.columns), 1)), 1)
        for start in range(0, len(part) or 1, rows):
            yield to_csv(part.iloc[start : start + rows], header=not (place or start))


def unprotect(cells: pd.Series) -> pd.Series:
    """Take off the apostrophe that `to_csv` adds."""
    guarded = cells.str.match("'" + _FORMULA, na=False)
    return cells.mask(guarded, cells.str[1:]) if guarded.any() else cells


def iso_times(times: pd.Series) -> pd.Series:
    """Spell `times` in UTC, as in 2026-03-02T13:20:00Z."""
    moments = pa.array(times.dt.tz_convert(None).dt.as_unit("us")).cast(pa.string())
    text = pd.Series(moments, dtype="str").set_axis(times.index)
    return text.str.replace(" ", "T").str.rstrip("0").str.rstrip(".") + "Z"


def _columns(table: pd.DataFrame) -> Iterator[pa.Array]:
    """All the text is written in one go, since a gradebook has a thousand short columns of it."""
    columns = [cells for _, cells in table.items()]
    texts = [cells for cells in columns if cells.dtype == "str"]
    written = pa.array(_written(pd.concat(texts, ignore_index=True)) if texts else [], pa.large_string())
    for cells in columns:
        if cells.dtype == "str":
            yield written[: len(table)]
            written = written[len(table) :]
        else:
            yield pa.array(_written(cells), pa.large_string())


def _written(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        digits = pd.Series(pa.array(cells).cast(pa.string()), dtype="str")
        whole = digits.str.lstrip("-").str.isdigit() & pd.api.types.is_float_dtype(cells)
        return digits.mask(whole, digits + ".0") if whole.any() else digits
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return iso_times(cells).reset_index(drop=True)
    places, distinct = pd.factorize(cells.astype("str"))
    return pd.Series(_text(pd.Series(distinct)).array.take(places, allow_fill=True))


def _text(cells: pd.Series) -> pd.Series:
    risky = cells.str.match(_FORMULA, na=False) & ~cells.str.fullmatch(_PLAIN_NUMBER, na=False)
    cells = cells.mask(risky, "'" + cells)
    return cells.mask(cells.str.contains('[,"\r\n]', na=False), '"' + cells.str.replace('"', '""') + '"')
