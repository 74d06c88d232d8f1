"""Which of a course's quizzes an export belongs to.

Its name mostly comes from a file's name, so one quiz can arrive under two names, and two quizzes under one.
"""

from dataclasses import replace
from itertools import count

import pandas as pd

from ktmodels.data.identity import ANOTHER_QUIZ, NEW, REGRADE, REPEATS
from ktmodels.data.readers import Reading
from ktmodels.data.readers.formats.quiz_names import within_quiz
from ktmodels.errors import AmbiguityError
from ktmodels.wording import quoted

_SAME_ROW = ["student", "position", "timestamp"]
_SHARE_THAT_OVERLAPS = 0.5
_SHARE_THAT_AGREES = 0.9


def place_quiz(stored: pd.DataFrame | None, reading: Reading, repeats: str | None) -> Reading:
    """The reading, under the name that its quiz has in the course. A long-form file is never changed."""
    answers: pd.DataFrame = reading.answers
    if stored is None or "assessment" not in stored or reading.mapping or "assessment" not in answers:
        return reading
    if answers["assessment"].nunique() != 1:
        return reading
    own, known = _positions(answers), _positions(stored.dropna(subset="assessment"))
    name = own["assessment"].iloc[0]
    has_clock = (own["timestamp"] > own["timestamp"].dt.floor("D")).any()
    twin = _twin(own, known, agreeing=not has_clock)

    if twin == name:
        return reading
    if twin and not has_clock and repeats is None:
        question = (
            f"{reading.name} has nearly the same results as the quiz {quoted(twin)}. Is it that quiz again?"
        )
        raise _asking(question, REGRADE, ANOTHER_QUIZ)
    if twin and (has_clock or repeats == REGRADE):
        return _renamed(
            reading, name, twin, f"It is another export of the quiz {quoted(twin)}, and updates it."
        )

    namesake = known[known["assessment"] == name]
    if not namesake["student"].isin(own["student"]).any():
        return reading
    if repeats is None and own["position"].isin(namesake["position"]).any():
        question = f"These students already have results for a quiz called {quoted(name)}. What does {reading.name} hold?"
        raise _asking(question, NEW, *([] if has_clock else [REGRADE]), ANOTHER_QUIZ)
    if repeats in (NEW, REGRADE):
        return reading
    taken = set(known["assessment"].unique())
    free = next(f"{name} ({number})" for number in count(2) if f"{name} ({number})" not in taken)
    return _renamed(reading, name, free, f"Another quiz has the same name, so this one is {quoted(free)}.")


def _positions(answers: pd.DataFrame) -> pd.DataFrame:
    """With each question's `position`: its id without the quiz's name."""
    table = answers.reindex(columns=["assessment", "student", "question", "timestamp", "correct"])
    ids = table[["assessment", "question"]].drop_duplicates()
    ids["position"] = [question.removeprefix(within_quiz(quiz, "")) for quiz, question in ids.to_numpy()]
    times = pd.to_datetime(table["timestamp"], utc=True).dt.as_unit("us")
    return table.assign(timestamp=times).merge(ids.astype("str"))


def _twin(own: pd.DataFrame, known: pd.DataFrame, *, agreeing: bool) -> str | None:
    """The quiz that holds most of the same rows. Without times of day, their results must agree too."""
    own, known = own.drop_duplicates(_SAME_ROW), known.drop_duplicates(["assessment", *_SAME_ROW])
    shared = own.merge(known, on=_SAME_ROW, suffixes=("_own", ""))
    quizzes = (shared["correct_own"] == shared["correct"]).groupby(shared["assessment"]).agg(["size", "mean"])
    smaller = known["assessment"].value_counts().clip(upper=len(own)).reindex(quizzes.index)
    alike = quizzes[quizzes["size"] >= _SHARE_THAT_OVERLAPS * smaller]
    if agreeing:
        alike = alike[alike["mean"] >= _SHARE_THAT_AGREES]
    name = own["assessment"].iloc[0]
    return name if name in alike.index else alike["size"].idxmax() if len(alike) else None


def _asking(question: str, *replies: str) -> AmbiguityError:
    return AmbiguityError(question, option="repeats", choices={reply: REPEATS[reply] for reply in replies})


def _renamed(reading: Reading, old: str, new: str, note: str) -> Reading:
    def moved(table: pd.DataFrame) -> pd.DataFrame:
        ids, prefix = table["question"], within_quiz(old, "")
        return table.assign(
            question=ids.mask(ids.str.startswith(prefix), within_quiz(new, "") + ids.str[len(prefix) :])
        )

    questions = None if reading.questions is None else moved(reading.questions)
    answers = moved(reading.answers).assign(assessment=new)
    return replace(reading, answers=answers, questions=questions, notes=[*reading.notes, note])
