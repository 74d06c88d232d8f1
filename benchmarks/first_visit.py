"""How long each page of the sample makes its first visitor wait, on a server that has just been started.

    python -m benchmarks.first_visit [--workspace FOLDER] [--pause 5] [--alone]

The sample is installed first, unless the workspace has it, and its background work is waited for. Then one server is
started, and after the pause a visitor opens every page in turn. With --alone, each page gets a new server and is
reached by its link. A wait lasts until the page's script has ended and the browser has drawn it. On a busy machine, go
by the server's CPU seconds.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.browsing import PAGES_OF, Visitor, server_seconds
from benchmarks.costs import print_markdown
from harness.browser import Tab, chromium, serving
from ktmodels.access.roles import OWNER
from ktmodels.services.sample import install_sample_once
from ktmodels.store import jobs
from ktmodels.store.workspace import Workspace

_LINKS = dict(
    zip(
        PAGES_OF[OWNER],
        (
            "",
            "class",
            "student",
            "questions",
            "path",
            "graph",
            "review",
            "data",
            "models",
            "compare",
            "case_study",
            "load",
            "gates",
        ),
        strict=True,
    )
)


def finish_background_work(workspace: Workspace) -> None:
    began, was_busy = time.perf_counter(), False
    while True:
        install_sample_once(workspace)  # It also moves the queue on.
        with workspace.reading() as db:
            if not (jobs.waiting_jobs(db) or jobs.live_jobs(db)):
                break
        was_busy = True
        time.sleep(2)
    if was_busy:
        print(f"The background work took {time.perf_counter() - began:.0f} s.\n")


def visits(
    browser: Any, workspace: Workspace, titles: list[str], pause: float, port: int | None
) -> Iterator[list[str]]:
    """To a new server. The first page is opened by its link, and the others from the navigation."""
    with serving(workspace, port=port) as address, closing(Tab(browser, address, height=768)) as tab:
        visitor = Visitor(tab)
        time.sleep(pause)

        def row(title: str, begin: Callable[[], Callable[[], float]]) -> list[str]:
            before = server_seconds()
            wait = begin()()
            return [title, f"{wait:.1f}", f"{server_seconds() - before:.1f}"]

        yield row(titles[0], partial(visitor.open, _LINKS[titles[0]]))
        for title in titles[1:]:
            yield row(title, partial(visitor.click, visitor.link(title)))
        if visitor.errors:
            print(*visitor.errors, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--pause", type=float, default=5, help="seconds from the server's start to the visit")
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--page", action="append", choices=list(_LINKS), help="only these")
    parser.add_argument("--port", type=int)
    options = parser.parse_args()
    titles = options.page or list(_LINKS)
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace.open(options.workspace or Path(scratch))
        finish_background_work(workspace)
        with chromium() as browser:
            tours = [[title] for title in titles] if options.alone else [titles]
            rows = (
                row for tour in tours for row in visits(browser, workspace, tour, options.pause, options.port)
            )
            print_markdown(("Page", "Wait, s", "Server's CPU, s"), rows)


if __name__ == "__main__":
    main()
