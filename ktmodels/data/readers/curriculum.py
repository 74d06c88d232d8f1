"""The tables of questions and of concepts."""

import pandas as pd

from ktmodels.data.form import CONCEPT_COLUMNS, CONCEPT_SEPARATOR, QUESTION_COLUMNS
from ktmodels.data.readers.mapping import require, settle_mapping
from ktmodels.data.readers.options import ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.tags import read_tags, tagged_concepts
from ktmodels.errors import UnusableFileError
from ktmodels.wording import quoted


def read_questions(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = _named_rows(sheet, "questions", "question", options)
    if "concepts" not in rows and "text" not in rows and len(sheet.headers) > 1:
        require(sheet, rows.mapping, "concepts")
    tags = read_tags(rows)
    questions = pd.DataFrame({field: rows[field] for field in QUESTION_COLUMNS}).assign(concepts=tags)
    concepts = tagged_concepts(rows, tags) if "domain" in rows else None
    cure = f"Keep one row for each question, with {CONCEPT_SEPARATOR} between its concepts."
    return rows.reading(
        "questions", questions=each_once(rows, questions, "question", cure), concepts=concepts
    )


def read_concepts(sheet: Sheet, options: ReadOptions) -> Reading:
    rows = _named_rows(sheet, "concepts", "concept", options)
    reject_separators(rows, "concept")
    concepts = pd.DataFrame({field: rows[field] for field in CONCEPT_COLUMNS})
    return rows.reading(
        "concepts", concepts=each_once(rows, concepts, "concept", "Keep one row for each concept.")
    )


def reject_separators(rows: Rows, field: str) -> None:
    """No question could be tagged with such a name."""
    joined = rows[field].str.contains(CONCEPT_SEPARATOR, regex=False)
    rows.reject_values(field, joined, expected=f"one concept: a name can't contain {CONCEPT_SEPARATOR}")


def _named_rows(sheet: Sheet, table: str, field: str, options: ReadOptions) -> Rows:
    mapping = settle_mapping(sheet, table, options.mapping)
    require(sheet, mapping, field)
    rows = Rows(sheet, mapping, options)
    rows.skip_closing_total()
    rows.reject_empty(field)
    return rows


def each_once(rows: Rows, table: pd.DataFrame, field: str, cure: str) -> pd.DataFrame:
    rows.skip(table.index[table.duplicated()], f"It repeats an earlier {field}.")
    table = table.drop_duplicates()
    if (again := table[field].duplicated()).any():
        line = again.idxmax()
        first = (table[field] == table.at[line, field]).idxmax()
        differing = (table.loc[line] != table.loc[first]).idxmax()
        raise UnusableFileError(
            f"{rows.place(line, differing if differing in rows else None)}: the {field} "
            f"{quoted(table.at[line, field])} has {quoted(table.at[line, differing])} here, but "
            f"{quoted(table.at[first, differing])} on {rows.at(first)}. {cure}"
        )
    return table.reset_index(drop=True)
