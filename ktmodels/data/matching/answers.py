"""Which answers in a new file are ones that a course already holds.

An answer is its assessment, student, question and time, and its occurrence among equal rows of its file.
The tables that come from here are coded: their text columns are categories.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ktmodels.data.coding import coded, coded_alike, renamed, without_unused
from ktmodels.data.form import STARTED, STATEMENT
from ktmodels.data.readers import Reading
from ktmodels.data.readers.options import FORMAT_NAMES, LONG_FORM
from ktmodels.data.sorting import repeats_in
from ktmodels.errors import AmbiguityError

NEW, REGRADE, ANOTHER_QUIZ = "new", "regrade", "another-quiz"
REPEATS = {
    NEW: "New answers: the students answered the same questions again",
    REGRADE: "The same answers: replace the earlier results with these",
    ANOTHER_QUIZ: "Another quiz, with questions of its own",
}
SAME_ROW = ["assessment", "student", "question", "timestamp"]
SAME_ANSWER = [*SAME_ROW, "occurrence"]
_NO_NAME, _NO_TIME = -1, np.iinfo(np.int64).min
_SCORE = ["score", "max_score"]
_FLAGS = ("blank", "withdrawn")
# What was read from a file only after digests were first stored.
_DETAILS = ["response", "blank", STATEMENT, STARTED]


@dataclass(frozen=True)
class Addition:
    """A file's answers, numbered by `occurrence`, and what they are to the course.

    `answers` has no category that it does not use: stored, that could outlive a student's deletion.
    `stood_in_for` has the file's ids whose answers were found, and now are, under another id of the student.
    `withdrawn` has the identities of the stored answers that the file takes back.
    """

    answers: pd.DataFrame
    new: int
    updated: int
    unchanged: int
    stood_in_for: Collection[str] = ()
    withdrawn: pd.DataFrame | None = None

    @property
    def rows(self) -> pd.DataFrame:
        """What is stored of the file: its answers, and then its withdrawals."""
        if self.withdrawn is None:
            return self.answers
        withdrawals = self.withdrawn.dropna(axis="columns", how="all").assign(
            correct=np.int8(0), withdrawn=True
        )
        return _joined(_alike([self.answers, withdrawals]))


def compare(
    stored: pd.DataFrame | None,
    incoming: pd.DataFrame,
    *,
    name: str,
    repeats: str | None = None,
    merged: Mapping[str, str] | None = None,
    only_details: bool = False,
) -> Addition:
    """Number the `incoming` answers, and count those that are new, updated and unchanged.

    stored: the course's answers from `combine`, or None if it has none.
    name: the file's name, for messages.
    repeats: a key of `REPEATS`, which says what undated repeats are. Where it is needed and not given, an
        `AmbiguityError` asks for it.
    merged: each student id that was merged into another, mapped to that other.
    only_details: the file's marks were imported before, so only its blanks and responses can be news. Marks that
        a later file regraded or withdrew are left as they are.
    """
    incoming = _numbered(coded(incoming).reset_index(drop=True))
    if stored is None:
        return Addition(incoming, len(incoming), 0, 0)

    stored, incoming = _alike([stored, incoming])
    undated = _is_undated(incoming)
    given, stood_in_for = incoming["student"], set[str]()
    if merged:
        incoming = _under_stored_ids(stored, incoming, merged, fresh=undated & (repeats == NEW))
        stood_in_for.update(given[given != incoming["student"]].unique())
    if undated.any():
        alike = stored[_is_undated(stored) & _is_asked(stored, incoming)]
        occurrences = _occurrences(alike, incoming[undated], repeats)
        incoming.loc[undated, "occurrence"] = occurrences
    places = _places(stored, incoming)
    known = places >= 0
    earlier, later = stored.iloc[places[known]], incoming[known]
    is_in_doubt = repeats not in (NEW, REGRADE) and undated[known].any()
    if is_in_doubt and _could_be_new(stored, earlier[undated[known]], later[undated[known]]):
        raise AmbiguityError(
            f"{name} has {(known & undated).sum():,} undated answers to questions that the same students "
            "have already answered in this course. Are they new answers, or the same ones again?",
            option="repeats",
            choices={reply: REPEATS[reply] for reply in (NEW, REGRADE)},
        )
    new, updated = ~known, np.zeros_like(known)
    if known.any():
        updated[known] = _differs(earlier, later, list(later))
    if STARTED in incoming and new.any():
        finishes, is_outdated = _among_attempts(stored.drop(places[known]), incoming)
        new, updated = new & ~finishes & ~is_outdated, updated | (new & finishes)
    if only_details:
        wanted = new & np.asarray(incoming.get("blank", False))
        wanted[known] = ~_differs(earlier, later, ["correct", *_SCORE])
        incoming, new, updated = incoming[wanted].reset_index(drop=True), new[wanted], updated[wanted]
    unchanged = int((~new & ~updated).sum())
    return Addition(without_unused(incoming), int(new.sum()), int(updated.sum()), unchanged, stood_in_for)


def combine(
    combined: pd.DataFrame | None, additions: Iterable[tuple[int, pd.DataFrame, bool]]
) -> pd.DataFrame | None:
    """Return the answers that were `combined` before, if any, after these further `additions`.

    Each addition is its number, the `rows` of an `Addition`, and whether it may overlap those before it. A regraded
    answer keeps its place, and a withdrawn one is left out. `batch` numbers the addition that brought an answer,
    and `last_batch` the latest that held it.
    """
    parts = [] if combined is None else [combined]
    for batch, table, overlaps in additions:
        if parts and table.empty:
            continue
        parts = [part for part in parts if len(part)]
        parts.append(table.assign(batch=np.int32(batch), last_batch=np.int32(batch)))
        if overlaps and len(parts) > 1:
            *earlier, addition = _alike(parts)
            parts = [_updated(_joined(earlier), addition)]
        if "withdrawn" in parts[-1]:
            parts[-1] = _without(parts[-1].drop(columns="withdrawn"), parts[-1]["withdrawn"])
    return _joined(_alike(parts)) if parts else None


def standing(answers: pd.DataFrame, voided: Collection[str]) -> pd.DataFrame:
    """Leave out those of the `voided` statements, and of an attempt in progress that another export has finished."""
    if voided and STATEMENT in answers:
        answers = _without(answers, answers[STATEMENT].isin(list(voided)))
    return _without(answers, _are_superseded(answers)) if STARTED in answers else answers


def _without(answers: pd.DataFrame, unwanted: pd.Series) -> pd.DataFrame:
    return answers[~unwanted].reset_index(drop=True) if unwanted.any() else answers


def _attempts(answers: pd.DataFrame) -> pd.DataFrame:
    """Each answer's attempt, and its `time`. One that gives no start, as in an earlier release, began at its time."""
    times = _numbers(answers, "timestamp")
    started = answers[STARTED].dt.as_unit("us").array.asi8 if STARTED in answers else times
    columns = {name: _numbers(answers, name) for name in ("assessment", "student")}
    begun = np.where(started == _NO_TIME, times, started)
    return pd.DataFrame({**columns, "begun": begun, "time": times}, index=answers.index)


def _are_superseded(answers: pd.DataFrame) -> pd.Series:
    """Where another export has a later time for the same attempt. Within one, such rows are two attempts."""
    own = answers[answers["assessment"].isin(answers.loc[answers[STARTED].notna(), "assessment"].unique())]
    attempts = _attempts(own).assign(batch=own["last_batch"]).sort_values("time", kind="stable")
    latest = attempts.groupby(["assessment", "student", "begun"])[["time", "batch"]].transform("last")
    superseded = (attempts["time"] < latest["time"]) & (attempts["batch"] != latest["batch"])
    return superseded.reindex(answers.index, fill_value=False)


def _among_attempts(stored: pd.DataFrame, incoming: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which `incoming` answers finish one that is `stored` from an attempt in progress, and which are that one."""
    same = ["assessment", "student", "begun", "question"]
    known, own = (_attempts(each).assign(question=_numbers(each, "question")) for each in (stored, incoming))
    known = (
        known[known["student"].isin(own["student"])].sort_values("time").drop_duplicates(same, keep="last")
    )
    later = own.merge(known.astype({"time": "Int64"}), how="left", on=same, suffixes=("", "_stored"))
    lead = later["time"] - later["time_stored"]
    return (lead > 0).to_numpy(bool, na_value=False), (lead < 0).to_numpy(bool, na_value=False)


def without_copies(stored: pd.DataFrame, merged: Mapping[str, str]) -> pd.DataFrame:
    """Drop from `stored` the answers that a later file gave again under another id of the same student.

    That happens after a typo. `merged` maps each id that was merged into another to that other.
    """
    stored, last_batch = stored.drop(columns="last_batch"), stored["last_batch"]
    if not merged:
        return stored
    own = _of_merged(stored, merged)
    # With neither a quiz nor a time, nothing shows that two answers are one.
    own = own[~(_is_unnamed(own) & _is_undated(own))]
    batches = last_batch[own.index]
    latest = batches.groupby([_numbers(own, column) for column in SAME_ANSWER]).transform("max")
    copies = batches.index[batches < latest]
    return stored.drop(copies).reset_index(drop=True) if len(copies) else stored


def _alike(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Coded alike. If one has blanks or withdrawals, each of the others says that it has none."""
    for flag in _FLAGS:
        if any(flag in table for table in tables):
            tables = [table if flag in table else table.assign(**{flag: False}) for table in tables]
    return coded_alike(tables)


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0]


def _updated(stored: pd.DataFrame, addition: pd.DataFrame) -> pd.DataFrame:
    places = _places(stored, addition)
    known = places >= 0
    merged = pd.concat([stored, addition[~known]], ignore_index=True)
    later, places = addition[known].drop(columns="batch"), places[known]
    regraded = places[_differs(stored.filter(["correct"]).iloc[places], later, ["correct"])]
    merged.loc[regraded, merged.columns.intersection(_SCORE)] = np.nan
    if "blank" in later and "response" in merged:
        merged.loc[places[later["blank"].to_numpy()], "response"] = np.nan
    for column in later.columns.difference(["student", "question", "timestamp", "occurrence"]):
        given = later[column].notna().to_numpy()
        values = merged[column].array.copy()
        values[places[given]] = later[column].array[given]
        merged[column] = values
    return _with_blanks_in_place(merged, places, len(stored)) if "blank" in merged else merged


def _with_blanks_in_place(merged: pd.DataFrame, repeated: np.ndarray, first_new: int) -> pd.DataFrame:
    """Move each new, undated blank up to the rest of its student's quiz, which the file has `repeated`.

    Without times, it would otherwise be a sitting of its own, after all later quizzes.
    """
    late = merged[first_new:]
    late = late[late["blank"] & _is_undated(late) & ~_is_unnamed(late)]
    if late.empty:
        return merged
    sitting = ["assessment", "student"]
    lasts = merged.loc[np.sort(repeated), [*sitting, "batch"]].reset_index(names="place")
    found = late[sitting].reset_index(names="row").merge(lasts.drop_duplicates(sitting, keep="last"))
    places = np.arange(len(merged))
    places[found["row"]] = found["place"]
    merged.loc[found["row"], "batch"] = found["batch"].to_numpy()
    return merged.take(places.argsort(kind="stable")).reset_index(drop=True)


def _numbered(answers: pd.DataFrame) -> pd.DataFrame:
    repeats = repeats_in([_numbers(answers, column) for column in SAME_ROW])
    occurrences = np.zeros(len(answers), dtype=np.int64)
    occurrences[repeats.rows] = repeats.counts
    return answers.assign(occurrence=pd.Series(occurrences, index=answers.index, copy=False))


def _is_undated(answers: pd.DataFrame) -> np.ndarray:
    return _numbers(answers, "timestamp") == _NO_TIME


def _is_asked(stored: pd.DataFrame, incoming: pd.DataFrame) -> np.ndarray:
    """Which `stored` answers are to a question that the `incoming` ones, which are coded alike, have too."""
    return np.isin(_numbers(stored, "question"), _numbers(incoming, "question"))


def _is_unnamed(answers: pd.DataFrame) -> np.ndarray:
    return _numbers(answers, "assessment") == _NO_NAME


def _of_merged(answers: pd.DataFrame, merged: Mapping[str, str]) -> pd.DataFrame:
    """The answers of students who have several ids, under the one that was kept."""
    own = answers[answers["student"].isin([*merged, *merged.values()])]
    return own.assign(student=renamed(own["student"].array, merged))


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


def _numbers(answers: pd.DataFrame, column: str) -> np.ndarray:
    """A column of an answer's identity as whole numbers. A column that is absent is all gaps."""
    if column not in answers:
        return np.broadcast_to(_NO_TIME if column == "timestamp" else np.int8(_NO_NAME), len(answers))
    values = answers[column].array
    if column == "timestamp":
        return (values if values.unit == "us" else values.as_unit("us")).asi8
    if column == "assessment" and (values.categories == "").any():
        values = values.remove_categories("").set_categories(values.categories)
    return values.codes if isinstance(values, pd.Categorical) else values.to_numpy()


def _firsts(stored: pd.DataFrame, incoming: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """For each row of `stored` and then of `incoming`, the first of them all that it equals."""
    repeats = repeats_in([np.r_[_numbers(stored, name), _numbers(incoming, name)] for name in columns])
    firsts = np.arange(len(stored) + len(incoming))
    firsts[repeats.rows] = repeats.first
    return firsts


def _places(stored: pd.DataFrame, incoming: pd.DataFrame) -> np.ndarray:
    """Each incoming answer's row in `stored`, or -1."""
    # An export of all that there is so far often starts with the last one.
    shared = min(len(stored), len(incoming))
    pairs = ((_numbers(stored, name)[:shared], _numbers(incoming, name)[:shared]) for name in SAME_ANSWER)
    shared = shared if all(np.array_equal(*pair) for pair in pairs) else 0
    return np.r_[np.arange(shared), _sought(stored, incoming[shared:])]


def _sought(stored: pd.DataFrame, incoming: pd.DataFrame) -> np.ndarray:
    if incoming.empty:
        return np.zeros(0, dtype=np.int64)
    # A week's answers can only repeat that week's, and undated ones only those to the same questions.
    times, wanted = _numbers(stored, "timestamp"), _numbers(incoming, "timestamp")
    in_period = (times >= wanted.min()) & (times <= wanted.max())
    if wanted.min() == _NO_TIME:
        in_period &= _is_asked(stored, incoming)
    rows = np.append(np.flatnonzero(in_period), -1)
    firsts = _firsts(stored.filter(SAME_ANSWER)[in_period], incoming, SAME_ANSWER)
    return rows.take(firsts[len(rows) - 1 :], mode="clip")


def _times_stored(stored: pd.DataFrame, incoming: pd.DataFrame) -> np.ndarray:
    """One more than the last occurrence: an undone import can leave gaps before it."""
    firsts = _firsts(stored, incoming, SAME_ROW)
    counts = np.zeros(len(firsts), dtype=np.int64)
    np.maximum.at(counts, firsts[: len(stored)], stored["occurrence"].to_numpy() + 1)
    return counts[firsts[len(stored) :]]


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
    unnamed = earlier[_is_unnamed(earlier)]
    touched = stored[stored["batch"].isin(unnamed["batch"])]
    return bool(len(unnamed) < (_is_unnamed(touched) & _is_undated(touched)).sum())


def digest_of(reading: Reading) -> str:
    """Return a digest by which the file of this `reading` is known again: of its marks, then of any details.

    A space parts the two. Digests are stored, so the formula of the first must not change.
    """
    answers, questions = reading.coded_answers, reading.questions
    marks = answers.drop(columns=_DETAILS, errors="ignore")
    marks = marks[~answers["blank"]] if "blank" in answers else marks
    described = None if questions is None else questions[["question", "concepts", "text"]]
    students = None if reading.format == FORMAT_NAMES[LONG_FORM] else reading.students
    first = _digest(list(marks), marks, described, reading.concepts, reading.edges, students)
    choices = None if questions is None else questions[["options", "key"]]
    details = [
        answers.filter(_DETAILS),
        answers[answers["blank"]] if "blank" in answers else None,
        choices if choices is not None and (choices != "").any(axis=None) else None,
        reading.withdrawn,
        pd.DataFrame({"voided": list(reading.voided)}),
    ]
    details = [table for table in details if table is not None and not table.empty]
    return f"{first} {_digest([], *details)}" if details else first


def _digest(columns: list[str], *tables: pd.DataFrame | None) -> str:
    digest = hashlib.sha256()
    for table in tables:
        if table is not None:
            digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().data)
    digest.update(repr(columns).encode())
    return digest.hexdigest()
