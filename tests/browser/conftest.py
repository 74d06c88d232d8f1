from contextlib import ExitStack, contextmanager

import pytest

from harness.browser import CHROMIUM, Tab, chromium, serving
from harness.school import NEEDS_PROVIDER, has_provider, school_server
from tests.conftest import missing


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        missing("Chromium is not on the PATH")
    # A test's pages close before optimising their scripts, or collecting their garbage, pays off.
    roomy = "--min-semi-space-size=64 --initial-old-space-size=512 --single-threaded-gc --no-flush-bytecode"
    with chromium(f"--js-flags=--no-opt --no-maglev {roomy}") as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(workspace)` serves it and gives a tab. No page may reach outside, or fail in its scripts."""
    tabs, addresses = [], {}
    with ExitStack() as stack:

        def new_tab(workspace, zone="UTC", forked=True, **environment):
            if workspace not in addresses:
                addresses[workspace] = stack.enter_context(serving(workspace, forked=forked, **environment))
            tabs.append(Tab(browser, addresses[workspace], zone=zone))
            stack.callback(tabs[-1].close)
            return tabs[-1]

        yield new_tab
    _assert_clean(tabs)


@pytest.fixture(scope="module")
def school(browser):
    """`with school(workspace) as server:` serves it with sign-in; `server.sign_in(email)` gives a tab."""
    if not has_provider():
        missing(NEEDS_PROVIDER)

    @contextmanager
    def serve(workspace, **settings):
        with school_server(browser, workspace, forked=True, **settings) as server:
            yield server
        _assert_clean(server.tabs)

    return serve


def _assert_clean(tabs):
    assert [url for tab in tabs for url in tab.outside] == []
    assert [error for tab in tabs for error in tab.script_errors] == []
