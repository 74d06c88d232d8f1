"""Connecting to a catalogue, and telling which format it has."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path, PurePath
from urllib.parse import quote

from sqlite_utils import Database

from ktmodels.errors import UserError, is_lack_of_room
from ktmodels.store.migrations import migrations

CATALOGUE = "catalogue.sqlite"
LOCK_WAIT_SECONDS = 300.0


class BusyError(UserError):
    """Another process held the catalogue for longer than this one would wait."""

    def __init__(self) -> None:
        super().__init__("The workspace is busy with another long change. Try again when that has finished.")


class NewerFormatError(UserError):
    """A catalogue with tables that this release does not know."""


@contextmanager
def connected(path: Path, *, mode: str = "rw", wait: float = LOCK_WAIT_SECONDS) -> Iterator[Database]:
    """`mode` is SQLite's: rw or ro. Closing rolls back whatever was not committed."""
    try:
        with closing(_connect(path, f"mode={mode}", wait)) as connection:
            yield Database(connection, execute_plugins=False)
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise BusyError from error
        raise


@contextmanager
def connected_to_read(path: Path, *, mode: str = "rw") -> Iterator[Database]:
    """Works on a full disk too, where there is no room for the index that readers share."""
    entered = False
    try:
        with connected(path, mode=mode) as db:
            entered = True
            yield db
    except sqlite3.OperationalError as error:
        if entered or not is_lack_of_room(error):
            raise
        # SQLite then builds the index in this connection's memory.
        with closing(_connect(path, "mode=ro&readonly_shm=1", LOCK_WAIT_SECONDS)) as connection:
            yield Database(connection, execute_plugins=False)


def uri(path: PurePath) -> str:
    """SQLite decodes this to exactly `path`. It would refuse `as_uri`'s file://server/… for a network share."""
    return f"file:{quote(os.fsencode(path), safe='')}"


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def stamp(path: Path) -> tuple[tuple[int, int] | None, ...]:
    """Changes with any write to the catalogue or its log."""
    stamps: list[tuple[int, int] | None] = []
    for file in (path, log_of(path)):
        try:
            stamps.append(((about := file.stat()).st_mtime_ns, about.st_size))
        except FileNotFoundError:
            stamps.append(None)
    return tuple(stamps)


def copy(path: Path, target: Path) -> None:
    """Copy a catalogue as it stood at one moment, with what is still in its log, and write nothing beside it."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        for file in target.parent.glob(f"{target.name}*"):
            file.unlink()
        before = stamp(path)
        if log_of(path).exists():
            # Someone who may write could be at work. SQLite can then read beside them, through their index.
            with (
                suppress(sqlite3.OperationalError),
                closing(_connect(path, "mode=ro&readonly_shm=1", LOCK_WAIT_SECONDS)) as source,
                closing(sqlite3.connect(target)) as copied,
            ):
                source.backup(copied)
                return
        shutil.copyfile(path, target)
        with suppress(FileNotFoundError):
            shutil.copyfile(log_of(path), log_of(target))
        if stamp(path) == before:
            return
    raise BusyError


def applied_migrations(db: Database) -> set[str]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [migrations.migrations_table]).fetchall():
        return set()
    sql = f"SELECT name FROM {migrations.migrations_table} WHERE migration_set = ?"
    return {name for (name,) in db.execute(sql, [migrations.name])}


def blank() -> closing[Database]:
    return closing(Database(memory=True, execute_plugins=False))


@cache
def known_migrations() -> frozenset[str]:
    with blank() as db:
        return frozenset(migration.name for migration in migrations.pending(db))


def refuse_newer(db: Database, subject: str) -> None:
    if applied_migrations(db) - known_migrations():
        raise NewerFormatError(
            f"{subject} was written by a newer Mastery Lens. Upgrade to open it, and restart the dashboard "
            "if it is running."
        )


def migrate(db: Database, subject: str) -> None:
    """All the way to this release's format, or not at all."""
    db.conn.execute("BEGIN IMMEDIATE")
    refuse_newer(db, subject)
    migrations.apply(db)
    db.commit()


def _connect(path: Path, options: str, wait: float) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{uri(path)}?{options}", timeout=wait, uri=True)
    try:
        connection.execute("PRAGMA foreign_keys = ON")
        # This one reads the schema, so a file that can't be read fails here.
        connection.execute("PRAGMA synchronous = FULL")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
