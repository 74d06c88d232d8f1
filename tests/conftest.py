import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
