"""DKT's three lines a student (length, skills, results) and AKT's four (ids, problems, skills, results)."""

import re
from collections.abc import Sequence
from itertools import islice

from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.sequences import (
    Line,
    all_lines,
    answer_rows,
    blocks_of,
    check_lists,
    listed_lines,
)
from ktmodels.data.readers.formats.skills import gather_skills
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.text import Text
from ktmodels.errors import UnusableFileError

_FIRST_LINE = re.compile(r"[0-9]+(?:,[0-9]+)?")
_SIZES = (3, 4)


def recognises(file: Text) -> bool:
    lines = list(islice(listed_lines(file.opening, _FIRST_LINE), 12))
    all_numbers = all(value.isdecimal() for _, values in lines[:4] for value in values)
    return (
        all_numbers and any(_sound_blocks(lines, size) for size in _SIZES) and not _under_header(file, lines)
    )


def read(file: Text, options: ReadOptions) -> Reading:
    lines = all_lines(file, _FIRST_LINE, max(_SIZES) - 1)
    size = max(_SIZES, key=lambda size: size * _sound_blocks(lines, size))
    columns: dict[str, list[str]] = {"student": [], "question": [], "concepts": [], "correct": []}
    repeats: list[bool] = []
    for number, ((line, first), *lists) in enumerate(blocks_of(file.name, lines, size), 1):
        check_lists(file.name, lists, lists[-1])
        questions, skills, results = lists[0][1], lists[-2][1], lists[-1][1]
        if len(first) > 2 or (len(first) == 1 and size == 3 and first[0] != str(len(results))):
            raise UnusableFileError(
                f"{file.name}, line {line} should give the length of the {len(results):,} answers under it. "
                "Correct it, or check that no line is missing."
            )
        students = [first[1] if len(first) == 2 else str(number)] * len(results)
        for field, values in zip(columns, (students, questions, skills, results), strict=True):
            columns[field].extend(values)
        repeats.extend(_further_skills(questions, skills, results))

    rows = answer_rows(file.name, columns, options, file.notes, "answer")
    if len(lines[0][1]) == 1:
        rows.notes.append(
            "The file has no student ids, so students are numbered from 1, as in any such file."
        )
    gather_skills(rows)
    rows.skip(rows.lines[repeats], "It repeats an answer, as the file does for each further skill.")
    return answers_from(rows)


def _sound_blocks(lines: Sequence[Line], size: int) -> int:
    """How many blocks of this size the file starts with."""
    for count in range(len(lines) // size):
        first, *lists = (values for _, values in lines[count * size : (count + 1) * size])
        if len(first) > 2 or len(set(map(len, lists))) > 1 or not set(lists[-1]) <= {"0", "1"}:
            return count
    return len(lines) // size


def _under_header(file: Text, lines: Sequence[Line]) -> bool:
    """A table of one or two columns of numbers, such as edges, can look like a block."""
    has_title = not file.opening.lstrip(' \t\r\n,;"\ufeff')[:1].isdecimal()
    return has_title and len({len(values) for _, values in lines}) == 1


def _further_skills(questions: list[str], skills: list[str], results: list[str]) -> list[bool]:
    """The same problem twice running, with the same result and another skill, is one attempt."""
    flags, attempt, seen = [], ("", ""), set[str]()
    for question, skill, result in zip(questions, skills, results, strict=True):
        flags.append((question, result) == attempt and skill not in seen)
        attempt, seen = (question, result), {skill, *(seen if flags[-1] else ())}
    return flags
