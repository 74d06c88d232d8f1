import pytest

from ktmodels.data.simulator import simulate


@pytest.fixture(scope="session")
def sample_simulation():
    return simulate()
