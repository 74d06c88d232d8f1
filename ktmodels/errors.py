"""Mistakes that a user can put right. The message names the cause and the cure."""

import errno
import sqlite3
from collections.abc import Mapping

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


class UserError(Exception):
    """Shown to the user as it is, without a traceback."""


class UnusableFileError(UserError):
    """A file that can't be read as what it was offered for."""


class AmbiguityError(UserError):
    """Input with more than one reading. `option` names the setting that decides.

    `choices` maps each value that the option can take to a label; it is empty where the value is typed.
    """

    def __init__(self, question: str, *, option: str, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(question)
        self.option = option
        self.choices = dict(choices or {})


class NotFoundError(UserError):
    """A course, student, run or model that does not exist."""


class TrainingError(UserError):
    """Settings or data on which a model can't be trained soundly."""


class DeviceError(TrainingError):
    """A GPU that does not train or predict as the CPU does."""


def is_lack_of_room(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _NO_ROOM
    return getattr(error, "sqlite_errorcode", None) in _NO_ROOM_IN_SQLITE
