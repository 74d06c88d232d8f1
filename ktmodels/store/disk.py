"""Getting bytes onto the disk for good, and saying so plainly when there is no room."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ktmodels.errors import UserError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_ROOM_IN_SQLITE = (
    sqlite3.SQLITE_FULL,
    # A used-up quota, as a statement reports it and as VACUUM does.
    sqlite3.SQLITE_IOERR_WRITE,
    sqlite3.SQLITE_IOERR,
    # No room for the readers' index, or another thread that is reading without one for that reason.
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMSIZE,
    sqlite3.SQLITE_READONLY,
)


class DiskFullError(UserError):
    """A write found no room."""

    def __init__(self, place: Path) -> None:
        super().__init__(
            f"The disk that holds {place} is full, or takes no writes from this account, so this could not be "
            "saved. What was stored before is unharmed. Free some space there, and try again. If there is room, "
            "check that the folder may be written to, and that the disk is sound."
        )


def is_lack_of_room(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _NO_ROOM
    return getattr(error, "sqlite_errorcode", None) in _NO_ROOM_IN_SQLITE


@contextmanager
def needing_room(place: Path) -> Iterator[None]:
    """Turns each way of reporting a full disk into a DiskFullError that names `place`."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if is_lack_of_room(error):
            raise DiskFullError(place) from error
        raise


def sync_folder(folder: Path) -> None:
    """So that its new names outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
