"""`masterylens serve`."""

import click

from ktmodels import dashboard
from ktmodels.cli.terminal import open_workspace, workspace_option


@click.command()
@workspace_option
@click.option("--host", default=dashboard.LOOPBACK[0], show_default=True, help="A loopback address.")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: the first free one from 8501.")
def serve(host: str, port: int | None) -> None:
    """Open the dashboard."""
    dashboard.serve(open_workspace(), host, port)
