"""`masterylens import`, and the options that say how to read a file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from ktmodels.cli.terminal import (
    as_pairs,
    note,
    open_account,
    refresh_with_progress,
    workspace_folder,
    workspace_option,
)
from ktmodels.data.banks.bank import Bank
from ktmodels.data.matching.answers import REPEATS
from ktmodels.data.matching.students import NAMESAKES
from ktmodels.data.matching.wordings import SAME_WORDS
from ktmodels.data.readers import CHOICES, Reading, ReadOptions, Source
from ktmodels.data.readers.parts import place_name
from ktmodels.data.zones import UTC
from ktmodels.errors import NotFoundError, UserError
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.services.values import Receipt

_CHOICE_HELP = {
    "format": "Read the file as this format, whatever it looks like.",
    "date_order": "How to read 01/02/2026.",
    "time_unit": "What a numeric time counts.",
    "decimal": "The decimal mark in a number such as 1,234.",
    "direction": "Which end of an edge is learned first.",
    "zeros": "Whether written answers with 0 points have been marked.",
    "blanks": "What a question left blank in a quiz counts as. Default: wrong.",
    "shared_ids": "Who one id under several names or classes is.",
    "students_in": "Whether each student of your own sheet has a row or a column.",
    "totals": "What to do where the marks don't add up to the file's totals.",
}
_SKIPPED_SHOWN = 1000


def _as_maxima(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    # A question's text can hold "=" too.
    pairs = (text.rpartition("=") for text in texts if as_pairs(context, parameter, (text,)))
    return {question.strip(): click.FLOAT(value, parameter, context) for question, _, value in pairs}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """One option for each field of `ReadOptions`."""
    options = [
        click.option(
            "--map",
            "mapping",
            metavar="FIELD=COLUMN",
            help="Read a field from this column.",
            multiple=True,
            callback=as_pairs,
        ),
        click.option(
            "--layout",
            metavar="PLACE=PART",
            help="The part of a row or column of your own sheet, such as 2=maxima or C:F=question.",
            multiple=True,
            callback=lambda context, parameter, texts: ", ".join(texts),
        ),
        click.option("--sheet", help="The sheet of a workbook."),
        click.option("--encoding", metavar="NAME", help="The text's, such as cp1251. Default: detected."),
        click.option("--assessment", help="The quiz's name. Default: the file's title or name."),
        click.option("--max-score", type=float, help="Full credit, where scores have no maximum."),
        click.option(
            "--max",
            "maxima",
            metavar="QUESTION=MARKS",
            help="Full credit for one question.",
            multiple=True,
            callback=_as_maxima,
        ),
        click.option("--right", help="Which of a result's two values means a right answer."),
        *(
            click.option(f"--{name.replace('_', '-')}", type=click.Choice(CHOICES[name], False), help=text)
            for name, text in _CHOICE_HELP.items()
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command("import")
@workspace_option
@click.argument("course")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--questions", metavar="FILE", help="A table of questions, their concepts and text.")
@click.option("--concepts", metavar="FILE", help="A table of concepts, their domains and descriptions.")
@click.option("--edges", metavar="FILE", help="Edges between concepts: a table, GraphML or CASE.")
@click.option("--roster", metavar="FILE", help="A table of students, their names and classes.")
@click.option(
    "--repeats", type=click.Choice(list(REPEATS), False), help="What answers that seem to repeat others are."
)
@click.option(
    "--namesakes", type=click.Choice(list(NAMESAKES), False), help="Who a name in another class is."
)
@click.option(
    "--same-words",
    type=click.Choice(list(SAME_WORDS), False),
    help="What questions are that are worded like another quiz's.",
)
@click.option("--practice", metavar="CODE", help="The practice quiz whose results these are, or none.")
@click.option(
    "--order",
    metavar="NUMBERS",
    help="The order of a practice quiz's questions in Moodle, such as 2,1,3, or kept.",
)
@click.option(
    "--time-zone",
    metavar="ZONE",
    help="The course's, such as Australia/Sydney. Default: the files', else UTC.",
)
@click.option("--no-refresh", is_flag=True, help="Don't retrain a course that has been trained before.")
@reading_options
def import_files(
    course: str,
    files: tuple[str, ...],
    repeats: str | None,
    namesakes: str | None,
    same_words: str | None,
    practice: str | None,
    order: str | None,
    time_zone: str | None,
    no_refresh: bool,
    **given: Any,
) -> None:
    """Create COURSE from files of answers, or add them to it."""
    tables = {table: given.pop(table) for table in ("questions", "concepts", "edges")}
    tables["students"] = given.pop("roster")
    options = ReadOptions(**given, remembered=_earlier_layouts(course))
    for_tables = options.for_other_tables() if files else options
    readings = [
        *(read_upload(Source.from_path(file), options) for file in files),
        *(
            read_upload(Source.from_path(file), for_tables, table=table)
            for table, file in tables.items()
            if file
        ),
    ]
    if not readings and time_zone is None:
        raise UserError("Name a file of answers, or one with --questions, --concepts, --edges or --roster.")
    for file in (*files, *filter(None, tables.values())):
        if (shown := click.format_filename(file)) != file:
            note(f"The name of {shown} is not UTF-8, so its other bytes are written as numbers, such as %E9.")
    account = open_account()
    if not readings:
        account.find(course)  # A mistyped name must not make an empty course.
    stored, receipts = account.import_files(
        course,
        readings,
        repeats=repeats,
        namesakes=namesakes,
        shared_ids=options.shared_ids,
        same_words=same_words,
        practice=practice,
        order=order,
        zone=time_zone,
        refresh=False,
    )
    _note_receipts(readings, receipts)
    if readings:
        note(Receipt.outcome(f"'{stored.name}'", receipts))
    if files and all(reading.answers is None and not isinstance(reading, Bank) for reading in readings):
        note("If a file holds a column of marks for each question, add --format teacher-sheet.")
    if stored.zone != UTC or time_zone is not None:
        note(f"The course's days and weeks are those of {stored.zone}.")
    del readings  # Training needs the memory.
    gateway = account.open(stored)
    if not no_refresh and gateway.runs.published() and gateway.runs.is_behind():
        try:
            refresh_with_progress(gateway)
        except UserError as error:
            raise UserError(
                f"The import is stored, but mastery was not brought up to date. {error} Then run: "
                f'masterylens train "{stored.name}"'
            ) from error


def _earlier_layouts(course: str) -> list[str]:
    # A file that is refused must not leave an empty workspace behind.
    if not Account.has_workspace(workspace_folder()):
        return []
    account = open_account()
    try:
        return account.open(account.find(course)).imports.layouts()
    except NotFoundError:
        return []


def _note_receipts(readings: list[Reading], receipts: list[Receipt]) -> None:
    for reading, receipt in zip(readings, receipts, strict=True):
        note(f"{reading.name} ({reading.format}): {receipt.summary}")
        note_reading(replace(reading, notes=[*receipt.notes, *receipt.warnings]))


def note_reading(reading: Reading) -> None:
    if reading.mapping and any(field != column for field, column in reading.mapping.items()):
        note("  Columns: " + ", ".join(f"{field}={column}" for field, column in reading.mapping.items()))
    for text in reading.notes:
        note(f"  {text}")
    for line, reason in reading.skipped.head(_SKIPPED_SHOWN).itertuples(index=False):
        note(f"  Skipped {reading.unit} {place_name(reading.unit, line)}: {reason}")
    for reason, count in reading.skipped["reason"].iloc[_SKIPPED_SHOWN:].value_counts().items():
        note(f"  Skipped {count:,} more: {reason}")
