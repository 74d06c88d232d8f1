"""Looking at a workspace's folder from outside, and leaving it no room."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pandas as pd
import pytest

NEWER = "INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('masterylens', 'm999', '')"


def every_byte(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def traces(workspace, *texts):
    """The files that hold any of these, as bytes or, in Parquet, as values or unused categories."""
    found = []
    for path in filter(lambda path: path.is_file(), workspace.folder.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".parquet":
            table = pd.read_parquet(path)
            categories = [
                list(column.cat.categories) for _, column in table.select_dtypes("category").items()
            ]
            content += f"{table.to_csv()}{categories}".encode()
        found += [path.name for text in texts if text.encode() in content]
    return found


@contextmanager
def room_for(size):
    """No file of this process grows past this many bytes. Unlike a small disk, it needs no privileges."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def bound_by_permissions(work):
    """Return what `work` does. For root, it runs in a thread that has given up the right to ignore permissions."""

    def bound():
        if os.geteuid() == 0:
            # The version of the call and this thread; then its capabilities, of which it keeps none.
            header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
            assert ctypes.CDLL(None).capset(header, none) == 0
        return work()

    if os.name != "posix":
        pytest.skip("it needs POSIX permissions")
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(bound).result()
