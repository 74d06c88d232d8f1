"""pyKT's data.txt, six lines a student: id and length, questions, skills, results, times, durations."""

import re
from itertools import islice

from ktmodels.data.readers.answers import answers_from
from ktmodels.data.readers.formats.sequences import (
    all_lines,
    answer_rows,
    blocks_of,
    check_lists,
    listed_lines,
)
from ktmodels.data.readers.formats.skills import gather_skills
from ktmodels.data.readers.numbers import read_numbers
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.text import Text
from ktmodels.errors import UnusableFileError

_FIRST_LINE = re.compile(r"(?:\('?([^,]+?)'?,\)|([^,]+)),([0-9]+)")
_LISTS = ("question", "concepts", "correct", "timestamp", "milliseconds")
_SIZE = 1 + len(_LISTS)
_ABSENT = ["NA"]


def recognises(file: Text) -> bool:
    lines = [values for _, values in islice(listed_lines(file.opening, _FIRST_LINE), 2 * _SIZE)]
    blocks = [lines[start : start + _SIZE] for start in (0, _SIZE) if len(lines) >= start + _SIZE]
    return bool(blocks) and _is_block(*blocks[0]) and (_is_block(*blocks[-1]) or len(blocks[0][3]) > 2)


def read(file: Text, options: ReadOptions) -> Reading:
    columns: dict[str, list[str]] = {field: [] for field in ("student", *_LISTS)}
    for (line, first), *lists in blocks_of(file.name, all_lines(file, _FIRST_LINE, len(_LISTS)), _SIZE):
        if not (head := _FIRST_LINE.fullmatch(",".join(first))):
            raise UnusableFileError(
                f"{file.name}, line {line} should hold a student's id and the number of answers. "
                "Check that each student above it has six lines."
            )
        results = lists[_LISTS.index("correct")]
        check_lists(file.name, [entry for entry in lists if entry[1] != _ABSENT], results)
        columns["student"].extend([head[1] or head[2]] * len(results[1]))
        given = {field: values for field, (_, values) in zip(_LISTS, lists, strict=True) if values != _ABSENT}
        given.setdefault("question", given.get("concepts", [""] * len(results[1])))
        for field in _LISTS:
            columns[field].extend(given.get(field, [""] * len(results[1])))

    columns["question"] = list(map(_unescaped, columns["question"]))
    rows = answer_rows(file.name, columns, options, file.notes, "answer")
    gather_skills(rows, lambda cell: map(_unescaped, cell.split("_")))
    milliseconds = read_numbers(rows, "milliseconds")
    return answers_from(rows, seconds=milliseconds.where(milliseconds >= 0) / 1000)


def _is_block(first: list[str], *lists: list[str]) -> bool:
    results = lists[_LISTS.index("correct")]
    lengths = {str(len(values)) for values in lists if values != _ABSENT}
    return lengths == {first[-1]} and set(results) <= {"0", "1"} and not _could_be_akt(lists)


def _could_be_akt(lists: tuple[list[str], ...]) -> bool:
    """There the fifth line starts the next student, where times have at least as many digits as a year."""
    times = lists[_LISTS.index("timestamp")]
    return len(times) == 2 and len(times[0]) < 4 and _ABSENT not in lists


def _unescaped(text: str) -> str:
    return text.replace("####", "_").replace("@@@@", ",")
