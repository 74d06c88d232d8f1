"""Full credit on each question, where a classroom export does not state it."""

import math

import pandas as pd

from ktmodels.data.readers.formats.quiz_names import within_quiz
from ktmodels.data.readers.rows import Rows
from ktmodels.wording import counted, listed

# Exports round each mark to two places.
_TOLERANCE = 0.05


def settle_maxima(rows: Rows, cells: pd.DataFrame, total: float) -> tuple[pd.Series, dict[str, float]]:
    """Each cell's maximum, and question -> maximum for those that had to be inferred."""
    chosen = _chosen(rows, cells)
    maxima = cells["question"].map(chosen).astype(float).fillna(cells["maximum"])
    maxima = maxima.fillna(rows.options.max_score or math.nan)
    lacking = cells[maxima.isna() & cells["number"].notna()]
    if lacking.empty:
        return maxima, {}
    highest = lacking.groupby("question")["number"].max().clip(lower=0)
    highest = highest.reindex(cells["question"].unique()).dropna()
    stated = maxima.groupby(cells["question"]).max().sum()
    inferred = _estimates(highest, total - stated)
    counting = inferred[inferred > 0]
    if not counting.empty:
        shown = f"{counting.iloc[0]:g} for each" if counting.nunique() == 1 else _spelled(counting)
        rows.notes.append(
            f"The file gives no maximum for {counted(len(counting), 'question')}, so full credit was "
            f"inferred from the highest marks: {shown}. Correct any on which nobody earned full credit."
        )
    if abs(stated + inferred.sum() - total) > _TOLERANCE:
        rows.notes.append(
            f"The maxima add up to {stated + inferred.sum():g}, but the quiz is worth {total:g}. "
            "Unless students were given different questions, some maximum is wrong."
        )
    return maxima.fillna(cells["question"].map(inferred)), counting.to_dict()


def _chosen(rows: Rows, cells: pd.DataFrame) -> dict[str, float]:
    """The user's maxima by id. A question can also be named without its quiz."""
    ids, quizzes = set(cells["question"]), cells["assessment"].unique()
    chosen, unknown = dict[str, float](), []
    for name, maximum in rows.options.maxima.items():
        if found := ids & {name, *(within_quiz(quiz, name) for quiz in quizzes)}:
            chosen |= dict.fromkeys(found, maximum)
        else:
            unknown.append(name)
    if unknown:
        rows.notes.append(
            f"A maximum was given for {listed(unknown, most=5)}, which this file does not have."
        )
    return chosen


def _estimates(highest: pd.Series, total: float) -> pd.Series:
    """The highest marks, checked against their `total` where that is known."""
    unearned, spare = highest == 0, total - highest.sum()
    if abs(spare) <= _TOLERANCE:
        return highest
    if spare > 0 and len(highest) == 1:
        return highest + spare
    if spare > 0 and unearned.any():
        return highest.mask(unearned, spare / unearned.sum())
    # Questions are seldom worth less than a point, so half a mark is not full credit.
    return highest.clip(lower=1)


def _spelled(maxima: pd.Series, most: int = 12) -> str:
    return ", ".join(f"{maximum:g}" for maximum in maxima.head(most)) + ("…" if len(maxima) > most else "")
