"""Restoring a backup. It is one transaction, so the workspace may be in use."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlite_utils import Database

from ktmodels.errors import NotFoundError, UserError
from ktmodels.store import catalogue, jobs
from ktmodels.store.access import TEACHER
from ktmodels.store.backup import back_up
from ktmodels.store.catalogue import CATALOGUE
from ktmodels.store.courses import Course, read_courses
from ktmodels.store.disk import needing_room, sync_folder
from ktmodels.store.erasing import wipe_traces
from ktmodels.store.scratch import scratch_folder
from ktmodels.store.unpacking import tables_of, unpack
from ktmodels.store.workspace import Workspace, owe_compaction
from ktmodels.wording import counted

# A workspace in use keeps its own: a role taken away, or an address changed, must not come back.
_OF_THE_PLACE = ("grants", "settings", "milestones")


@dataclass(frozen=True)
class Restored:
    """`replaced` is the backup of the courses that were there, if one was made.

    `roles_brought` came with the backup, and `roles_left_out` are those that it had and the workspace has not.
    `roles_ended` were in courses that it does not have.
    """

    workspace: Workspace
    courses: list[Course]
    replaced: Path | None
    roles_brought: int
    roles_ended: int
    roles_left_out: int


def restore(
    file: str | Path,
    folder: str | Path | None = None,
    *,
    replace: bool = False,
    keep: str | Path | None = None,
    discard: bool = False,
) -> Restored:
    """Make the workspace in `folder` hold the backup's courses, and no others. Its jobs are stopped.

    One that has courses is refused without `replace`. They are then first backed up, to `keep` or else
    beside `file`, unless they are to be discarded.
    """
    source, workspace = Path(file).expanduser().resolve(), Workspace.at(folder)
    if not source.is_file():
        raise NotFoundError(f"There is no file {source}. Name one that `masterylens backup` wrote.")
    if workspace.catalogue.exists():
        # Before gigabytes are unpacked.
        with Workspace.open(workspace.folder).reading() as db:
            _courses_to_replace(workspace, db, replace)
    with needing_room(workspace.folder), _scratch_in(workspace.folder) as scratch:
        names = unpack(source, scratch)
        with Workspace.open(workspace.folder).writing() as db:
            courses, replaced = _courses_to_replace(workspace, db, replace), None
            if courses and not discard:
                # Under the lock, so that it has all that was ever acknowledged.
                replaced = _kept(workspace, Path(keep) if keep else _beside(source))
            _shelve(workspace, scratch, names)
            before = _roles(db)
            with catalogue.connected(scratch / CATALOGUE) as backup:
                _take_rows(db, backup, courses)
                after, saved = _roles(db), _roles(backup)
            counts = map(len, (after - before, before - after, saved - after))
            restored = Restored(workspace, read_courses(db), replaced, *counts)
            owe_compaction(db)
    wipe_traces(workspace, "The backup is restored")
    return restored


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """On the workspace's own disk. A folder that was made for nothing goes again."""
    is_new = not folder.exists()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with scratch_folder(folder) as scratch:
            yield scratch
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise UserError(f"Nothing was restored: {error}. Choose a folder that you can write to.") from error
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _courses_to_replace(workspace: Workspace, db: Database, replace: bool) -> list[Course]:
    courses = read_courses(db)
    if courses and not replace:
        raise UserError(
            f"The workspace {workspace.folder} has {counted(len(courses), 'course')} already. Restore into a "
            "new folder with --workspace, or add --replace to put the backup in place of all that is there."
        )
    return courses


def _beside(source: Path) -> Path:
    return source.with_name(f"replaced-{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}.zip")


def _kept(workspace: Workspace, target: Path) -> Path:
    if target.expanduser().exists():
        raise UserError(f"{target} exists. Give --keep another name.")
    try:
        back_up(workspace, target)
    except UserError as error:
        raise UserError(
            f"Nothing was restored, as what it would replace could not be kept. {error} "
            "Name another file for it with --keep, or give it up with --discard."
        ) from error
    return target


def _shelve(workspace: Workspace, scratch: Path, names: list[str]) -> None:
    """A file never changes under its name, so one that is there already is the same, or is damaged."""
    places = {name: workspace.path(*name.split("/")) for name in names}
    for name, place in places.items():
        (scratch / name).replace(place)
    for shelf in {place.parent for place in places.values()}:
        sync_folder(shelf)


def _take_rows(db: Database, backup: Database, present: list[Course]) -> None:
    tables = tables_of(db)
    is_unused = not any(db.table(name).count for name in tables)
    own = {} if is_unused else {name: _rows(db, name).fetchall() for name in _OF_THE_PLACE}
    for course in present:
        jobs.cancel_running(db, course.key)
    db.execute("PRAGMA defer_foreign_keys = ON")
    for name in tables:
        db.execute(f"DELETE FROM {name}")
    for name, columns in tables.items():
        rows = own[name] if name in own else _rows(backup, name)
        db.conn.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
    if own:
        _regrant(db, backup, present)
    db.execute("DELETE FROM grants WHERE course NOT IN (SELECT key FROM courses) AND course IS NOT NULL")
    # Caches go by revision, so it must be one that no course has had. The clock outruns any count of changes.
    revision = max([time.time_ns() // 1000, *(course.revision + 1 for course in present)])
    db.execute("UPDATE courses SET revision = max(revision + 1, ?)", [revision])


def _regrant(db: Database, backup: Database, present: list[Course]) -> None:
    """A teacher's own course comes back to them, if they are still a teacher here."""
    teachers = {email for (email,) in db.execute("SELECT email FROM grants WHERE role = ?", [TEACHER])}
    known = {course.key for course in present}
    started = backup.query("SELECT * FROM grants WHERE started_course")
    db.table("grants").insert_all(
        row for row in started if row["email"] in teachers and row["course"] not in known
    )


def _roles(db: Database) -> set[tuple]:
    return set(db.execute("SELECT email, role, course, class FROM grants"))


def _rows(db: Database, table: str) -> sqlite3.Cursor:
    """In the order of their writing, which is that of imports, votes and actions."""
    return db.execute(f"SELECT * FROM {table} ORDER BY rowid")
