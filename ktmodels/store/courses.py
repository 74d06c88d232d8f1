"""The courses of a workspace, and each one's small settings, such as a teacher's thresholds."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from ktmodels.data.zones import UTC
from ktmodels.errors import NotFoundError, UserError
from ktmodels.store.workspace import Workspace, new_key, timestamp
from ktmodels.wording import composed

MAX_NAME_LENGTH = 120

RESEARCH_DEVICE = "research_device"


@dataclass(frozen=True)
class Course:
    """A course as it stood when it was read.

    `revision` rises with every change, and is never used again, even after a restore.
    The versions are digests: of the answers (empty without any), of the tags, domains and accepted edges,
    of all edges and levels not rejected, and of the classes, time zone and reteaching (empty until the course
    next changes, if it is from before there was one).
    `zone` is the `chosen_zone`, or else comes from the files and the first importer's `browser_zone`.
    `published_run` is set only where someone chose a run.
    """

    key: str
    name: str
    simulated: bool
    credit: str
    revision: int
    data_version: str
    graph_version: str
    proposals_version: str
    published_run: str | None
    created: str
    zone: str = UTC
    chosen_zone: str = ""
    browser_zone: str = ""
    teaching_version: str = ""


def list_courses(workspace: Workspace) -> list[Course]:
    """All courses: real ones before simulated ones, and the newest first."""
    with workspace.reading() as db:
        return read_courses(db)


def find_course(workspace: Workspace, name: str) -> Course:
    """The course with this `name`, in any letter case. If there is none, the error lists the others."""
    with workspace.reading() as db:
        if course := course_named(db, name):
            return course
        names = ", ".join(f"'{course.name}'" for course in read_courses(db))
    others = f"The courses are {names}." if names else "Create it by importing a file."
    raise NotFoundError(f"There is no course called '{name}'. {others}")


def course_named(db: Database, name: str) -> Course | None:
    wanted = composed(name).strip().casefold()
    return next((course for course in read_courses(db) if composed(course.name).casefold() == wanted), None)


def course_with_key(db: Database, key: str) -> Course:
    for row in db.query("SELECT * FROM courses WHERE key = ?", [key]):
        return _course(row)
    raise NotFoundError("That course has been deleted.")


def create_course(db: Database, name: str, *, simulated: bool = False, credit: str = "") -> Course:
    name = composed(name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UserError(f"Give the course a name of 1 to {MAX_NAME_LENGTH} characters.")
    key = new_key()
    db.table("courses").insert(
        {"key": key, "name": name, "simulated": simulated, "credit": credit, "created": timestamp()}
    )
    return course_with_key(db, key)


def read_courses(db: Database) -> list[Course]:
    return [_course(row) for row in db.query("SELECT * FROM courses ORDER BY simulated, created DESC")]


def read_preference(workspace: Workspace, course: str, name: str, default: Any = None) -> Any:
    """The `course`'s setting with this `name`, or else the `default`."""
    with workspace.reading() as db:
        return _preference(db, course, name, default)


def save_preference(workspace: Workspace, course: str, name: str, value: object) -> None:
    """Store a `value`, as JSON, as the `course`'s setting with this `name`."""
    change_preference(workspace, course, name, lambda _: value)


def change_preference(
    workspace: Workspace, course: str, name: str, change: Callable[[Any], object], default: Any = None
) -> None:
    """Store what `change` makes of the setting or its `default`, in one step, so that nobody's change is lost."""
    with workspace.writing() as db:
        value = json.dumps(change(_preference(db, course, name, default)))
        db.execute("INSERT OR REPLACE INTO preferences VALUES (?, ?, ?)", [course, name, value])


def research_device(workspace: Workspace, course: str) -> str:
    """Where the `course`'s analyses, and the studies that pages start, run their networks: cpu or auto."""
    return read_preference(workspace, course, RESEARCH_DEVICE, "cpu")


def _preference(db: Database, course: str, name: str, default: Any) -> Any:
    row = db.execute("SELECT value FROM preferences WHERE course = ? AND name = ?", [course, name]).fetchone()
    return default if row is None else json.loads(row[0])


def _course(row: dict) -> Course:
    return Course(**{**row, "simulated": bool(row["simulated"])})
