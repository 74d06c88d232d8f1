"""Restoring a backup into a workspace that may be in use: unpacking and checking all of it, then one transaction."""

import json
import lzma
import os
import shutil
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlite_utils import Database

from ktmodels.errors import NotFoundError, UnusableFileError, UserError, is_lack_of_room
from ktmodels.store import catalogue, jobs
from ktmodels.store.backup import back_up
from ktmodels.store.catalogue import CATALOGUE
from ktmodels.store.checksums import (
    CHECKSUMS,
    Verdicts,
    check_file,
    file_checksums,
    import_files,
    row_checksums,
)
from ktmodels.store.courses import Course, read_courses
from ktmodels.store.erasing import Deletions, delete_again, wipe_traces
from ktmodels.store.files import (
    DamagedError,
    DiskFullError,
    is_stored_name,
    needing_room,
    scratch_folder,
    stored_files,
    sync_folder,
    write_durably,
)
from ktmodels.store.people import repeat_address_changes
from ktmodels.store.students import note_former_students
from ktmodels.store.workspace import Workspace, owe_compaction
from ktmodels.wording import counted

_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, sqlite3.Error),
    # zipfile raises these for an entry, a name, an offset, a cipher or a compression that it can't read.
    *(KeyError, ValueError, RuntimeError, lzma.LZMAError, OverflowError),
)
# A workspace in use keeps its own: a role taken away, or an address changed, must not come back.
_OF_THE_PLACE = ("grants", "settings", "milestones")
# It keeps these too, and gains the backup's where they don't clash.
_OF_BOTH = ("erasures", "former_students", "people", "address_changes")


class _UnsoundError(Exception):
    pass


@contextmanager
def _refusing(fault: str, cure: str) -> Iterator[None]:
    """Around the reading of a file that the user named."""
    try:
        yield
    except (_UnsoundError, *_UNREADABLE) as error:
        if is_lack_of_room(error):
            raise
        raise UnusableFileError(f"{fault} ({str(error)[:200]}). Nothing was restored. {cure}") from error


@dataclass(frozen=True)
class Restored:
    """`replaced` is the backup of the courses that were there, if one was made.

    `roles_brought` came with the backup, and `roles_left_out` are those that it had and the workspace has not.
    `roles_ended` were in courses that it does not have. `deleted_again` counts the backup's students who were
    deleted since. Of the `unknown` courses, neither the workspace nor any that was named could say who was.
    `damage` has a sentence for each thing that was found damaged, and what became of it.
    """

    folder: Path
    courses: list[Course]
    replaced: Path | None
    roles_brought: int
    roles_ended: int
    roles_left_out: int
    deleted_again: int
    unknown: list[Course]
    damage: list[str]


def restore(
    file: str | Path,
    folder: str | Path | None = None,
    *,
    replace: bool = False,
    keep: str | Path | None = None,
    discard: bool = False,
    deletions_from: Sequence[str | Path] = (),
    vet: Callable[[Workspace, Verdicts], list[str]] = lambda backup, verdicts: [],
) -> Restored:
    """Make the workspace in `folder` hold the backup's courses, and no others. Its jobs are stopped.

    One that has courses is refused without `replace`. They are then first backed up, to `keep` or else
    beside `file`, unless they are to be discarded. Students who were deleted since stay deleted: those whom
    this workspace knows of, and those whom the workspaces or later backups in `deletions_from` know of.
    `vet` gets the unpacked backup first, and what its checksums say. It may refuse it, or change it and say how.
    """
    source, workspace = Path(file).expanduser().resolve(), Workspace.at(folder)
    if not source.is_file():
        raise NotFoundError(f"There is no file {source}. Name one that `masterylens backup` wrote.")
    if workspace.catalogue.exists():
        # Before gigabytes are unpacked.
        with Workspace.open(workspace.folder).reading() as db:
            _courses_to_replace(workspace, db, replace)
    with needing_room(workspace.folder), _scratch_in(workspace.folder) as scratch:
        told = [_deletions_in(Path(each).expanduser().resolve(), scratch) for each in deletions_from]
        fault = f"{source} is damaged, or is not a Mastery Lens backup"
        with _refusing(fault, "Use a file that `masterylens backup` wrote."):
            listed, found = _unpack(source, scratch)
            found |= _take_whole_files(Workspace(scratch), workspace, listed)
        damage = vet(Workspace(scratch), Verdicts(listed, found))
        with Workspace.open(workspace.folder).writing() as db:
            courses, replaced = _courses_to_replace(workspace, db, replace), None
            if courses and not discard:
                # Under the lock, so that it has all that was ever acknowledged.
                replaced = _back_up_replaced(workspace, Path(keep) if keep else _beside(source))
            known = [Deletions.of(db), *told]
            # In the unpacked copy, so that they are never back, not even after a crash.
            with Workspace(scratch).writing() as backup:
                deleted = delete_again(Workspace(scratch), backup, known)
                repeat_address_changes(db, backup)
                names = stored_files(backup)
            _move_in(workspace, scratch, names)
            before = _roles(db)
            with catalogue.connected(scratch / CATALOGUE) as backup:
                _take_rows(db, backup, courses)
                after, saved = _roles(db), _roles(backup)
            brought, ended, left_out = map(len, (after - before, before - after, saved - after))
            courses = read_courses(db)
            unknown = [course for course in courses if not any(course.key in each.courses for each in known)]
            restored = Restored(
                workspace.folder, courses, replaced, brought, ended, left_out, deleted, unknown, damage
            )
            owe_compaction(db)
    wipe_traces(workspace, "The backup is restored")
    return restored


def _deletions_in(place: Path, scratch: Path) -> Deletions:
    """Of a workspace's folder, or of a backup. Neither is changed."""
    fault = f"{place} is no workspace or backup that says who was deleted"
    cure = "Name another with --deletions-from. Without any, students who were deleted since the backup come back."
    with _refusing(fault, cure), scratch_folder(scratch) as folder:
        if place.is_dir():
            catalogue.copy(place / CATALOGUE, folder / CATALOGUE)
        else:
            with zipfile.ZipFile(place) as packed:
                _extract(packed, [CATALOGUE], folder)
        return _read_deletions(folder / CATALOGUE)


def _read_deletions(file: Path) -> Deletions:
    with catalogue.connected(file) as db:
        catalogue.refuse_newer(db, "What --deletions-from names")
        try:
            return Deletions.of(db)
        except sqlite3.DatabaseError:
            # A damaged catalogue is the usual reason for a new folder, and its short record may well be whole.
            if digests := Deletions.recorded_in(db):
                return Deletions(digests)
            raise


def _unpack(file: Path, folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Make `folder` hold the backup, in this release's format. Returns the checksums that it lists, and its rows'."""
    subject, listed = f"The backup {file}", dict[str, str]()
    with zipfile.ZipFile(file) as packed:
        if CATALOGUE not in packed.namelist():
            raise _UnsoundError(f"it has no {CATALOGUE}")
        _extract(packed, [name for name in (CATALOGUE, CHECKSUMS) if name in packed.namelist()], folder)
        # An earlier release wrote none, and a list that can't be read vouches for nothing either.
        with suppress(FileNotFoundError, RecursionError, TypeError, ValueError):
            listed = {**json.loads((folder / CHECKSUMS).read_bytes())}
        with catalogue.connected(folder / CATALOGUE) as db:
            _require_ours(db, subject)
            found = row_checksums(db) if listed else {}  # Before a migration changes any.
            names = _migrated_names(db, subject)
        if missing := set(names) - set(packed.namelist()):
            raise _UnsoundError(f"it lacks {min(missing)}")
        _extract(packed, names, folder)
    return listed, found


def _take_whole_files(backup: Workspace, workspace: Workspace, listed: Mapping[str, str]) -> dict[str, str]:
    """A damaged or edited file must not replace the `workspace`'s whole copy. Returns the files' checksums."""
    with backup.reading() as db:
        names, imports = stored_files(db), import_files(backup, db)
    found = file_checksums(backup.folder, names)
    for name in names:
        if (own := workspace.folder / name).is_file():
            with suppress(DamagedError):
                check_file(path := backup.folder / name, imports)
                if not Verdicts(listed, found).is_edited(name):
                    continue
            path.unlink()
            write_durably(path, own.read_bytes())
            found |= file_checksums(backup.folder, [name])
    return found


def _tables_of(db: Database) -> dict[str, list[str]]:
    """The columns of each table that migrations made."""
    own = [table for table in db.tables if not table.name.startswith(("sqlite_", "_"))]
    return {table.name: [column.name for column in table.columns] for table in own}


def _rules_of(db: Database) -> dict[str, tuple]:
    """Each table's columns with their types, what must be unique in it, and what it refers to."""
    return {
        name: (
            db.table(name).columns,
            {tuple(index.columns) for index in db.table(name).indexes if index.unique},
            db.execute("SELECT * FROM pragma_foreign_key_list(?)", [name]).fetchall(),
        )
        for name in _tables_of(db)
    }


def _require_ours(db: Database, subject: str) -> None:
    if db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise _UnsoundError("its catalogue fails SQLite's check")
    catalogue.refuse_newer(db, subject)
    if not catalogue.applied_migrations(db):
        raise _UnsoundError("its catalogue is another program's")


def _migrated_names(db: Database, subject: str) -> list[str]:
    catalogue.migrate(db, subject)
    with catalogue.blank() as expected:
        catalogue.migrate(expected, subject)
        if _rules_of(db) != _rules_of(expected) or db.execute("PRAGMA foreign_key_check").fetchall():
            raise _UnsoundError("its catalogue's tables don't fit together")
    names = stored_files(db)
    if not all(map(is_stored_name, names)):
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


def _back_up_replaced(workspace: Workspace, target: Path) -> Path:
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


def _move_in(workspace: Workspace, scratch: Path, names: list[str]) -> None:
    """A file never changes under its name, so one that is there already is the same, or is damaged."""
    places = {name: workspace.path(*name.split("/")) for name in names}
    for name, place in places.items():
        (scratch / name).replace(place)
    for subfolder in {place.parent for place in places.values()}:
        sync_folder(subfolder)


def _take_rows(db: Database, backup: Database, present: list[Course]) -> None:
    tables = _tables_of(db)
    is_unused = not any(db.table(name).count for name in tables)
    own = {} if is_unused else {name: _rows(db, name).fetchall() for name in _OF_THE_PLACE}
    for course in present:
        jobs.cancel_running(db, course.key)
    _note_displaced(db, backup)
    kept = {name: _rows(db, name).fetchall() for name in _OF_BOTH}
    db.execute("PRAGMA defer_foreign_keys = ON")
    for name in tables:
        db.execute(f"DELETE FROM {name}")
    for name, columns in tables.items():
        rows = own[name] if name in own else _rows(backup, name)
        into = f"INTO {name} VALUES ({', '.join('?' * len(columns))})"
        db.conn.executemany(f"INSERT {into}", kept.get(name, rows))
        if name in kept:
            db.conn.executemany(f"INSERT OR IGNORE {into}", rows)
    db.execute(
        """DELETE FROM former_students
        WHERE course NOT IN (SELECT key FROM courses) OR key_digest IN (SELECT digest FROM erasures)"""
    )
    if own:
        _regrant(db, backup, present)
    db.execute("DELETE FROM grants WHERE course NOT IN (SELECT key FROM courses) AND course IS NOT NULL")
    # Caches go by revision, so it must be one that no course has had. The clock outruns any count of changes.
    revision = max([time.time_ns() // 1000, *(course.revision + 1 for course in present)])
    db.execute("UPDATE courses SET revision = max(revision + 1, ?)", [revision])


def _note_displaced(db: Database, backup: Database) -> None:
    """Students whom the backup lacks are in later backups, and in that of what it replaces."""
    staying = {key for (key,) in backup.execute("SELECT key FROM students")}
    for course in read_courses(db):
        rows = db.execute("SELECT key, student, name FROM students WHERE course = ?", [course.key]).fetchall()
        note_former_students(db, course.key, [row for row in rows if row[0] not in staying])


def _regrant(db: Database, backup: Database, present: list[Course]) -> None:
    """A teacher's own course comes back to them, if they are still a teacher here."""
    teachers = {email for (email,) in db.execute("SELECT email FROM grants WHERE role = 'teacher'")}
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
