"""A teacher's own sheet: a row for each student, and a column of marks or choices for each question."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ktmodels.data.form import CONCEPT_SEPARATOR
from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.formats import teacher_columns
from ktmodels.data.readers.formats.columns import export_rows
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.formats.quiz import Question, numbers_in, read_marks, read_quiz
from ktmodels.data.readers.formats.quiz_names import file_stem, quiz_name, within_quiz
from ktmodels.data.readers.formats.teacher_columns import is_header as is_header
from ktmodels.data.readers.formats.teacher_rows import KEY, MAXIMA, TOPICS
from ktmodels.data.readers.formats.teacher_scheme import (
    YES_AND_NO,
    Scheme,
    skip_rows_without_marks,
    take_computed_rows,
    take_labelled_rows,
)
from ktmodels.data.readers.marks import NO_ANSWER_WORDS, TICKS, label_of
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.roster import full_names
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.tags import names_in
from ktmodels.wording import listed

_NUMBER, _UNIT = r"([0-9]+(?:[.,][0-9]+)?)", r"(?:marks?|points?|pts?)"
_MAXIMUM_IN_HEADER = re.compile(
    rf"(?:/|out of|max\.?:?) ?{_NUMBER} ?{_UNIT}?[)\]]?$|[(\[]{_NUMBER} ?{_UNIT}?[)\]]$| {_NUMBER} ?{_UNIT}$"
)
_DEFAULT_TITLE = re.compile(r"(?:sheet|feuille?|tabelle|hoja|foglio|planilha|blad) ?1?|data|", re.IGNORECASE)
_LEAST_WORDS_OF_A_TEXT = 4
_EITHER = re.compile(r"[a-h](?:(?: or | ?/ ?)[a-h])+")
_ALL_RIGHT = (
    "No answer is wrong, and an empty cell is no answer. If empty means wrong here, fill those cells with 0."
)


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    sheet = _with_crosses(sheet)
    rows = export_rows(sheet, options, teacher_columns.person_columns(sheet))
    candidates = teacher_columns.possible_questions(sheet, list(rows.mapping.values()))
    scheme = take_labelled_rows(rows, candidates)
    columns = _question_columns(rows, candidates, scheme)
    marks = skip_rows_without_marks(rows, columns, scheme)
    take_computed_rows(rows, marks, scheme)
    columns = [column for column in columns if not _is_total(column, marks.loc[rows.lines])]
    if unused := [column for column in sheet.cells if column not in (*columns, *rows.mapping.values())]:
        rows.notes.append(f"Left out the column{'s' * (len(unused) > 1)} {listed(unused)}.")

    quiz = quiz_name(rows, _title(sheet))
    given = {role: scheme.get(role, pd.Series("", index=columns)) for role in (MAXIMA, KEY, TOPICS)}
    maxima = read_marks(given[MAXIMA][columns].reset_index(drop=True))
    stated = maxima["number"].fillna(maxima["maximum"]).fillna(pd.Series(_maxima_in_headers(sheet, columns)))
    questions = [
        _question(sheet.cells[column], quiz, maximum, given[KEY][column], given[TOPICS][column])
        for column, maximum in zip(columns, stated, strict=True)
    ]
    if unmatched := [
        column
        for column, question in zip(columns, questions, strict=True)
        if given[KEY][column] and set(question.marks[rows.lines]) - {""} == {"0"}
    ]:
        rows.notes.append(f"Nobody gave the key's answer to {listed(unmatched, most=5)}. Check the key.")
    reading = read_quiz(rows, identify(rows, retakes=_is_running_record(rows)), questions)
    answers: pd.DataFrame = reading.answers
    if answers["correct"].all() and len(answers) < answers["student"].nunique() * len(questions):
        return replace(reading, notes=[*reading.notes, _ALL_RIGHT])
    return reading


def _with_crosses(sheet: Sheet) -> Sheet:
    """Beside ticks, a typed x is a cross. Elsewhere it may stand for absent, or for done."""
    if not any(cells.str.match(f"[{TICKS}]").any() for _, cells in sheet.cells.items()):
        return sheet
    columns = teacher_columns.possible_questions(sheet, list(teacher_columns.person_columns(sheet).values()))
    return replace(sheet, cells=sheet.cells.replace({column: {"x": "✗", "X": "✗"} for column in columns}))


def _is_running_record(rows: Rows) -> bool:
    """Whether most students have a row for each of several dates, which namesakes would not explain."""
    names = pd.DataFrame({"name": full_names(rows), "class": rows["class"]})
    return (
        names.duplicated(keep=False).mean() > 0.5
        and not names.assign(day=rows["timestamp"]).duplicated().any()
    )


def _question_columns(rows: Rows, candidates: list[str], scheme: Scheme) -> list[str]:
    described = {column for role in scheme.keys() - {TOPICS} for column in candidates if scheme[role][column]}
    numbered = set(filter(teacher_columns.is_numbered, candidates))
    if not described and 2 * len(numbered) <= len(candidates):
        described = set(teacher_columns.mark_columns(rows.sheet.cells.loc[rows.lines, candidates]))
    return [column for column in candidates if column in described | numbered]


def _is_total(column: str, marks: pd.DataFrame) -> bool:
    """A total under a name that isn't known."""
    if teacher_columns.is_numbered(column) or len(marks) < 3:
        return False
    others = marks.drop(columns=column)
    is_sum = np.allclose(marks[column].fillna(0), others.sum(axis="columns"))
    return bool(is_sum and marks[column].max() > others.max().max())


def _maxima_in_headers(sheet: Sheet, columns: list[str]) -> list[float]:
    headers = dict(zip(sheet.cells, sheet.headers, strict=True))
    spelled = [keyword(headers[column]) for column in columns]
    found = [
        None if _is_text(header) and "/" in header else _MAXIMUM_IN_HEADER.search(header)
        for header in spelled
    ]
    stems = [header[: match.start()].strip() for header, match in zip(spelled, found, strict=True) if match]
    # "Q1 (1)" and "Q1 (2)" are parts of one question.
    if len(set(stems)) < len(stems):
        return [math.nan] * len(columns)
    return numbers_in(["".join(filter(None, match.groups())) if match else "" for match in found])


def _is_text(header: str) -> bool:
    is_long = len(header.split()) >= _LEAST_WORDS_OF_A_TEXT or header.endswith("?")
    return is_long and not teacher_columns.is_numbered(header)


def _question(cells: pd.Series, quiz: str, maximum: float, right: str, topics: str) -> Question:
    header = str(cells.name)
    if right:
        maximum = 1.0 if math.isnan(maximum) else maximum
        cells = cells.map(lambda chosen: _marked(chosen, right, maximum)).astype("str")
    return Question(
        header if _is_text(header) else within_quiz(quiz, header),
        quiz,
        cells.replace(YES_AND_NO),
        maximum,
        text=header if _is_text(header) else "",
        concepts=CONCEPT_SEPARATOR.join(names_in(topics)),
    )


def _marked(chosen: str, right: str, maximum: float) -> str:
    accepted = re.split(" or |/", keyword(right)) if _EITHER.fullmatch(keyword(right)) else []
    if any(_choices(chosen) == _choices(answer) for answer in (right, *accepted)):
        return str(maximum)
    return "" if keyword(chosen) in NO_ANSWER_WORDS - {"none", "null"} else "0"


def _choices(cell: str) -> set[str]:
    """Several letters are the same choice in any order."""
    label = label_of(cell)
    label = {"true": "t", "false": "f"}.get(label, label)
    return set(re.findall("[a-h]", label)) if re.fullmatch("[a-h](?:[,;+& ]+[a-h])*[)]?", label) else {label}


def _title(sheet: Sheet) -> str:
    """A workbook may hold a quiz on each sheet."""
    stem = file_stem(sheet.name)
    plain = _DEFAULT_TITLE.fullmatch(sheet.title) or sheet.title == sheet.name[: max(len(stem), 1)][:31]
    return stem if plain else f"{stem}, {sheet.title}"
