"""A dashboard with sign-in, and a real OpenID provider beside it at which anyone can be anyone."""

import json
import secrets
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.browser import Tab, free_port, listening, serving
from harness.sign_in_settings import write_settings

PROVIDER_FOLDER = Path(__file__).parents[1] / "tests" / "browser" / "provider"
NEEDS_PROVIDER = "the OpenID provider is not installed: npm ci --prefix tests/browser/provider"


def has_provider():
    return bool(shutil.which("node")) and (PROVIDER_FOLDER / "node_modules" / "oidc-provider").is_dir()


@contextmanager
def provider_for(address):
    """Yields the provider's address, and the `[auth]` settings of a dashboard at `address` that uses it."""
    port, callback = free_port(), f"{address}/oauth2callback"
    client = {"client_id": "masterylens", "client_secret": secrets.token_hex(16)}
    registered = client | {"redirect_uris": [callback], "post_logout_redirect_uris": [callback]}
    # Another host name than the dashboard's, so that the browser treats it as another site.
    provider = f"http://localhost:{port}"
    with listening(["node", PROVIDER_FOLDER / "provider.mjs", str(port), json.dumps(registered)], port):
        yield (
            provider,
            client
            | {
                "redirect_uri": callback,
                "cookie_secret": secrets.token_hex(32),
                "server_metadata_url": f"{provider}/.well-known/openid-configuration",
            },
        )


@contextmanager
def school_server(browser, workspace, *, forked=False, **settings):
    """`settings` are added to `[auth]`."""
    port = free_port()
    with ExitStack() as stack:
        provider, auth = stack.enter_context(provider_for(f"http://127.0.0.1:{port}"))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        options = ["--sign-in", write_settings(folder / "sign-in.toml", auth | settings)]
        address = stack.enter_context(serving(workspace, port=port, options=options, forked=forked))
        server = School(browser, address, provider)
        stack.callback(server.close)
        yield server


class School:
    """Each tab has a browser context of its own, as if on another computer."""

    def __init__(self, browser, address, provider):
        self.browser, self.address, self.provider, self.tabs = browser, address, provider, []

    def stranger(self, **looks):
        self.tabs.append(Tab(self.browser, self.address, provider=self.provider, **looks))
        return self.tabs[-1]

    def sign_in(self, email, name=None, path="", *, tab=None, **claims):
        """Opens `path`, signs in and comes back to it. A claim of None is left out."""
        tab = (tab or self.stranger()).open(path)
        claims = {"email": email, "name": name, "email_verified": True} | claims
        tab.page.get_by_role("button", name="Sign in").click()
        given = {claim: value for claim, value in claims.items() if value is not None}
        tab.page.get_by_label("Claims").fill(json.dumps(given))
        tab.page.get_by_role("button", name="Continue").click()
        tab.page.get_by_role("button", name="Sign out").wait_for()
        return tab.settle()

    def sign_out(self, tab):
        tab.page.get_by_role("button", name="Sign out").click()
        tab.page.get_by_role("button", name="End session").click()
        tab.page.get_by_role("button", name="Sign in").wait_for()
        return tab.settle()

    def close(self):
        for tab in self.tabs:
            tab.close()
