"""Which of a course's quizzes an export belongs to, and which of that quiz's questions it holds.

A quiz's name mostly comes from a file's name, so one quiz can arrive under two names, and two quizzes under one.
A question whose heading was edited between two exports keeps its id, and so its answers.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import count

import pandas as pd

from ktmodels.data.coding import decoded
from ktmodels.data.form import STARTED
from ktmodels.data.matching.answers import ANOTHER_QUIZ, NEW, REGRADE, REPEATS
from ktmodels.data.mentions import STRUCK, without_names
from ktmodels.data.readers import Reading
from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.formats.quiz import ending_of, quiz_of, within_quiz
from ktmodels.data.readers.values.results import full_credit
from ktmodels.errors import AmbiguityError
from ktmodels.wording import counted, listed, quoted

_SAME_ROW = ["student", "position", "timestamp"]
_SHARE_THAT_OVERLAPS = 0.5
SHARE_THAT_AGREES = 0.9
_FOR_OTHER_STUDENTS = {NEW: "The same quiz, sat by other students", ANOTHER_QUIZ: REPEATS[ANOTHER_QUIZ]}

_CANVAS_ID = re.compile(r".*\(([0-9]+)\)", re.DOTALL)
# Without times of day, fewer students' marks could be equal by chance.
_LEAST_STUDENTS = 8


def related_answers(stored: pd.DataFrame | None, reading: Reading) -> pd.DataFrame | None:
    """Return, as text, the coded `stored` answers that could bear on `reading`. A long-form file has None.

    They are the whole quizzes that it could be a copy of or that are named like it, the answers to its own
    questions, and gradebook assignments.
    """
    if stored is None or (reading.mapping and not reading.inferred_maxima):
        return None
    answers: pd.DataFrame = reading.answers
    # A gradebook's questions are its assessments, and may have been renamed.
    both = stored["assessment"].cat.categories if "assessment" in stored else []
    related = stored["question"].isin([*answers["question"].unique(), *both])
    if "assessment" in stored and is_one_export(reading):
        quizzes = stored["assessment"]
        sat = quizzes[_could_be_repeated(stored, answers)].dropna().unique()
        names = quizzes.cat.categories
        related |= quizzes.isin([*sat, *names[names.str.startswith(answers["assessment"].iloc[0])]])
    return _as_finished(decoded(stored[related]), answers)


def _could_be_repeated(stored: pd.DataFrame, answers: pd.DataFrame) -> pd.Series:
    """Which coded `stored` answers are of a file's students, and have one of its times.

    Where neither has a time, the question's id must end like one of the file's.
    """
    own, times = times_of(answers), times_of(stored)
    moments = pd.concat([own, answers.get(STARTED)]).dropna().unique()
    is_then = times.isin(moments)
    if STARTED in stored:
        is_then |= stored[STARTED].isin(moments)
    if own.hasnans:
        known, given = stored["question"].cat.categories, answers["question"].unique()
        endings = set(map(ending_of, given))
        is_then |= times.isna() & stored["question"].isin(
            [q for q in known.tolist() if ending_of(q) in endings]
        )
    return is_then & stored["student"].isin(answers["student"].unique())


def _as_finished(stored: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Give each `stored` attempt the time that it has among a file's `answers`, which know it by its start."""
    if STARTED not in answers or "timestamp" not in answers or "timestamp" not in stored:
        return stored
    ends = answers.groupby(["student", STARTED])["timestamp"].max()
    begun = stored[STARTED].fillna(stored["timestamp"]) if STARTED in stored else stored["timestamp"]
    times = ends.reindex(pd.MultiIndex.from_arrays([stored["student"], begun])).set_axis(stored.index)
    return stored.assign(timestamp=times.fillna(stored["timestamp"]))


def place_quiz(stored: pd.DataFrame | None, reading: Reading, repeats: str | None) -> Reading:
    """Return `reading` under the name that its quiz has among the `stored` answers.

    `repeats` is a key of `REPEATS`. Where it is needed and not given, an `AmbiguityError` asks for it. A
    long-form file is never changed.
    """
    if stored is None or "assessment" not in stored or not is_one_export(reading):
        return reading
    own, known = _with_positions(reading.answers), _with_positions(stored.dropna(subset="assessment"))
    name, timed = own["assessment"].iloc[0], has_clock(own)
    twin, agreement = _twin(own, known, agreeing=not timed)
    if twin is None or (repeats == ANOTHER_QUIZ and not timed):
        return _among_namesakes(reading, own, known, repeats)
    if twin == name:
        if repeats is None and agreement < 1 and own["timestamp"].isna().all():
            raise _asking_what_it_holds(reading, name)
        return reading
    if not timed and repeats is None:
        raise AmbiguityError(
            f"{reading.name} has nearly the same results as the quiz {quoted(twin)}. Is it that quiz again?",
            option="repeats",
            choices={reply: REPEATS[reply] for reply in (REGRADE, ANOTHER_QUIZ)},
        )
    if timed or repeats == REGRADE:
        return as_quiz(
            reading, name, twin, f"It is another export of the quiz {quoted(twin)}, and updates it."
        )
    return _among_namesakes(reading, own, known, repeats)


def with_known_maxima(stored: pd.DataFrame | None, reading: Reading) -> Reading:
    """Return `reading` with each inferred maximum raised to a higher one that the `stored` answers have."""
    if stored is None or "max_score" not in stored or not reading.inferred_maxima:
        return reading
    inferred = pd.Series(reading.inferred_maxima)
    known = stored[stored["question"].isin(inferred.index)].groupby("question")["max_score"].last()
    known, notes = known.reindex(inferred.index), list(reading.notes)
    if (raised := known > inferred).any():
        notes.append(
            f"Kept the higher maximum that the course has for {listed(known.index[raised], most=5)}."
        )
    if (beaten := known < inferred).any():
        notes.append(
            f"Earlier answers to {listed(known.index[beaten], most=5)} were marked out of less. If this file "
            "does not hold them all, import their file again with the right maximum."
        )
    answers: pd.DataFrame = reading.answers
    maxima = answers["question"].map(known[raised]).astype(float).where(answers["score"].notna())
    correct = full_credit(answers["score"], maxima).fillna(answers["correct"]).astype("int8")
    answers = answers.assign(correct=correct, max_score=maxima.fillna(answers["max_score"]))
    return replace(reading, answers=answers, notes=notes)


def _among_namesakes(
    reading: Reading, own: pd.DataFrame, known: pd.DataFrame, repeats: str | None
) -> Reading:
    """For a file that is no copy of a known quiz, but may have the name of one, or of several."""
    name, taken = own["assessment"].iloc[0], list(known["assessment"].unique())
    family = _family(name, taken)
    if not family:
        return reading
    alike = known[known["assessment"].isin(family) & known["position"].isin(own["position"])]
    if alike.empty or repeats == ANOTHER_QUIZ:
        free = free_name(name, taken)
        return as_quiz(reading, name, free, f"Another quiz has the same name, so this one is {quoted(free)}.")

    same_students = alike[alike["student"].isin(own["student"])]
    if repeats is None and not same_students.empty:
        raise _asking_what_it_holds(reading, name)
    quiz = (alike if same_students.empty else same_students)["assessment"].iloc[-1]
    if repeats is None and _has_other_questions(reading, own, known[known["assessment"] == quiz]):
        raise AmbiguityError(
            f"{reading.name} has the name of the quiz {quoted(quiz)}, but other students, and not quite the "
            "same questions or maxima. Which is it?",
            option="repeats",
            choices=_FOR_OTHER_STUDENTS,
        )
    if repeats == REGRADE and not (shared := _overlaps(own, alike, ["student", "position"])).empty:
        quiz = shared["mean"][::-1].idxmax()
        reading = _at_stored_times(reading, known[known["assessment"] == quiz])
    return as_quiz(reading, name, quiz, f"Its answers are stored with those of the quiz {quoted(quiz)}.")


def free_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, with a number after it if it is `taken`."""
    numbered = (f"{name} ({number})" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def kept_apart(names: Mapping[str, str]) -> dict[str, str]:
    """Return these new `names`, by their old ones, with numbers where two would become the same."""
    taken, apart = {*names, ""}, dict(names)
    for old, new in names.items():
        if new != old:
            apart[old] = free_name(new, taken)
            taken.add(apart[old])
    return apart


def _family(name: str, quizzes: Collection[str]) -> list[str]:
    return [quiz for quiz in quizzes if re.fullmatch(rf"{re.escape(name)}(?: \([0-9]+\))?", quiz)]


def without_student_names(
    roster: pd.DataFrame, stored: pd.DataFrame | None, questions: Callable[[], pd.DataFrame], reading: Reading
) -> Reading:
    """Return `reading`, an export of one quiz, with no student's name in that quiz's.

    roster: the course's `student, name, class`.
    stored: its coded answers, by which a later export finds the same quiz, and another student's file another.
    questions: gives its questions, whose ids no new quiz may take.
    """
    answers: pd.DataFrame = reading.answers
    name, sitters = answers["assessment"].iloc[0], answers["student"].unique()
    unnamed = pd.DataFrame({"student": sitters, "name": "", "class": ""})
    people = pd.concat([roster, unnamed if reading.students is None else reading.students])
    if (struck := without_names(name, people, sitters)) == name:
        return reading
    taken, sat = {*map(quiz_of, questions()["question"])}, []
    if stored is not None and "assessment" in stored:
        taken.update(stored["assessment"].cat.categories)
        sat = stored.loc[stored["student"].isin(sitters), "assessment"].dropna().unique().tolist()
    new = next(iter(_family(struck, sat)), None) or free_name(struck, taken)
    prefix = within_quiz(name, "")
    nameless = {
        each: within_quiz(new, each.removeprefix(prefix)) for each in sitters if each.startswith(prefix)
    }
    note = f"A quiz is not named after a student, so this one is stored as {quoted(new)}."
    return as_quiz(reading.renamed(student=nameless), name, new, note)


def is_one_export(reading: Reading) -> bool:
    """Whether it holds one named quiz, in a format whose ids are the reader's own making."""
    answers: pd.DataFrame = reading.answers
    return not reading.mapping and "assessment" in answers and answers["assessment"].nunique() == 1


def _with_positions(answers: pd.DataFrame) -> pd.DataFrame:
    """With each question's `position`, its id without the quiz's name, and each answer's `mark`."""
    table = answers.reindex(columns=["assessment", "student", "question", "timestamp", "score", "max_score"])
    pair = table.groupby(["assessment", "question"], sort=False, dropna=False).ngroup()
    ids = table.loc[~pair.duplicated(), ["assessment", "question"]].to_numpy()
    positions = pd.array(
        [question.removeprefix(within_quiz(quiz, "")) for quiz, question in ids], dtype="str"
    )
    marks = table["score"].fillna(answers["correct"])
    table = table.assign(timestamp=times_of(table), mark=marks, position=positions.take(pair.to_numpy()))
    return table.reset_index(drop=True)


def times_of(answers: pd.DataFrame) -> pd.Series:
    times = answers.get("timestamp", pd.Series(pd.NaT, answers.index, name="timestamp"))
    return pd.to_datetime(times, utc=True, cache=False).dt.as_unit("us")


def has_clock(own: pd.DataFrame) -> bool:
    """Whether its times identify it. One time for a whole class is a lesson's, and may be shared."""
    times = own["timestamp"]
    return bool((times > times.dt.floor("D")).any() and times.nunique() >= min(own["student"].nunique(), 2))


def _overlaps(own: pd.DataFrame, known: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """By quiz, oldest first: how many rows it shares (`size`), and the share that agrees (`mean`)."""
    own, known = own.drop_duplicates(keys), known.drop_duplicates(["assessment", *keys])
    shared = known.merge(own, on=keys, suffixes=("", "_own"))
    return (
        (shared["mark_own"] == shared["mark"]).groupby(shared["assessment"], sort=False).agg(["size", "mean"])
    )


def _twin(own: pd.DataFrame, known: pd.DataFrame, *, agreeing: bool) -> tuple[str | None, float]:
    """The quiz that holds most of the same rows, and the share that agrees: high, if `agreeing`."""
    quizzes = _overlaps(own, known, _SAME_ROW)
    rows = known.drop_duplicates(["assessment", *_SAME_ROW])["assessment"].value_counts()
    smaller = rows.clip(upper=len(own.drop_duplicates(_SAME_ROW))).reindex(quizzes.index)
    alike = quizzes[quizzes["size"] >= _SHARE_THAT_OVERLAPS * smaller]
    if agreeing:
        alike = alike[alike["mean"] >= SHARE_THAT_AGREES]
    if alike.empty:
        return None, 0.0
    name = own["assessment"].iloc[0]
    twin = name if name in alike.index else (alike["size"] * (1 + alike["mean"])).idxmax()
    return twin, alike.at[twin, "mean"]


def _has_other_questions(reading: Reading, own: pd.DataFrame, quiz: pd.DataFrame) -> bool:
    own_maxima, maxima = (table.groupby("position")["max_score"].max() for table in (own, quiz))
    if set(own_maxima.index) != set(maxima.index):
        return True
    return not reading.inferred_maxima and bool(((own_maxima - maxima).abs() > 0).any())


def _at_stored_times(reading: Reading, quiz: pd.DataFrame) -> Reading:
    """A regrade whose times were added, dropped or cut short by a spreadsheet still is the same attempts."""
    answers: pd.DataFrame = reading.answers
    cells = pd.concat({"answers": answers, "withdrawn": reading.withdrawn})
    times = times_of(cells)
    stored = quiz.sort_values("timestamp").groupby("student")["timestamp"].unique()
    for student, own in times.groupby(cells["student"]):
        attempts, order = pd.factorize(own, sort=True, use_na_sentinel=False)
        if student in stored and len(stored[student]) == len(order):
            times.loc[own.index] = stored[student][attempts]
    answers = answers.assign(timestamp=times["answers"])
    return replace(
        reading,
        answers=answers if answers["timestamp"].notna().any() else answers.drop(columns="timestamp"),
        withdrawn=None
        if reading.withdrawn is None
        else reading.withdrawn.assign(timestamp=times["withdrawn"]),
    )


def _asking_what_it_holds(reading: Reading, name: str) -> AmbiguityError:
    return AmbiguityError(
        f"These students already have results for a quiz called {quoted(name)}. "
        f"What does {reading.name} hold?",
        option="repeats",
        choices=REPEATS,
    )


def _questions_of(reading: Reading) -> list[str]:
    """Also those whose marks are all withdrawn."""
    tables = [table["question"] for table in (reading.answers, reading.withdrawn) if table is not None]
    return pd.concat(tables).unique().tolist()


def as_quiz(reading: Reading, old: str, new: str, note: str) -> Reading:
    prefix = within_quiz(old, "")
    ids = {
        question: within_quiz(new, question.removeprefix(prefix))
        for question in _questions_of(reading)
        if question.startswith(prefix)
    }
    return replace(reading.renamed(question=ids, assessment={old: new}), notes=[*reading.notes, note])


def with_stored_questions(stored: pd.DataFrame | None, reading: Reading) -> Reading:
    """Return `reading`, an export of one quiz, with each reworded question under its `stored` id.

    A question counts as reworded if the same attempts have the same marks on it.
    """
    if stored is None or "assessment" not in stored or not is_one_export(reading):
        return reading
    own = _with_positions(reading.answers)
    name, timed = own["assessment"].iloc[0], has_clock(own)
    attempts = own[["student", "timestamp"]].drop_duplicates()
    quizzes = (
        stored.loc[times_of(stored).isin(attempts["timestamp"]), "assessment"].dropna() if timed else [name]
    )
    known = _with_positions(stored[stored["assessment"].isin(quizzes)])
    known = _same_attempts(known, attempts) if timed else known.merge(attempts)
    present = [question.removeprefix(within_quiz(name, "")) for question in _questions_of(reading)]
    gone, new = known[~known["position"].isin(present)], own[~own["position"].isin(known["position"])]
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
    return _with_stored_ids(
        reading, {question: ids[position] for question, position in pairs.items()}, "question"
    )


def with_stored_assignments(stored: pd.DataFrame | None, reading: Reading) -> Reading:
    """Return `reading`, a gradebook, with each renamed assignment under its `stored` name.

    A renamed assignment keeps the number in its brackets.
    """
    if stored is None or "assessment" not in stored:
        return reading
    assignments = stored.loc[stored["assessment"] == stored["question"], "question"].unique()
    known = {_CANVAS_ID.sub(r"\1", name): name for name in assignments}
    ids = {name: known.get(_CANVAS_ID.sub(r"\1", name), name) for name in _questions_of(reading)}
    reading = _with_stored_ids(
        reading, {new: old for new, old in ids.items() if new != old}, "question", "assessment"
    )
    if (questions := reading.questions) is None:
        return reading
    # A title that lost a student's name must not get it back.
    is_struck = questions["question"].str.contains(STRUCK, regex=False)
    titles = questions["text"].mask(is_struck, questions["question"].map(assignment_title))
    return replace(reading, questions=questions.assign(text=titles))


def assignment_title(assignment: str) -> str:
    """Return the id of a gradebook's `assignment` without its number. That is its question's text."""
    return assignment.rpartition("(")[0].strip() if _CANVAS_ID.fullmatch(assignment) else assignment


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


def _with_stored_ids(reading: Reading, ids: dict[str, str], *columns: str) -> Reading:
    if not ids:
        return reading
    new, old = next(iter(ids.items()))
    note = f"Knew {counted(len(ids), 'question')} under an edited heading: {quoted(new)} is {quoted(old)}."
    return replace(reading.renamed(**dict.fromkeys(columns, ids)), notes=[*reading.notes, note])
