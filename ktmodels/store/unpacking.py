"""Taking a backup apart, and checking every part of it, before a workspace is touched."""

import lzma
import os
import shutil
import sqlite3
import zipfile
import zlib
from pathlib import Path

from sqlite_utils import Database

from ktmodels.errors import UnusableFileError
from ktmodels.store import catalogue
from ktmodels.store.catalogue import CATALOGUE
from ktmodels.store.disk import DiskFullError, is_lack_of_room
from ktmodels.store.shelves import is_shelf_name, stored_files

_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, sqlite3.Error)
# zipfile raises these for a name, an offset, a cipher or a compression that it can't read.
_UNREADABLE_ENTRY = (ValueError, RuntimeError, lzma.LZMAError, OverflowError)


class _UnsoundError(Exception):
    pass


def unpack(file: Path, folder: Path) -> list[str]:
    """Make `folder` hold the backup, in this release's format. Returns its files' names, as `shelf/name`."""
    try:
        with zipfile.ZipFile(file) as packed:
            if CATALOGUE not in packed.namelist():
                raise _UnsoundError(f"it has no {CATALOGUE}")
            _extract(packed, [CATALOGUE], folder)
            with catalogue.connected(folder / CATALOGUE) as db:
                names = _checked_names(db, f"The backup {file}")
            if missing := set(names) - set(packed.namelist()):
                raise _UnsoundError(f"it lacks {min(missing)}")
            _extract(packed, names, folder)
    except (_UnsoundError, *_UNREADABLE, *_UNREADABLE_ENTRY) as error:
        if is_lack_of_room(error):
            raise
        raise UnusableFileError(
            f"{file} is damaged, or is not a Mastery Lens backup ({error}). Nothing was restored. "
            "Use a file that `masterylens backup` wrote."
        ) from error
    return names


def tables_of(db: Database) -> dict[str, list[str]]:
    """The columns of each table that migrations made."""
    own = [table for table in db.tables if not table.name.startswith(("sqlite_", "_"))]
    return {table.name: [column.name for column in table.columns] for table in own}


def _checked_names(db: Database, subject: str) -> list[str]:
    if db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise _UnsoundError("its catalogue fails SQLite's check")
    catalogue.refuse_newer(db, subject)
    if not catalogue.applied_migrations(db):
        raise _UnsoundError("its catalogue is another program's")
    catalogue.migrate(db, subject)
    with catalogue.blank() as expected:
        catalogue.migrate(expected, subject)
        if tables_of(db) != tables_of(expected) or db.execute("PRAGMA foreign_key_check").fetchall():
            raise _UnsoundError("its catalogue's tables don't fit together")
    names = stored_files(db)
    if not all(map(is_shelf_name, names)):
        raise _UnsoundError("its catalogue names a file that no workspace has")
    return names


def _extract(packed: zipfile.ZipFile, names: list[str], folder: Path) -> None:
    """Only names that were checked become paths. zipfile holds each entry to its size and checksum."""
    if sum(packed.getinfo(name).file_size for name in names) > shutil.disk_usage(folder).free:
        raise DiskFullError(folder.parent)
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        with packed.open(name) as source, (folder / name).open("xb") as target:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
