"""Whether each answer was right: from words, 0 and 1, or a score and its maximum.

The first functions read what one cell spells. `read_results` decides what a whole column of such cells means.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ktmodels.data.readers.containers.cells import GAP_WORDS, keyword, per_value
from ktmodels.data.readers.values.numbers import (
    note_bad_values,
    parse_numbers,
    parse_small_numbers,
    read_measure,
)
from ktmodels.data.readers.values.rows import Rows, are_few
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.wording import counted, listed, quoted

TICKS = "✓✔✅☑√"
# A spreadsheet saves TRUE and FALSE in its own language.
_TRUE, _FALSE = "wahr vrai verdadero verdadeiro waar истина", "falsch faux falso onwaar ложь"
RESULT_WORDS = {
    **dict.fromkeys(_TRUE.split(), 1.0),
    **dict.fromkeys(_FALSE.split(), 0.0),
    **dict.fromkeys(("true", "yes", "correct", "right", *TICKS), 1.0),
    **dict.fromkeys(("false", "no", "incorrect", "wrong", *"✗✘✕✖×❌☒"), 0.0),
}
NO_ANSWER_WORDS = GAP_WORDS | {
    *("abs", "absent", "ex", "excused", "exempt", "void", "voided", "missing"),
    *(
        "blank",
        "omitted",
        "skipped",
        "unanswered",
        "no answer",
        "not answered",
        "requires grading",
        "not yet graded",
    ),
}

# Sums of part marks, such as 0.1 + 0.2 + 0.7, fall just short of their maximum.
ROUNDING = 1e-9
_PART = re.compile("^(?:([0-9]{1,3}) ?)?([¼½¾])")
_MARK = re.compile(
    r"^(?P<score>.*?)(?: ?(?:/|out of| of ) ?(?P<maximum>.+)| ?(?P<percent>%)| ?(?:pts?|points?|marks?|\*+))?$"
)

# In a column of right and wrong, numbers rarer than this are slips, not a scale of marks.
_STRAY_SHARE = 0.01
_NO_RESULT = "It has no result, so it is not an answer."


def parse_marks(values: pd.Series, numbers: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    """For each value: its `number`, the `maximum` written in it, its `word`'s result, and if it's `blank`."""
    # An emoji keyboard adds an invisible selector to a tick.
    words = [keyword(_with_decimals(value)).replace("\ufe0f", "") for value in values.tolist()]
    found = [match.groups("") for match in map(_MARK.match, words) if match]  # All match.
    scores, maxima, percents = np.array(found, object).reshape(len(words), 3).T
    maximum = np.full(len(words), np.nan)
    if any(maxima):
        maximum = numbers(pd.Series(maxima, values.index, "str")).to_numpy()
    maximum = np.where(percents != "", 100.0, maximum)
    number = numbers(pd.Series(scores, values.index, "str")).to_numpy()
    is_gap = np.array([score in GAP_WORDS for score in scores], bool) & ~np.isnan(maximum)
    columns = {
        "number": np.where((maxima != "") & np.isnan(maximum), np.nan, number),
        "maximum": maximum,
        "word": np.array([RESULT_WORDS.get(word, np.nan) for word in words], float),
        "blank": np.array([word in NO_ANSWER_WORDS for word in words], bool) | is_gap,
    }
    return pd.DataFrame(columns, values.index)


def read_marks(cells: pd.Series) -> pd.DataFrame:
    """Read each of a quiz's `cells` as `parse_marks` does."""
    return per_value(cells, lambda values: parse_marks(values, parse_small_numbers))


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


def read_results(rows: Rows) -> pd.DataFrame:
    """`correct`, NaN for no answer, and `score` and `max_score` where there are any. Skips other rows."""
    marks = {field: _marks(rows, field) for field in ("correct", "score") if field in rows}
    if list(marks) == ["correct"] and rows.options.right is None:
        plain, blank, cells = (
            _plain_results(marks["correct"]),
            marks["correct"]["blank"],
            rows.distinct("correct"),
        )
        if plain.notna().all():
            return cells.spread(plain.astype("int8")).to_frame("correct")
        if (plain.notna() != blank).all() and not rows.options.keep_unanswered:
            rows.skip(cells.lines_with(blank), _NO_RESULT)
            return read_results(rows)
    stated, scored = (
        rows.distinct(field).spread(marks[field]) if field in marks else None
        for field in ("correct", "score")
    )
    if stated is not None and not stated["blank"].all():
        results = _from_result_column(rows, stated, scored)
    elif scored is not None:
        results = _from_scores(rows, "score", scored)
    else:
        results = pd.DataFrame({"correct": np.nan}, index=rows.lines)
    if not rows.options.keep_unanswered:
        rows.skip(rows.lines[results["correct"].reindex(rows.lines).isna()], _NO_RESULT)
    return results


def _marks(rows: Rows, field: str) -> pd.DataFrame:
    """Of each distinct value."""
    header = keyword(rows.mapping[field])
    if header in ("0", "1", "true", "false"):
        raise UnusableFileError(
            f"{rows.sheet.name} seems to have no header: {rows.column(field)} is named like a result. "
            "Add a first row that names the columns, such as student, question, correct."
        )
    return parse_marks(rows.distinct(field).values, partial(parse_numbers, rows, field))


def _plain_results(stated: pd.DataFrame) -> pd.Series:
    number = stated["number"].where(stated["maximum"].isna())
    return stated["word"].fillna(number.where(number.isin([0, 1])))


def _from_result_column(rows: Rows, stated: pd.DataFrame, scored: pd.DataFrame | None) -> pd.DataFrame:
    correct = _plain_results(stated)
    other = correct.isna() & ~stated["blank"]
    if rows.options.right is not None:
        correct = _from_two_values(rows, "correct", stated)
    elif _holds_scores(rows, stated, other):
        if scored is not None and rows.mapping["score"] != rows.mapping["correct"]:
            rows.notes.append(
                f"Left out {rows.column('score')}, because {rows.column('correct')} holds scores."
            )
        return _from_scores(rows, "correct", stated, own_maxima=scored is None)
    elif not are_few(int(other.sum()), int((~stated["blank"]).sum())):
        _ask_which_is_right(rows, "correct", stated)
    rows.reject_values(
        "correct", correct.isna() & ~stated["blank"], expected="a result such as 1, 0, true or false"
    )
    if scored is None:
        return correct.to_frame("correct")
    return _with_scores(rows, correct.reindex(rows.lines), scored.reindex(rows.lines))


def _holds_scores(rows: Rows, stated: pd.DataFrame, other: pd.Series) -> bool:
    numbers = stated["number"][other].dropna()
    if numbers.empty:
        return False
    has_maxima = rows.options.max_score or rows.options.maxima or stated["maximum"].notna().any()
    if has_maxima or numbers.between(0, 1).any():
        return True
    return len(numbers) > _STRAY_SHARE * (~stated["blank"]).sum()


def _with_scores(rows: Rows, correct: pd.Series, scored: pd.DataFrame) -> pd.DataFrame:
    """A column of results decides; scores add the credit, and the result where that column has none."""
    score, maximum = scored["number"], _maxima(rows, scored)
    note_bad_values(rows, "score", score.isna() & ~scored["blank"], "a number")
    maximum = maximum.where(maximum > 0)
    earned = full_credit(score, maximum)
    if (lacking := score.notna() & maximum.isna()).any():
        rows.notes.append(
            f"Only right or wrong counts for {counted(int(lacking.sum()), 'score')} without a maximum, "
            f"such as {rows.example(lacking.idxmax(), 'score')}."
        )
    if (differs := (earned - correct).abs() == 1).any():
        rows.notes.append(
            f"In {counted(int(differs.sum()), 'row')}, first on {rows.at(differs.idxmax())}, the result "
            f"and the score disagree about full credit. Followed {rows.column('correct')}."
        )
    return pd.DataFrame({"correct": correct.fillna(earned), "score": score, "max_score": maximum})


def _from_scores(rows: Rows, field: str, marks: pd.DataFrame, *, own_maxima: bool = True) -> pd.DataFrame:
    maximum = _maxima(rows, marks, use_column=own_maxima)
    if field == "score" and rows.options.right is not None and maximum.isna().all():
        correct = _from_two_values(rows, field, marks)
        rows.reject_values(field, correct.isna() & ~marks["blank"], expected="one of the two results")
        return correct.to_frame("correct")
    unreadable = marks["number"].isna() & marks["word"].isna() & ~marks["blank"]
    if marks["number"].isna().all() and not are_few(int(unreadable.sum()), int((~marks["blank"]).sum())):
        _ask_which_is_right(rows, field, marks)
    rows.reject_values(field, unreadable, expected="a score")
    score = marks["number"]
    if (lacking := score.notna() & maximum.isna()).any():
        maximum = _missing_maxima(rows, field, marks, maximum, lacking)
    rows.skip(rows.lines[(maximum <= 0).reindex(rows.lines)], "Its question is worth no points.")
    if (extra := (score > maximum) & (maximum > 0)).any():
        rows.notes.append(
            f"Counted {counted(int(extra.sum()), 'score')} above the maximum as full credit, such as "
            f"{rows.example(extra.idxmax(), field)}."
        )
    rows.notes.append(f"Read {rows.column(field)} as scores: only full credit counts as a right answer.")
    correct = full_credit(score, maximum).fillna(marks["word"])
    return pd.DataFrame({"correct": correct, "score": score, "max_score": maximum.where(score.notna())})


def _maxima(rows: Rows, marks: pd.DataFrame, *, use_column: bool = True) -> pd.Series:
    maximum = marks["maximum"]
    if use_column and "max_score" in rows:
        maximum = maximum.fillna(read_measure(rows, "max_score"))
    if rows.options.maxima:
        maximum = rows["question"].map(rows.options.maxima).astype(float).reindex(marks.index).fillna(maximum)
    return maximum.fillna(rows.options.max_score or np.nan)


def _missing_maxima(
    rows: Rows, field: str, marks: pd.DataFrame, maximum: pd.Series, lacking: pd.Series
) -> pd.Series:
    score = marks["number"]
    outside = lacking & ~score.between(0, 1 + ROUNDING)
    if maximum.isna().all():
        if not outside.any():
            rows.notes.append(f"The numbers in {rows.column(field)} lie from 0 to 1, so each is out of 1.")
            return maximum.fillna(1.0)
        if field == "correct":
            _ask_which_is_right(rows, field, marks)
    elif are_few(int(lacking.sum()), int(score.count())):
        rows.reject(
            lacking.index[lacking], "Its score has no maximum.", field=field, cure="Fill in the maxima."
        )
        return maximum
    line = (outside if outside.any() else lacking).idxmax()
    raise AmbiguityError(
        f"{rows.place(line, field)}: {quoted(rows[field][line])} looks like a score, but has no maximum. "
        f"What is full credit? The highest score is {score.max():g}. "
        "If questions differ, add a max_score column.",
        option="max_score",
    )


def _labels(rows: Rows, field: str, marks: pd.DataFrame) -> pd.Series:
    cells = rows[field][~marks["blank"].reindex(rows.lines)]
    return per_value(cells, lambda values: values.map(label_of).astype("str"))


def _pair(labels: pd.Series) -> list[str]:
    """The one or two values that make up a column, bar a few slips. Empty if it has more."""
    counts = labels.value_counts()
    slips = counts.iloc[2:]
    # A third number is a scale of marks, and a third common word a third kind of result.
    if slips.index.str.fullmatch(r"-?[0-9.,]+").any() or not are_few(int(slips.sum()), len(labels)):
        return []
    return [] if len(slips) and 4 * slips.iloc[0] > counts.iloc[1] else sorted(counts.index[:2])


def _ask_which_is_right(rows: Rows, field: str, marks: pd.DataFrame) -> None:
    """Returns only if the column is not a two-valued code."""
    labels = _labels(rows, field, marks)
    pair = _pair(labels)
    if not pair or (len(pair) == 1 and marks["number"].notna().any()):
        return
    lines = [(labels == label).idxmax() for label in pair]
    examples = " and ".join(rows.example(line, field) for line in lines)
    raise AmbiguityError(
        f"{rows.sheet.name}, {rows.column(field)} holds {examples}. Which value means a right answer?",
        option="right",
        choices={rows[field][line]: f"{quoted(rows[field][line])} is right" for line in lines},
    )


def _from_two_values(rows: Rows, field: str, marks: pd.DataFrame) -> pd.Series:
    labels, right = _labels(rows, field, marks), label_of(str(rows.options.right))
    pair = _pair(labels)
    all_wrong = len(pair) == 1 and RESULT_WORDS.get(pair[0]) != 1 and pair[0].isdecimal() == right.isdecimal()
    if right not in pair and not all_wrong:
        raise UnusableFileError(
            f"{rows.sheet.name}, {rows.column(field)} should hold {quoted(rows.options.right)} for a "
            f"right answer and one other value for a wrong one, but holds {listed(labels.unique(), most=6)}. "
            "Name one of two values as right, or give a maximum score instead."
        )
    wrong = [label for label in pair if label != right]
    rows.notes.append(
        f"In {rows.column(field)}, {quoted(rows.options.right)} is right"
        + (f" and {listed(wrong)} is wrong." if wrong else ".")
    )
    return (labels == right).astype(float).where(labels.isin(pair)).reindex(marks.index)
