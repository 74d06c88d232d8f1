"""The first visit to a district's dashboard, at the moment when a new server opens its port.

    python -m benchmarks.district_visit [--workspace FOLDER] [--share 0.1] [--pages class student] [--new-browser]

Each row has a server of its own, with sign-in. Its start lasts from the command until the port is open. The wait then
begins at once, when someone who is already signed in follows a link, and lasts until the browser has drawn the page's
figures. That browser has been here before, unless it is a --new-browser, which must also fetch and compile the scripts.
The teacher has one class in the middle of the list. The workspace is prepared as for `benchmarks.browsing`.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import psutil

from benchmarks.browsing import Visitor, prepare, server_process, server_seconds
from benchmarks.costs import print_markdown
from harness.browser import chromium, free_port, serving
from harness.school import School, provider_for
from harness.sign_in_settings import write_settings
from ktmodels.access import accounts, grants
from ktmodels.access.roles import AT_THE_MACHINE, OWNER, TEACHER
from ktmodels.store.workspace import Workspace

PAGES = ("class", "student", "questions")
EMAILS = {TEACHER: "first-teacher@example.org", OWNER: "first-owner@example.org"}
_FIGURES_DRAWN = """() => {
    const charts = [...document.querySelectorAll('[data-testid=stPlotlyChart]')];
    return charts.length && charts.every(chart => chart.querySelector('.main-svg .cartesianlayer .subplot'));
}"""


def visits(browser: Any, workspace: Workspace, options: argparse.Namespace) -> Iterator[list[str]]:
    port = options.port or free_port()
    address = f"http://127.0.0.1:{port}"
    with provider_for(address) as (provider, auth), tempfile.TemporaryDirectory() as folder:
        sign_in = ["--sign-in", write_settings(Path(folder) / "sign-in.toml", auth)]
        school, tabs = School(browser, address, provider), {}
        with serving(workspace, port=port, options=sign_in):
            for role in options.roles:
                tabs[role] = school.sign_in(EMAILS[role], path="class").sees("Point at a cell")
                tabs[role].page.goto("about:blank")
        for role, page in product(options.roles, options.pages):
            tab = tabs[role]
            if options.new_browser:
                tab = school.stranger()
                tab.page.context.add_cookies(tabs[role].page.context.cookies())
            visitor, commanded = Visitor(tab), time.perf_counter()
            with serving(workspace, port=port, options=sign_in):
                opened = time.perf_counter()
                at_start = server_seconds()
                browser_before = _browser_seconds()
                visitor.open(page)()
                tab.page.wait_for_function(_FIGURES_DRAWN, timeout=15_000)
                wait, cpu = time.perf_counter() - opened, server_seconds()
                figures = (
                    opened - commanded,
                    at_start,
                    wait,
                    cpu - at_start,
                    _browser_seconds() - browser_before,
                    server_process().memory_info().rss / 1e9,
                )
                if visitor.errors:
                    raise SystemExit(visitor.errors[0])
                tab.page.goto("about:blank")
            yield [role, page, *(f"{figure:.1f}" for figure in figures)]
        school.close()


def _browser_seconds() -> float:
    processes = (each for each in psutil.Process().children(recursive=True) if "chrom" in each.name())
    return sum(sum(each.cpu_times()[:4]) for each in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--roles", nargs="+", choices=EMAILS, default=list(EMAILS))
    parser.add_argument("--pages", nargs="+", choices=PAGES, default=PAGES)
    parser.add_argument("--new-browser", action="store_true")
    parser.add_argument("--port", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        workspace = Workspace.open(options.workspace or Path(scratch))
        gateway = prepare(workspace, options.share)
        classes = sorted(gateway.roster["class"].unique())
        own = classes[len(classes) // 2]
        grants.grant(workspace, AT_THE_MACHINE, [EMAILS[OWNER]], OWNER)
        grants.grant(workspace, AT_THE_MACHINE, [EMAILS[TEACHER]], TEACHER, gateway.course.key, [own])
        accounts.rebind(workspace, AT_THE_MACHINE, None)  # Each run has a provider of its own.
        columns = (
            "Role",
            "Page",
            "Start, s",
            "Its CPU s",
            "Wait, s",
            "Server's CPU s",
            "Browser's",
            "Server's GB",
        )
        print_markdown(columns, visits(browser, workspace, options))


if __name__ == "__main__":
    main()
