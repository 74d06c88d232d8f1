"""The `masterylens` command: thin, over the same calls as the pages."""

import click

from ktmodels import dashboard
from ktmodels.cli.exporting import export
from ktmodels.cli.graph import graph
from ktmodels.cli.importing import import_files
from ktmodels.cli.planning import plan
from ktmodels.cli.studying import study
from ktmodels.cli.terminal import Commands, open_workspace, workspace_option
from ktmodels.cli.training import predict, train


@click.group("masterylens", cls=Commands, invoke_without_command=True)
@workspace_option
@click.version_option(package_name="masterylens")
@click.pass_context
def main(context: click.Context) -> None:
    """Who has mastered what, and how sure that is. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        context.invoke(serve)


@main.command()
@workspace_option
@click.option("--host", default=dashboard.LOOPBACK[0], show_default=True, help="A loopback address.")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: the first free one from 8501.")
def serve(host: str, port: int | None) -> None:
    """Open the dashboard."""
    dashboard.serve(open_workspace(), host, port)


for command in (import_files, train, predict, export, graph, plan, study):
    main.add_command(command)
