"""Numbers as people, spreadsheets and programs write them."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text
from ktmodels.data.form import AFFECT_COLUMNS, SIGNAL_PREFIX
from ktmodels.data.readers.containers.cells import GAP_WORDS, keyword
from ktmodels.data.readers.options import COMMA, POINT
from ktmodels.data.readers.values.rows import Rows
from ktmodels.data.signals import LARGEST_NUMBER
from ktmodels.errors import AmbiguityError
from ktmodels.wording import counted, quoted

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_WRITTEN = {
    POINT: r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '’][0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)" + _EXPONENT,
    COMMA: r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+)(?:,[0-9]+)?|,[0-9]+)" + _EXPONENT,
}
_GROUPING = {POINT: "[, '’]", COMMA: "[. '’]"}

_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    "ms": 0.001,
}
_CLOCK = re.compile(r"(?:([0-9]{1,9}):)?([0-9]{1,9}):([0-5][0-9](?:[.,][0-9]+)?)")
_AMOUNT = re.compile(r"([0-9]+(?:\.[0-9]+|,[0-9]{1,2})?) ?([a-z]+) ?")
_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

TRIAL_ROWS = 100

_GAPS = pa.array(GAP_WORDS, pa.large_string())


def parse_numbers(rows: Rows, field: str, values: pd.Series) -> pd.Series:
    """NaN for what is not a usable number. `values` is indexed by line, and read with one decimal mark."""
    values = _ascii(values)
    by_point, by_comma = (_with_mark(values, mark) for mark in (POINT, COMMA))
    no_point, no_comma = np.isnan(by_point), np.isnan(by_comma)
    either = ~no_point & ~no_comma & (by_point != by_comma)
    shown = {POINT: ~no_point & no_comma, COMMA: ~no_comma & no_point}
    marks = [mark for mark, shows in shown.items() if shows.any()]
    mark = _decimal_mark(rows, field, values[either], marks) if either.any() else POINT
    if COMMA in (mark, *marks):
        rows.notes.append(_commas_note(rows, field))
    takes_comma = ~no_comma if mark == COMMA else no_point
    return pd.Series(np.where(takes_comma, by_comma, by_point), values.index, name=values.name)


def parse_small_numbers(values: pd.Series) -> pd.Series:
    """For marks, which don't run to thousands: 1,250 and 1.250 are both one and a quarter."""
    values = _ascii(values)
    by_point, by_comma = (_with_mark(values, mark) for mark in (POINT, COMMA))
    takes_comma = np.isnan(by_point) | (np.abs(by_comma) < np.abs(by_point))
    return pd.Series(np.where(takes_comma, by_comma, by_point), values.index, name=values.name)


def read_numbers(rows: Rows, field: str) -> pd.Series:
    """A column that a program wrote, such as a counter. NaN for what is not a number."""
    return rows.per_value(field, lambda values: parse_numbers(rows, field, values))


def read_measure(rows: Rows, field: str) -> pd.Series:
    """An optional number column. A bad value costs that cell, not its answer, and is noted."""
    may_be_negative = field.startswith(SIGNAL_PREFIX) or field in (*AFFECT_COLUMNS, "reported_load")
    if mark := _plain_mark(rows, rows[field].head(TRIAL_ROWS)):
        plain = cast_whole(rows[field], pa.float64(), commas=mark == COMMA)
        if plain is not None and (may_be_negative or not (plain < 0).any()):
            rows.notes.extend([_commas_note(rows, field)] if mark == COMMA else [])
            return plain

    def parse(values: pd.Series) -> pd.DataFrame:
        numbers = parse_numbers(rows, field, values)
        words = values[numbers.isna()].map(keyword)
        if field == "seconds":
            numbers = numbers.fillna(_durations(rows, words))
        if field in (*AFFECT_COLUMNS, "hints", "scaffolds"):
            numbers = numbers.fillna(words.map(_FLAGS).astype(float))
        if not may_be_negative:
            numbers = numbers.mask(numbers < 0)
        gap = words.isin(GAP_WORDS).reindex(values.index, fill_value=False)
        return pd.DataFrame({"number": numbers, "bad": numbers.isna() & ~gap})

    parsed = rows.per_value(field, parse)
    note_bad_values(rows, field, parsed["bad"], "a usable number")
    return parsed["number"]


def note_bad_values(rows: Rows, field: str, bad: pd.Series, expected: str) -> None:
    if bad.any():
        rows.notes.append(
            f"In {rows.column(field)}, {rows.example(bad.idxmax(), field)} is not {expected}. Left "
            f"{counted(int(bad.sum()), 'such cell')} empty, and kept the rest of each answer."
        )


def _commas_note(rows: Rows, field: str) -> str:
    return f"Read decimal commas in {rows.column(field)}."


def _plain_mark(rows: Rows, first: pd.Series) -> str | None:
    """The decimal mark of a column that has these `first` cells, if it holds no other mark further down."""
    by_point, by_comma = (first.str.fullmatch(_WRITTEN[mark]) for mark in (POINT, COMMA))
    if rows.options.decimal != POINT and (by_comma & ~by_point).any():
        return COMMA
    stated = rows.options.decimal or rows.sheet.decimal
    return POINT if stated == POINT or (not stated and (by_point & ~by_comma).any()) else None


def _ascii(values: pd.Series) -> pd.Series:
    if (usual := values.str.isascii()).all():
        return values
    # Only full-width forms are folded: NFKC would also turn 2² into 22.
    folded = values[~usual].map(
        lambda text: re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    )
    return values.mask(~usual, folded.str.replace("−", "-"))


def _with_mark(values: pd.Series, mark: str) -> np.ndarray:
    """In Arrow alone: a small file has few values, and each pandas call would cost more than its work."""
    text = arrow_text(values)
    is_number = pc.match_substring_regex(text, f"^(?:{_WRITTEN[mark]})$")
    digits = pc.if_else(is_number, text, pa.scalar(None, text.type))
    digits = pc.replace_substring(pc.replace_substring_regex(digits, _GROUPING[mark], ""), ",", ".")
    numbers = pc.ascii_ltrim(digits, "+").cast(pa.float64()).to_numpy()
    return np.where(np.abs(numbers) <= LARGEST_NUMBER, numbers, np.nan)


def _decimal_mark(rows: Rows, field: str, doubtful: pd.Series, shown: list[str]) -> str:
    if rows.options.decimal:
        return rows.options.decimal
    if len(shown) == 1:
        return shown[0]
    with_comma = doubtful[doubtful.str.contains(",", regex=False)]
    if not shown and with_comma.empty and rows.sheet.decimal == POINT:
        return POINT
    first = (doubtful if with_comma.empty else with_comma).head(1)
    readings = {mark: f"{_with_mark(first, mark)[0]:g}" for mark in (POINT, COMMA)}
    raise AmbiguityError(
        f"{rows.place(first.index[0], field)}: {quoted(first.iloc[0])} could be "
        f"{' or '.join(readings.values())}. Is the decimal mark a point or a comma?",
        option="decimal",
        choices={mark: f"A {mark}: it is {reading}" for mark, reading in readings.items()},
    )


def _durations(rows: Rows, words: pd.Series) -> pd.Series:
    seconds = words.map(_duration).astype(float)
    if seconds.notna().any():
        line = seconds.first_valid_index()
        rows.notes.append(
            f"Converted {rows.column('seconds')} to seconds: "
            f"{rows.example(line, 'seconds')} is {seconds[line]:g}."
        )
    return seconds


def _duration(text: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if not text or _AMOUNT.sub("", text):
        return np.nan
    amounts = _AMOUNT.findall(text)
    return sum(float(amount.replace(",", ".")) * _SECONDS_IN.get(unit, np.nan) for amount, unit in amounts)


def cast_whole(cells: pd.Series, kind: pa.DataType, *, commas: bool = False) -> pd.Series | None:
    """Cast a column that a program wrote with Arrow, which is many times faster than trying every spelling.

    The result is None unless each of `cells` is of that `kind`, or a word for a gap. With `commas`, a comma is
    the decimal mark.
    """
    try:
        _cast(cells.head(TRIAL_ROWS), kind, commas)  # Failing on a whole column is slow.
        return pd.Series(_cast(cells, kind, commas), index=cells.index)
    except pa.ArrowInvalid:
        return None


def _cast(cells: pd.Series, kind: pa.DataType, commas: bool) -> np.ndarray:
    if commas and cells.str.contains(r"\.|,(?:[^0-9]|$)").any():
        raise pa.ArrowInvalid("Not a number with a decimal comma.")
    text = arrow_text(cells.str.replace(",", ".") if commas else cells)
    values = pc.if_else(pc.is_in(pc.ascii_lower(text), _GAPS), pa.scalar(None, text.type), text).cast(kind)
    if (
        pa.types.is_floating(kind)
        and not pc.all(pc.less_equal(pc.abs(values), LARGEST_NUMBER), min_count=0).as_py()
    ):
        raise pa.ArrowInvalid("Not a usable number.")
    return values.to_numpy()
