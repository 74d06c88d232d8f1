"""Saying plainly that the disk has spoiled what was stored, and what to do about it."""

import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ktmodels.errors import UserError

_UNSOUND_CATALOGUE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class DamagedError(UserError):
    """A stored file is missing, or is not as it was written."""


@contextmanager
def needing_sound_file(path: Path) -> Iterator[None]:
    """Around the reading of an import or a run. Those never change, so any backup's copy is as good."""
    try:
        yield
    except (OSError, ValueError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, PermissionError | MemoryError):
            raise
        fault = "has a damaged file," if path.exists() else "has lost its file"
        raise DamagedError(
            f"The workspace {path.parents[1]} {fault} {path.parent.name}/{path.name}. Copy it back from a "
            "backup, which is a zip file, or restore that backup with --replace --discard."
        ) from error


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
