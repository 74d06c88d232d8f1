"""A quiz's name, and the ids of its questions, which stay the same when it is exported again."""

import re
from collections import Counter
from collections.abc import Sequence

from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import numbered
from ktmodels.wording import quoted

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
_REPORT = re.compile(r"(?:-grades|_scores| (?:quiz )?student analysis report)$", re.IGNORECASE)


def file_stem(name: str) -> str:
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
    return f"{quiz} / {position}"


def worded_ids(quiz: str, texts: Sequence[str]) -> list[str]:
    """A question is its text, unless that only gives its place ("Question 3"), or others share it."""
    counts = Counter(texts)
    return [
        within_quiz(quiz, name) if counts[text] > 1 or _POSITION.fullmatch(text) else text
        for text, name in zip(texts, numbered([text or "Question" for text in texts]), strict=True)
    ]
