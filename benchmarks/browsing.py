"""The dashboard at a district's size, in Chromium, with sign-in: one person's waits, then ten people's.

    python -m benchmarks.browsing [--workspace FOLDER] [--share 0.1] [--pause 0] [--only-switches] [--no-crowd]

A workspace that has the course "district" is used as it is, and gains roles and a run. Otherwise the simulated
district is imported and trained first. A wait lasts from the click until the browser has drawn the page. On a
busy machine, go by the CPU seconds.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from benchmarks.costs import print_markdown, run_command
from benchmarks.district_data import write_district
from harness.browser import chromium
from harness.school import school_server
from ktmodels.access import accounts, grants
from ktmodels.access.roles import AT_THE_MACHINE, EXPERT, OWNER, RESEARCHER, TEACHER
from ktmodels.jobs import starting
from ktmodels.services.gateway import Gateway
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store import jobs
from ktmodels.store.courses import find_course, list_courses
from ktmodels.store.shown_runs import published_run
from ktmodels.store.workspace import Workspace

COURSE = "district"
TEACHING = ("Class", "Student", "Questions", "Learning path")
OTHERS = (
    "Graph",
    "Review edges",
    "Data",
    "Models",
    "Compare",
    "Case study",
    "Cognitive load",
    "Modality gates",
)
PAGES_OF = {
    OWNER: ("Home", *TEACHING, *OTHERS),
    TEACHER: TEACHING,
    RESEARCHER: ("Class", "Student", "Models", "Compare", "Cognitive load"),
    EXPERT: ("Graph", "Review edges"),
}
_ROLES = (*[TEACHER] * 6, RESEARCHER, RESEARCHER, EXPERT, OWNER)
CROWD = {f"{role}-{place}@example.org": role for place, role in enumerate(_ROLES)}
_REPEATS = 5
_IDLE_SECONDS = 0.1
_DRAWN = (
    "new Promise(done => requestIdleCallback(() => requestAnimationFrame(() => requestIdleCallback(done))))"
)


class Visitor:
    def __init__(self, tab: Any) -> None:
        self.tab, self.finished, self.largest, self.errors = tab, 0, 0, list[str]()
        self.page = self.tab.page
        self.page.on("websocket", lambda socket: socket.on("framereceived", self._receive))

    def _receive(self, frame: bytes) -> None:
        message = ForwardMsg.FromString(frame)
        element = message.delta.new_element
        self.largest = max(self.largest, len(frame))
        if element.HasField("exception") or element.alert.format == element.alert.ERROR:
            self.errors.append(element.alert.body or element.exception.message)
        if (
            message.HasField("script_finished")
            and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY
        ):
            self.finished += 1

    def link(self, title: str) -> Any:
        return self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)

    def option(self, label: str, text: str) -> Any:
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(text)
        return self.page.get_by_role("option").filter(has_text=text).first

    def click(self, target: Any) -> Callable[[], float]:
        """Call the result to wait for the page; it returns the seconds since the click."""
        target.hover()
        wait = self._stopwatch()
        self.page.mouse.down()
        self.page.mouse.up()
        return wait

    def open(self, path: str) -> Callable[[], float]:
        """As `click`, for a link from outside."""
        wait = self._stopwatch()
        self.page.goto(f"{self.tab.address}/{path}", wait_until="commit")
        return wait

    def _stopwatch(self) -> Callable[[], float]:
        before, began = self.finished, time.perf_counter()

        def wait() -> float:
            while self.finished == before:
                self.page.wait_for_timeout(10)
            self.page.evaluate(_DRAWN)
            return time.perf_counter() - began

        return wait


def prepare(workspace: Workspace, share: float) -> Gateway:
    folder = workspace.folder
    mark_sample_installed(workspace)
    if COURSE not in [course.name for course in list_courses(workspace)]:
        with tempfile.TemporaryDirectory() as files:
            write_district(Path(files), share)
            tables = [f"--{name}={files}/{name}.csv" for name in ("questions", "concepts", "edges")]
            run_command("import", COURSE, f"{files}/answers.csv", *tables, "--workspace", folder)
    if published_run(workspace, find_course(workspace, COURSE)) is None:
        run_command("train", COURSE, "--workspace", folder)
    return Gateway(workspace, find_course(workspace, COURSE))


def server_process() -> psutil.Process:
    (server,) = (child for child in psutil.Process().children() if "serve" in child.cmdline())
    return server


def server_seconds() -> float:
    return sum(server_process().cpu_times()[:2])


def alone(visitor: Visitor, gateway: Gateway, opened: Sequence[str]) -> Iterator[list[str]]:
    def click(target: Any) -> tuple[float, float]:
        """The wait, and the server's CPU seconds."""
        before = server_seconds()
        return visitor.click(target)(), server_seconds() - before

    def row(name: str, steps: list[tuple[float, float]]) -> list[str]:
        (first, *later), (_, *cpu) = zip(*steps, strict=True)
        figures = (
            f"{first:.1f}",
            f"{statistics.median(later):.1f}",
            f"{max(later):.1f}",
            f"{statistics.median(cpu):.2f}",
            f"{max(cpu):.2f}",
            f"{visitor.largest / 1e6:.2f}",
        )
        visitor.largest = 0
        return [name, *figures]

    groups, chance = gateway.groups, random.Random(0)
    for title in opened:
        steps = []
        for _ in range(3):
            steps.append(click(visitor.link(title)))
            largest = visitor.largest
            visitor.click(visitor.link("People"))()
            visitor.largest = largest
        yield row(f"Open {title}", steps)
    for title in TEACHING:
        visitor.click(visitor.link(title))()
        names = chance.sample(groups.names[1:], _REPEATS + 1)
        yield row(f"Another class, on {title}", [click(visitor.option("Class", name)) for name in names])
        if title in ("Student", "Learning path"):
            students = groups.students.loc[groups.students["group"] == names[-1], "student"].tolist()
            others = chance.sample(students[1:], _REPEATS + 1)
            yield row(
                f"Another student, on {title}", [click(visitor.option("Student", name)) for name in others]
            )


def together(visitors: list[tuple[str, Visitor]], workspace: Workspace, course: str) -> list[str]:
    """All ten click at the same moment, again and again, until the training has ended and once more."""
    job, waits, turn, during = starting.start_job(workspace, course, jobs.TRAIN, seed=1), [], 0, 0
    while True:
        status = next(
            each for each in jobs.list_jobs(workspace, course, jobs.TRAIN) if each.key == job.key
        ).status
        titles = [
            PAGES_OF[role][(turn + place) % len(PAGES_OF[role])] for place, (role, _) in enumerate(visitors)
        ]
        pending = [
            visitor.click(visitor.link(title)) for title, (_, visitor) in zip(titles, visitors, strict=True)
        ]
        waits += [wait() for wait in pending]
        turn += 1
        if status != jobs.RUNNING:
            break
        during += len(visitors)
    errors = [error for _, visitor in visitors for error in (*visitor.errors, *visitor.tab.script_errors)]
    if errors:
        print(*errors, sep="\n")
    return [status, str(during), str(len(errors)), f"{statistics.median(waits):.1f}", f"{max(waits):.1f}"]


def read_first_page(visitor: Visitor, seconds: float | None) -> None:
    """For so many `seconds`, or until the server has done what other pages need."""
    if seconds is not None:
        visitor.page.wait_for_timeout(1000 * seconds)
        return
    before = 0.0
    while (now := server_seconds()) - before > _IDLE_SECONDS:
        visitor.page.wait_for_timeout(5000)
        before = now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument(
        "--pause", type=float, help="seconds on the first page; default: until the server is idle"
    )
    parser.add_argument("--only-switches", action="store_true", help="of the class and the student")
    parser.add_argument("--no-crowd", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        workspace = Workspace.open(options.workspace or Path(scratch))
        gateway = prepare(workspace, options.share)
        classes = gateway.roster["class"].unique()
        for place, (email, role) in enumerate(CROWD.items()):
            where = () if role == OWNER else (gateway.course.key, [classes[place]] if role == TEACHER else [])
            grants.grant(workspace, AT_THE_MACHINE, [email], role, *where)
        accounts.rebind(workspace, AT_THE_MACHINE, None)  # Each run has a provider of its own.
        with school_server(browser, workspace) as server:
            owner, began = Visitor(server.stranger()), time.perf_counter()
            server.sign_in(list(CROWD)[-1], tab=owner.tab).sees("Point at a cell")
            print(
                f"Signing in to a new server, up to the first heat map: {time.perf_counter() - began:.1f} s"
            )
            read_first_page(owner, options.pause)
            columns: tuple[str, ...] = ("Step", "First time, s", "Then: median, s", "Longest, s")
            columns += ("Server's CPU: median, s", "Most, s", "Largest element, MB")
            print_markdown(
                columns, alone(owner, gateway, () if options.only_switches else PAGES_OF[OWNER][1:])
            )
            if not options.no_crowd:
                others = [(role, Visitor(server.stranger())) for role in _ROLES[:-1]]
                for email, (_, visitor) in zip(CROWD, others, strict=False):
                    server.sign_in(email, tab=visitor.tab)
                columns = ("Training", "Pages opened during it", "Errors", "Median wait, s", "Longest, s")
                print_markdown(columns, [together([*others, (OWNER, owner)], workspace, gateway.course.key)])
            gigabytes = server_process().memory_info().rss / 1e9
            print(f"\nThe server holds {gigabytes:.1f} GB. Errors alone: {owner.errors}")


if __name__ == "__main__":
    main()
