"""`masterylens serve`: the one place where the library touches Streamlit."""

import gc
import os
from contextlib import suppress
from pathlib import Path

import click

from ktmodels.access.sign_in import FILE_VARIABLE, OFF, find_settings
from ktmodels.cli.terminal import workspace_folder, workspace_option
from ktmodels.locations import APP_FOLDER, HOME_VARIABLE
from ktmodels.services.server import Server


@click.command()
@workspace_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, it needs sign-in.")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: the first free one from 8501.")
@click.option(
    "--sign-in",
    metavar="FILE",
    help=f"Sign-in settings, or '{OFF}'. Default: {FILE_VARIABLE}, else .streamlit/secrets.toml if there is one.",
)
def serve(host: str, port: int | None, sign_in: str | None) -> None:
    """Open the dashboard."""
    # Not click's `envvar`, which is skipped when `masterylens` alone invokes this command.
    named = os.environ.get(FILE_VARIABLE) if sign_in is None else sign_in
    _start(Server.open(workspace_folder()), host, port, named)


def _start(server: Server, host: str, port: int | None, sign_in_file: str | None = None) -> None:
    """Refuses an unsafe start before a port is opened. app.py checks again, as it can be started without this."""
    folders = (Path.home(), Path.cwd(), APP_FOLDER)
    sign_in = find_settings(sign_in_file, [folder / ".streamlit" / "secrets.toml" for folder in folders])
    options = {"server.address": host, "server.port": port}
    if sign_in:
        print(f"Listening on {host}. Sign in at {sign_in.origin}", flush=True)
        options |= {"server.headless": "true", "logger.hideWelcomeMessage": "true"}
    else:
        server.check_without_sign_in(host, sign_in_file)
        options["browser.serverAddress"] = "localhost" if ":" in host else host
    server.warm_up()
    from streamlit.web import cli

    # Otherwise every few clicks wait for a search for garbage among all that has been loaded.
    gc.collect()
    gc.freeze()
    os.environ |= {HOME_VARIABLE: str(server.folder), FILE_VARIABLE: sign_in_file or ""}
    flags = [f"--{option}={value}" for option, value in options.items() if value]
    with suppress(click.Abort):  # Ctrl-C is how the dashboard is meant to end.
        cli.main(["run", str(APP_FOLDER / "app.py"), *flags], prog_name="streamlit", standalone_mode=False)
