"""Knowing a quiz or a question again after a student's name was struck from its id.

The course keeps no trace of the name, so a later file is matched by the rest of the id, and by who answered when.
Without this, its answers would be stored twice.
"""

import re

import pandas as pd

from ktmodels.data.coding import decoded
from ktmodels.data.matching.answers import ANOTHER_QUIZ, NEW, REGRADE, REPEATS
from ktmodels.data.matching.quizzes import (
    SHARE_THAT_AGREES,
    as_quiz,
    has_clock,
    is_one_export,
    times_of,
)
from ktmodels.data.mentions import STRUCK
from ktmodels.data.readers import Reading
from ktmodels.data.readers.formats.quiz import ending_of, within_quiz
from ktmodels.errors import AmbiguityError
from ktmodels.wording import quoted

# It keeps two ids apart that became the same.
_NUMBER = re.compile(r" \([0-9]+\)$")


def with_struck_ids(stored: pd.DataFrame | None, reading: Reading, repeats: str | None) -> Reading:
    """Return `reading` under the ids that its questions and quizzes now have among the coded `stored` answers.

    `repeats` is a key of `REPEATS`. Where no times of day tell, an `AmbiguityError` asks for it.
    """
    if stored is None:
        return reading
    reading = reading.renamed(question=_stored_ids(stored, reading, "question", repeats))
    for given, quiz in _stored_ids(stored, reading, "assessment", repeats).items():
        reading = as_quiz(
            reading, given, quiz, f"Its answers are stored with those of the quiz {quoted(quiz)}."
        )
    return reading


def _stored_ids(stored: pd.DataFrame, reading: Reading, column: str, repeats: str | None) -> dict[str, str]:
    answers = reading.coded_answers
    if column not in stored or column not in answers or (pairs := _alike(stored, answers, column)).empty:
        return {}
    own, known = _rows(answers, column, pairs["given"]), _rows(stored, column, pairs["id"])
    shared = own.rename(columns={"id": "given"}).merge(pairs).merge(known, on=[*known.columns.drop("mark")])
    if shared.empty:
        return {}
    fits = (
        (shared["mark_x"] == shared["mark_y"])
        .groupby([shared["given"], shared["id"]])
        .agg(rows="size", agreement="mean")
        .reset_index()
    )
    sizes = (fits[name].map(rows["id"].value_counts()) for name, rows in (("given", own), ("id", known)))
    fits = fits[2 * fits["rows"] >= pd.concat(sizes, axis=1).min(axis=1)]
    # Exports number their questions alike, so the same students and questions say little there.
    is_of_a_log = column == "assessment" and not is_one_export(reading)
    ids: dict[str, str] = {}
    fits = fits.assign(length=fits["id"].str.len()).sort_values(
        ["agreement", "length", "rows"], ascending=False
    )
    for given, struck, agreement in fits[["given", "id", "agreement"]].to_numpy():
        if given in ids or struck in ids.values():
            continue
        if not has_clock(own[own["id"] == given]):
            has_words = _NUMBER.sub("", struck) != STRUCK
            is_alone = (fits["given"] == given).sum() == 1
            is_likely = agreement >= SHARE_THAT_AGREES or (is_alone and (has_words or is_of_a_log))
            if repeats in (NEW, ANOTHER_QUIZ) or not is_likely:
                continue
            if repeats is None and not (has_words and agreement == 1):
                other = ANOTHER_QUIZ if is_one_export(reading) else NEW
                raise AmbiguityError(
                    f"{quoted(given)} in {reading.name} may be {quoted(struck)}, which lost a student's name. "
                    "Are these its answers again?",
                    option="repeats",
                    choices={reply: REPEATS[reply] for reply in (REGRADE, other)},
                )
        ids[given] = struck
    return ids


def _alike(stored: pd.DataFrame, answers: pd.DataFrame, column: str) -> pd.DataFrame:
    """`given, id`: each id of a file that the course lacks, with each stored one that it could have become."""
    known = stored[column].cat.categories
    struck = known[known.str.contains(STRUCK, regex=False)].tolist()
    if column == "question":  # One that only starts with its quiz's name follows that quiz.
        struck = [each for each in struck if STRUCK in ending_of(each)]
    new = answers[column].cat.categories.difference(known).tolist() if struck else []
    pairs = []
    for each in struck:
        for form in dict.fromkeys([each, _NUMBER.sub("", each)]):
            pattern = re.compile(".+".join(map(re.escape, form.split(STRUCK))), re.DOTALL)
            pairs += [(given, each) for given in filter(pattern.fullmatch, new)]
    return pd.DataFrame(pairs, columns=["given", "id"], dtype="str").drop_duplicates()


def _rows(answers: pd.DataFrame, column: str, ids: pd.Series) -> pd.DataFrame:
    """`id, student, timestamp, position, mark`. A position is a question's id without its quiz's name."""
    own = decoded(answers[answers[column].isin(ids)])
    positions = [
        "" if question == each else question.removeprefix(within_quiz(each, ""))
        for each, question in zip(own[column].tolist(), own["question"].tolist(), strict=True)
    ]
    marks = own.reindex(columns=["score"])["score"].fillna(own["correct"])
    rows = own[["student"]].assign(id=own[column], timestamp=times_of(own), position=positions)
    return rows.assign(mark=marks).drop_duplicates([*rows])
