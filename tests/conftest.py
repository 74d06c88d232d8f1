import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ktmodels.store.sample import mark_sample_installed
from ktmodels.store.workspace import Workspace

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).parents[1]


def missing(reason):
    """Skip on a developer's machine; CI must run everything."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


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
