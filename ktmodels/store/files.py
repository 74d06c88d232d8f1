"""The files of a workspace: writing them durably, reporting a full or damaged disk, and clearing up after a crash."""

import errno
import os
import re
import secrets
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
from filelock import FileLock
from sqlite_utils import Database

from ktmodels.errors import UserError, is_lack_of_room

_UNSOUND_CATALOGUE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Written once, under the catalogue's write lock, by the transaction that names them.
_STORED = "SELECT 'imports/' || file FROM imports UNION SELECT 'runs/' || key || '.zip' FROM runs"
_LOGS = "SELECT 'logs/' || key || '.log' FROM jobs UNION SELECT 'logs/' || key || '.full' FROM jobs"
# A file of any other name is someone else's, and is left alone.
_OURS = re.compile(r"imports/[0-9a-f]{16}\.parquet|runs/[0-9a-f]{16}\.zip|logs/[0-9a-f]{16}\.(log|full)")
_SUBFOLDERS = ("imports", "runs", "logs")
_PREFIX = ".masterylens-unfinished-"
_NOTE = ".masterylens-elsewhere-"


class DiskFullError(UserError):
    """A write found no room."""

    def __init__(self, place: Path) -> None:
        super().__init__(
            f"The disk that holds {place} is full, or takes no writes from this account, so this could not be "
            "saved. What was stored before is unharmed. Free some space there, and try again. If there is room, "
            "check that the folder may be written to, and that the disk is sound."
        )


class ReadOnlyError(DiskFullError):
    """A write was not allowed. Whatever gets by on a full disk gets by here too."""

    def __init__(self, place: Path | str) -> None:
        UserError.__init__(
            self,
            f"This account may not write to {place}, so nothing was changed. Make it writable, and close any "
            "program that has it open, or choose another place. A read-only workspace can still be exported, "
            "and backed up to restore elsewhere.",
        )


@contextmanager
def needing_room(place: Path) -> Iterator[None]:
    """Turns each way of reporting a full or read-only disk into a DiskFullError that names `place`."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if is_lack_of_room(error):
            raise DiskFullError(place) from error
        if getattr(error, "errno", None) in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise ReadOnlyError(place) from error
        raise


def sync_folder(folder: Path) -> None:
    """Sync the `folder`, so that its new names outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network shares can't.
                raise
        finally:
            os.close(descriptor)


def write_durably(path: Path, content: bytes) -> None:
    """On disk for good before the row that names it is committed."""
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)


class DamagedError(UserError):
    """A stored file is missing, or is not as it was written."""


@contextmanager
def needing_sound_file(path: Path) -> Iterator[None]:
    """Around the reading of an import or a run. Those never change, so any backup's copy is as good."""
    try:
        yield
    except (OSError, KeyError, ValueError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, MemoryError):
            raise
        if isinstance(error, PermissionError):
            raise UserError(f"This account may not read {path}. Give it the whole workspace.") from error
        fault = "has a damaged file," if path.exists() else "has lost its file"
        raise DamagedError(
            f"The workspace {path.parents[1]} {fault} {path.parent.name}/{path.name}. Copy it back from a "
            "backup, which is a zip file, or restore that backup with --replace --discard."
        ) from error


@contextmanager
def needing_sound_results(fault: str) -> Iterator[None]:
    """Around the decoding of tables that the catalogue holds. `fault` names them, with the cure."""
    try:
        yield
    except (OSError, LookupError, TypeError, ValueError, pa.ArrowException) as error:
        if isinstance(error, MemoryError):
            raise
        raise DamagedError(fault) from error


@contextmanager
def needing_sound_catalogue(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, pd.errors.DatabaseError) as error:
        cause = error if isinstance(error, sqlite3.Error) else error.__cause__
        if getattr(cause, "sqlite_errorcode", 0) & 0xFF in _UNSOUND_CATALOGUE:
            raise DamagedError(
                f"The catalogue of the workspace {folder} is damaged. Restore a backup into a new folder, with "
                "`masterylens restore FILE --workspace FOLDER`."
            ) from error
        raise


def stored_files(db: Database) -> list[str]:
    """The imports and runs that the catalogue names, as `subfolder/name`."""
    return [name for (name,) in db.execute(_STORED)]


def is_stored_name(name: object) -> bool:
    return isinstance(name, str) and _OURS.fullmatch(name) is not None


def files_on_disk(folder: Path) -> set[str]:
    found = (
        f"{subfolder}/{path.name}" for subfolder in _SUBFOLDERS for path in (folder / subfolder).glob("*")
    )
    return set(filter(is_stored_name, found))


def stray_files(folder: Path, db: Database) -> set[str]:
    """Outside the write lock, these include files that are about to be named."""
    return files_on_disk(folder) - {*stored_files(db), *(name for (name,) in db.execute(_LOGS))}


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
