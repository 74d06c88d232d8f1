"""A workspace: one private folder with a SQLite catalogue and the files that it names."""

import os
import secrets
import sqlite3
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Self

import pandas as pd
import platformdirs
from filelock import FileLock
from sqlite_utils import Database

from ktmodels.caches import cached
from ktmodels.errors import UserError
from ktmodels.locations import HOME_VARIABLE
from ktmodels.models.registry import follow_added_models
from ktmodels.store import catalogue
from ktmodels.store.catalogue import CATALOGUE, LOCK_WAIT_SECONDS, BusyError
from ktmodels.store.files import (
    DiskFullError,
    ReadOnlyError,
    clear_abandoned,
    files_on_disk,
    needing_room,
    needing_sound_catalogue,
    scratch_folder,
    stray_files,
    sync_folder,
)

_COMPACTION_OWED = "compaction owed"
_LOCK = "catalogue.lock"
_LOGS_HOLD_NO_DATA = "m005_names_and_erasures"
_REFUSED = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
_check_of_writer: ContextVar[Callable[[Database], None] | None] = ContextVar("check_of_writer", default=None)


@contextmanager
def checking_writer(check: Callable[[Database], None]) -> Iterator[None]:
    """Within the block, each of this thread's transactions starts with `check`, which may refuse it."""
    token = _check_of_writer.set(check)
    try:
        yield
    finally:
        _check_of_writer.reset(token)


@dataclass(frozen=True)
class Workspace:
    """One that `is_read_only` refuses changes, and is read from a private copy of its catalogue."""

    folder: Path
    is_read_only: bool = field(default=False, compare=False)

    @classmethod
    def at(cls, folder: str | Path | None = None) -> Self:
        """Where the workspace is, or would be. Nothing is read or made."""
        chosen = folder or os.environ.get(HOME_VARIABLE) or platformdirs.user_data_dir("masterylens", False)
        return cls(Path(chosen).expanduser().resolve())

    @classmethod
    def open(cls, folder: str | Path | None = None) -> Self:
        """Create the workspace if need be, bring its format up to date, and clear up after any crash.

        One that may not be written to, or has no room to be upgraded, opens read-only.
        """
        workspace = cls.at(folder)
        try:
            if not workspace._made_ready():
                workspace = cls(workspace.folder, is_read_only=True)
                with workspace.reading():
                    pass
            follow_added_models(workspace.added_models)
        except (OSError, sqlite3.DatabaseError) as error:
            raise UserError(
                f"The workspace {workspace.folder} can't be opened: {error}. Choose another folder with "
                f"--workspace or {HOME_VARIABLE}; if this one is damaged, restore a backup into a new one."
            ) from error
        return workspace

    @property
    def catalogue(self) -> Path:
        return self.folder / CATALOGUE

    @property
    def added_models(self) -> Path:
        """Apart from the catalogue, so that no backup brings code to run."""
        return self.folder / "models.json"

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent view of the catalogue. It waits for no writer."""
        with self.connected_to_read() as db:
            db.conn.execute("BEGIN")
            self._refuse_newer(db)
            yield db

    @contextmanager
    def connected_to_read(self) -> Iterator[Database]:
        """Outside any transaction."""
        with needing_sound_catalogue(self.folder):
            source = _copy_of(self, catalogue.stamp(self.catalogue)) if self.is_read_only else self
            with catalogue.connected_to_read(source.catalogue) as db:
                yield db

    def require_writable(self) -> None:
        """Ask before long work, whose result could not be stored."""
        if self.is_read_only:
            raise (DiskFullError if self._may_write() else ReadOnlyError)(self.folder)

    @contextmanager
    def removed_if_made_in_vain(self) -> Iterator[None]:
        """If the block makes this workspace, stores nothing and fails, leave the disk as it was."""
        missing: list[Path] = []
        with suppress(OSError):
            missing += takewhile(lambda path: not path.exists(), (self.catalogue, *self.catalogue.parents))
        try:
            yield
        except BaseException:
            with suppress(UserError, OSError, sqlite3.Error):
                if missing and self.catalogue.exists():
                    self._remove_if_unused()
                for folder in missing[1:]:
                    folder.rmdir()
            raise

    def _remove_if_unused(self) -> None:
        if self.added_models.exists():
            return
        with FileLock(lock := self.folder / _LOCK):
            if self._applied_migrations():
                with self.writing() as db:
                    if any(table.count for table in db.tables if not table.name.startswith(("sqlite_", "_"))):
                        return
                    # So that nobody who has just opened it can store what would then be lost.
                    for table in reversed(db.table_names()):
                        db.execute(f"DROP TABLE {table}")
            for file in self.folder.glob(f"{CATALOGUE}*"):
                file.unlink()
        lock.unlink(missing_ok=True)
        for subfolder in self.folder.glob("imports"):
            subfolder.rmdir()

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing. The lock is taken first, so what is read inside stays true until the commit."""
        with self._connect() as db:
            self._lock(db)
            earlier = files_on_disk(self.folder)
            try:
                if check := _check_of_writer.get():
                    check(db)
                yield db
                db.commit()
            except BaseException:
                # Files written for rows that never came. On a full disk, no new connection could take the lock.
                with suppress(UserError, OSError, sqlite3.Error):
                    db.rollback()
                    db.execute("PRAGMA busy_timeout = 1000")
                    self._remove(db, stray_files(self.folder, db) - earlier)
                raise

    def sweep(self, wait: float = LOCK_WAIT_SECONDS) -> None:
        """Remove the files that the catalogue does not name. Without any, it takes no lock."""
        with self.reading() as db:
            strays = stray_files(self.folder, db)
        if not strays:
            return
        with self._connect(wait) as db:
            # This waits for readers of an earlier state, which may still name these files.
            with suppress(sqlite3.OperationalError):
                db.execute("PRAGMA wal_checkpoint(FULL)").fetchall()
            self._remove(db, strays)

    @contextmanager
    def sweeping(self) -> Iterator[None]:
        """After the block, remove the files of what it undid or replaced."""
        yield
        # The change stands whatever happens here, and the next opening sweeps again.
        with suppress(UserError):
            self.sweep()

    def compact(self, wait: float = LOCK_WAIT_SECONDS) -> None:
        """Sweep, rewrite the catalogue and empty its log, so that no trace of deleted rows is left."""
        self.sweep(wait)
        with self._connect(wait) as db:
            owed, deadline = _compactions_owed(db), time.monotonic() + wait
            db.vacuum()
            # While another process checkpoints, SQLite gives up at once.
            while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                if time.monotonic() > deadline:
                    raise BusyError
                time.sleep(0.05)
            for name in owed:
                db.execute("UPDATE OR REPLACE milestones SET name = 'compacted' WHERE name = ?", [name])

    def path(self, subfolder: str, name: str) -> Path:
        """Where the file with this `name` belongs. Its `subfolder` is made if need be."""
        if not (self.is_read_only or (self.folder / subfolder).is_dir()):
            (self.folder / subfolder).mkdir(mode=0o700, exist_ok=True)
            sync_folder(self.folder)
        return self.folder / subfolder / name

    @contextmanager
    def _connect(self, wait: float = LOCK_WAIT_SECONDS) -> Iterator[Database]:
        self.require_writable()
        with (
            needing_room(self.folder),
            needing_sound_catalogue(self.folder),
            catalogue.connected(self.catalogue, wait=wait) as db,
        ):
            yield db

    def _lock(self, db: Database) -> None:
        db.conn.execute("BEGIN IMMEDIATE")
        self._refuse_newer(db)

    def _remove(self, db: Database, strays: set[str]) -> None:
        """Those that are still not named once no one else is writing."""
        if strays:
            self._lock(db)
            for name in strays & stray_files(self.folder, db):
                with suppress(PermissionError):  # Windows removes no file that is open.
                    (self.folder / name).unlink()
            if strays & stray_files(self.folder, db):
                raise BusyError

    def _refuse_newer(self, db: Database) -> None:
        """Asked in every transaction, as a newer release may upgrade the workspace under a running one."""
        catalogue.refuse_newer(db, self._subject)

    @property
    def _subject(self) -> str:
        return f"The workspace {self.folder}"

    def _may_write(self) -> bool:
        return all(os.access(path, os.W_OK) for path in (self.folder, self.catalogue))

    def _made_ready(self) -> bool:
        """False if it holds a catalogue that can only be read."""
        has_catalogue = self.catalogue.exists() and self.catalogue.stat().st_size > 0
        if has_catalogue and not self._may_write():
            return False
        try:
            with needing_room(self.folder):
                self._bring_up_to_date()
                self._clear_up()
        except (DiskFullError, sqlite3.OperationalError) as error:
            # On Windows, only trying tells whether a folder may be written to.
            is_refused = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_READONLY) & 0xFF in _REFUSED
            if not (has_catalogue and is_refused):
                raise
            return False
        return True

    def _bring_up_to_date(self) -> None:
        has_files, applied = bool(files_on_disk(self.folder)), self._applied_migrations()
        if applied == catalogue.known_migrations():
            return
        if has_files and not applied:
            # A new catalogue would name none of them, and they would be swept.
            raise FileNotFoundError(f"it has imports or runs, but {CATALOGUE} is missing or empty")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / _LOCK):
            if not self.catalogue.exists():
                # The folder may be one that others can list.
                self.catalogue.touch(mode=0o600)
                sync_folder(self.folder)
            with self._connect() as db:
                db.enable_wal()
                if _LOGS_HOLD_NO_DATA not in catalogue.applied_migrations(db):
                    self._remove_logs()
                catalogue.migrate(db, self._subject)

    def _remove_logs(self) -> None:
        """Before the upgrade is committed, so that no crash leaves one."""
        for name in files_on_disk(self.folder):
            if name.endswith(".log"):
                with suppress(PermissionError):  # Windows removes no file that is open.
                    (self.folder / name).unlink()

    def _applied_migrations(self) -> set[str]:
        """Found without changing the folder, which may be a newer release's."""
        if not self.catalogue.exists():
            return set()
        # On closing, a writable connection would fold in a log that it found; a read-only one would leave one.
        mode = "ro" if catalogue.log_of(self.catalogue).exists() else "rw"
        with catalogue.connected_to_read(self.catalogue, mode=mode) as db:
            self._refuse_newer(db)
            return catalogue.applied_migrations(db)

    def _clear_up(self) -> None:
        """As far as it can be done without waiting, or without room."""
        clear_abandoned(self.folder)
        with self.reading() as db:
            owed = _compactions_owed(db)
        with suppress(UserError):
            (self.compact if owed else self.sweep)(wait=0)


@cached(2, one_per=lambda workspace, stamp: workspace)
def _copy_of(workspace: Workspace, stamp: object) -> Workspace:
    """Only its catalogue, in this release's format, in a private folder that lasts as long as the copy is in use."""
    if not os.access(workspace.catalogue, os.R_OK):
        raise PermissionError(f"this account may not read {CATALOGUE}")
    with ExitStack() as stack, needing_room(temporary := Path(tempfile.gettempdir())):
        copy = Workspace(stack.enter_context(scratch_folder(temporary)))
        catalogue.copy(workspace.catalogue, copy.catalogue)
        with catalogue.connected(copy.catalogue) as db:
            catalogue.migrate(db, workspace._subject)
        weakref.finalize(copy, stack.pop_all().close)
    return copy


def owe_compaction(db: Database) -> None:
    """In a transaction that deletes for good: should `compact` not follow, the next opening does it."""
    db.table("milestones").insert({"name": f"{_COMPACTION_OWED} {new_key()}"})


def _compactions_owed(db: Database) -> list[str]:
    sql = "SELECT name FROM milestones WHERE name LIKE ?"
    return [name for (name,) in db.execute(sql, [f"{_COMPACTION_OWED} %"])]


def query_table(db: Database, sql: str, *parameters: object) -> pd.DataFrame:
    return pd.read_sql_query(sql, db.conn, params=parameters)


def new_key() -> str:
    """A random key. It says nothing of what it names, so it can stand in a URL."""
    return secrets.token_hex(8)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
