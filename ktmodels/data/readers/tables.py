"""Reading a sheet as one of the plain tables."""

from ktmodels.data.readers.answers import read_answers
from ktmodels.data.readers.curriculum import read_concepts, read_questions
from ktmodels.data.readers.edges import read_edges
from ktmodels.data.readers.options import NO_OPTIONS, ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.roster import read_students
from ktmodels.data.readers.sheet import Sheet
from ktmodels.errors import UserError
from ktmodels.wording import listed, quoted

_READERS = {
    "answers": read_answers,
    "questions": read_questions,
    "concepts": read_concepts,
    "edges": read_edges,
    "students": read_students,
}


def read_table(sheet: Sheet, table: str, options: ReadOptions = NO_OPTIONS) -> Reading:
    if table not in _READERS:
        raise UserError(f"There is no table {quoted(table)}. The tables are {listed(_READERS)}.")
    return _READERS[table](sheet, options)
