"""A teacher's own sheet: a row for each student, and a column of marks or choices for each question."""

import math
import re

import numpy as np
import pandas as pd

from ktmodels.data.form import CONCEPT_SEPARATOR
from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.formats import teacher_columns, teacher_rows
from ktmodels.data.readers.formats.columns import export_rows
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.formats.quiz import Question, numbers_in, read_marks, read_quiz
from ktmodels.data.readers.formats.quiz_names import file_stem, quiz_name, within_quiz
from ktmodels.data.readers.formats.teacher_columns import is_header as is_header
from ktmodels.data.readers.formats.teacher_rows import KEY, MAXIMA, SUMMARY, TOPICS
from ktmodels.data.readers.marks import NO_ANSWER_WORDS, label_of
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.tags import names_in
from ktmodels.errors import UnusableFileError
from ktmodels.wording import listed

_REASONS = {
    MAXIMA: "It gives the maxima.",
    KEY: "It gives the right answers.",
    TOPICS: "It gives the questions' concepts.",
    SUMMARY: "It is a summary row.",
}
_NUMBER, _UNIT = r"([0-9]+(?:[.,][0-9]+)?)", r"(?:marks?|points?|pts?)"
_MAXIMUM_IN_HEADER = re.compile(
    rf"(?:/|out of|max\.?:?) ?{_NUMBER} ?{_UNIT}?[)\]]?$|[(\[]{_NUMBER} ?{_UNIT}?[)\]]$| {_NUMBER} ?{_UNIT}$"
)
_DEFAULT_TITLE = re.compile(r"(?:sheet|feuille?|tabelle|hoja|foglio|planilha|blad) ?1?|data|", re.IGNORECASE)
_LEAST_WORDS_OF_A_TEXT = 4
_YES_AND_NO = {"y": "yes", "Y": "yes", "n": "no", "N": "no"}


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = export_rows(sheet, options, teacher_columns.person_columns(sheet))
    candidates = teacher_columns.possible_questions(sheet, list(rows.mapping.values()))
    scheme = _take_labelled_rows(rows, candidates)
    columns = _question_columns(rows, candidates, scheme)
    marks = _numbers(sheet.cells.loc[rows.lines, columns])
    _take_computed_rows(rows, marks, scheme)
    columns = [column for column in columns if not _is_total(column, marks.loc[rows.lines])]
    if unused := [column for column in sheet.cells if column not in (*columns, *rows.mapping.values())]:
        rows.notes.append(f"Left out the column{'s' * (len(unused) > 1)} {listed(unused)}.")
    if KEY not in scheme:
        _skip_absentees(rows, columns)

    quiz = quiz_name(rows, _title(sheet))
    given = {role: scheme.get(role, pd.Series("", index=columns)) for role in (MAXIMA, KEY, TOPICS)}
    maxima = read_marks(given[MAXIMA][columns].reset_index(drop=True))
    stated = maxima["number"].fillna(maxima["maximum"]).fillna(pd.Series(_maxima_in_headers(sheet, columns)))
    questions = [
        _question(sheet.cells[column], quiz, maximum, given[KEY][column], given[TOPICS][column])
        for column, maximum in zip(columns, stated, strict=True)
    ]
    return read_quiz(rows, identify(rows, retakes=False), questions)


def _take_labelled_rows(rows: Rows, candidates: list[str]) -> dict[str, pd.Series]:
    """Role -> cells, for the rows that describe the questions, whether above the header or under it."""
    sheet = rows.sheet
    cells = pd.concat([sheet.above, sheet.cells.loc[rows.lines]]) if len(sheet.above) else sheet.cells
    labels = [column for field, column in rows.mapping.items() if field not in ("class", "timestamp")]
    roles = teacher_rows.labelled_roles(cells[labels])
    # A label may stand in any column before the questions.
    leading = cells.columns[: cells.columns.get_loc(candidates[0])] if candidates else labels
    roles = roles.mask((cells[labels] == "").all(axis="columns"), teacher_rows.labelled_roles(cells[leading]))
    if len(sheet.above):
        is_max = cells[labels[0]].map(keyword).str.removesuffix(":") == "max"
        roles = roles.mask(is_max & cells.index.isin(sheet.above.index), MAXIMA)
    scheme = {}
    for role, reason in _REASONS.items():
        rows.skip_where(roles == role, reason)
        found = cells[(roles == role) & (cells[candidates] != "").any(axis="columns")]
        if role in (MAXIMA, KEY) and len(versions := found[candidates].drop_duplicates()) > 1:
            found = _one_version(rows, role, versions, cells[labels])
        if role != SUMMARY and len(found):
            scheme[role] = found.iloc[0]
    return scheme


def _one_version(rows: Rows, role: str, versions: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Among the summaries, a second "Maximum" is the highest mark. A second key is another test."""
    second = versions.index[1]
    if role == MAXIMA and keyword(" ".join(labels.loc[second])) == "maximum":
        return versions
    raise UnusableFileError(
        f"{rows.place(second)} gives the {role} again, differently from {rows.at(versions.index[0])}. "
        "Put each test, or each version of one, in a file of its own."
    )


def _question_columns(rows: Rows, candidates: list[str], scheme: dict[str, pd.Series]) -> list[str]:
    described = {column for role in scheme.keys() - {TOPICS} for column in candidates if scheme[role][column]}
    if MAXIMA in scheme and KEY not in scheme:
        described = {column for column in described if re.search("[0-9]", scheme[MAXIMA][column])}
    numbered = set(filter(teacher_columns.is_numbered, candidates))
    if not described and 2 * len(numbered) <= len(candidates):
        described = set(teacher_columns.mark_columns(rows.sheet.cells.loc[rows.lines, candidates]))
    return [column for column in candidates if column in described | numbered]


def _numbers(cells: pd.DataFrame) -> pd.DataFrame:
    marks = read_marks(pd.Series(cells.to_numpy().ravel(), dtype="str"))
    return pd.DataFrame(marks["number"].to_numpy().reshape(cells.shape), cells.index, cells.columns)


def _take_computed_rows(rows: Rows, marks: pd.DataFrame, scheme: dict[str, pd.Series]) -> None:
    fields = [field for field in rows.mapping if field != "timestamp"]
    details = pd.DataFrame({field: rows[field] for field in fields})
    labels = details.sum(axis="columns").where((details != "").sum(axis="columns") == 1, "")
    has_maxima = MAXIMA in scheme or KEY in scheme
    for line, role in teacher_rows.computed_roles(labels, marks, has_maxima=has_maxima).items():
        rows.skip(pd.Index([line]), _REASONS[role])
        rows.notes.append(
            f"Took {listed([labels[line]])} on {rows.at(line)} for no student. {_REASONS[role]}"
        )
        if role == MAXIMA:
            scheme[role] = rows.sheet.cells.loc[line]


def _is_total(column: str, marks: pd.DataFrame) -> bool:
    """A total under a name that isn't known."""
    if teacher_columns.is_numbered(column) or len(marks) < 3:
        return False
    others = marks.drop(columns=column)
    is_sum = np.allclose(marks[column].fillna(0), others.sum(axis="columns"))
    return bool(is_sum and marks[column].max() > others.max().max())


def _skip_absentees(rows: Rows, columns: list[str]) -> None:
    """One word across a row, such as "A" or "ill", is no mark."""
    cells = rows.sheet.cells.loc[rows.lines, columns].replace(_YES_AND_NO)
    words = pd.Series([" ".join(set(filter(None, row))) for row in cells.to_numpy()], rows.lines, dtype="str")
    marks = read_marks(words)
    is_word = words.str.fullmatch(r"[^0-9 ]+") & marks["word"].isna()
    has_marks = words.str.contains("[0-9]") | marks["word"].notna()
    if has_marks.sum() > is_word.sum():
        rows.skip_where(is_word, "It has no marked answers.")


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
        cells.replace(_YES_AND_NO),
        maximum,
        text=header if _is_text(header) else "",
        concepts=CONCEPT_SEPARATOR.join(names_in(topics)),
    )


def _marked(chosen: str, right: str, maximum: float) -> str:
    if _choices(chosen) == _choices(right):
        return str(maximum)
    return "" if keyword(chosen) in NO_ANSWER_WORDS - {"none", "null"} else "0"


def _choices(cell: str) -> set[str]:
    """Several letters are the same choice in any order."""
    label = label_of(cell)
    return set(re.findall("[a-h]", label)) if re.fullmatch("[a-h](?:[,;+& ]+[a-h])*[)]?", label) else {label}


def _title(sheet: Sheet) -> str:
    """A workbook may hold a quiz on each sheet."""
    stem = file_stem(sheet.name)
    plain = _DEFAULT_TITLE.fullmatch(sheet.title) or sheet.title == sheet.name[: max(len(stem), 1)][:31]
    return stem if plain else f"{stem}, {sheet.title}"
