"""`masterylens train` and `predict`."""

import json
from typing import Any

import click

from ktmodels.cli.importing import note_reading, reading_options
from ktmodels.cli.terminal import (
    as_pairs,
    note,
    open_course,
    open_course_run,
    print_table,
    progress_bar,
    run_option,
    workspace_option,
)
from ktmodels.data.log import Log
from ktmodels.data.readers import ReadOptions, Source, read_file
from ktmodels.insights.scores import score_table
from ktmodels.models.registry import DEFAULT_MODEL, MODEL_NAMES
from ktmodels.models.settings import MAX_SEED
from ktmodels.store.runs import train_course
from ktmodels.wording import counted, listed


@click.command()
@workspace_option
@click.argument("course")
@click.option("--model", default=DEFAULT_MODEL, show_default=True, help=f"One of {', '.join(MODEL_NAMES)}.")
@click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0, show_default=True)
@click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda, cuda:N or mps.")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=as_pairs, help="A model setting."
)
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
def train(course: str, as_json: bool, **choices: Any) -> None:
    """Train a model on COURSE, and print its scores on held-out students."""
    gateway = open_course(course)
    with progress_bar(f"Training {choices['model']}") as progress:
        run = train_course(gateway.workspace, gateway.course.key, progress=progress, **choices)
    report = run.report
    for line in (f"Trained on {report.device} in {report.seconds:.0f} s.", report.protocol, *report.notes):
        note(line)
    if as_json:
        click.echo(json.dumps({"run": run.key} | report.to_dict(), indent=2))
    else:
        print_table(score_table(report))


@click.command()
@workspace_option
@click.argument("course")
@click.argument("file")
@run_option
@reading_options
def predict(course: str, file: str, model: str | None, **options: Any) -> None:
    """Print the chance of a right answer for each row of FILE, from that student's earlier rows in it."""
    gateway = open_course(course)
    run = open_course_run(gateway, model)
    reading = read_file(Source.from_path(file), ReadOptions(**options), table="answers", keep_unanswered=True)
    note_reading(reading)
    log = Log.build(reading.answers, reading.questions, reading.concepts)
    asked = log.answers["question"].drop_duplicates()
    if len(unknown := asked[~asked.isin(gateway.log.questions["question"])]):
        note(
            f"The course does not have {len(unknown):,} of the {counted(len(asked), 'question')}, such as "
            f"{listed(unknown.head(3))}, so their own difficulty is not known."
        )
    print_table(gateway.predict(run, log))
