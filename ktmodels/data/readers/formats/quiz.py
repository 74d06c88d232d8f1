"""What the classroom exports share: a row for each student or attempt, and a column for each question.

This reads the marks, settles each question's maximum, and gives the quiz and its questions names that stay the
same when it is exported again.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ktmodels.data.form import QUESTION_COLUMNS, STARTED
from ktmodels.data.lists import join_list
from ktmodels.data.readers.containers.sheet import numbered
from ktmodels.data.readers.formats.blanks import BLANK, MARKED, UNMARKED, WITHDRAWN, meanings
from ktmodels.data.readers.formats.totals import Marks, check_totals
from ktmodels.data.readers.options import IGNORE
from ktmodels.data.readers.parts import QUESTION, TOTAL
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.tables.answers import in_data_form
from ktmodels.data.readers.values.numbers import parse_small_numbers
from ktmodels.data.readers.values.results import full_credit, read_marks
from ktmodels.data.readers.values.rows import Rows, are_few
from ktmodels.data.readers.values.times import read_times
from ktmodels.errors import UnusableFileError
from ktmodels.wording import counted, listed, quoted

# Exports round each mark to two places.
_TOLERANCE = 0.05

QUESTION_WORD = r"(?:q|qn|qu|question|item|problem|task|exercise|part|frage|aufgabe|pregunta|exercice)"

_POSITION = re.compile(
    rf"(?:untitled )?(?:{QUESTION_WORD}|no|[a-z])?[\s.#_-]*"
    r"(?:[0-9]+(?:[.,][0-9]+)?\s*\(?[a-z]{0,3}\)?)?[.:)]?",
    re.IGNORECASE,
)
_EXTENSIONS = re.compile(r"(?:\.(?:csv|tsv|txt|xlsx|xlsm|xls|ods|parquet|gz|zip))+$", re.IGNORECASE)
# What browsers and file managers add to a second copy, and Microsoft Forms to give the range of responses.
_COPY = re.compile(
    r"^copy of |(?: ?\([0-9]+(?:-[0-9]+)?\)|(?: -)? (?:copy|kopie|copie|copia)(?: [0-9])?)+$", re.I
)
_REPORT = re.compile(r"(?:-grades|-responses|_scores| (?:quiz )?student analysis report)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Question:
    """One question of a classroom export.

    marks: its column of marks, by line, named as in the sheet. A line that it lacks was never asked. In place of a
        mark, a cell can hold `BLANK` (left blank: no marks), `UNMARKED` (awaits marking, or never asked: no
        answer) or `WITHDRAWN` (excused: no answer, and an earlier export's mark is taken back).
    maximum: full credit, or NaN where each cell states it or it has to be inferred.
    responses: what the students answered, where the export shows that. An empty one that was marked 0 is a
        blank, unless the export shows no response for some that earned marks, as with pictures.
    concepts: as `join_list` writes them.
    options, key: the choices and the right answer, only where the file states them: never a student's words.
    empty: what a cell with neither a mark nor a response is: `UNMARKED`, or `BLANK` where the format has no other
        way to show a blank. `formats.blanks` then sets aside absentees, other versions and unmarked columns.
    """

    id: str
    assessment: str
    marks: pd.Series
    maximum: float = np.nan
    responses: pd.Series | None = None
    text: str = ""
    concepts: str = ""
    options: Sequence[str] = ()
    key: str = ""
    empty: str = UNMARKED


def numbers_in(cells: Sequence[str]) -> list[float]:
    """NaN for what is not a number."""
    return parse_small_numbers(pd.Series(cells, dtype="str")).tolist()


def attempt_times(rows: Rows) -> pd.Series:
    """NaT throughout where the export has no times, or writes them in a language that isn't known."""
    if "timestamp" in rows:
        return read_times(rows, optional=True)
    return pd.Series(pd.NaT, index=rows.lines, dtype="datetime64[us, UTC]")


def read_quiz(
    rows: Rows,
    people: pd.DataFrame,
    questions: Sequence[Question],
    *,
    total: float = np.nan,
    totals: pd.Series | None = None,
    handed_in: pd.Series | None = None,
    started: pd.Series | None = None,
) -> Reading:
    """Read the `questions` for the `rows`, whose `people` come from `identify`.

    total: what all the maxima add up to, if the export says.
    totals: by line, the file's own total or count of right answers, as its column of text. The marks must add
        up to it: see `formats.totals`. A column that it shows to be lost is read too, and an extra one is not.
    handed_in: by line, whether the attempt was handed in, if the export says. Otherwise it was if it has any mark
        or response. Only an attempt that was handed in has blanks.
    started: by line, when the attempt began, read as its time is. By this an attempt that was exported while in
        progress is known again once it is finished.
    """
    if not questions:
        raise UnusableFileError(
            f"{rows.sheet.name} has no question with marks. If it is a survey, make it a quiz whose "
            "questions have points; if marking is still to come, export it again afterwards."
        )
    if totals is not None:
        questions = _adding_up(rows, questions, totals)
    cells = _readable(rows, _cells(rows, questions))
    cells["class"] = people["class"].reindex(cells["line"]).array
    cells["meaning"] = meanings(rows, cells, pd.Series(dtype=bool) if handed_in is None else handed_in)
    cells.loc[cells["meaning"] != MARKED, ["number", "word"]] = np.nan
    cells["maximum"], inferred = _settle_maxima(rows, cells, total)
    cells["correct"] = full_credit(cells["number"], cells["maximum"]).fillna(cells["word"])
    cells, left_out = _with_blanks(rows, _without_worthless(rows, cells))
    times = attempt_times(rows)

    cells = cells.set_index("line")
    cells = cells.assign(student=people["student"].reindex(cells.index), timestamp=times.reindex(cells.index))
    is_answer = cells["correct"].notna() | (rows.options.keep_unanswered & ~(cells["maximum"] <= 0))
    cells, others = cells[is_answer], cells[~is_answer]
    rows.skip(rows.lines.difference(cells.index), "It has no marked answers.")
    answers = {
        **cells[["student", "question", "timestamp", "assessment"]],
        "correct": cells["correct"].astype("Int8" if rows.options.keep_unanswered else "int8"),
        "class": cells["class"].mask(cells["class"] == ""),
        "score": cells["number"],
        "max_score": cells["maximum"].where(cells["number"].notna()),
        "response": cells["response"].mask((cells["response"] == "") | (cells["meaning"] == BLANK)),
        "blank": (cells["meaning"] == BLANK) & cells["correct"].notna(),
        **({} if started is None else {STARTED: started.reindex(cells.index)}),
    }
    withdrawn = others[["student", "question", "assessment", "timestamp", "class"]].replace(
        {"class": {"": None}}
    )
    withdrawn["blank"] = (others["meaning"] != WITHDRAWN).array
    return rows.reading(
        "answers",
        answers=in_data_form(answers),
        questions=_described(questions, set(cells["question"])),
        students=people.loc[rows.lines].drop_duplicates("student").reset_index(drop=True),
        inferred_maxima=inferred,
        columns=_parts(questions, totals),
        withdrawn=withdrawn.reset_index(drop=True) if len(withdrawn) else None,
        blanks_left_out=left_out,
    )


def _parts(questions: Sequence[Question], totals: pd.Series | None) -> dict[str, str]:
    read = [own for question in questions for own in (question.marks, question.responses) if own is not None]
    parts = {str(cells.name): QUESTION for cells in read}
    return parts if totals is None else parts | {str(totals.name): TOTAL}


def _adding_up(rows: Rows, questions: Sequence[Question], totals: pd.Series) -> list[Question]:
    """The questions, mended as the `totals` show."""
    # Where questions are drawn from a bank, several share a column.
    columns: dict[str, list[pd.Series]] = {}
    for question in questions:
        columns.setdefault(str(question.marks.name or question.id), []).append(question.marks)
    cells = pd.DataFrame({name: pd.concat(parts).groupby(level=0).first() for name, parts in columns.items()})
    maxima = pd.Series({question.marks.name or question.id: question.maximum for question in questions})
    marks = Marks.of(cells.reindex(rows.lines).fillna(""), maxima)
    shown = [question.responses.name for question in questions if question.responses is not None]
    used = [*columns, *shown, *rows.mapping.values(), totals.name]
    spare = rows.sheet.cells.loc[rows.lines, ~rows.sheet.cells.columns.isin(used)]
    lost, extra = check_totals(rows, marks, totals, spare)
    quiz = questions[0].assessment
    return [
        *(question for question in questions if (question.marks.name or question.id) not in extra),
        *(Question(within_quiz(quiz, column), quiz, spare[column]) for column in lost),
    ]


def _cells(rows: Rows, questions: Sequence[Question]) -> pd.DataFrame:
    """One row for each student's mark on each question, in reading order."""
    described = pd.DataFrame(
        [(each.id, each.assessment, each.marks.name, each.maximum, each.empty) for each in questions],
        columns=["question", "assessment", "column", "stated", "empty"],
    )
    stacked = pd.concat([question.marks for question in questions])
    responses = pd.concat(
        pd.Series(question.responses, dtype="str").reindex(question.marks.index) for question in questions
    )
    cells = described.take(np.repeat(np.arange(len(questions)), [len(each.marks) for each in questions]))
    cells = cells.assign(
        line=stacked.index,
        cell=stacked.array,
        response=responses.array,
        place=rows.lines.get_indexer(stacked.index),
    )
    cells = cells[cells["place"] >= 0].sort_values("place", kind="stable", ignore_index=True)
    cells = cells.join(read_marks(cells["cell"]))
    silent = cells["response"] == ""
    # An export shows no response for some kinds of answer, such as a picture or a click on one.
    unshown = (silent & (cells["number"] > 0)).groupby(cells["question"]).transform("any")
    return cells.assign(
        maximum=cells["maximum"].fillna(cells["stated"]),
        response=cells["response"].fillna(""),
        silent=silent & ~unshown,
    )


def _readable(rows: Rows, cells: pd.DataFrame) -> pd.DataFrame:
    bad = cells[cells["number"].isna() & cells["word"].isna() & ~cells["blank"]]
    if bad.empty:
        return cells
    line, column, cell = bad.iloc[0][["line", "column", "cell"]]
    fault = f"{rows.at(line)}, column {quoted(column)}: {quoted(cell)} is not a mark"
    if not are_few(len(bad), int((~cells["blank"]).sum())):
        raise UnusableFileError(
            f"{rows.sheet.name}, {fault} ({counted(len(bad), 'such cell')}). Write marks as numbers. If the "
            "cells hold the answers that students chose, add a row named KEY with the right answers."
        )
    rows.notes.append(f"On {fault}. Took {counted(len(bad), 'such cell')} for no answer.")
    return cells


def _without_worthless(rows: Rows, cells: pd.DataFrame) -> pd.DataFrame:
    """A question that is worth nothing is withdrawn: that is how a teacher voids one."""
    if (worthless := cells["maximum"] <= 0).any():
        names = cells.loc[worthless, "question"].unique()
        rows.notes.append(f"Left out {listed(names, most=5)}, worth no points.")
    if (extra := (cells["number"] > cells["maximum"]) & ~worthless).any():
        line, cell = cells.loc[extra.idxmax(), ["line", "cell"]]
        rows.notes.append(
            f"Counted {counted(int(extra.sum()), 'score')} above the maximum as full credit, such as "
            f"{quoted(cell)} on {rows.at(line)}."
        )
    return cells.assign(
        correct=cells["correct"].mask(worthless), meaning=cells["meaning"].mask(worthless, WITHDRAWN)
    )


def _with_blanks(rows: Rows, cells: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Give each blank no marks, unless blanks are to be left out. Also returns how many were."""
    blank = cells["meaning"] == BLANK
    if rows.options.blanks == IGNORE:
        return cells, int(blank.sum())
    # A cell such as "3/5" gives its own maximum, which an empty one lacks.
    maxima = cells["maximum"].fillna(cells.groupby("question")["maximum"].transform("max"))
    scores = cells["number"].mask(blank & maxima.notna(), 0)
    return cells.assign(correct=cells["correct"].mask(blank, 0), number=scores, maximum=maxima), 0


def _described(questions: Sequence[Question], answered: set[str]) -> pd.DataFrame:
    table = [
        (question.id, question.concepts, question.text, join_list(question.options), question.key)
        for question in questions
        if question.id in answered
    ]
    described = pd.DataFrame(table, columns=list(QUESTION_COLUMNS), dtype="str")
    return described.drop_duplicates("question", ignore_index=True)


def _settle_maxima(rows: Rows, cells: pd.DataFrame, total: float) -> tuple[pd.Series, dict[str, float]]:
    """Each cell's maximum, and question -> maximum for those that had to be inferred."""
    chosen = _chosen_maxima(rows, cells)
    maxima = cells["question"].map(chosen).astype(float).fillna(cells["maximum"])
    maxima = maxima.fillna(rows.options.max_score or math.nan)
    lacking = cells[maxima.isna() & cells["number"].notna()]
    if lacking.empty:
        return maxima, {}
    highest = lacking.groupby("question")["number"].max().clip(lower=0)
    highest = highest.reindex(cells["question"].unique()).dropna()
    stated = maxima.groupby(cells["question"]).max().sum()
    inferred = _estimated_maxima(highest, total - stated)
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


def _chosen_maxima(rows: Rows, cells: pd.DataFrame) -> dict[str, float]:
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


def _estimated_maxima(highest: pd.Series, total: float) -> pd.Series:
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


def file_stem(name: str) -> str:
    """Return a file's `name` without its extensions, and without what browsers and exporters add to it."""
    stem = _COPY.sub("", _EXTENSIONS.sub("", name))
    return _REPORT.sub("", stem).strip() or name


def quiz_name(rows: Rows, title: str = "") -> str:
    """The user's choice, else the title that the export gives, else the file's name."""
    if chosen := (rows.options.assessment or "").strip():
        return chosen
    name = title or file_stem(rows.sheet.name)
    rows.notes.append(
        f"Named the quiz {quoted(name)}. A later export of it needs the same name, "
        "and another quiz another name."
    )
    return name


def within_quiz(quiz: str, position: str) -> str:
    """Return the id of a question that is known only by its `position` in `quiz`."""
    return f"{quiz} / {position}"


def quiz_of(question: str) -> str:
    """Return the quiz whose name a `question`'s id starts with, or "" where it has none."""
    return question.rpartition(within_quiz("", ""))[0]


def ending_of(question: str) -> str:
    """Return the last part of a `question`'s id, which is all of it where no quiz's name comes first."""
    return question.rpartition(within_quiz("", ""))[2]


def worded_ids(quiz: str, texts: Sequence[str]) -> list[str]:
    """A question is its text, unless that only gives its place ("Question 3"), or others share it."""
    counts = Counter(texts)
    return [
        within_quiz(quiz, name) if counts[text] > 1 or _POSITION.fullmatch(text) else text
        for text, name in zip(texts, numbered([text or "Question" for text in texts]), strict=True)
    ]
