from tests.cli.conftest import masterylens
from tests.graph.proposers.conftest import endpoint, no_settings_from_outside, start_endpoint

__all__ = ["endpoint", "masterylens", "no_settings_from_outside", "start_endpoint"]
