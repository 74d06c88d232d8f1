"""A workspace: one private folder with a SQLite catalogue and the files that it names."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import pandas as pd
import platformdirs
from filelock import FileLock
from sqlite_utils import Database

from ktmodels.errors import UserError
from ktmodels.store.migrations import migrations

HOME_VARIABLE = "MASTERYLENS_HOME"
_LOCK_WAIT_SECONDS = 300


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @classmethod
    def open(cls, folder: str | Path | None = None) -> Self:
        """Create the workspace if need be, and bring its format up to date."""
        chosen = folder or os.environ.get(HOME_VARIABLE) or platformdirs.user_data_dir("masterylens", False)
        workspace = cls(Path(chosen).expanduser().resolve())
        try:
            workspace.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            workspace._migrate()
        except (OSError, sqlite3.DatabaseError) as error:
            raise UserError(
                f"The workspace {workspace.folder} can't be opened: {error}. "
                f"Choose another folder with --workspace or {HOME_VARIABLE}."
            ) from error
        return workspace

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent view of the catalogue."""
        with self._connect() as db, db.atomic():
            yield db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing. The lock is taken first, so what is read inside stays true until the commit."""
        with self._connect() as db:
            db.conn.execute("BEGIN IMMEDIATE")
            yield db
            db.commit()

    def compact(self) -> None:
        """Rewrite the catalogue and empty its log, so that no trace of deleted rows is left in either."""
        with self._connect() as db:
            db.vacuum()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def path(self, shelf: str, name: str) -> Path:
        (self.folder / shelf).mkdir(mode=0o700, exist_ok=True)
        return self.folder / shelf / name

    @contextmanager
    def _connect(self) -> Iterator[Database]:
        with closing(sqlite3.connect(self._catalogue, timeout=_LOCK_WAIT_SECONDS)) as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = FULL")
            yield Database(connection, execute_plugins=False)

    @property
    def _catalogue(self) -> Path:
        return self.folder / "catalogue.sqlite"

    def _migrate(self) -> None:
        with FileLock(self.folder / "catalogue.lock"):
            if not self._catalogue.exists():
                # The folder may be one that others can list.
                self._catalogue.touch(mode=0o600)
            with self._connect() as db, closing(Database(memory=True)) as blank:
                known = {migration.name for migration in migrations.pending(blank)}
                if any(migration.name not in known for migration in migrations.applied(db)):
                    raise UserError(
                        f"The workspace {self.folder} was written by a newer Mastery Lens. Upgrade to open it."
                    )
                db.enable_wal()
                migrations.apply(db)


def write_durably(path: Path, content: bytes) -> None:
    """On disk for good before the row that names it is committed."""
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def query_table(db: Database, sql: str, *parameters: object) -> pd.DataFrame:
    return pd.read_sql_query(sql, db.conn, params=parameters)


def new_key() -> str:
    """Opaque, so that it can stand in a URL."""
    return secrets.token_hex(8)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
