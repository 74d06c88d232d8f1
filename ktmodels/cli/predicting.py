"""`masterylens predict`."""

from dataclasses import replace
from typing import Any

import click

from ktmodels.cli.importing import note_reading, reading_options
from ktmodels.cli.terminal import (
    note,
    open_course,
    open_course_run,
    print_table,
    run_option,
    workspace_option,
)
from ktmodels.data.log import Log
from ktmodels.data.readers import ReadOptions, Source, read_file
from ktmodels.devices import DEVICE_HELP, require_device
from ktmodels.wording import counted, listed


@click.command()
@workspace_option
@click.argument("course")
@click.argument("file")
@run_option
@click.option("--device", default="cpu", show_default=True, help=DEVICE_HELP)
@reading_options
def predict(course: str, file: str, model: str | None, device: str, **options: Any) -> None:
    """Print the chance of a right answer for each row of FILE, from that student's earlier rows in it."""
    gateway = open_course(course)
    require_device(device)
    run = open_course_run(gateway, model)
    reading = read_file(Source.from_path(file), ReadOptions(**options), table="answers", keep_unanswered=True)
    note_reading(replace(reading, notes=[*reading.notes, *reading.stray_notes()]))
    log = Log.build(reading.answers_in(gateway.course.zone), reading.questions, reading.concepts)
    asked = log.answers["question"].drop_duplicates()
    if len(unknown := asked[~asked.isin(gateway.syllabus.questions["question"])]):
        note(
            f"The course does not have {len(unknown):,} of the {counted(len(asked), 'question')}, such as "
            f"{listed(unknown.head(3))}, so their own difficulty is not known."
        )
    print_table(gateway.predict(run, log, device))
