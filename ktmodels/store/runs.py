"""A course's trained models, and which of them teachers see."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import pandas as pd
from sqlite_utils import Database

from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.log import Log
from ktmodels.errors import NotFoundError, UnusableFileError, UserError
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.contract import ReadsProposals, TracesMastery
from ktmodels.models.registry import DEFAULT_MODEL, model_class
from ktmodels.models.settings import changed_settings, written_settings
from ktmodels.store import jobs, naming
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.curriculum import concept_names
from ktmodels.store.files import DamagedError, needing_sound_file, write_durably
from ktmodels.store.logs import course_log, read_course, teaching_version
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace, new_key, timestamp
from ktmodels.training import run_file
from ktmodels.training.report import Report
from ktmodels.training.run import Run, require_sound
from ktmodels.training.splits import split_name
from ktmodels.wording import counted

TRAINED, UPDATED, LOADED = "trained", "updated", "loaded"
_JSON_COLUMNS = ("report", "abilities", "concept_names", "chosen_settings")
_TEXT_COLUMNS = ("origin", "created", "name", "author")
_VERSIONS = ("data_version", "graph_version", "proposals_version", "teaching_version")
_DELETED = "That run has been deleted. Choose another."


@dataclass(frozen=True)
class StoredRun:
    """A run's row. The versions are those of the course that it saw; a loaded run has none.

    `abilities` names its model's base classes, so that a page can ask what it offers without importing torch.
    `concept_names` are by key, as they were then. One `by_researcher` reaches teachers only if it is published.
    `author` is the address of whoever trained or loaded it on a page with sign-in.
    """

    key: str
    course: str
    report: Report
    origin: str
    abilities: Sequence[str]
    concept_names: Mapping[str, str]
    created: str
    data_version: str | None = None
    graph_version: str | None = None
    proposals_version: str | None = None
    by_researcher: bool = False
    teaching_version: str | None = None
    replacement_begun: bool = False
    name: str = ""
    author: str = ""
    chosen_settings: Mapping[str, object] | None = None
    _seen: str = field(default="[]", repr=False)

    @property
    def seen_students(self) -> list[str]:
        """The keys of those that it learned from. Decoded on demand: pages list runs often, and never ask."""
        with suppress(TypeError, ValueError):
            keys = json.loads(self._seen)
            if all(isinstance(key, str) for key in keys):
                return keys
        raise DamagedError(
            f"The catalogue's record of the run {self.id} is damaged. Train it again, and delete this one."
        )

    @property
    def id(self) -> str:
        return naming.short_id(self.key)

    @property
    def changes(self) -> str:
        """The settings that are not the model's defaults. Only a run from before 0.3.0 needs its model's code."""
        if self.chosen_settings is not None or self.report.default_settings:
            return written_settings(self.chosen_settings or {})
        try:
            return written_settings(changed_settings(model_class(self.report.model), self.report.settings))
        except UserError:
            return "other settings"

    @property
    def split(self) -> str:
        return split_name(self.report.protocol)

    @property
    def label(self) -> str:
        made = f"{self.origin}{' by a researcher' * self.by_researcher} {naming.to_the_minute(self.created)}"
        details = [f"seed {self.report.seed}", self.changes, self.split, made]
        return naming.label_of(self, self.report.model, details)

    @property
    def is_old(self) -> bool:
        """Trained here by release 0.2.0 or an earlier one, whose mastery did not follow the class."""
        return self.teaching_version is None and self.origin != LOADED

    @property
    def code_warning(self) -> str:
        """A sentence if the run is of a researcher's own model, whose code has since changed or gone."""
        try:
            return self.report.code and self.report.code_warning(model_class(self.report.model))
        except UserError:
            return f"The code of {self.report.model} is not in this workspace, or does not load. An owner can add it."

    def offers(self, ability: type) -> bool:
        """Whether the run's model has this `ability`, such as TracesMastery."""
        return ability.__name__ in self.abilities

    def changes_since(self, course: Course) -> list[str]:
        """What has changed in the course since this run was trained on it."""
        changed = {
            "answers": self.data_version != course.data_version,
            "graph": self.graph_version != course.graph_version
            or (self.offers(ReadsProposals) and self.proposals_version != course.proposals_version),
        }
        # New students bring their classes, which is no news beside their answers.
        if self.offers(TracesMastery) and self.teaching_version and not changed["answers"]:
            changed["classes, time zone or reteaching"] = course.teaching_version not in (
                "",
                self.teaching_version,
            )
        return [part for part in changed if changed[part] and self.origin != LOADED]


@dataclass(frozen=True)
class DamagedRun:
    """A run whose row can't be read. It is left out wherever runs are listed or chosen, and can only be deleted."""

    key: str
    course: str
    name: str = ""
    author: str = ""

    @property
    def id(self) -> str:
        return naming.short_id(self.key)

    @property
    def label(self) -> str:
        return naming.label_of(self, "damaged run", [])

    def fault(self, course_name: str) -> str:
        return (
            f"The catalogue's record of the run {self.id} is damaged, so that run is not used. Other runs are "
            f"unharmed. To get it back, load its file, runs/{self.key}.zip in the workspace, on the Models page, "
            "or train it again. Then delete this one, there or with "
            f'`masterylens runs delete "{course_name}" {self.id}`.'
        )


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
        for stored in _read_runs(db, course.key):
            if stored.report == run.report and _holds(workspace, stored, content):
                return stored
        row = _row(run, course.key, LOADED, concept_names(db, course.key))
        return _save(workspace, db, replace(row, by_researcher=by_researcher, author=author), content)


def list_runs(workspace: Workspace, course: str) -> list[StoredRun]:
    """The `course`'s runs, the newest first."""
    with workspace.reading() as db:
        return _read_runs(db, course)


def damaged_runs(workspace: Workspace, course: str) -> list[DamagedRun]:
    with workspace.reading() as db:
        return [run for run in _read_rows(db, course) if isinstance(run, DamagedRun)]


def empty_damaged_rows(db: Database, course: str) -> None:
    """Before work that goes through every row. They stay damaged, but hold nothing of a student, and only text."""
    for run in _read_rows(db, course):
        with suppress(DamagedError):
            if isinstance(run, StoredRun) and isinstance(run.seen_students, list):
                continue
        mark_damaged(db, run.key)


def mark_damaged(db: Database, key: str) -> None:
    emptied = ", ".join(f"{column} = ''" for column in (*_JSON_COLUMNS, *_TEXT_COLUMNS, *_VERSIONS))
    others = "seen_students = '[]', by_researcher = 0, replacement_begun = 0"
    db.execute(f"UPDATE runs SET {emptied}, {others} WHERE key = ?", [key])


def find_run(workspace: Workspace, course: str, key: str) -> StoredRun:
    for run in list_runs(workspace, course):
        if run.key == key:
            return run
    raise NotFoundError(_DELETED)


def require_run(db: Database, run: StoredRun) -> None:
    """Refuse a `run` that someone has deleted since it was listed."""
    if not db.table("runs").count_where("key = ?", [run.key]):
        raise NotFoundError(_DELETED)


def rename_run(workspace: Workspace, run: StoredRun, name: str) -> None:
    with workspace.writing() as db:
        empty_damaged_rows(db, run.course)
        naming.rename(db, "runs", run, name)


def case_authors(db: Database, run: StoredRun | DamagedRun) -> list[str]:
    """Who saved each case of the `run`, as a role and an address."""
    return [author for (author,) in db.execute("SELECT author FROM cases WHERE run = ?", [run.key])]


def delete_run(
    workspace: Workspace, run: StoredRun | DamagedRun, cases: int = 0, *, only_of: str | None = None
) -> None:
    """Delete the `run` with its file, analyses and saved cases, and stop the jobs that work on it.

    It is refused if teachers see it, if it has more saved cases than the `cases` that the caller agreed to lose, or
    if any of those is by another author than `only_of`.
    """
    with workspace.sweeping(), workspace.writing() as db:
        shown = _published(_read_runs(db, run.course), course_with_key(db, run.course))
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


def load_estimator(workspace: Workspace, course: Course) -> StoredRun | None:
    """The latest run that estimates load and is meant for teachers."""
    runs = list_runs(workspace, course.key)
    meant = (run for run in runs if not run.by_researcher or run.key == course.published_run)
    return next((run for run in meant if run.offers(EstimatesLoad)), None)


def published_run(workspace: Workspace, course: Course) -> StoredRun | None:
    """The run that someone published, else the default model's latest with default settings."""
    return _published(list_runs(workspace, course.key), course)


def is_behind(workspace: Workspace, key: str) -> bool:
    """Whether the course has answers, and a fresh default run would change what teachers see."""
    with workspace.reading() as db:
        course = course_with_key(db, key)
    if not course.data_version or course.published_run:
        return False
    run = published_run(workspace, course)
    if run is None or run.origin == LOADED or run.is_old:
        return True
    return bool(run.changes_since(course) or damage(workspace, run))


def old_default_run(workspace: Workspace, course: Course) -> StoredRun | None:
    """The run that teachers see, if an earlier release made it and nobody chose it."""
    run = None if course.published_run else published_run(workspace, course)
    return run if run and run.is_old else None


def begin_replacing(workspace: Workspace, run: StoredRun) -> bool:
    """Claim the replacement of an old `run`. Only the first to ask gets True, so the work is never repeated."""
    if run.replacement_begun:
        return False
    with workspace.writing() as db:
        sql = "UPDATE runs SET replacement_begun = 1 WHERE key = ? AND NOT replacement_begun"
        return bool(db.execute(sql, [run.key]).rowcount)


def publish(workspace: Workspace, course: Course, run: StoredRun | None) -> None:
    """Show this run to teachers. With None, go back to following the latest default run."""
    if run and not run.offers(TracesMastery):
        raise UserError(f"{run.report.model} gives no mastery, so it has nothing to show teachers.")
    with workspace.writing() as db:
        if run:
            require_run(db, run)
            if fault := damage(workspace, run):
                raise DamagedError(fault)
        db.table("courses").update(course.key, {"published_run": run and run.key})


def open_run(workspace: Workspace, run: StoredRun) -> Run:
    """Load the `run`'s file, with its concepts under their present names."""
    with workspace.reading() as db:
        require_run(db, run)
        now = concept_names(db, run.course)
    renames = tuple((name, now[key]) for key, name in run.concept_names.items() if now.get(key, name) != name)
    try:
        return _opened(_path(workspace, run), renames)
    except (DamagedError, run_file.DamagedRunError) as error:
        raise DamagedError(_damaged(workspace, run)) from error


def damage(workspace: Workspace, run: StoredRun) -> str:
    """What is wrong with the `run`'s file, and the cure. Empty if it is whole. Its model is not loaded."""
    with suppress(FileNotFoundError):
        about = (path := _path(workspace, run)).stat()
        if _is_whole(path, about.st_size, about.st_mtime_ns):
            return ""
    return _damaged(workspace, run)


def file_damage(workspace: Workspace, course: str, key: str) -> str:
    """As `damage`, for the run with this `key`, whose row may be damaged too."""
    with workspace.reading() as db:
        run, name = _read_row(db, course, key), course_with_key(db, course).name
    return run.fault(name) if isinstance(run, DamagedRun) else damage(workspace, run)


def usual_run(runs: list[StoredRun]) -> StoredRun | None:
    """The first of these `runs` that is the default model's, with default settings, and not a researcher's."""
    default = (run for run in runs if run.report.model == DEFAULT_MODEL and run.report.default_settings)
    usual = [run for run in default if not run.by_researcher]
    # Loading a run to look at it must not change what teachers see.
    return min(usual, key=lambda run: run.origin == LOADED, default=None)


def _published(runs: list[StoredRun], course: Course) -> StoredRun | None:
    # `course` may be from before its run was unpublished and deleted.
    return next((run for run in runs if run.key == course.published_run), None) or usual_run(runs)


def _read_runs(db: Database, course: str) -> list[StoredRun]:
    return [run for run in _read_rows(db, course) if isinstance(run, StoredRun)]


def _read_rows(db: Database, course: str) -> list[StoredRun | DamagedRun]:
    keys = db.execute("SELECT key FROM runs WHERE course = ? ORDER BY created DESC", [course]).fetchall()
    return [_read_row(db, course, key) for (key,) in keys]


def _read_row(db: Database, course: str, key: str) -> StoredRun | DamagedRun:
    try:
        (row,) = db.query("SELECT * FROM runs WHERE key = ?", [key])
        report, abilities, names, chosen = (json.loads(row[column] or "null") for column in _JSON_COLUMNS)
        texts = [*abilities, *names.values(), *(row[column] or "" for column in (*_TEXT_COLUMNS, *_VERSIONS))]
        datetime.fromisoformat(row["created"])
        is_sound = isinstance(abilities, list) and isinstance(chosen, dict | None)
        is_sound &= row["by_researcher"] in (0, 1)
        if is_sound and all(isinstance(text, str) for text in texts) and row["seen_students"].endswith("]"):
            row["_seen"] = row.pop("seen_students")
            row |= zip(_JSON_COLUMNS, (Report.from_dict(report), abilities, names, chosen), strict=True)
            return StoredRun(**row)
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):  # Python's own, for text that is not UTF-8, has none.
            raise
    return DamagedRun(key, course)


def _holds(workspace: Workspace, run: StoredRun, content: bytes) -> bool:
    """Whether `content` is the `run`'s file, as it is stored or as it would be downloaded now."""
    with suppress(OSError, UserError):
        return content == _path(workspace, run).read_bytes() or content == open_run(workspace, run).to_bytes()
    return False


def _damaged(workspace: Workspace, run: StoredRun) -> str:
    with workspace.reading() as db:
        course = course_with_key(db, run.course).name
    fault = "has a damaged file," if (path := _path(workspace, run)).exists() else "has lost its file"
    return (
        f"The {run.report.model} run {run.id} of '{course}' {fault} runs/{path.name} in {workspace.folder}. Copy "
        "that back from a backup, which is a zip file. Or train it again, on the Models page or with "
        f'`masterylens train "{course}" --model {run.report.model}`, and then delete this one, there or with '
        f'`masterylens runs delete "{course}" {run.id}`. Other runs are unharmed.'
    )


@cached(256)
def _is_whole(path: Path, size: int, changed: int) -> bool:
    try:
        with needing_sound_file(path):
            run_file.unpack(path.read_bytes())
    except (DamagedError, run_file.DamagedRunError):
        return False
    return True


@cached(2 * COURSES_CACHED)
def _opened(path: Path, renames: tuple[tuple[str, str], ...]) -> Run:
    with needing_sound_file(path):
        content = path.read_bytes()
    run = Run.from_bytes(content)
    if renames:
        run.model.curriculum = run.model.curriculum.renamed(dict(renames))
    return run


def _path(workspace: Workspace, run: StoredRun) -> Path:
    return workspace.path("runs", f"{run.key}.zip")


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
    write_durably(_path(workspace, run), content)
    # A student may have been deleted while the run was made.
    present = {key for (key,) in db.execute("SELECT key FROM students WHERE course = ?", [run.course])}
    keys = json.dumps([key for key in dict.fromkeys(seen) if key in present])
    row = vars(run) | {"report": run.report.to_dict(), "seen_students": keys}
    del row["_seen"]
    db.table("runs").insert(row)
    return replace(run, _seen=keys)
