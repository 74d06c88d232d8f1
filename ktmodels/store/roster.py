"""Editing the list of students: names, classes, and ids that are one person."""

from collections.abc import Mapping

import pandas as pd

from ktmodels.errors import UserError
from ktmodels.store import journal
from ktmodels.store.logs import changing
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace


def edit_students(workspace: Workspace, course: str, cells: Mapping[tuple[str, str], str]) -> None:
    """`cells` is keyed by a student's key and a column: name or class."""
    with changing(workspace, course) as db:
        present = set(read_students(db, course)["key"])
        for (key, column), text in cells.items():
            if key in present:
                db.table("students").update(key, {column: text.strip(), "firm": True})


def merge_students(workspace: Workspace, course: str, *, merged: str, kept: str) -> None:
    """From now on the answers of the key `merged`, later ones too, are those of the key `kept`."""
    with changing(workspace, course) as db, journal.journalled(db, course, journal.ROSTER) as action:
        if merged == kept or not {merged, kept} <= set(read_students(db, course)["key"]):
            raise UserError("Choose two different students of this course to merge.")
        db.table("students").update(merged, {"merged_into": kept})
        # No names: the record outlives a deletion, and is shown while names are hidden.
        action.summary = f"{merged} {kept}"


def read_merges(workspace: Workspace, course: str) -> pd.DataFrame:
    """`key, merged, kept` for each merge that stands: the action, the id that was merged, and the other's."""
    with workspace.reading() as db:
        actions = journal.read_actions(db, course, journal.ROSTER)
        ids = dict(db.execute("SELECT key, student FROM students WHERE course = ?", [course]))
    standing = actions[actions["undone"] == ""]
    rows = [(key, *map(ids.get, pair.split())) for key, pair in standing[["key", "summary"]].to_numpy()]
    return pd.DataFrame(rows, columns=["key", "merged", "kept"])


def undo_merge(workspace: Workspace, course: str, action: str) -> None:
    with changing(workspace, course) as db:
        journal.restore_cells(db, journal.mark_undone(db, course, action))
