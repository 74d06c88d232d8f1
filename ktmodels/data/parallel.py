"""Working on a large table's columns or blocks on several cores. Arrow and NumPy release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import pyarrow as pa

Part = TypeVar("Part")
Result = TypeVar("Result")

_MOST_THREADS, _MOST_TASKS = 8, 40
_LEAST_SIZE = 100_000
_STRETCH = 2**16  # rows whose intermediate results stay in a core's cache


def in_parallel(work: Callable[[Part], Result], parts: Iterable[Part], *, size: int) -> list[Result]:
    """In order. `size` counts the rows or bytes: few aren't worth a thread."""
    if size < _LEAST_SIZE:
        return list(map(work, parts))
    listed = list(parts)
    step = 1 + len(listed) // _MOST_TASKS
    tasks = (listed[start : start + step] for start in range(0, len(listed), step))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return list(chain.from_iterable(threads.map(lambda task: list(map(work, task)), tasks)))


def by_stretch(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """`work` on each stretch of the rows. There is at least one."""
    stretches = (slice(start, min(start + _STRETCH, rows)) for start in range(0, rows or 1, _STRETCH))
    return in_parallel(work, stretches, size=rows)


def by_chunk(work: Callable[[pa.Array], Result], values: pa.ChunkedArray) -> list[Result]:
    """`work` on each of a column's chunks. There is at least one."""
    return in_parallel(work, values.chunks or [values.combine_chunks()], size=len(values))
