"""CSV that a spreadsheet opens as text, and that reads back unchanged."""

import pandas as pd

_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe; times are ISO 8601."""
    written = pd.DataFrame({place: _written(cells) for place, (_, cells) in enumerate(table.items())})
    header = _protect(pd.Series(table.columns, dtype="str")).tolist()
    return written.to_csv(index=False, header=header, lineterminator="\n")


def unprotect(cells: pd.Series) -> pd.Series:
    """Take off the apostrophe that `to_csv` adds."""
    guarded = cells.str.match("'" + _FORMULA, na=False)
    return cells.mask(guarded, cells.str[1:]) if guarded.any() else cells


def _written(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        written = cells.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S.%f")
        return written.str.rstrip("0").str.rstrip(".") + "Z"
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    return _protect(cells.astype("str"))


def _protect(cells: pd.Series) -> pd.Series:
    risky = cells.str.match(_FORMULA, na=False) & ~cells.str.fullmatch(_PLAIN_NUMBER, na=False)
    return cells.mask(risky, "'" + cells)
