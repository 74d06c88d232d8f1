"""Editing the list of students: names, classes, and ids that are one person."""

from collections.abc import Mapping

import pandas as pd

from ktmodels.errors import UserError
from ktmodels.store import journal
from ktmodels.store.answers import read_imports
from ktmodels.store.logs import changing
from ktmodels.store.students import read_students, standing_merges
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
    with workspace.reading() as db:
        return standing_merges(db, course)


def undo_merge(workspace: Workspace, course: str, action: str) -> None:
    """Refused while it would leave answers under an id that their file did not give."""
    with changing(workspace, course) as db:
        changes = journal.mark_undone(db, course, action)
        resting = [row["key"] for row in read_imports(db, course) if action in row["rests_on_merges"].split()]
        if resting:
            file, _, _ = db.table("actions").get(resting[-1])["summary"].rpartition(": ")
            raise UserError(
                f"Undo the import of {file} first, and import it again once they are two students. It gave "
                "answers under one of these ids that were taken for the other's."
            )
        journal.restore_cells(db, changes)
