"""What was read from one file."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ktmodels.data.coding import coded
from ktmodels.data.readers.options import FORMAT_NAMES, LONG_FORM


@dataclass(frozen=True, eq=False)
class Reading:
    """
    name: the file's name.
    table: which table the file holds: answers, questions, concepts, edges or students.
    mapping: field -> the column that it was read from. Empty for a format whose columns are fixed.
    skipped: `line, reason` for each row that was left out, apart from empty ones.
    notes: a sentence for each interpretation made.
    answers: in the file's order, typed as in a `Log`.
    questions, concepts, edges: all their columns, as text, with "" for a gap. A file of answers or questions
        gives questions and concepts too, where it names concepts and domains.
    students: `student, name, class`, as text: a roster, or the names and sections beside an export's ids.
    format: the format's name, for people.
    inferred_maxima: question -> the maximum assumed for it, where the file states none.
    unit: what the `line` of `skipped` counts: lines, rows, answers or statements.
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
    students: pd.DataFrame | None = None
    format: str = FORMAT_NAMES[LONG_FORM]
    inferred_maxima: dict[str, float] = field(default_factory=dict)
    unit: str = "line"
    # The reader's own coding of some columns of `answers`. `replace` drops it, so it can't go stale.
    known_codes: dict[str, pd.Categorical] = field(init=False, default_factory=dict, repr=False)

    @cached_property
    def coded_answers(self) -> pd.DataFrame:
        """`answers` with its text columns as categories."""
        answers: pd.DataFrame = self.answers
        return coded(answers.assign(**self.known_codes))
