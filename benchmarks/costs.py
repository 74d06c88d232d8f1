"""What work costs, in a process of its own, and a Markdown table to show it in."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple, TypeVar

_Found = TypeVar("_Found")


class Cost(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float  # the process's peak

    def times(self, factor: float) -> "Cost":
        return Cost(self.wall * factor, self.cpu * factor, self.gigabytes)

    def cells(self) -> list[str]:
        return [f"{self.wall:,.1f}", f"{self.cpu:,.1f}", f"{self.gigabytes:.2f}"]


COST_COLUMNS = ("Wall s", "CPU s", "Peak GB")


def stopwatch() -> Callable[[], Cost]:
    """Call the result for this process's cost since now."""
    wall, cpu = time.perf_counter(), time.process_time()
    return lambda: Cost(
        time.perf_counter() - wall, time.process_time() - cpu, _peak(resource.getrusage(resource.RUSAGE_SELF))
    )


def use_threads(count: int) -> None:
    """For every process started from now on."""
    for library in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)


def in_new_process(function: Callable[..., _Found], *given: Any) -> _Found:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *given).result()


def run_command(*words: object) -> tuple[Cost, str]:
    """`masterylens WORDS`, start-up included, and what it printed."""
    return run_python("from ktmodels.cli import main; main()", *words)


def run_python(code: str, *words: object) -> tuple[Cost, str]:
    command = [sys.executable, "-c", code, *map(str, words)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = "".join(process.stdout or ())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {code} {words[0]}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, _peak(usage)), printed


def print_markdown(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as it comes."""
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def _peak(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
