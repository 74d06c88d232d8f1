"""ZipGrade's exports: a row for each scanned paper, with its key version, and up to five columns a question."""

import re
from collections.abc import Sequence

import pandas as pd

from ktmodels.data.readers.containers.sheet import Sheet
from ktmodels.data.readers.fields import key
from ktmodels.data.readers.formats.columns import (
    export_rows,
    find_columns,
    has,
    whole_ids,
    with_american_dates,
)
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.formats.quiz import attempt_times, numbers_in, quiz_name, read_quiz, within_quiz
from ktmodels.data.readers.formats.stacked import questions_of
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.values.numbers import parse_small_numbers
from ktmodels.data.readers.values.rows import Rows
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.wording import listed

_COLUMNS = {
    "student": "zipgrade_id student_id",
    "external": "external_id external_ref custom_id",
    "first_name": "first_name student_first_name",
    "last_name": "last_name student_last_name",
    "class": "quiz_class class",
    "quiz": "quiz_name",
    "version": "key_version",
    "timestamp": "paper_timestamp quiz_created",
    "earned": "earned_points earned_pts num_correct",
    "possible": "possible_points possible_pts",
}
# Each part of a question, as the full format has headed it over the years. The standard format has only `Q1`.
_PARTS = {
    "response": re.compile(r"stu([0-9]+)|#([0-9]+)studentresponse"),
    "key": re.compile(r"(?:pri)?key([0-9]+)|#([0-9]+)primaryanswer"),
    "mark": re.compile(r"(?:points|earnedpt|q)([0-9]+)|#([0-9]+)pointsearned"),
    "maximum": re.compile(r"posspt([0-9]+)|#([0-9]+)pointspossible"),
    "verdict": re.compile(r"mark([0-9]+)|#([0-9]+)(?:grade)?mark"),
}
_FIRST_VERSIONS = ("", "1", "A")


def is_header(header: Sequence[str]) -> bool:
    """Whether `header` is that of the full or the standard format."""
    questions = _question_places(header).values()
    return any(len(parts) >= 3 for parts in questions) or (bool(questions) and has(header, "zipgrade_id"))


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    """Read a ZipGrade export. A question is its number, within its quiz and key version."""
    mapping = find_columns(sheet, _COLUMNS)
    sheet = with_american_dates(sheet, mapping.get("timestamp"), "[0-9]{4} [0-9]{1,2}:[0-9]{2}")
    rows = export_rows(sheet, options, mapping)
    _check_dates(rows)
    # A paper on which no id was shaded has 0.
    rows["student"] = rows["student"].mask(rows["student"].str.fullmatch("0*"), rows["external"])
    titles = {title: quiz_name(rows, title) for title in rows["quiz"][rows["quiz"] != ""].unique()}
    first = next(iter(titles.values()), None) or quiz_name(rows)
    people = identify(rows, retakes=True, anonymous=first)

    if (answers := _answers(rows)).empty:
        raise UnusableFileError(f"{sheet.name} has no marked answer. Scan the papers, and export it again.")
    answers = answers.assign(assessment=rows["quiz"].map(titles).astype("str").fillna(first))
    versions = _versions(rows, answers)
    answers["question"] = [
        within_quiz(quiz, f"{number} (version {version})" if version else number)
        for quiz, number, version in zip(answers["assessment"], answers["number"], versions, strict=True)
    ]
    papers = len(set(zip(answers["assessment"], versions, strict=True)))
    return read_quiz(
        rows,
        people,
        questions_of(_with_maxima(answers)),
        total=papers * parse_small_numbers(rows["possible"]).max(),
        totals=rows["earned"],
    )


def _question_places(header: Sequence[str]) -> dict[str, dict[str, int]]:
    """Number -> part -> the place of its column, for the questions that have marks."""
    found: dict[str, dict[str, int]] = {}
    for place, cell in enumerate(map(key, header)):
        for part, pattern in _PARTS.items():
            if match := pattern.fullmatch(cell):
                found.setdefault(match[1] or match[2], {})[part] = place
    return {number: parts for number, parts in found.items() if "mark" in parts}


def _check_dates(rows: Rows) -> None:
    """The day on which a quiz was made is only near the day on which it was sat, so it is not worth asking about."""
    if key(rows.mapping.get("timestamp", "")) != "quizcreated":
        return
    try:
        attempt_times(rows)
        rows.notes.append(
            f"The file does not say when the quiz was sat, so {rows.column('timestamp')} dates it."
        )
    except AmbiguityError:
        rows.notes.append(f"Left out {rows.column('timestamp')}. To date the quiz by it, set the date order.")
        del rows.mapping["timestamp"]


def _answers(rows: Rows) -> pd.DataFrame:
    """A row for each paper and question, by line. A form has more bubbles than most quizzes use."""
    cells = rows.sheet.cells.loc[rows.lines]
    answers = pd.concat(
        pd.DataFrame({part: cells.iloc[:, place] for part, place in parts.items()}).assign(
            number=number, column=cells.columns[parts["mark"]]
        )
        for number, parts in _question_places(rows.sheet.headers).items()
    ).fillna("")  # One question may lack a column that others have.
    if "key" not in answers:
        return answers
    return answers[(answers["key"] != "") | answers["mark"].str.contains("[1-9]")]


def _versions(rows: Rows, answers: pd.DataFrame) -> pd.Series:
    """Each answer's key version, or "" for the first and for those that have the same key throughout.

    Another key means other questions, or the same in another order, and the file does not say which.
    """
    versions = whole_ids(rows["version"]).str.upper().mask(lambda names: names.isin(_FIRST_VERSIONS), "")
    if "key" in answers:
        whole_keys = (
            (answers["assessment"] + answers["number"] + answers["key"]).groupby(level=0).agg(" ".join)
        )
        whole_keys = whole_keys.reindex(versions.index)
        versions = versions.mask(whole_keys.isin(whole_keys[versions == ""]), "")
    if others := sorted(set(versions) - {""}):
        rows.notes.append(
            f"Each key version has questions of its own, as they may differ or be in another order. Those of "
            f"{listed(others)} have the version after their number."
        )
    return versions.reindex(answers.index)


def _with_maxima(answers: pd.DataFrame) -> pd.DataFrame:
    """Where no maximum is stated, an answer that is marked C for correct has it."""
    if "maximum" in answers:
        return answers
    verdicts = answers.get("verdict", pd.Series("", answers.index))
    full = pd.Series(numbers_in(answers["mark"].tolist())).where(verdicts.str.upper().array == "C")
    maxima = full.groupby(answers["question"].array).transform("max")
    return answers.assign(maximum=maxima.astype("str").fillna("").array)
