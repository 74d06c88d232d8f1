"""Deleting a student or a course for good: from every file, the catalogue's free pages and its log.

Only a digest of a deleted student's random key stays, by which a restore finds them in a backup.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from sqlite_utils import Database

from ktmodels.data.coding import decoded
from ktmodels.errors import NotFoundError, UserError
from ktmodels.store import answers, jobs, journal
from ktmodels.store.catalogue import BusyError
from ktmodels.store.files import DiskFullError
from ktmodels.store.grading import forget_typed_text
from ktmodels.store.journal import survivors
from ktmodels.store.logs import changing, record_change
from ktmodels.store.mentions import Traces
from ktmodels.store.rewriting import empty_damaged_rows
from ktmodels.store.students import digest, former_key_digests
from ktmodels.store.workspace import Workspace, owe_compaction


class TracesLeftError(UserError):
    """The change was made, but what it removed is still to be wiped from the disk."""


def delete_student(workspace: Workspace, course: str, student: str) -> None:
    """Erase the `student` with this key, under all their ids. Runs hold no student's id or state, and stay."""
    with changing(workspace, course) as db:
        keys = [key for key, survivor in survivors(db, "students", course).items() if survivor == student]
        if not keys:
            raise NotFoundError("That student is not in this course. They may have been deleted already.")
        _erase(workspace, db, course, keys)
        owe_compaction(db)
    wipe_traces(workspace, "The student is deleted")


def delete_course(workspace: Workspace, course: str) -> None:
    """Stop the jobs of the `course` with this key, and erase it with all that belongs to it."""
    with workspace.writing() as db:
        jobs.cancel_running(db, course)
        db.execute("DELETE FROM courses WHERE key = ?", [course])
        owe_compaction(db)
    wipe_traces(workspace, "The course is deleted")


@dataclass(frozen=True)
class Deletions:
    """What one catalogue, of any format, knows of who was deleted.

    `digests` are the recorded ones. Before format 5 there was no record, but a student whom one of the standing
    `actions` brought, and who is not among the `students`, can only have been deleted.
    """

    digests: frozenset[str]
    courses: frozenset[str] = frozenset()
    students: frozenset[str] = frozenset()
    actions: frozenset[str] = frozenset()

    @classmethod
    def of(cls, db: Database) -> Self:
        def column(sql: str) -> frozenset[str]:
            return frozenset(value for (value,) in db.execute(sql))

        return cls(
            cls.recorded_in(db),
            column("SELECT key FROM courses"),
            column("SELECT key FROM students"),
            column("SELECT key FROM actions WHERE undone IS NULL"),
        )

    @staticmethod
    def recorded_in(db: Database) -> frozenset[str]:
        rows = db.execute("SELECT digest FROM erasures") if db.table("erasures").exists() else []
        return frozenset(each for (each,) in rows)

    def among(self, backup: Workspace, db: Database, course: str) -> set[str]:
        """The keys of the deleted students in this `course` of an unpacked `backup`."""
        ids = dict(db.execute("SELECT key, student FROM students WHERE course = ?", [course]))
        deleted = {key for key in ids if digest(key) in self.digests}
        missing = {ids[key]: key for key in ids.keys() - self.students - deleted}
        if not missing or course not in self.courses:
            return deleted
        for row in answers.read_imports(db, course):
            if row["key"] in self.actions:
                in_file = answers.StoredFile.of(backup, row).answers()["student"].unique()
                deleted.update(missing[student] for student in in_file if student in missing)
        for action, changes in db.execute("SELECT key, changes FROM actions WHERE course = ?", [course]):
            for change in map(journal.Change._make, json.loads(changes) if action in self.actions else ()):
                if change.before is None and ids.get(change.key) in missing:
                    deleted.add(change.key)
        return deleted


def delete_again(backup: Workspace, db: Database, known: Iterable[Deletions]) -> int:
    """Erase from an unpacked `backup` all who are `known` to be deleted. Returns how many students that was."""
    known, count = list(known), 0
    for (course,) in db.execute("SELECT key FROM courses").fetchall():
        if keys := {key for each in known for key in each.among(backup, db, course)}:
            survivor = survivors(db, "students", course)
            count += len({survivor[key] for key in keys})
            _erase(backup, db, course, keys)
            record_change(db, course)
    _record(db, (each for deletions in known for each in deletions.digests))
    return count


def wipe_traces(workspace: Workspace, done: str) -> None:
    """After a transaction that called `owe_compaction`. `done` says what it did."""
    try:
        workspace.compact()
    except (DiskFullError, BusyError) as error:
        cause, cure = (
            ("the disk is full", "Free some space there")
            if isinstance(error, DiskFullError)
            else ("the workspace is busy", "Let other work finish")
        )
        raise TracesLeftError(
            f"{done}, but {cause}, so traces of what was removed are left in {workspace.folder}. {cure}; "
            "the next command, or start of the dashboard, then wipes them."
        ) from error


def _erase(workspace: Workspace, db: Database, course: str, keys: Collection[str]) -> None:
    empty_damaged_rows(db, course)
    traces = Traces.of(workspace, db, course, keys)
    ids = [db.table("students").get(key)["student"] for key in keys]
    _remove_answers(workspace, db, course, ids)
    for key, student in zip(keys, ids, strict=True):
        _record(
            db, [digest(key), *former_key_digests(db, course, student, db.table("students").get(key)["name"])]
        )
        db.table("students").delete(key)
        # In a backup, they may still be merged with someone who was parted from them later.
        db.execute("UPDATE students SET merged_into = '' WHERE course = ? AND merged_into = ?", [course, key])
    journal.forget_rows(db, course, keys)
    forget_typed_text(workspace, db, course)
    _strike_from_runs(db, course, keys)
    for table in ("results", "study_results"):
        db.execute(f"DELETE FROM {table} WHERE course = ?", [course])
    jobs.forget_jobs_about_students(db, course)
    traces.strike(workspace, db, course)


def _record(db: Database, digests: Iterable[str]) -> None:
    rows = [(each,) for each in digests]
    db.conn.executemany("INSERT OR IGNORE INTO erasures VALUES (?)", rows)
    # An id can be guessed from its digest there.
    db.conn.executemany("DELETE FROM former_students WHERE key_digest = ?", rows)


def _remove_answers(workspace: Workspace, db: Database, course: str, ids: Collection[str]) -> None:
    for row in answers.read_imports(db, course):
        stored = answers.StoredFile.of(workspace, row).answers()
        theirs = stored["student"].isin(ids)
        if theirs.all() and not row["voids"]:
            db.table("imports").delete(row["key"])
        elif theirs.any():
            file = answers.write_packed(workspace, answers.packed(decoded(stored[~theirs])))
            db.table("imports").update(row["key"], file | {"digest": ""})


def _strike_from_runs(db: Database, course: str, keys: Collection[str]) -> None:
    sql = "SELECT key, seen_students FROM runs WHERE course = ? AND seen_students != ''"
    for run, seen in db.execute(sql, [course]).fetchall():
        db.table("runs").update(run, {"seen_students": [key for key in json.loads(seen) if key not in keys]})
