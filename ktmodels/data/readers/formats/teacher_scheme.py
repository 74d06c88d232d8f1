"""Taking the mark scheme out of a teacher's own sheet, so that only students' rows are left."""

from typing import TypeAlias

import pandas as pd

from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.formats import teacher_rows
from ktmodels.data.readers.formats.quiz import read_marks
from ktmodels.data.readers.formats.teacher_rows import KEY, MAXIMA, SUMMARY, TOPICS
from ktmodels.data.readers.rows import Rows
from ktmodels.errors import UnusableFileError
from ktmodels.wording import quoted

# Role -> that row's cells, by column.
Scheme: TypeAlias = dict[str, pd.Series]

YES_AND_NO = {"y": "yes", "Y": "yes", "n": "no", "N": "no"}

_REASONS = {
    MAXIMA: "It gives the maxima.",
    KEY: "It gives the right answers.",
    TOPICS: "It gives the questions' concepts.",
    SUMMARY: "It is a summary row.",
}
_LETTER = r"[A-Za-z](?:[,;+& ]+[A-Za-z])*[.)]?"
_LONGEST_CODE = 3


def take_labelled_rows(rows: Rows, candidates: list[str]) -> Scheme:
    """The rows that describe the questions, whether above the header or under it."""
    sheet = rows.sheet
    cells = sheet.cells.loc[rows.lines]
    cells = pd.concat([sheet.above, cells]) if len(sheet.above) else cells
    named = [column for field, column in rows.mapping.items() if field not in ("class", "timestamp")]
    # A label may stand in any column before the questions.
    leading = cells.columns[: cells.columns.get_loc(candidates[0])] if candidates else named
    labels = teacher_rows.labels_in(cells[named])
    labels = labels.mask(labels == "", teacher_rows.labels_in(cells[leading]))
    roles = labels.map(teacher_rows.role_of)
    if MAXIMA not in roles.array:
        # Before any student, these are neither a name nor the class's total.
        spelled, first = labels.map(keyword).str.removesuffix(":"), rows.lines[0]
        roles[(spelled == "max") & (cells.index < first)] = MAXIMA
        roles[spelled.isin(["total marks", "total points"]) & (cells.index <= first)] = MAXIMA
    if not roles.isin([MAXIMA, KEY]).any() and labels[first := rows.lines[0]] == "":
        students = cells.loc[(roles == "") & (cells.index >= first), candidates]
        roles[first] = MAXIMA if _starts_with_maxima(students) else ""
    for role, reason in _REASONS.items():
        rows.skip_where(roles == role, reason)

    scheme = {}
    for role in (MAXIMA, KEY, TOPICS):
        found = cells.loc[roles == role, candidates]
        if role == MAXIMA:
            found = found.where(found.map(lambda cell: any(map(str.isdecimal, cell))), "")
        found = found.loc[[_describes_questions(rows, role, row) for _, row in found.iterrows()]]
        if role != TOPICS and len(versions := found.drop_duplicates()) > 1:
            _check_second(rows, role, versions.index, labels)
        if len(found):
            scheme[role] = found.iloc[0]
    return scheme


def skip_rows_without_marks(rows: Rows, columns: list[str], scheme: Scheme) -> pd.DataFrame:
    """Such as a word for absence, or an analysis under an unknown label. Gives the other rows' numbers."""
    cells = rows.sheet.cells.loc[rows.lines, columns]
    flat = pd.Series(cells.to_numpy().ravel(), dtype="str")
    marks = read_marks(flat.replace(YES_AND_NO))

    def by_row(values: pd.Series) -> pd.DataFrame:
        return pd.DataFrame(values.to_numpy().reshape(cells.shape), cells.index, cells.columns)

    if KEY in scheme:
        lettered = scheme[KEY][columns].str.fullmatch(_LETTER).all()
        usual = by_row(flat.str.fullmatch(_LETTER) | (not lettered)).any(axis="columns")
    else:
        usual = by_row(marks["word"].notna() | (marks["number"].notna() & ~flat.str.endswith("%")))
        usual = usual.any(axis="columns")
    unusual = ~usual & by_row(~marks["blank"]).any(axis="columns")
    if usual.sum() > unusual.sum() or KEY in scheme:
        rows.skip_where(unusual, "It has no marks like the other rows'.")
    return by_row(marks["number"]).loc[rows.lines]


def take_computed_rows(rows: Rows, marks: pd.DataFrame, scheme: Scheme) -> None:
    fields = [field for field in rows.mapping if field != "timestamp"]
    details = pd.DataFrame({field: rows[field] for field in fields})
    labels = details.sum(axis="columns").where((details != "").sum(axis="columns") == 1, "")
    has_maxima = MAXIMA in scheme or KEY in scheme
    for line, role in teacher_rows.computed_roles(labels, marks, has_maxima=has_maxima).items():
        rows.skip(pd.Index([line]), _REASONS[role])
        rows.notes.append(f"Took {quoted(labels[line])} on {rows.at(line)} for no student. {_REASONS[role]}")
        if role == MAXIMA:
            scheme[role] = rows.sheet.cells.loc[line]


def _starts_with_maxima(cells: pd.DataFrame) -> bool:
    """For a first row without a label, whose cells may be written "/2"."""
    cells = cells.loc[:, cells.iloc[0] != ""]
    marks = read_marks(pd.Series(cells.to_numpy().ravel(), dtype="str"))
    numbers = pd.DataFrame(marks["number"].fillna(marks["maximum"]).to_numpy().reshape(cells.shape))
    # The questions' own numbers, under a row of their topics, are no maxima.
    counts_up = numbers.iloc[0].tolist() == list(range(1, cells.shape[1] + 1))
    # Nobody reaches a sum or a percentage of the class.
    reached = (numbers.iloc[0] == numbers.iloc[1:].max()) | cells.iloc[0].str.startswith("/").to_numpy()
    return (
        not counts_up
        and reached.mean() >= 0.5
        and teacher_rows.could_be_maxima(numbers.iloc[0], numbers.iloc[1:])
    )


def _describes_questions(rows: Rows, role: str, row: pd.Series) -> bool:
    """As against one detail of the whole test, "Out of, 20", or a legend, "Key, 1 = right"."""
    filled = row[row != ""]
    if role == KEY:
        return any(
            len(right) <= _LONGEST_CODE
            or keyword(right) in rows.sheet.cells[column][rows.lines].map(keyword).array
            for column, right in filled.items()
        )
    is_under_header = row.name >= rows.sheet.cells.index[0]
    return len(filled) > (1 if is_under_header else len(row) / 2) or len(filled) == len(row) > 0


def _check_second(rows: Rows, role: str, lines: pd.Index, labels: pd.Series) -> None:
    """Among the summaries, a second "Maximum" is the highest mark. A second key is another test."""
    if keyword(labels[lines[1]]) != "maximum":
        raise UnusableFileError(
            f"{rows.place(lines[1])} gives the {role} again, differently from {rows.at(lines[0])}. "
            "Put each test, or each version of one, in a file of its own."
        )
