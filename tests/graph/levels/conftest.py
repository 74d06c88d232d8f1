from tests.cli.conftest import masterylens
from tests.graph.proposers.conftest import no_settings_from_outside

__all__ = ["masterylens", "no_settings_from_outside"]
