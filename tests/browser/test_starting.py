"""However the dashboard is started, it serves nobody else without sign-in."""

import os
import socket
import subprocess
import sys
from contextlib import closing

import httpx2
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harness.browser import Tab, free_port, listening, serving
from harness.sign_in_settings import AUTH, write_settings
from ktmodels.access.grants import grant
from ktmodels.access.roles import AT_THE_MACHINE, OWNER
from ktmodels.locations import is_loopback
from tests.conftest import CHECKOUT, missing

SERVE = [sys.executable, "-m", "ktmodels.cli", "serve"]
STREAMLIT = [sys.executable, "-m", "streamlit", "run", "--server.headless=true"]
APP = [*STREAMLIT, CHECKOUT / "app.py"]
UVICORN = [sys.executable, "-m", "uvicorn", "--app-dir", CHECKOUT, "app:app"]


@pytest.fixture
def elsewhere(workspace):
    """How to run a command from another folder than the checkout."""
    settings = {"MASTERYLENS_HOME": str(workspace.folder), "STREAMLIT_SERVER_PORT": str(free_port())}
    return {"cwd": workspace.folder, "env": os.environ | settings}


@pytest.fixture
def network_address():
    """This machine's own."""
    for interface in psutil.net_if_addrs().values():
        for address in interface:
            if address.family == socket.AF_INET and not is_loopback(address.address):
                return address.address
    return missing("this machine has no address but loopback")


def refusal_of(command, elsewhere, **variables):
    ended = subprocess.run(
        command,
        cwd=elsewhere["cwd"],
        env=elsewhere["env"] | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ended.returncode == 2, ended.stderr
    assert "Traceback" not in ended.stderr
    return ended.stderr


def statuses(address, port, host=None, **headers):
    """Of a page and of the WebSocket."""
    host = host or f"localhost:{port}"
    page = httpx2.get(f"http://{address}:{port}", headers={"Host": host} | headers, trust_env=False)
    with closing(socket.create_connection((address, port))) as line:
        try:
            with connect(f"ws://{host}/_stcore/stream", sock=line, additional_headers=headers):
                return page.status_code, 101
        except InvalidStatus as error:
            return page.status_code, error.response.status_code


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        ([*SERVE, "--host", "0.0.0.0"], {}),
        ([*SERVE, "--host", "0.0.0.0", "--sign-in", "off"], {}),
        ([*APP, "--server.address", "0.0.0.0"], {}),
        (APP, {"STREAMLIT_SERVER_ADDRESS": "0.0.0.0"}),
    ],
    ids=["serve", "off", "flag", "variable"],
)
def test_a_start_beyond_loopback_is_refused(command, variables, elsewhere):
    assert "no sign-in" in refusal_of(command, elsewhere, **variables)


@pytest.mark.parametrize("command", [SERVE, APP, UVICORN], ids=["serve", "streamlit", "uvicorn"])
def test_a_weak_secret_in_streamlits_usual_file_stops_the_start(command, workspace, elsewhere):
    write_settings(workspace.folder / ".streamlit" / "secrets.toml", AUTH | {"cookie_secret": "xxx"})
    assert "cookie_secret is short or guessable" in refusal_of(command, elsewhere)


def test_a_header_may_not_name_the_user(workspace, elsewhere):
    write_settings(workspace.folder / ".streamlit" / "secrets.toml", AUTH)
    command = [*APP, "--server.trustedUserHeaders", '{"X-Email": "email"}']
    assert "trustedUserHeaders" in refusal_of(command, elsewhere)


def test_a_workspace_with_roles_is_served_without_sign_in_only_on_purpose(workspace, elsewhere):
    grant(workspace, AT_THE_MACHINE, ["owner@example.org"], OWNER)
    assert "Roles have been granted" in refusal_of(SERVE, elsewhere)
    assert "Roles have been granted" in refusal_of(APP, elsewhere)
    with serving(workspace, port=(port := free_port()), options=["--sign-in", "off"]):
        assert statuses("127.0.0.1", port) == (200, 101)


def test_where_the_address_is_unknown_at_the_start_each_connection_is_checked(elsewhere, network_address):
    port = free_port()
    with listening([*UVICORN, "--host", "0.0.0.0", "--port", str(port)], port, **elsewhere):
        assert statuses("127.0.0.1", port) == (200, 101)
        assert statuses(network_address, port) == (403, 403)
        assert statuses("127.0.0.1", port, **{"X-Forwarded-For": "127.0.0.1"}) == (403, 403)
        assert statuses("127.0.0.1", port, "school.example") == (400, 403)


def test_with_sign_in_the_public_name_is_served_on_the_network(workspace, tmp_path, network_address):
    options = ["--host", "0.0.0.0", "--sign-in", write_settings(tmp_path / "sign-in.toml", AUTH)]
    with serving(workspace, port=(port := free_port()), options=options):
        assert statuses(network_address, port, "lens.example.org") == (200, 101)
        assert statuses("127.0.0.1", port) == (421, 403)


def test_a_page_started_by_itself_shows_nothing(browser, elsewhere):
    port = int(elsewhere["env"]["STREAMLIT_SERVER_PORT"])
    quiet = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    with (
        listening([*STREAMLIT, CHECKOUT / "pages" / "data.py", *quiet], port, **elsewhere),
        closing(Tab(browser, f"http://127.0.0.1:{port}")) as tab,
    ):
        tab.page.goto(tab.address)
        tab.sees("served by itself")
        assert not tab.page.locator("input[type=file]").count()
