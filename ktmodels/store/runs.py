"""Changing a course's runs: adding one that was trained or loaded, publishing one, and deleting one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.log import Log
from ktmodels.errors import UnusableFileError, UserError
from ktmodels.models.contract import TracesMastery
from ktmodels.models.settings import changed_settings
from ktmodels.store import jobs
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.curriculum import concept_names
from ktmodels.store.files import DamagedError, write_durably
from ktmodels.store.logs import course_log, read_course, teaching_version
from ktmodels.store.records import Damaged
from ktmodels.store.run_files import damage, holds, path_of
from ktmodels.store.run_rows import LOADED, RUNS, StoredRun
from ktmodels.store.shown_runs import published_among
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace, new_key, timestamp
from ktmodels.training.run import Run, require_sound
from ktmodels.wording import counted


@dataclass(frozen=True, eq=False)
class CourseSnapshot:
    """A course as one transaction saw it. `keys` are the students', by id."""

    moment: str
    course: Course
    log: Log
    concept_names: Mapping[str, str]
    keys: pd.Series
    by_researcher: bool = False

    @classmethod
    def of(cls, workspace: Workspace, db: Database, key: str) -> "CourseSnapshot":
        moment, course, log = timestamp(), course_with_key(db, key), read_course(workspace, db, key)
        if log.answers.empty:
            raise UserError(f"The course '{course.name}' has no answers to train on. Import some first.")
        course = replace(course, teaching_version=course.teaching_version or teaching_version(db, key))
        return cls(
            moment, course, log, concept_names(db, key), read_students(db, key).set_index("student")["key"]
        )

    def under_keys(self) -> "CourseSnapshot":
        """The same course with keys for its students' ids, as a researcher's run sees it."""
        keys = self.keys.set_axis(self.keys)
        return replace(self, log=self.log.relabelled(self.keys), keys=keys, by_researcher=True)

    def save_run(
        self, workspace: Workspace, run: Run, origin: str, seen: Sequence[str], job: str = ""
    ) -> StoredRun:
        """Store a `run` that was made from this snapshot. `seen` are the keys of the students that it learned from."""
        stored = replace(
            _row(run, self.course.key, origin, self.concept_names),
            created=self.moment,
            by_researcher=self.by_researcher,
            data_version=self.course.data_version,
            graph_version=self.course.graph_version,
            proposals_version=self.course.proposals_version,
            teaching_version=self.course.teaching_version,
        )
        content = run.to_bytes()
        with workspace.writing() as db:
            # Only now, since the address of whoever started the job may have changed or been handed over.
            authors = db.execute("SELECT author FROM jobs WHERE key = ?", [job]).fetchone() or [""]
            return _save(workspace, db, replace(stored, author=authors[0]), content, seen)


def load_run_file(
    workspace: Workspace, course: Course, content: bytes, *, by_researcher: bool = False, author: str = ""
) -> StoredRun:
    """Add a run that was downloaded from this or another workspace. If the course has it, return that one."""
    run = Run.from_bytes(content)
    log = course_log(workspace, course)
    if not run.model.fits_course(log):
        raise UnusableFileError(
            f"This run was trained on other questions or concepts than those of '{course.name}'. "
            "Load it into a course that has the same ones, or train a new run."
        )
    require_sound(run, log)
    with workspace.writing() as db:
        for stored in RUNS.sound(db, course.key):
            if stored.report == run.report and holds(workspace, stored, content):
                return stored
        row = _row(run, course.key, LOADED, concept_names(db, course.key))
        return _save(workspace, db, replace(row, by_researcher=by_researcher, author=author), content)


def publish(workspace: Workspace, course: Course, run: StoredRun | None) -> None:
    """Show this run to teachers. With None, go back to following the latest default run."""
    if run and not run.offers(TracesMastery):
        raise UserError(f"{run.report.model} gives no mastery, so it has nothing to show teachers.")
    with workspace.writing() as db:
        if run:
            RUNS.require(db, run.course, run.key)
            if fault := damage(workspace, run):
                raise DamagedError(fault)
        db.table("courses").update(course.key, {"published_run": run and run.key})


def case_authors(db: Database, run: StoredRun | Damaged) -> list[str]:
    """Who saved each case of the `run`, as a role and an address."""
    return [author for (author,) in db.execute("SELECT author FROM cases WHERE run = ?", [run.key])]


def delete_run(
    workspace: Workspace, run: StoredRun | Damaged, cases: int = 0, *, only_of: str | None = None
) -> None:
    """Delete the `run` with its file, analyses and saved cases, and stop the jobs that work on it.

    It is refused if teachers see it, if it has more saved cases than the `cases` that the caller agreed to lose, or
    if any of those is by another author than `only_of`.
    """
    with workspace.sweeping(), workspace.writing() as db:
        shown = published_among(RUNS.sound(db, run.course), course_with_key(db, run.course))
        if shown and shown.key == run.key:
            raise UserError(
                "Teachers' pages show this run, so it can't be deleted. On the Models page, publish another first, "
                "or unpublish this one; a default run also gives way to the next that is trained."
            )
        authors = case_authors(db, run)
        if only_of is not None and set(authors) - {only_of}:
            raise UserError("Someone else has saved a case of this run, so only an owner can delete it.")
        if len(authors) > cases:
            raise UserError(
                f"This run has {counted(len(authors), 'saved case')}, whose notes would be lost. "
                "To go ahead, delete it again on the page, or add --with-cases to the command."
            )
        jobs.forget_jobs_of(db, "run", run.key)
        db.execute("DELETE FROM runs WHERE key = ?", [run.key])
        db.execute("UPDATE courses SET published_run = NULL WHERE published_run = ?", [run.key])


def _row(run: Run, course: str, origin: str, names: Mapping[str, str]) -> StoredRun:
    abilities = [base.__name__ for base in type(run.model).__mro__]
    chosen = changed_settings(type(run.model), run.report.settings)
    return StoredRun(
        new_key(), course, run.report, origin, abilities, names, timestamp(), chosen_settings=chosen
    )


def _save(
    workspace: Workspace, db: Database, run: StoredRun, content: bytes, seen: Sequence[str] = ()
) -> StoredRun:
    course_with_key(db, run.course)
    write_durably(path_of(workspace, run), content)
    # A student may have been deleted while the run was made.
    present = {key for (key,) in db.execute("SELECT key FROM students WHERE course = ?", [run.course])}
    keys = json.dumps([key for key in dict.fromkeys(seen) if key in present])
    row = vars(run) | {"report": run.report.to_dict(), "seen_students": keys}
    del row["_seen"]
    db.table("runs").insert(row)
    return replace(run, _seen=keys)
