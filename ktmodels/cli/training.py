"""`masterylens train`."""

import json
from typing import Any

import click

from ktmodels.cli.terminal import (
    as_pairs,
    model_name,
    note,
    open_course,
    print_table,
    progress_bar,
    workspace_option,
)
from ktmodels.devices import DEVICE_HELP, require_device
from ktmodels.insights.research.runs import score_table
from ktmodels.models.registry import DEFAULT_MODEL, MODEL_NAMES
from ktmodels.models.settings import MAX_SEED


@click.command()
@workspace_option
@click.argument("course")
@click.option(
    "--model",
    default=DEFAULT_MODEL,
    show_default=True,
    help=f"One of {', '.join(MODEL_NAMES)}, or your own: FILE.py:CLASS.",
)
@click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0, show_default=True)
@click.option("--device", default="auto", show_default=True, help=DEVICE_HELP)
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=as_pairs, help="A model setting."
)
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
def train(course: str, as_json: bool, **choices: Any) -> None:
    """Train a model on COURSE, and print its scores on held-out students."""
    gateway = open_course(course)
    require_device(choices["device"])
    choices["model"] = model_name(choices["model"])
    with progress_bar(f"Training {choices['model']}") as progress:
        run = gateway.runs.train_now(progress, **choices)
    report = run.report
    for line in (f"Trained on {report.device} in {report.seconds:.0f} s.", report.protocol, *report.notes):
        note(line)
    if as_json:
        click.echo(json.dumps({"run": run.key} | report.to_dict(), indent=2))
    else:
        print_table(score_table(report))
