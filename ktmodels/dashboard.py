"""Starts the dashboard: the one place where the library touches Streamlit."""

import os

from ktmodels.errors import UserError
from ktmodels.locations import APP_FOLDER
from ktmodels.store.workspace import HOME_VARIABLE, Workspace

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def serve(workspace: Workspace, host: str, port: int | None) -> None:
    if host not in LOOPBACK:
        raise UserError(
            f"The dashboard has no sign-in, so on {host} anyone who can reach this machine could read students' "
            f"results. Use one of {', '.join(LOOPBACK)}, and an SSH tunnel to reach it from elsewhere."
        )
    from streamlit.web import cli

    os.environ[HOME_VARIABLE] = str(workspace.folder)
    options = [f"--server.address={host}", *([f"--server.port={port}"] if port else [])]
    cli.main(["run", str(APP_FOLDER / "app.py"), *options], prog_name="streamlit")
