"""What each action changed, who took it and when, so that it can be undone."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sqlite_utils import Database

from ktmodels.errors import UserError
from ktmodels.store.files import DamagedError
from ktmodels.store.workspace import new_key, query_table, timestamp

IMPORT, GRAPH, ROSTER = "import", "graph", "roster"
_CURRICULUM = ("concept_levels", "edges", "former_names", "questions", "concepts")
# The tables that an action of each area can change.
_TABLES = {IMPORT: (*_CURRICULUM, "students"), GRAPH: _CURRICULUM, ROSTER: ("students",)}
_IDS_A_QUERY = 500
Row = dict[str, Any]


class ChangedMeanwhileError(UserError):
    """Someone else changed what an edit or an undo was based on."""


class Change(NamedTuple):
    """The cells of one row that changed. A new row has no `before`, and all its cells in `after`."""

    table: str
    key: str
    before: Row | None
    after: Row


class Action:
    """Set `summary` to have it recorded. `questions` are the ids of those that it describes, even if as they were."""

    def __init__(self, db: Database, course: str) -> None:
        self.key, self.summary = new_key(), ""
        self.questions: Collection[str] = ()
        self._db, self._course = db, course
        self._watched: dict[str, tuple[Callable[[], list[tuple]], list[tuple]]] = {}

    def watch(self, table: str) -> None:
        """Record what happens to the course's rows of `table` from now on."""
        sql = f"SELECT * FROM {table} WHERE course = ?"
        self._watch(table, lambda: self._db.execute(sql, [self._course]).fetchall())

    def watch_questions(self, ids: Collection[str]) -> None:
        """As `watch`, where only the questions with these `ids` can change or be added."""
        self._watch("questions", partial(question_rows, self._db, self._course, "*", ids))

    def _watch(self, table: str, read: Callable[[], list[tuple]]) -> None:
        self._watched[table] = read, read()

    def changes(self) -> Iterator[Change]:
        for table in sorted(self._watched, key=_TABLES[IMPORT].index):
            read, before = self._watched[table]
            if (after := read()) != before:
                yield from _differences(table, list(self._db.table(table).columns_dict), before, after)


@contextmanager
def journalled(
    db: Database, course: str, area: str, person: str = "", *, untouched: Collection[str] = ()
) -> Iterator[Action]:
    """Tables that the action leaves `untouched` are not compared, unless it is told to watch them later."""
    action = Action(db, course)
    db.table("actions").insert(
        {"key": action.key, "course": course, "area": area, "person": person}
        | {"summary": "", "changes": "[]", "created": timestamp()}
    )
    for table in _TABLES[area]:
        if table not in untouched:
            action.watch(table)
    yield action
    if action.summary:
        changes = list(action.changes())
        keys = dict(question_rows(db, course, "question, key", action.questions))
        same = {keys[question] for question in action.questions} - {change.key for change in changes}
        changes += [Change("questions", key, {}, {}) for key in sorted(same)]
        db.table("actions").update(action.key, {"summary": action.summary, "changes": json.dumps(changes)})
    else:
        db.table("actions").delete(action.key)


def question_rows(db: Database, course: str, columns: str, ids: Collection[str]) -> list[tuple]:
    """These `columns` of the `course`'s questions that have one of these `ids`, in the order of their ids."""
    ids, rows = sorted(set(ids)), list[tuple]()
    for start in range(0, len(ids), _IDS_A_QUERY):
        some = ids[start : start + _IDS_A_QUERY]
        sql = (
            f"SELECT {columns} FROM questions WHERE course = ? AND question IN ({', '.join('?' * len(some))})"
        )
        rows += db.execute(f"{sql} ORDER BY question", [course, *some])
    return rows


def read_actions(db: Database, course: str, area: str) -> pd.DataFrame:
    """The newest first. `undone` is a time, or empty."""
    sql = """SELECT key, person, summary, created, undone_by, undone FROM actions
        WHERE course = ? AND area = ? ORDER BY rowid DESC"""
    return query_table(db, sql, course, area).astype("str").fillna("")


def mark_undone(db: Database, course: str, area: str, action: str, person: str = "") -> list[Change]:
    """The `area` must be the action's own, so that the right to undo a review undoes no import."""
    found = db.execute(
        """UPDATE actions SET undone_by = ?, undone = ?
        WHERE key = ? AND course = ? AND area = ? AND undone IS NULL RETURNING changes""",
        [person, timestamp(), action, course, area],
    ).fetchall()
    if not found:
        raise ChangedMeanwhileError("That has already been undone.")
    return [Change(*change) for change in json.loads(found[0][0])]


def undone_changes(db: Database, course: str, area: str) -> list[Change]:
    sql = "SELECT changes FROM actions WHERE course = ? AND area = ? AND undone IS NOT NULL"
    return [
        Change(*change) for (changes,) in db.execute(sql, [course, area]) for change in json.loads(changes)
    ]


def require_undoable(db: Database, course: str) -> None:
    """Raise an error unless each recorded change is to cells that its action's area has."""
    columns = {table: db.table(table).columns_dict.keys() for table in _TABLES[IMPORT]}
    for area, changes in db.execute("SELECT area, changes FROM actions WHERE course = ?", [course]):
        for table, key, before, after in json.loads(changes):
            fits = after.keys() <= columns[table] and (before is None or before.keys() == after.keys())
            if not (fits and table in _TABLES[area] and isinstance(key, str)):
                raise ValueError("a change is to no cell of its area")


def described_questions(db: Database, course: str) -> set[str]:
    """The keys of the questions that an import which still stands has brought or described."""
    sql = """SELECT json_extract(value, '$[1]') FROM actions, json_each(changes)
        WHERE course = ? AND area = ? AND undone IS NULL AND json_extract(value, '$[0]') = 'questions' """
    return {key for (key,) in db.execute(sql, [course, IMPORT])}


def restore_cells(db: Database, changes: list[Change]) -> int:
    """Put back the rows that nothing has changed since. Returns how many others there are."""
    changed_since = 0
    for change in changes:
        if not change.before:
            continue
        if _still_holds(db, change):
            db.table(change.table).update(change.key, change.before)
        else:
            changed_since += 1
    return changed_since


def clear_new_rows(
    db: Database, action: str, changes: list[Change], columns: Mapping[str, Collection[str]]
) -> None:
    """Empty these columns, by table, of the `firm` rows that an action made and nothing has changed since."""
    for change in changes:
        if change.before is None and change.after.get("firm") and _still_holds(db, change):
            cleared = dict.fromkeys(columns[change.table], "") | {"firm": 0}
            db.table(change.table).update(change.key, cleared)
            change.after.update(cleared)
    db.table("actions").update(action, {"changes": json.dumps(changes)})


def remove_new_rows(db: Database, changes: list[Change], table: str, in_use: Collection[str] = ()) -> None:
    """Those that nothing has changed since, apart from the keys `in_use`."""
    for change in changes:
        is_spare = change.table == table and change.before is None and change.key not in in_use
        if is_spare and _still_holds(db, change):
            db.execute(f"DELETE FROM {table} WHERE key = ?", [change.key])


def forget_rows(db: Database, course: str, keys: Collection[str]) -> None:
    """Strike these students from the record, with every merge of students that names one of them."""
    struck = set(keys)
    for action in list(db.query("SELECT * FROM actions WHERE course = ? AND area != ?", [course, GRAPH])):
        changes = json.loads(action["changes"])
        left = [change for change in changes if Change(*change).key not in struck]
        if action["area"] == ROSTER and struck.intersection(action["summary"].split()):
            db.table("actions").delete(action["key"])
        elif len(left) < len(changes):
            db.table("actions").update(action["key"], {"changes": json.dumps(left)})


def survivors(db: Database, table: str, course: str) -> dict[str, str]:
    """Each key of the table, and the key that stands for it now. A deleted row stands for itself."""
    pointers = dict(db.execute(f"SELECT key, merged_into FROM {table} WHERE course = ?", [course]))

    def follow(key: str) -> str:
        for _ in pointers:
            if pointers[key] not in pointers:
                return key
            key = pointers[key]
        raise DamagedError(f"The catalogue has {table} that are merged in a circle. Restore a backup.")

    return {key: follow(key) for key in pointers}


def _still_holds(db: Database, change: Change) -> bool:
    rows = db.query(f"SELECT * FROM {change.table} WHERE key = ?", [change.key])
    return any(change.after.items() <= row.items() for row in rows)


def _differences(table: str, columns: list[str], before: list[tuple], after: list[tuple]) -> Iterator[Change]:
    place = columns.index("key")
    earlier = {row[place]: row for row in before}
    for row in after:
        if (old := earlier.get(row[place])) is None:
            yield Change(table, row[place], None, dict(zip(columns, row, strict=True)))
        elif old != row:
            changed = [cell for cell in zip(columns, old, row, strict=True) if cell[1] != cell[2]]
            yield Change(
                table, row[place], {c: was for c, was, _ in changed}, {c: now for c, _, now in changed}
            )
