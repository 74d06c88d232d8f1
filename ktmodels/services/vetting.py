"""Trying an unpacked backup before it takes the place of anything: each part goes through the readers that pages use.

A zip file's checksums say nothing of one that was edited and zipped again, or whose workspace was damaged already.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd
from sqlite_utils import Database

from ktmodels.access.grants import list_grants
from ktmodels.access.roles import AT_THE_MACHINE, ROLES
from ktmodels.caches import forget_cached_data
from ktmodels.data.form import EDGE_KINDS, EDGE_STATUSES
from ktmodels.data.readers.formats.teacher.memory import Memory
from ktmodels.errors import UnusableFileError, UserError, is_lack_of_room
from ktmodels.graph.concept_levels import LEVELS
from ktmodels.models.registry import MODEL_NAMES
from ktmodels.services.gateway import Gateway
from ktmodels.services.proposals import Address
from ktmodels.store import jobs, journal
from ktmodels.store.answers import StoredFile, read_imports
from ktmodels.store.checksums import Verdicts
from ktmodels.store.courses import course_with_key
from ktmodels.store.files import DamagedError, DiskFullError
from ktmodels.store.logs import record_change
from ktmodels.store.practice import read_quizzes
from ktmodels.store.records import Damaged, Records
from ktmodels.store.rewriting import empty_damaged_rows
from ktmodels.store.run_files import open_run
from ktmodels.store.run_rows import RUNS, StoredRun
from ktmodels.store.studies import STUDIES, StoredStudy
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace
from ktmodels.training.run import require_sound
from ktmodels.training.soundness import UnsoundRunError
from ktmodels.training.studies.results import PREDICTIONS, TABLES, about, conclusion, readable_scores
from ktmodels.wording import counted, quoted

_KINDS = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
_TIMES = ("created", "started", "updated", "undone", "decided")
# Cells that no reader refuses, and whose meaning would be lost without a word.
_MEANINGFUL: dict[tuple[str, str], Callable[[Any], bool]] = {
    ("edges", "kind"): lambda kind: kind in EDGE_KINDS,
    ("edges", "given"): lambda status: status in ("", *EDGE_STATUSES),
    ("decisions", "verdict"): lambda status: status in ("", *EDGE_STATUSES),
    ("concept_levels", "proposed"): lambda level: level is None or level in LEVELS,
    ("concept_levels", "chosen"): lambda level: level is None or level in LEVELS,
    ("corrections", "credit"): lambda share: 0 <= share <= 1,
    ("grants", "role"): lambda role: role in ROLES,
}


def vet(backup: Workspace, verdicts: Verdicts, *, skip_damaged: bool = False) -> list[str]:
    """Make the `backup` one that opens, and return a sentence for each thing in it that is damaged.

    A damaged run or study stays, as it harms nothing else, and a damaged import is undone. Records that can't be read
    are left out if `skip_damaged` says so, and are otherwise a reason to refuse it.
    """
    trial = _Trial(backup, verdicts)
    with backup.reading() as db:
        courses = db.execute("SELECT rowid, key, CAST(name AS BLOB) FROM courses").fetchall()
    for row, key, name in courses:
        try:
            trial.try_course(row, key, quoted((name or b"").decode(errors="replace")))
        finally:
            forget_cached_data()  # Or all courses would be in memory at once, with students who were deleted since.
    trial.try_part(
        "the roles", ("grants", "people", "address_changes"), lambda: list_grants(backup, AT_THE_MACHINE)
    )
    trial.try_part("the language model's address", ("settings",), lambda: _read_addresses(backup))
    trial.try_part("the record of deletions", ("erasures", "milestones"), lambda: None)
    if trial.left_out and not skip_damaged:
        raise UnusableFileError(
            f"Nothing was restored, as this can't be read in the backup: {_some(trial.left_out)}. It was edited, or "
            "its workspace was damaged. Use another backup, or add --skip-damaged to restore all the rest."
        )
    return [*trial.notes, *(f"Left out {part}, which can't be read." for part in trial.left_out)]


@dataclass
class _Trial:
    backup: Workspace
    verdicts: Verdicts
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def try_course(self, row: int, key: str, name: str) -> None:
        """The parts that a course can do without are tried one by one, so that none takes the course with it."""
        before = len(self.left_out), len(self.notes)
        if _fails(lambda: self._read_course(key, name)):
            del self.left_out[before[0] :], self.notes[before[1] :]
            self.left_out.append(f"the course {name}")
            with self.backup.writing() as db:
                db.execute("DELETE FROM courses WHERE rowid = ?", [row])

    def try_part(
        self, part: str, tables: Iterable[str], read: Callable[[], object], course: str | None = None
    ) -> None:
        """Empty these `tables`, or the `course`'s rows of them, unless all their cells fit and `read` succeeds."""
        where, parameters = ("course = ?", [course]) if course else ("1", [])

        def attempt() -> None:
            with self.backup.reading() as db:
                for table in tables:
                    _read_cells(db, table, where, parameters)
            read()

        if _fails(attempt):
            self.left_out.append(part)
            with self.backup.writing() as db:
                for table in tables:
                    db.execute(f"DELETE FROM {table} WHERE {where}", parameters)

    def _read_course(self, key: str, name: str) -> None:
        backup, apart = self.backup, {"runs", "grants", *(t for tables, _ in _PARTS.values() for t in tables)}
        with backup.writing() as db:
            empty_damaged_rows(db, key)
            if _fails(lambda: journal.require_undoable(db, key)):
                self.left_out.append(f"what earlier imports and edits of {name} changed, for their undoing")
                db.execute("UPDATE actions SET changes = '[]' WHERE course = ?", [key])
            _read_cells(db, "courses", "key = ?", [key])
            for table in db.tables:
                if "course" in table.columns_dict and table.name not in apart:
                    _read_cells(db, table.name, "course = ?", [key])
        self._undo_damaged_imports(key, name)
        with backup.writing() as db:
            gateway = Gateway(backup, course_with_key(db, key))
            record_change(db, key)  # As the end of every change does.
            db.rollback()
        _read_the_rest(gateway, backup)
        self._try_runs(gateway, name)
        self._try_studies(gateway, name)
        self._drop_edited_analyses(key, name)
        for part, (tables, read) in _PARTS.items():
            self.try_part(f"the {part} of {name}", tables, partial(read, gateway, backup), key)

    def _undo_damaged_imports(self, course: str, name: str) -> None:
        with self.backup.writing() as db:
            damaged = []
            for row in read_imports(db, course):
                try:
                    StoredFile.of(self.backup, row).answers()
                except DamagedError:
                    # All go first, as an undo reads the files that stay.
                    damaged.append(row["key"])
                    db.table("imports").delete(row["key"])
        for key, summary in list_imports(self.backup, course)[["key", "summary"]].to_numpy():
            if key in damaged:
                damaged.remove(key)
                self.notes.append(
                    f"The file of an import into {name} is damaged in the backup, so its answers are left out: "
                    f"{summary} Import it again, or restore another backup."
                )
                undo_import(self.backup, course, key)
        if damaged:
            raise LookupError("no standing action made this import")

    def _try_runs(self, gateway: Gateway, name: str) -> None:
        """Only those that no checksum vouches for are put to work, since loading a network takes seconds."""
        for run in gateway.runs.all():
            row, file = f"runs {run.key}", f"runs/{run.key}.zip"
            if self.verdicts.is_intact(row, file) or gateway.runs.damage(run):
                is_unsound = self.verdicts.is_edited(row)
            else:
                is_unsound = self.verdicts.is_edited(row, file) or _fails(partial(self._use, gateway, run))
            if is_unsound:
                with self.backup.writing() as db:
                    RUNS.mark_damaged(db, run.key)
        with_damaged_file = filter(gateway.runs.damage, gateway.runs.all())
        self._name_damaged(RUNS, [*with_damaged_file, *gateway.runs.damaged()], name)

    def _use(self, gateway: Gateway, run: StoredRun) -> None:
        if run.report.model in MODEL_NAMES:  # A backup must not set a researcher's code going.
            try:
                require_sound(open_run(self.backup, run), gateway.log)
            except (DamagedError, UnsoundRunError):
                raise
            except (UserError, ImportError):  # It says the same whenever it is used.
                pass

    def _try_studies(self, gateway: Gateway, name: str) -> None:
        for stored in gateway.studies.all():
            if self.verdicts.is_edited(f"studies {stored.key}"):
                with self.backup.writing() as db:
                    STUDIES.mark_damaged(db, stored.key)
            elif self.verdicts.is_edited(f"study_results {stored.key}") or _fails(
                partial(_read_results, gateway, stored)
            ):
                self.left_out.append(f"the results of the study {stored.id} of {name}")
                with self.backup.writing() as db:
                    db.execute("DELETE FROM study_results WHERE study = ?", [stored.key])
        self._name_damaged(STUDIES, gateway.studies.damaged(), name)

    def _name_damaged(self, records: Records, damaged: Iterable[StoredRun | Damaged], name: str) -> None:
        self.notes += [
            f"The {records.noun} {each.id} of {name} is damaged in the backup. Delete it on the {records.page} page or "
            f"with `masterylens {records.table} delete`, and make it again if you need it."
            for each in damaged
        ]

    def _drop_edited_analyses(self, course: str, name: str) -> None:
        """Only the pages know what makes sense in an analysis, and it can be worked out again."""
        with self.backup.writing() as db:
            sql = "SELECT DISTINCT run FROM results WHERE course = ?"
            keys = [key for (key,) in db.execute(sql, [course])]
            edited = [(key,) for key in keys if self.verdicts.is_edited(f"results {key}")]
            db.conn.executemany("DELETE FROM results WHERE run = ?", edited)
        if edited:
            self.notes.append(
                f"The analyses of {counted(len(edited), 'run')} of {name} were edited in the backup. They are left "
                "out, and are worked out again when a page or a command needs them."
            )


def _fails(attempt: Callable[[], object]) -> bool:
    """Through what it reads, not through this computer."""
    try:
        attempt()
    except (DiskFullError, MemoryError, ImportError):
        raise
    except Exception as error:
        # Arrow reports a damaged table as an OSError too, but with no number.
        if is_lack_of_room(error) or getattr(error, "errno", None):
            raise
        return True
    return False


def _some(parts: list[str]) -> str:
    return "; ".join(parts[:5]) + f"; and {len(parts) - 5} more" * (len(parts) > 5)


def _read_cells(db: Database, table: str, where: str, parameters: list[str]) -> None:
    """SQLite lets a column hold any kind of value, and text that is not UTF-8."""
    columns = db.table(table).columns
    kinds = [
        _KINDS[each.type] if each.notnull or each.is_pk else _KINDS[each.type] | None for each in columns
    ]
    rules = [
        (place, rule)
        for place, each in enumerate(columns)
        if (rule := _is_time if each.name in _TIMES else _MEANINGFUL.get((table, each.name)))
    ]
    for row in db.execute(f"SELECT * FROM {table} WHERE {where}", parameters):
        if not (all(map(isinstance, row, kinds)) and all(rule(row[place]) for place, rule in rules)):
            raise ValueError(f"a cell of {table} does not fit its column")


def _is_time(text: str | None) -> bool:
    return not text or datetime.fromisoformat(text).tzinfo is not None


def _read_the_rest(gateway: Gateway, backup: Workspace) -> None:
    """What a course can't do without: its answers, students, graph, and teachers' marks."""
    with backup.reading() as db:
        ids = [
            each
            for (each,) in db.execute("SELECT student FROM students WHERE course = ?", [gateway.course.key])
        ]
    if not (gateway.log.answers["correct"].isin([0, 1]).all() and gateway.log.students.isin(ids).all()):
        raise ValueError("an answer is no student's, or is neither right nor wrong")
    graph = gateway.graph.read()
    _ = gateway.days, gateway.groups, graph.exported_edges, graph.exported_votes
    gateway.answers(next(gateway.student_batches()))
    for layout in gateway.imports.layouts():
        Memory.from_text(layout)
    for read in (
        gateway.graph.concept_levels,
        gateway.imports.all,
        gateway.students.merges,
        gateway.marking.changes,
        gateway.reteaching.all,
        gateway.planning.questions,
    ):
        read()


def _read_settings(gateway: Gateway, backup: Workspace) -> None:
    with backup.reading() as db:
        for (value,) in db.execute("SELECT value FROM preferences WHERE course = ?", [gateway.course.key]):
            json.loads(value)
    gateway.teaching.thresholds().spans()
    gateway.planning.wishes()
    gateway.planning.request()


def _read_jobs(gateway: Gateway, backup: Workspace) -> None:
    with backup.reading() as db:
        waiting = [job for job in jobs.waiting_jobs(db) if job.course == gateway.course.key]
    for job in (*waiting, *jobs.list_jobs(backup, gateway.course.key)):
        _ = job.kind == jobs.STUDY and job.arguments["study"]
        _ = (
            job.title,
            job.seconds_left,
            job.does(job.kind, {}),
            gateway.may_cancel(job),
            pd.DataFrame(job.curve),
        )


def _read_results(gateway: Gateway, stored: StoredStudy) -> None:
    if stored.finished:
        results = gateway.studies.results(stored, set(TABLES) - {PREDICTIONS})
        _ = conclusion(results), readable_scores(results), about(results)
        for _part in gateway.studies.prediction_parts(stored):  # A district's take gigabytes.
            pass


def _read_quizzes(gateway: Gateway, backup: Workspace) -> None:
    with backup.reading() as db:
        read_quizzes(db, gateway.course.key)


def _read_addresses(backup: Workspace) -> None:
    with backup.reading() as db:
        for (value,) in db.execute("SELECT value FROM settings"):
            Address(*json.loads(value))


_PARTS: dict[str, tuple[tuple[str, ...], Callable[[Gateway, Workspace], object]]] = {
    "settings": (("preferences",), _read_settings),
    "record of jobs": (("jobs",), _read_jobs),
    "analyses": (("results",), lambda *_: None),
    "studies": (("study_results", "studies"), lambda *_: None),
    "saved cases": (("cases",), lambda gateway, _: gateway.cases.all()),
    "practice quizzes": (("practice_students", "practice_quizzes"), _read_quizzes),
    "suggestions": (("tag_proposals", "named_tag_proposals", "replies"), lambda g, _: g.tags.suggestions()),
}
