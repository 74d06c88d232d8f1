"""Private folders for work under way. They hold students' answers, so a crash must not leave one for long."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".masterylens-unfinished-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    clear_abandoned(parent)
    folder = parent / f"{_PREFIX}{secrets.token_hex(8)}"
    with _owning(folder):
        folder.mkdir(mode=0o700)
        yield folder


def clear_abandoned(parent: Path) -> None:
    """Those whose process has gone, and with it its lock."""
    for folder in {path.with_suffix("") for path in parent.glob(f"{_PREFIX}*")}:
        with suppress(OSError), _owning(folder, wait=0):
            pass


@contextmanager
def _owning(folder: Path, wait: float = -1) -> Iterator[None]:
    """Removes the folder afterwards."""
    lock = folder.with_suffix(".lock")
    held = FileLock(lock, timeout=wait, mode=0o600).acquire()
    try:
        with held:
            try:
                yield
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        lock.unlink(missing_ok=True)
