import gc
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, settings

from harness.mock_endpoint import MockEndpoint
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store.workspace import Workspace

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# With every library loaded, Python's usual searches for garbage take a good part of the tests' time.
gc.set_threshold(20_000)

CHECKOUT = Path(__file__).parents[1]


def pytest_collection_modifyitems(items):
    """A test is marked by what it asks for, so that no mark can be forgotten."""
    for item in items:
        if "browser" in item.fixturenames or item.path.parent.name == "browser":
            item.add_marker("browser")
        if "public_data" in item.fixturenames:
            item.add_marker("data")


def missing(reason):
    """Skip on a developer's machine; CI must run everything."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def _main_module(monkeypatch):
    """Streamlit's AppTest leaves its page as `__main__`, which a later test's worker processes would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def public_data():
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        missing("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def workspace(tmp_path):
    """Empty, and it stays so when it is served."""
    opened = Workspace.open(tmp_path / "workspace")
    mark_sample_installed(opened)
    return opened


@pytest.fixture
def start_endpoint():
    started = []

    def start():
        server = MockEndpoint()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.released.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def endpoint(start_endpoint):
    return start_endpoint()


@pytest.fixture(autouse=True, scope="session")
def _never_the_developer_s_own_workspace(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MASTERYLENS_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True, scope="module")
def _no_job_outlives_its_tests(tmp_path_factory):
    """A loaded run's analyses would go on for a minute, and slow every later test."""
    yield
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if "ktmodels.jobs.worker" in words and Path(words[-2]).is_relative_to(tmp_path_factory.getbasetemp()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
