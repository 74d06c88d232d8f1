"""Private folders for work under way. They hold students' answers, so a crash must not leave one for long."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".masterylens-unfinished-"
_NOTE = ".masterylens-elsewhere-"


@contextmanager
def scratch_folder(parent: Path, *, noted_in: Path | None = None) -> Iterator[Path]:
    """Clearing the folder that it is `noted_in` clears it too."""
    clear_abandoned(parent)
    token = secrets.token_hex(8)
    try:
        with _owning(folder := parent / f"{_PREFIX}{token}"):
            folder.mkdir(mode=0o700)
            if noted_in:
                with suppress(OSError):  # A full disk must not stop a backup to another.
                    (noted_in / f"{_NOTE}{token}").write_bytes(bytes(parent))
            yield folder
    finally:
        if noted_in:
            _follow_notes(noted_in)


def clear_abandoned(parent: Path) -> None:
    """Those whose process has gone, and with it its lock."""
    _clear(parent)
    _follow_notes(parent)


def _follow_notes(folder: Path) -> None:
    for note in folder.glob(f"{_NOTE}*"):
        with suppress(OSError):
            parent = Path(os.fsdecode(note.read_bytes()))
            _clear(parent)
            if not (parent / note.name.replace(_NOTE, _PREFIX)).exists():
                note.unlink()


def _clear(parent: Path) -> None:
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
