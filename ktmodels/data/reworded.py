"""A question whose heading was edited between two exports of a quiz keeps its id, and so its answers."""

import re
from dataclasses import replace

import pandas as pd

from ktmodels.data.readers import Reading
from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.formats.quiz_names import within_quiz
from ktmodels.data.same_quiz import SHARE_THAT_AGREES, has_clock, is_one_export, positions
from ktmodels.wording import counted, quoted

_CANVAS_ID = re.compile(r".*\(([0-9]+)\)", re.DOTALL)
# Without times of day, fewer students' marks could be equal by chance.
_LEAST_STUDENTS = 8


def with_stored_questions(stored: pd.DataFrame | None, reading: Reading) -> Reading:
    """For an export of one quiz. The same attempts with the same marks give an edited question away."""
    if stored is None or "assessment" not in stored or not is_one_export(reading):
        return reading
    own, known = positions(reading.answers), positions(stored.dropna(subset="assessment"))
    name, timed = own["assessment"].iloc[0], has_clock(own)
    attempts = own[["student", "timestamp"]].drop_duplicates()
    known = _same_attempts(known, attempts) if timed else known[known["assessment"] == name].merge(attempts)
    gone, new = known[~known["position"].isin(own["position"])], own[~own["position"].isin(known["position"])]
    if gone.empty or new.empty:
        return reading

    ids = {
        position: within_quiz(name, position) if position != question else question
        for position, question in gone[["position", "question"]].drop_duplicates().to_numpy()
    }
    spellings = {keyword(position): position for position in ids}
    pairs = {
        question: spellings.pop(keyword(position))
        for question, position in new[["question", "position"]].drop_duplicates().to_numpy()
        if keyword(position) in spellings
    }
    gone, new = gone[~gone["position"].isin(pairs.values())], new[~new["question"].isin(pairs)]
    pairs |= _by_marks(new, gone, timed=timed)
    return _renamed(reading, {question: ids[position] for question, position in pairs.items()}, "question")


def with_stored_assignments(stored: pd.DataFrame | None, reading: Reading) -> Reading:
    """For a gradebook, in which a renamed assignment keeps the number in its brackets."""
    if stored is None or "assessment" not in stored:
        return reading
    assignments = stored.loc[stored["assessment"] == stored["question"], "question"].unique()
    known = {_CANVAS_ID.sub(r"\1", name): name for name in assignments}
    answers: pd.DataFrame = reading.answers
    ids = {name: known.get(_CANVAS_ID.sub(r"\1", name), name) for name in answers["question"].unique()}
    return _renamed(reading, {new: old for new, old in ids.items() if new != old}, "question", "assessment")


def _same_attempts(known: pd.DataFrame, attempts: pd.DataFrame) -> pd.DataFrame:
    """A few shared times prove nothing: two quizzes that close together are handed in together."""
    shared = known.merge(attempts.dropna())
    smaller = known.groupby("assessment")["student"].nunique().clip(upper=attempts["student"].nunique())
    students = shared.groupby("assessment")["student"].transform("nunique")
    return shared[2 * students > shared["assessment"].map(smaller).astype(float)]


def _by_marks(new: pd.DataFrame, gone: pd.DataFrame, *, timed: bool) -> dict[str, str]:
    """Question -> stored position, the best agreement first. Without times all must pair up, exactly."""
    shared = new.merge(gone, on=["student", "timestamp"], suffixes=("", "_stored"))
    shared["agrees"] = shared["mark"] == shared["mark_stored"]
    fits = shared.groupby(["question", "position_stored"], sort=False).agg(
        share=("agrees", "mean"), students=("student", "nunique"), marks=("mark", "nunique")
    )
    if timed:
        fits = fits[fits["share"] >= SHARE_THAT_AGREES]
    else:
        fits = fits[(fits["share"] == 1) & (fits["students"] >= _LEAST_STUDENTS)]
    pairs: dict[str, str] = {}
    for question, position in fits.sort_values(["share", "students"], ascending=False, kind="stable").index:
        if question not in pairs and position not in pairs.values():
            pairs[question] = position
    is_whole = len(pairs) == new["question"].nunique() == gone["position"].nunique()
    return pairs if timed or (is_whole and (fits["marks"] > 1).any()) else {}


def _renamed(reading: Reading, ids: dict[str, str], *columns: str) -> Reading:
    if not ids:
        return reading
    new, old = next(iter(ids.items()))
    note = f"Knew {counted(len(ids), 'question')} under an edited heading: {quoted(new)} is {quoted(old)}."
    answers: pd.DataFrame = reading.answers
    return replace(
        reading,
        answers=answers.replace(dict.fromkeys(columns, ids)),
        questions=None if reading.questions is None else reading.questions.replace({"question": ids}),
        inferred_maxima={
            ids.get(question, question): most for question, most in reading.inferred_maxima.items()
        },
        notes=[*reading.notes, note],
    )
