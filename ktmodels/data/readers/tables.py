"""Reading a sheet as one of the four tables, and four tables as a log."""

import logging
from dataclasses import replace
from os import PathLike

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.readers.answers import read_answers
from ktmodels.data.readers.curriculum import read_concepts, read_questions
from ktmodels.data.readers.edges import read_edges
from ktmodels.data.readers.fields import FIELDS
from ktmodels.data.readers.files import read_sheet
from ktmodels.data.readers.frames import read_frame
from ktmodels.data.readers.mapping import guess_table
from ktmodels.data.readers.options import NO_OPTIONS, ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.roster import read_students
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.source import Source
from ktmodels.errors import UserError
from ktmodels.wording import counted, listed, quoted

PathOrFrame = str | PathLike[str] | pd.DataFrame

_logger = logging.getLogger("ktmodels.data.readers")
_READERS = {
    "questions": read_questions,
    "concepts": read_concepts,
    "edges": read_edges,
    "students": read_students,
}
_REASONS_SHOWN = 5


def read_file(
    source: Source,
    options: ReadOptions = NO_OPTIONS,
    *,
    table: str | None = None,
    keep_unanswered: bool = False,
) -> Reading:
    """Any file that the product reads. Without `table`, which one it holds is recognised."""
    sheet = read_sheet(source, options, table=table)
    return read_table(sheet, table or guess_table(sheet), options, keep_unanswered=keep_unanswered)


def read_table(
    sheet: Sheet, table: str, options: ReadOptions = NO_OPTIONS, *, keep_unanswered: bool = False
) -> Reading:
    """With `keep_unanswered`, rows without a result stay, `correct` is nullable, and its column is optional."""
    if table not in FIELDS:
        raise UserError(f"There is no table {quoted(table)}. The tables are {listed(FIELDS)}.")
    if table == "answers":
        return read_answers(sheet, options, keep_unanswered=keep_unanswered)
    return _READERS[table](sheet, options)


def read_log(
    answers: PathOrFrame,
    *,
    questions: PathOrFrame | None = None,
    concepts: PathOrFrame | None = None,
    edges: PathOrFrame | None = None,
    options: ReadOptions = NO_OPTIONS,
) -> Log:
    """Read files or DataFrames. Skipped rows and notes are logged as warnings.

    The options `mapping` and `sheet` apply to the answers only. What the tables of questions and concepts say
    takes the place of concepts and domains named beside the answers.
    """
    readings = [_read(answers, "answers", options)]
    for table, given in (("questions", questions), ("concepts", concepts), ("edges", edges)):
        if given is not None and not (isinstance(given, pd.DataFrame) and given.empty):
            readings.append(_read(given, table, replace(options, mapping={}, sheet=None)))
    return Log.build(
        readings[0].answers,
        _merged([reading.questions for reading in readings], "question"),
        _merged([reading.concepts for reading in readings], "concept"),
        readings[-1].edges,
    )


def _read(given: PathOrFrame, table: str, options: ReadOptions) -> Reading:
    if isinstance(given, pd.DataFrame):
        reading = read_table(read_frame(f"The {table} DataFrame", given), table, options)
    else:
        reading = read_file(Source.from_path(given), options, table=table)
    for note in reading.notes:
        _logger.warning("%s: %s", reading.name, note)
    if skipped := len(reading.skipped):
        firsts = reading.skipped.drop_duplicates("reason").head(_REASONS_SHOWN)
        reasons = " ".join(f"Row {line}: {reason}" for line, reason in firsts.to_numpy())
        _logger.warning("%s: Skipped %s. %s", reading.name, counted(skipped, "row"), reasons)
    return reading


def _merged(tables: list[pd.DataFrame | None], name: str) -> pd.DataFrame | None:
    """Cell by cell, the last table that says anything decides."""
    given = [table for table in reversed(tables) if table is not None]
    if not given:
        return None
    return pd.concat(given).replace("", None).groupby(name, sort=False).first().fillna("").reset_index()
