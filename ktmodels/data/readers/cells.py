"""Cells as text: tidying them, spelling typed values, and parsing each distinct value once."""

import datetime as dt
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.spreadsheet import unprotect

# What programs and people put in a number, time or result column where there is no value.
GAP_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "--", "–", "—"})

_PADDING = " \t\r\n\v\f\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_LARGEST_EXACT_WHOLE = 2**63
_Parsed = TypeVar("_Parsed", bound=pd.Series | pd.DataFrame)


def tidy(cells: pd.Series) -> pd.Series:
    """Without differences that nobody can see: padding, no-break spaces and separately stored accents."""
    cells = cells.str.strip(_PADDING)
    if not pc.all(pc.string_is_ascii(pa.array(cells)), min_count=0).as_py():
        cells = per_value(cells, lambda values: values.map(_composed).astype("str"))
    return unprotect(cells)


def keyword(text: str) -> str:
    """The spelling by which a word such as "True." is looked up."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().removesuffix(".").split())


def per_value(cells: pd.Series, parse: Callable[[pd.Series], _Parsed]) -> _Parsed:
    """Call `parse` on the distinct values, each labelled with its first line, and spread its results."""
    codes, _ = pd.factorize(cells, use_na_sentinel=False)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return parse(cells.iloc[firsts]).take(codes).set_axis(cells.index)


def as_text(value: Any) -> str:
    """A typed cell as a person would write it: 7.0 is "7"."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(as_text, value))
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating | Decimal):
        whole = abs(float(value)) < _LARGEST_EXACT_WHOLE and value == int(value)
        return str(int(value)) if whole else str(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return f"{as_text(value.total_seconds())} s"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
