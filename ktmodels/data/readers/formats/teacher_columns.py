"""Which columns of a teacher's own sheet name the student, and which are questions."""

import re
from collections.abc import Sequence

import pandas as pd

from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.fields import fields_named, key, keys
from ktmodels.data.readers.formats import people, teacher_rows
from ktmodels.data.readers.formats.columns import find_columns, has
from ktmodels.data.readers.formats.quiz import read_marks
from ktmodels.data.readers.formats.quiz_names import QUESTION_WORD
from ktmodels.data.readers.mapping import guess_plain_table
from ktmodels.data.readers.options import LONG_FORM, TEACHER_SHEET
from ktmodels.data.readers.sheet import Sheet
from ktmodels.errors import AmbiguityError
from ktmodels.wording import listed

# "Student" heads a column of names as often as one of ids, so namesakes in it must be kept apart.
_WHO = "student students student_names names pupil pupils learner élève schüler alumno estudiante"
_COLUMNS = people.NAME_COLUMNS | {
    "name": f"{people.NAME_COLUMNS['name']} {_WHO}",
    "student": "student_id student_number user_id id id_number sid email email_address username",
    "timestamp": "date timestamp test_date datum fecha",
}
_PERSON = " ".join(_COLUMNS[field] for field in ("student", "name", "first_name", "last_name"))
_LABELLED = re.compile(rf"(?:{QUESTION_WORD}[ ._#-]*|# *)[0-9]+.*", re.DOTALL)
_BARE = re.compile(r"[0-9]{1,3}(?:[.,][0-9]{1,2})? ?\(?[a-z]{0,3}\)?(?:[.:)]? .*| ?/.*|[.:)])?", re.DOTALL)
_NOT_A_QUESTION = re.compile(
    r"(?:(?:q|question|section|part) ?[0-9]+ (?=(?:sub)?total))?"
    r"(?:(?:raw|final|overall|test|quiz|target|section|part|number|no\.?|#|%|n) ?)?(?:[a-z] )?"
    r"(?:(?:sub)?totals?|sum|scores?|marks?|points|percent(?:age)?|%|grade|level|average|avg|mean|rank|result"
    r"|comments?|remarks?|notes?|feedback|correct|summe|gesamt|punkte|nota|moyenne)"
    r"(?: (?:scores?|marks?|points|correct|[a-z]))?[ :]*(?:[(\[/%].*|out of.*)?"
)
_DETAILS = keys(
    "# no nr number year year_group age gender sex seat set phone dob attendance absences teacher"
)
_LEAST_UNLABELLED = 3
_HIGHEST_MARK = 100


def is_header(header: Sequence[str]) -> bool:
    """A student's column, or a first one without a name, then numbered questions."""
    if not header or "question" in fields_named("answers", header):
        return False
    cells = [keyword(cell) for cell in header if cell]
    labelled = [cell for cell in cells if _LABELLED.fullmatch(cell)]
    bare = [cell for cell in cells if _BARE.fullmatch(cell)]
    # Marks are bare numbers too, but don't count up from 1.
    numbers = [int(re.split("[^0-9]", cell)[0]) for cell in bare]
    counts_up = len(set(bare)) == len(bare) > 1 and numbers[0] == 1 and numbers == sorted(numbers)
    if has(header, _PERSON):
        return bool(labelled) or counts_up
    numbered = len(labelled) + (len(bare) if counts_up and not header[0] else 0)
    # Without a word for the student, it takes a row of nothing else.
    others = [cell for cell in map(keyword, header[1:]) if cell and not _NOT_A_QUESTION.fullmatch(cell)]
    return numbered == len(others) > 1 and not is_numbered(header[0])


def is_numbered(header: str) -> bool:
    return bool(_LABELLED.fullmatch(keyword(header)) or _BARE.fullmatch(keyword(header)))


def person_columns(sheet: Sheet) -> dict[str, str]:
    found = find_columns(sheet, _COLUMNS)
    who = find_columns(sheet, {"student": _WHO})
    if "student" not in found and who.get("student") != found.get("name"):
        found |= who
    named = found.keys() & {"name", "first_name", "last_name"}
    if named and "student" in found and _counts_rows(sheet.cells[found["student"]]):
        del found["student"]
    if not named and "student" not in found:
        found["name"] = next(
            (column for column in sheet.cells if key(column) not in _DETAILS), sheet.cells.columns[0]
        )
    return found


def possible_questions(sheet: Sheet, taken: Sequence[str]) -> list[str]:
    """The columns that are not about the student, and not totals or remarks."""
    personal = keys(" ".join(_COLUMNS.values())) | _DETAILS
    return [
        column
        for column, header in zip(sheet.cells, sheet.headers, strict=True)
        if header and column not in taken and key(header) not in personal
        if not _NOT_A_QUESTION.fullmatch(keyword(header))
    ]


def mark_columns(cells: pd.DataFrame) -> list[str]:
    """The columns that mostly hold marks."""
    marks = read_marks(cells.melt()["value"].astype("str"))
    is_mark = (marks["number"].abs() <= _HIGHEST_MARK) | marks["word"].notna()
    columns = cells.columns.repeat(len(cells))
    shares = is_mark[~marks["blank"]].groupby(columns[~marks["blank"]], sort=False).mean()
    return shares.index[shares > 0.5].tolist()


def holds_marks(sheet: Sheet, table: str | None) -> bool:
    """Whether a sheet whose header leaves it open is, all the same, one of students by questions."""
    fields = fields_named("answers", sheet.headers)
    counts_up = is_header(["", *sheet.headers[1:]])
    if "question" in fields or not (counts_up or has(sheet.headers, _PERSON) or sheet.headers[:1] == ("",)):
        return False
    if (table or guess_plain_table(sheet)) not in ("answers", "students", "concepts") or sheet.cells.empty:
        return False
    if has(sheet.headers, "domain description"):
        return False
    person = person_columns(sheet)
    candidates = possible_questions(sheet, list(person.values()))
    top = sheet.cells.head(200)
    if candidates and teacher_rows.has_scheme(top[list(person.values())]):
        return True
    if "correct" in fields or top.duplicated(list(person.values())).mean() > 0.25:
        return False
    columns = mark_columns(top[candidates])
    if 0 < len(columns) < _LEAST_UNLABELLED and not counts_up:
        raise AmbiguityError(
            f"{sheet.name} has a row for each student. Do {listed(columns)} hold marks for questions?",
            option="format",
            choices={TEACHER_SHEET: "Yes: each is a question", LONG_FORM: "No"},
        )
    return bool(columns)


def _counts_rows(ids: pd.Series) -> bool:
    """1, 2, 3 beside names would be other students' numbers on another class's sheet."""
    filled = ids[ids.str.isdecimal()].tolist()
    return bool(filled) and filled == [str(number) for number in range(1, len(filled) + 1)]
