"""The `masterylens` command: thin, over the same calls as the pages."""

import atexit
import gc
from pkgutil import resolve_name

import click

from ktmodels.cli.terminal import Commands, workspace_option

_COMMANDS = {
    "serve": "ktmodels.cli.serving:serve",
    "import": "ktmodels.cli.importing:import_files",
    "public": "ktmodels.cli.public:public",
    "tag": "ktmodels.cli.tagging:tag",
    "next-year": "ktmodels.cli.next_year:next_year",
    "train": "ktmodels.cli.training:train",
    "runs": "ktmodels.cli.keeping:runs",
    "model": "ktmodels.cli.models:model",
    "doctor": "ktmodels.cli.doctor:doctor",
    "predict": "ktmodels.cli.predicting:predict",
    "export": "ktmodels.cli.exporting:export",
    "report": "ktmodels.cli.reporting:report",
    "graph": "ktmodels.cli.graph:graph",
    "plan": "ktmodels.cli.planning:plan",
    "practice": "ktmodels.cli.planning:practice",
    "study": "ktmodels.cli.studying:study",
    "studies": "ktmodels.cli.keeping:studies",
    "access": "ktmodels.cli.access:access",
    "backup": "ktmodels.cli.backup:backup",
    "restore": "ktmodels.cli.backup:restore",
}


class _LazyCommands(Commands):
    """Imports a command when it is called, so that none waits for another's libraries."""

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return resolve_name(_COMMANDS[name]) if name in _COMMANDS else None


@click.group("masterylens", cls=_LazyCommands, invoke_without_command=True)
@workspace_option
@click.version_option(package_name="masterylens")
@click.pass_context
def main(context: click.Context) -> None:
    """Who has mastered what, and how sure that is. With no command, opens the dashboard."""
    # Else Python ends by searching all that pandas and Numba made for garbage, a tenth of a training's time.
    atexit.register(gc.freeze)
    if context.invoked_subcommand is None:
        context.invoke(resolve_name(_COMMANDS["serve"]))
