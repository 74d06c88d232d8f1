"""A real server and a real browser tab, driven as a user would."""

import io
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stdout
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from ktmodels.cli import main
from ktmodels.store import jobs
from ktmodels.store.courses import list_courses

PATIENCE_MS = 120_000
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
# The full browser spends a second on the toolbar of each new window, even when it is headless.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
# Other hosts are cut off here, not by Playwright's routes, which switch off the cache and so slow every page.
_CHROMIUM_OPTIONS = [
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def serving(workspace, port=None, options=(), *, forked=False, **environment):
    """Yields the dashboard's address. Jobs that are still running end with it.

    A `forked` server is as new as any, but starts seconds sooner, from a process that has imported its libraries.
    Some of those read their variables as they load, so a server with its own `environment` is never forked.
    """
    port = port or free_port()
    arguments = ["serve", "--workspace", str(workspace.folder), "--port", str(port), *map(str, options)]
    how = {"env": os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment, "cwd": workspace.folder}
    command = [sys.executable, "-m", "ktmodels.cli", *arguments]
    forks = forked and not environment
    try:
        with _forked(arguments, port, **how) if forks else listening(command, port, **how):
            yield f"http://127.0.0.1:{port}"
    finally:
        for course in list_courses(workspace):
            with workspace.writing() as db:
                jobs.cancel_running(db, course.key)


@contextmanager
def listening(command, port, **how):
    """Runs a server, from when it accepts connections on loopback."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **how) as server:
        try:
            _wait_for(port, lambda: server.poll() is None)
            yield server
        finally:
            server.kill()


@contextmanager
def _forked(arguments, port, env, cwd):
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["harness.preloaded"])
    server = forks.Process(target=_run_command, args=(arguments, env, cwd))
    server.start()
    try:
        _wait_for(port, server.is_alive)
        yield
    finally:
        server.kill()
        server.join()


def _run_command(arguments, env, cwd):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    with redirect_stdout(io.StringIO()):
        main(arguments)


def _wait_for(port, is_running):
    while not _listens(port):
        assert is_running(), "the server stopped"
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium(*options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*_CHROMIUM_OPTIONS, *options])
        yield browser
        browser.close()


class Tab:
    """`outside` lists the requests to anywhere but the dashboard and its `provider`. None leaves this computer."""

    def __init__(self, browser, address, *, theme="light", width=1366, height=900, provider=None, zone="UTC"):
        self.address, self.outside, self.script_errors = address, [], []
        self.page = browser.new_context(
            viewport={"width": width, "height": height}, color_scheme=theme, timezone_id=zone
        ).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self._inside = {urlsplit(address).netloc, urlsplit(provider or address).netloc}
        self.page.context.on("request", self._note)
        self.page.on("pageerror", lambda error: self.script_errors.append(error.stack or error.message))
        self._awaits_run = False
        self.page.on("websocket", self._follow)

    def _follow(self, socket):
        """A busy page shows that its script is running only some time after it asked for that."""

        def sent(frame):
            message = BackMsg.FromString(frame)
            self._awaits_run |= message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun

        def received(frame):
            message = ForwardMsg.FromString(frame)
            if message.HasField("script_finished"):
                self._awaits_run &= message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN

        socket.on("framesent", sent)
        socket.on("framereceived", received)

    def _note(self, request):
        if urlsplit(request.url.removeprefix("blob:")).netloc not in self._inside:
            self.outside.append(request.url)

    def open(self, path=""):
        self.page.goto(f"{self.address}/{path}")
        self.page.locator("h1").wait_for()
        return self.settle()

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
        return self.settle()

    def settle(self):
        """Wait until the page's script has finished, and fail if it crashed."""
        self.page.wait_for_timeout(300)
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while self._awaits_run:
            assert time.monotonic() < deadline, "the page's script did not finish"
            self.page.wait_for_timeout(100)
        self.page.wait_for_timeout(100)
        self.page.locator('[data-test-script-state="notRunning"]').wait_for()
        # An expander has a set height while it unfolds. What is in it then slides from under a click.
        self.page.wait_for_function("!document.querySelector('details[style*=height]')")
        assert not self.page.get_by_test_id("stException").count(), "the page crashed"
        return self

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        return self.settle()

    def type(self, label, text):
        box = self.page.get_by_role("textbox", name=label).first
        box.fill(text)
        box.blur()
        return self.settle()

    def choose(self, label, *options):
        """In a select box, or several in a multi-select."""
        box = self.page.get_by_role("combobox", name=label).first
        for option in options:
            box.click()
            box.fill(option)
            self.page.get_by_role("option").filter(has_text=option).first.click()
            box.blur()
            self.settle()
        return self

    def upload(self, *paths, to=""):
        """To the one uploader in view whose label has the text `to`. One on a hidden tab can be drawn before it."""
        uploader = self.page.get_by_test_id("stFileUploader").filter(visible=True, has_text=to)
        with self.page.expect_response("**/upload_file/**"):
            uploader.locator("input[type=file]").set_input_files(paths)
        return self.settle()

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).first.click()
        return download.value.path()

    def sees(self, text):
        found = self.page.get_by_text(text).filter(visible=True)
        expect(found.or_(self.page.get_by_test_id("stException")).first).to_be_visible()
        return self.settle()

    def point_at(self, target, text, **how):
        """Until its label shows this `text`. A plot that is still being drawn drops a pointer that lies still."""
        label, deadline = (
            self.page.locator(".hoverlayer").get_by_text(text),
            time.monotonic() + PATIENCE_MS / 1000,
        )
        while True:
            self.page.mouse.move(0, 0)
            target.hover(**how)
            if self.settle() and label.count():
                return self
            assert time.monotonic() < deadline, f"no label says {text}"

    def close(self):
        self.page.context.close()
