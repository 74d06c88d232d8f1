"""`masterylens doctor`."""

import click
import pandas as pd

from ktmodels.cli.terminal import note, print_parts, workspace_option
from ktmodels.devices import DEVICE_HELP, choose_device
from ktmodels.models.registry import MODEL_NAMES
from ktmodels.training.checks.doctor import COLUMNS, SOUND, computer_facts, model_trials
from ktmodels.wording import counted


@click.command()
@workspace_option
@click.option("--device", default="auto", show_default=True, help=DEVICE_HELP)
@click.option("--model", "names", multiple=True, type=click.Choice(MODEL_NAMES), help="By default, all.")
def doctor(device: str, names: tuple[str, ...]) -> None:
    """Print versions, and try each model on this computer. Exits with 1 if one fails. It reads no student's data."""
    device, results = choose_device(device), []
    click.echo("".join(f"{name}: {text}\n" for name, text in computer_facts(device).items()))

    def table_of(row: dict[str, object]) -> pd.DataFrame:
        results.append(row["result"])
        return pd.DataFrame([row], columns=list(COLUMNS))

    print_parts(map(table_of, model_trials(device, names or MODEL_NAMES)))
    note(f"{results.count(SOUND)} of {counted(len(results), 'model')} passed on {device}.")
    if set(results) != {SOUND}:
        click.get_current_context().exit(1)
