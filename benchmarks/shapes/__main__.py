"""What every command, library call and page costs on a small and a tenfold course of several shapes, worst first.

    python -m benchmarks.shapes [--shape deep ...] [--work 'plan*' ...] [--size 2] [--limit 60] [--profile]

All work is first done once on a tiny course. Each piece then runs in a fork of this process, with empty caches and
its own copy of the workspace. So its CPU seconds and its memory leave out start-up: imports and compiled loops.
"""

import argparse
import cProfile
import gc
import json
import os
import pstats
import resource
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, NoReturn
from unittest.mock import patch

import numba
import streamlit as st
from streamlit.logger import set_log_level

from benchmarks.costs import print_markdown, stopwatch
from benchmarks.shapes.courses import SHAPES, Course
from benchmarks.shapes.work import WORK, Work
from ktmodels.caches import forget_cached_data
from ktmodels.jobs import starting
from ktmodels.locations import HOME_VARIABLE
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store.workspace import Workspace

TENFOLD = 10
_TINY = 0.5
# A ratio of two times that are both this short is noise.
_NOTICEABLE = 0.1
_TICK = 0.01  # Some systems count CPU time no finer.
_NOWHERE = Path(os.devnull).open("w")  # noqa: SIM115, since libraries keep it for their logs


class Timing(NamedTuple):
    """`megabytes` is the peak so far, above the fork's start. `stopped` work took longer than its `seconds`."""

    name: str
    seconds: float
    megabytes: float
    stopped: bool = False


class Row(NamedTuple):
    shape: str
    small: Timing
    large: Timing

    @property
    def ratio(self) -> float:
        return self.large.seconds / self.small.seconds

    def cells(self) -> list[str]:
        over = "over " * self.large.stopped
        seconds = (f"{self.small.seconds:.2f}", f"{over}{self.large.seconds:.2f}", f"{over}{self.ratio:.1f}")
        megabytes = (f"{timing.megabytes:,.0f}" * (not timing.stopped) for timing in (self.small, self.large))
        return [self.small.name, self.shape, *seconds, *megabytes]


def perform(work: Work, course: Course) -> Iterator[Timing]:
    """In this process. Each step gives a timing as it starts, in case it is stopped, and another as it ends."""
    home = course.folder / work.name
    if work.after:
        shutil.copytree(course.folder / work.after, home)
    else:
        mark_sample_installed(Workspace.open(home))
    forget_cached_data()
    st.cache_resource.clear()
    st.cache_data.clear()
    with (
        redirect_stdout(_NOWHERE),
        redirect_stderr(_NOWHERE),
        patch.dict(os.environ, {HOME_VARIABLE: str(home)}),
        # A job's time would not be counted. The refresh is timed as part of `import a week`.
        patch.object(starting, "refresh_if_behind"),
        patch.object(starting, "start_job", side_effect=RuntimeError("It starts a job.")),
    ):
        start = stopwatch()().gigabytes
        for label, step in work.steps(course):
            name = f"{work.name}: {label}" if label else work.name
            yield Timing(name, 0, 0, stopped=True)
            watch = stopwatch()
            step()
            cost = watch()
            yield Timing(name, max(cost.cpu, _TICK), 1000 * (cost.gigabytes - start))


def in_fork(work: Work, course: Course, limit: int, *, profiled: bool) -> dict[str, Timing]:
    """By name. The fork is stopped after `limit` CPU seconds."""
    reading, writing = os.pipe()
    if not (fork := os.fork()):
        _report(work, course, limit, writing, profiled=profiled)
    os.close(writing)
    with os.fdopen(reading) as lines:
        timings = {timing.name: timing for timing in (Timing(*json.loads(line)) for line in lines)}
    status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    if status == -signal.SIGXCPU:
        name = next(reversed(timings))
        timings[name] = Timing(name, limit - sum(each.seconds for each in timings.values()), 0, stopped=True)
    elif status:
        raise SystemExit(f"{work.name} failed on the {course.shape} course of size {course.size:g}.")
    return timings


def _report(work: Work, course: Course, limit: int, pipe: int, *, profiled: bool) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limit, 2 * limit))
    try:
        with os.fdopen(pipe, "w") as lines, _profiling() if profiled else nullcontext():
            for timing in perform(work, course):
                print(json.dumps(timing), file=lines, flush=True)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


@contextmanager
def _profiling() -> Iterator[None]:
    """Before Python 3.12 a profile sees one thread, and a page runs in its own."""
    profiles: list[cProfile.Profile] = []

    def start(*_: object) -> None:
        profiles.append(profile := cProfile.Profile())
        profile.enable()

    start()
    if sys.version_info < (3, 12):
        threading.setprofile(start)
    yield
    pstats.Stats(*profiles, stream=sys.stderr).sort_stats("cumulative").print_stats("ktmodels|components", 30)


def in_order(chosen: Sequence[Work], shape: str) -> list[Work]:
    """Those that suit the `shape`, each after the work that it starts from."""

    def names(work: Work) -> list[str]:
        return [*(names(WORK[work.after]) if work.after else []), work.name]

    suited = (name for work in chosen if shape not in work.not_on for name in names(work))
    return [WORK[name] for name in dict.fromkeys(suited)]


def measure(chosen: Sequence[Work], options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    tiny = Course("classes", _TINY, folder / "tiny")
    tiny.write()
    for work in in_order(chosen, tiny.shape):
        list(perform(work, tiny))
    gc.collect()
    gc.freeze()  # Or each fork would copy all of this process's objects, just to look at them.
    for shape in options.shape:
        courses = [
            Course(shape, options.size * factor, folder / f"{shape} {factor}") for factor in (1, TENFOLD)
        ]
        for course in courses:
            course.write()
        unfinished = set[str]()
        for work in in_order(chosen, shape):
            if work.after in unfinished:
                print(
                    f"{shape}: {work.name} is left out, since {work.after} did not finish.", file=sys.stderr
                )
                unfinished.add(work.name)
                continue
            small = in_fork(work, courses[0], options.limit, profiled=False)
            large = in_fork(work, courses[1], options.limit, profiled=options.profile and work in chosen)
            if any(timing.stopped for timing in (*small.values(), *large.values())):
                unfinished.add(work.name)
            if work in chosen:
                yield from (Row(shape, small[name], large[name]) for name in small if name in large)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--work", nargs="+", default=["*"], help=f"* is a wildcard. {', '.join(WORK)}")
    parser.add_argument("--size", type=float, default=1, help="multiplies the size of both courses")
    parser.add_argument("--limit", type=int, default=60, help="CPU seconds after which a piece is stopped")
    parser.add_argument("--profile", action="store_true", help="show where the tenfold course's time goes")
    options = parser.parse_args()
    chosen = [work for name, work in WORK.items() if any(fnmatchcase(name, each) for each in options.work)]
    if not chosen:
        parser.error("No work has such a name.")
    set_log_level("error")
    # A fork hangs once OpenMP has started threads, whether for torch, which is yet to be imported, or for UMAP.
    os.environ["OMP_NUM_THREADS"] = "1"
    numba.config.THREADING_LAYER = "forksafe"  # type: ignore[attr-defined]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(chosen, options, Path(folder)):
            print(*row.cells(), sep="\t", file=sys.stderr)
            rows.append(row)
    rows.sort(key=lambda row: (row.large.seconds >= _NOTICEABLE, row.ratio), reverse=True)
    columns = ("Work", "Shape", "Small, CPU s", "Tenfold, CPU s", "Ratio", "Small, MB", "Tenfold, MB")
    print_markdown(columns, map(Row.cells, rows))


if __name__ == "__main__":
    main()
