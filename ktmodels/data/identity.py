"""Which answers in a new file are ones that a course already holds.

An answer is its assessment, student, question and time, and its occurrence among equal rows of its file.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ktmodels.errors import AmbiguityError

NEW, REGRADE, ANOTHER_QUIZ = "new", "regrade", "another-quiz"
REPEATS = {
    NEW: "New answers: the students answered the same questions again",
    REGRADE: "The same answers: replace the earlier results with these",
    ANOTHER_QUIZ: "Another quiz, with questions of its own",
}
_SAME_ROW = ["assessment", "student", "question", "timestamp"]
_SCORE = ["score", "max_score"]


@dataclass(frozen=True)
class Addition:
    """A file's answers, numbered by `occurrence`, and what they are to the course."""

    answers: pd.DataFrame
    new: int
    updated: int
    unchanged: int


def compare(
    stored: pd.DataFrame | None, incoming: pd.DataFrame, *, name: str, repeats: str | None = None
) -> Addition:
    """`stored` comes from `combine`. `repeats`, a key of REPEATS, says what undated repeats are."""
    keys = [column for column in _SAME_ROW if column in incoming]
    incoming = incoming.reset_index(drop=True)
    incoming["occurrence"] = incoming.groupby(keys, dropna=False, sort=False).cumcount()
    if stored is None:
        return Addition(incoming, len(incoming), 0, 0)

    undated = _identity(incoming)["timestamp"].isna().to_numpy()
    if repeats == NEW:
        incoming["occurrence"] += np.where(undated, _times_stored(stored, incoming), 0)
    places = _places(stored, incoming)
    known = places >= 0
    earlier, later = stored.iloc[places[known]], incoming[known]
    if repeats not in (NEW, REGRADE) and _could_be_new(
        stored, earlier[undated[known]], later[undated[known]]
    ):
        raise AmbiguityError(
            f"{name} has {(known & undated).sum():,} undated answers to questions that the same students "
            "have already answered in this course. Are they new answers, or the same ones again?",
            option="repeats",
            choices={reply: REPEATS[reply] for reply in (NEW, REGRADE)},
        )
    updated = int(_differs(earlier, later, list(later)).sum())
    return Addition(incoming, int((~known).sum()), updated, len(later) - updated)


def combine(stored: pd.DataFrame | None, addition: pd.DataFrame, *, overlaps: bool) -> pd.DataFrame:
    """The course's answers after an addition. A regraded answer keeps its place; `batch` counts additions."""
    if stored is None:
        return addition.assign(batch=0)
    addition = addition.assign(batch=stored["batch"].max() + 1)
    if not overlaps:
        return pd.concat([stored, addition], ignore_index=True)

    places = _places(stored, addition)
    known = places >= 0
    merged = pd.concat([stored, addition[~known]], ignore_index=True)
    later = addition[known].set_axis(places[known])
    regraded = later.index[_differs(stored.iloc[places[known]], later, ["correct"])]
    merged.loc[regraded, merged.columns.intersection(_SCORE)] = np.nan
    for column, values in later.items():
        given = values.dropna()
        merged.loc[given.index, column] = given
    return merged


def _identity(answers: pd.DataFrame) -> pd.DataFrame:
    identity = answers.reindex(columns=[*_SAME_ROW, "occurrence"])
    return identity.assign(
        assessment=identity["assessment"].astype("str").fillna(""),
        timestamp=pd.to_datetime(identity["timestamp"], utc=True).dt.as_unit("us"),
    )


def _places(stored: pd.DataFrame, incoming: pd.DataFrame) -> np.ndarray:
    """Each incoming answer's row in `stored`, or -1."""
    numbered = _identity(stored).assign(place=np.arange(len(stored)))
    matched = _identity(incoming).merge(numbered, how="left", on=[*_SAME_ROW, "occurrence"])
    return matched["place"].fillna(-1).to_numpy(dtype=np.int64)


def _times_stored(stored: pd.DataFrame, incoming: pd.DataFrame) -> np.ndarray:
    """One more than the last occurrence: an undone import can leave gaps before it."""
    last = _identity(stored).groupby(_SAME_ROW, dropna=False, as_index=False)["occurrence"].max()
    matched = _identity(incoming)[_SAME_ROW].merge(last, how="left", on=_SAME_ROW)
    return matched["occurrence"].fillna(-1).to_numpy(dtype=np.int64) + 1


def _differs(earlier: pd.DataFrame, later: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Where `later` gives a value, in one of `columns`, that `earlier` does not have."""
    differs = np.zeros(len(later), dtype=bool)
    for column in later.columns.intersection(columns):
        given = later[column].notna().to_numpy()
        if column in earlier:
            given = given & (earlier[column].array != later[column].array)
        differs |= given
    return differs


def _could_be_new(stored: pd.DataFrame, earlier: pd.DataFrame, later: pd.DataFrame) -> bool:
    if _differs(earlier, later, ["correct", *_SCORE]).any():
        return True
    # Results can agree by chance. Only a named quiz, or a file that repeats earlier ones whole, is a re-export.
    unnamed = earlier[_identity(earlier)["assessment"] == ""]
    touched = _identity(stored[stored["batch"].isin(unnamed["batch"])])
    return len(unnamed) < ((touched["assessment"] == "") & touched["timestamp"].isna()).sum()
