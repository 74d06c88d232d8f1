"""A result as a cell spells it: a word, a number, or a number with its maximum."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

from ktmodels.data.readers.cells import GAP_WORDS, keyword

TICKS = "✓✔✅☑√"
RESULT_WORDS = {
    **dict.fromkeys(("true", "yes", "correct", "right", *TICKS), 1.0),
    **dict.fromkeys(("false", "no", "incorrect", "wrong", *"✗✘✕✖×❌☒"), 0.0),
}
NO_ANSWER_WORDS = GAP_WORDS | {
    *("abs", "absent", "ex", "excused", "exempt", "missing"),
    *("skipped", "unanswered", "no answer", "not answered", "requires grading", "not yet graded"),
}

# Sums of part marks, such as 0.1 + 0.2 + 0.7, fall just short of their maximum.
ROUNDING = 1e-9
_PART = re.compile("^(?:([0-9]{1,3}) ?)?([¼½¾])")
_MARK = (
    r"^(?P<score>.*?)(?: ?(?:/|out of| of ) ?(?P<maximum>.+)| ?(?P<percent>%)| ?(?:pts?|points?|marks?))?$"
)


def parse_marks(values: pd.Series, numbers: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    """For each value: its `number`, the `maximum` written in it, its `word`'s result, and if it's `blank`."""
    # An emoji keyboard adds an invisible selector to a tick.
    words = values.map(_with_decimals).map(keyword).astype("str").str.replace("\ufe0f", "")
    parts = words.str.extract(_MARK).fillna("").astype("str")
    maximum = numbers(parts["maximum"]).mask(parts["percent"] != "", 100.0)
    number = numbers(parts["score"]).mask((parts["maximum"] != "") & maximum.isna())
    blank = words.isin(NO_ANSWER_WORDS) | (parts["score"].isin(GAP_WORDS) & maximum.notna())
    word = words.map(RESULT_WORDS).astype(float)
    return pd.DataFrame({"number": number, "maximum": maximum, "word": word, "blank": blank})


def _with_decimals(text: str) -> str:
    """1½ would otherwise be folded to 11⁄2."""
    return _PART.sub(lambda part: str(int(part[1] or 0) + unicodedata.numeric(part[2])), text)


def full_credit(score: pd.Series, maximum: pd.Series) -> pd.Series:
    return (score >= maximum * (1 - ROUNDING)).astype(float).where(score.notna() & maximum.notna())


def label_of(text: str) -> str:
    """One spelling of a result or a choice, so that "Pass" is "pass" and "2.0" is "2"."""
    whole, _, decimals = keyword(text).replace(",", ".").partition(".")
    whole = whole or ("0" if decimals else "")
    if not whole.removeprefix("-").isdecimal() or not (decimals or "0").isdecimal():
        return keyword(text)
    return f"{whole}.{decimals.rstrip('0')}".removesuffix(".")
