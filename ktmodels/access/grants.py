"""Granting roles and taking them back, and the viewer that a person's grants make."""

import re
from collections.abc import Sequence

import pandas as pd
from sqlite_utils import Database

from ktmodels.access.roles import (
    OWNER,
    ROLE_NAMES,
    ROLES,
    TEACHER,
    ForbiddenError,
    Grant,
    Person,
    Right,
    Viewer,
    refusal,
)
from ktmodels.errors import NotFoundError, UserError
from ktmodels.store.courses import Course, course_named, course_with_key, create_course, list_courses
from ktmodels.store.workspace import Workspace, query_table, timestamp
from ktmodels.wording import listed, quoted

_EMAIL = re.compile(r"[^@\s(),;<>]+@[^@\s(),;<>]+")
_MANAGING = "grant or take back roles"
_CHANGED = "Your role has changed since this page was drawn. Reload the page."


def viewers_of(workspace: Workspace, person: Person) -> dict[str, Viewer]:
    """A viewer for each role that this `person` has, by role. Someone without a role gets none."""
    with workspace.reading() as db:
        grants = grants_of(db, person.email)
    by_role = {role: frozenset(grant for grant in grants if grant.role == role) for role in ROLES}
    return {role: Viewer(person, role, held) for role, held in by_role.items() if held}


def confirm(db: Database, viewer: Viewer) -> None:
    """Refuse a `viewer` who has lost a grant since their page was drawn, which may be long ago."""
    confirm_holder(db, viewer)
    if viewer.person and not viewer.grants <= grants_of(db, viewer.person.email):
        raise ForbiddenError(_CHANGED)


def confirm_holder(db: Database, viewer: Viewer) -> None:
    """Refuse a `viewer` whose address is no longer theirs: its next holder would get what they write."""
    if (person := viewer.person) and person.subject:
        sql = "SELECT issuer, subject FROM people WHERE email = ?"
        if db.execute(sql, [person.email]).fetchall() != [(person.issuer, person.subject)]:
            raise ForbiddenError(_CHANGED)


def confirm_viewer(workspace: Workspace, viewer: Viewer) -> None:
    """As `confirm`, for a caller who is in no transaction."""
    if viewer.person:
        with workspace.reading() as db:
            confirm(db, viewer)


def visible_courses(workspace: Workspace, viewer: Viewer, right: Right = Right.GRAPH) -> list[Course]:
    """The courses in which the `viewer` has this `right`."""
    return [course for course in list_courses(workspace) if right in viewer.rights(course.key)]


def course_to_fill(db: Database, viewer: Viewer, name: str, *, simulated: bool, credit: str) -> Course:
    """The course with this `name`, if the `viewer` may add to it. A new one becomes its teacher's own."""
    confirm(db, viewer)
    if course := course_named(db, name):
        if Right.UPLOAD not in viewer.rights(course.key):
            raise ForbiddenError("That name belongs to a course that you can't add to. Choose another name.")
        return course
    if not viewer.could(Right.MANAGE):
        raise refusal("start a course")
    course = create_course(db, name, simulated=simulated, credit=credit)
    if viewer.person and not viewer.is_owner:
        # The role itself is kept apart, so that deleting this course does not end it.
        _insert(db, viewer, Grant(viewer.person.email, TEACHER))
        _insert(db, viewer, Grant(viewer.person.email, TEACHER, course.key, started_course=True))
    return course


def grant(
    workspace: Workspace,
    viewer: Viewer,
    emails: Sequence[str],
    role: str,
    course: str | None = None,
    classes: Sequence[str] = (),
) -> None:
    """Give these `emails` a `role` in the `course` with this key. A teacher with no `classes` gets all of it."""
    viewer.require_owner(_MANAGING)
    if role not in ROLES:
        raise UserError(f"There is no role called {quoted(role)}. The roles are {', '.join(ROLES)}.")
    if role == OWNER and course:
        raise UserError("An owner has every course. Name none, or choose another role.")
    if role not in (OWNER, TEACHER) and not course:
        raise UserError(f"Name the course that the {ROLE_NAMES[role].lower()} may open.")
    if classes and not (role == TEACHER and course):
        raise UserError("Only a teacher's role goes by class, and it needs the classes' course.")
    if not emails:
        raise UserError("Give the e-mail address with which the person signs in.")
    with workspace.writing() as db:
        confirm(db, viewer)
        names = _as_stored(db, course_with_key(db, course), classes) if course else []
        for email in map(checked_address, emails):
            if names and any(
                held.role == TEACHER and (held.course, held.class_name) == (course, None)
                for held in grants_of(db, email)
            ):
                raise UserError(f"{email} already has the whole course. To limit them, take that back first.")
            for new in [Grant(email, role, course, name) for name in names] or [Grant(email, role, course)]:
                _insert(db, viewer, new)


def revoke(
    workspace: Workspace,
    viewer: Viewer,
    email: str,
    role: str | None = None,
    course: str | None = None,
    classes: Sequence[str] = (),
) -> int:
    """Take back all of this address's grants that match. Returns how many there were."""
    viewer.require_owner(_MANAGING)
    wanted = {name.strip().casefold() for name in classes}
    with workspace.writing() as db:
        confirm(db, viewer)
        matching = [
            held
            for held in grants_of(db, checked_address(email))
            if role in (None, held.role)
            and course in (None, held.course)
            and (not wanted or (held.class_name or "").casefold() in wanted)
        ]
        if not matching:
            raise NotFoundError(f"{email} has no such role. Look at the list of roles for what they have.")
        delete_grants(db, viewer, matching)
    return len(matching)


def revoke_grants(workspace: Workspace, viewer: Viewer, grants: Sequence[Grant]) -> None:
    """Take back exactly these `grants`, if the `viewer` is an owner."""
    viewer.require_owner(_MANAGING)
    with workspace.writing() as db:
        confirm(db, viewer)
        delete_grants(db, viewer, grants)


def list_grants(workspace: Workspace, viewer: Viewer) -> pd.DataFrame:
    """Every grant, for a `viewer` who is an owner.

    The columns are `email, role, course, class, granted_by, created, account`, the `grant` itself, and whether its
    class `has_students`. `course` is a name, or empty. `account` is tied, awaited or rebinding.
    """
    viewer.require_owner("see who has which role")
    sql = """SELECT email, role, name AS course, class, granted_by, grants.created, grants.course AS key,
        CASE may_rebind WHEN 0 THEN 'tied' WHEN 1 THEN 'rebinding' ELSE 'awaited' END AS account,
        (grants.course, class) IN (SELECT course, class FROM students) AS has_students
        FROM grants LEFT JOIN courses ON courses.key = grants.course LEFT JOIN people USING (email)
        ORDER BY email, role, name, class"""
    with workspace.reading() as db:
        confirm(db, viewer)
        found = query_table(db, sql)
    has_students, table = found.pop("has_students") == 1, found.astype("str").fillna("")
    rows = table[["email", "role", "key", "class"]].itertuples(index=False)
    grants = [Grant(email, role, key or None, name or None) for email, role, key, name in rows]
    return table.drop(columns="key").assign(grant=grants, has_students=has_students)


def signed_name(workspace: Workspace, person: Person) -> str:
    """The name on this `person`'s decisions. Its first form stays, so that a new name is not a second vote."""
    address = f" ({person.email})"
    sql = """SELECT person FROM (SELECT person FROM actions UNION ALL SELECT reviewer FROM ratings)
        WHERE substr(person, -length(:address)) = :address LIMIT 1"""
    with workspace.reading() as db:
        known = db.execute(sql, {"address": address}).fetchone()
    return known[0] if known else " ".join(person.name.split() or ["No name"]) + address


def grants_of(db: Database, email: str) -> set[Grant]:
    """All that this `email` has been given."""
    sql = "SELECT role, course, class, started_course FROM grants WHERE email = ?"
    return {
        Grant(email, role, course, name, bool(started))
        for role, course, name, started in db.execute(sql, [email])
    }


def _insert(db: Database, viewer: Viewer, new: Grant) -> None:
    db.execute(
        "INSERT OR IGNORE INTO grants VALUES (?, ?, ?, ?, ?, ?, ?)",
        [new.email, new.role, new.course, new.class_name, new.started_course, viewer.email, timestamp()],
    )


def delete_grants(db: Database, viewer: Viewer, grants: Sequence[Grant]) -> None:
    """Within a transaction. A `viewer` who has signed in must leave an owner."""
    db.conn.executemany(
        "DELETE FROM grants WHERE email = ? AND role = ? AND course IS ? AND class IS ?",
        [(held.email, held.role, held.course, held.class_name) for held in grants],
    )
    if viewer.person and not db.table("grants").count_where("role = ?", [OWNER]):
        raise UserError("That would leave the server without an owner. Make someone else an owner first.")


def checked_address(typed: str) -> str:
    """The address that was `typed`, as it is stored."""
    if not _EMAIL.fullmatch(email := typed.strip().lower()):
        raise UserError(
            f"{quoted(typed)} is not an e-mail address. Give the one that the person signs in with."
        )
    return email


def _as_stored(db: Database, course: Course, classes: Sequence[str]) -> list[str]:
    """A class that is mistyped would open nothing today, and perhaps the wrong students later."""
    sql = "SELECT DISTINCT class FROM students WHERE course = ? AND class != '' ORDER BY class"
    known = [name for (name,) in db.execute(sql, [course.key])]
    found = []
    for typed in map(str.strip, classes):
        alike = [typed] if typed in known else [name for name in known if name.casefold() == typed.casefold()]
        if len(alike) != 1:
            cure = f"Its classes are {listed(known, most=12)}." if known else "It has no classes: name none."
            raise NotFoundError(f"The course {quoted(course.name)} has no class {quoted(typed)}. {cure}")
        found += alike
    return found
