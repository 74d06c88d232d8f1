import shutil
from contextlib import ExitStack

import pytest

from tests.browser.driver import Tab, chromium, serving
from tests.conftest import missing


@pytest.fixture(scope="module")
def browser():
    if shutil.which("chromium") is None:
        missing("Chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(workspace)` serves it and gives a tab. No page may reach outside, or fail in its scripts."""
    tabs, addresses = [], {}
    with ExitStack() as stack:

        def new_tab(workspace, **environment):
            if workspace not in addresses:
                addresses[workspace] = stack.enter_context(serving(workspace, **environment))
            tabs.append(Tab(browser, addresses[workspace]))
            stack.callback(tabs[-1].close)
            return tabs[-1]

        yield new_tab
    assert [url for tab in tabs for url in tab.outside] == []
    assert [error for tab in tabs for error in tab.script_errors] == []
