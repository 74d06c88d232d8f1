"""Which answers in a new file are ones that a course already holds.

An answer is its assessment, student, question and time, and its occurrence among equal rows of its file.
"""

from collections.abc import Mapping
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
    stored: pd.DataFrame | None,
    incoming: pd.DataFrame,
    *,
    name: str,
    repeats: str | None = None,
    merged: Mapping[str, str] | None = None,
) -> Addition:
    """`stored` comes from `combine`. `repeats`, a key of REPEATS, says what undated repeats are.

    `merged` maps each id that was merged into another to that other.
    """
    incoming = _numbered(incoming.reset_index(drop=True))
    if stored is None:
        return Addition(incoming, len(incoming), 0, 0)

    undated = _is_undated(incoming)
    if merged:
        incoming = _under_stored_ids(stored, incoming, merged, fresh=undated & (repeats == NEW))
    if undated.any():
        occurrences = _occurrences(stored[_is_undated(stored)], incoming[undated], repeats)
        incoming.loc[undated, "occurrence"] = occurrences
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
    """The course's answers after an addition. A regraded answer keeps its place.

    `batch` numbers the addition that brought an answer, and `last_batch` the latest that held it.
    """
    if stored is None:
        return addition.assign(batch=0, last_batch=0)
    batch = stored["last_batch"].max() + 1
    addition = addition.assign(batch=batch, last_batch=batch)
    if not overlaps:
        return pd.concat([stored, addition], ignore_index=True)

    places = _places(stored, addition)
    known = places >= 0
    merged = pd.concat([stored, addition[~known]], ignore_index=True)
    later = addition[known].drop(columns="batch").set_axis(places[known])
    regraded = later.index[_differs(stored.iloc[places[known]], later, ["correct"])]
    merged.loc[regraded, merged.columns.intersection(_SCORE)] = np.nan
    for column, values in later.items():
        given = values.dropna()
        merged.loc[given.index, column] = given
    return merged


def without_copies(stored: pd.DataFrame, merged: Mapping[str, str]) -> pd.DataFrame:
    """Where two files gave one answer under two ids of a student, as after a typo, the later holds."""
    stored, last_batch = stored.drop(columns="last_batch"), stored["last_batch"]
    if not merged:
        return stored
    own = _identity(_of_merged(stored, merged))
    # With neither a quiz nor a time, nothing shows that two answers are one.
    own = own[(own["assessment"] != "") | own["timestamp"].notna()]
    batches = last_batch[own.index]
    latest = batches.groupby([own[column] for column in own], dropna=False).transform("max")
    return stored.drop(batches.index[batches < latest]).reset_index(drop=True)


def _numbered(answers: pd.DataFrame) -> pd.DataFrame:
    keys = [column for column in _SAME_ROW if column in answers]
    return answers.assign(occurrence=answers.groupby(keys, dropna=False, sort=False).cumcount())


def _is_undated(answers: pd.DataFrame) -> np.ndarray:
    return answers.reindex(columns=["timestamp"])["timestamp"].isna().to_numpy()


def _of_merged(answers: pd.DataFrame, merged: Mapping[str, str]) -> pd.DataFrame:
    """The answers of students who have several ids, under the one that was kept."""
    return answers[answers["student"].isin([*merged, *merged.values()])].replace({"student": dict(merged)})


def _under_stored_ids(
    stored: pd.DataFrame, incoming: pd.DataFrame, merged: Mapping[str, str], *, fresh: np.ndarray
) -> pd.DataFrame:
    """An answer that is stored under another id of its student takes that id, unless it is `fresh`."""
    places = _places(stored, incoming)
    spare = _numbered(_of_merged(stored.drop(places[places >= 0]), merged))
    unplaced = _numbered(_of_merged(incoming[(places < 0) & ~fresh], merged))
    places = _places(spare, unplaced)
    students = incoming["student"].copy()
    students.loc[unplaced.index[places >= 0]] = stored["student"][spare.index[places[places >= 0]]].array
    return _numbered(incoming.assign(student=students))


def _occurrences(stored: pd.DataFrame, incoming: pd.DataFrame, repeats: str | None) -> np.ndarray:
    """Without times, a file's nth equal row is the nth stored one that it can repeat, or else new."""
    occurrences = incoming["occurrence"].to_numpy() + _times_stored(stored, incoming)
    if repeats == NEW:
        return occurrences
    if repeats == REGRADE and not incoming["occurrence"].any():
        stored = stored[stored["batch"] >= _regraded_sitting(stored, incoming)]
    places = _places(_numbered(stored), incoming)
    occurrences[places >= 0] = stored["occurrence"].to_numpy()[places[places >= 0]]
    return occurrences


def _regraded_sitting(stored: pd.DataFrame, incoming: pd.DataFrame) -> int:
    """Of the times that these questions were sat, the first batch of the one that agrees best."""
    places = _places(incoming, stored.assign(occurrence=0))
    earlier, rows = stored[places >= 0], places[places >= 0]
    agrees = ~_differs(earlier, incoming.iloc[rows], ["correct", "score"])
    sittings: dict[int, dict[int, bool]] = {}
    sitting: dict[int, bool] = {}
    for batch in earlier["batch"].unique():
        own = (earlier["batch"] == batch).to_numpy()
        if not sitting or not sitting.keys().isdisjoint(rows[own]):
            sitting = sittings[int(batch)] = {}
        sitting.update(zip(rows[own], agrees[own], strict=True))
    return max(reversed(sittings), key=lambda batch: np.mean(list(sittings[batch].values())), default=0)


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
    # Results can agree by chance. A re-export is a named quiz, or repeats earlier files whole.
    unnamed = earlier[_identity(earlier)["assessment"] == ""]
    touched = _identity(stored[stored["batch"].isin(unnamed["batch"])])
    return len(unnamed) < ((touched["assessment"] == "") & touched["timestamp"].isna()).sum()
