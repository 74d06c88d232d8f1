"""What was read from one file."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Reading:
    """
    name: the file's name.
    table: which of the four tables the file holds.
    mapping: field -> the column that it was read from.
    skipped: `line, reason` for each row that was left out, apart from empty ones.
    notes: a sentence for each interpretation made.
    answers: in the file's order, typed as in a `Log`.
    questions, concepts, edges: all their columns, as text, with "" for a gap. A file of answers or questions
        gives questions and concepts too, where it names concepts and domains.
    """

    name: str
    table: str
    mapping: dict[str, str]
    skipped: pd.DataFrame
    notes: list[str]
    answers: pd.DataFrame | None = None
    questions: pd.DataFrame | None = None
    concepts: pd.DataFrame | None = None
    edges: pd.DataFrame | None = None
