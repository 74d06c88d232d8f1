"""Deleting a student or a course for good: from every file, the catalogue's free pages and its log."""

import pandas as pd

from ktmodels.errors import NotFoundError
from ktmodels.store import answers, jobs, journal
from ktmodels.store.logs import changing
from ktmodels.store.merges import survivors
from ktmodels.store.shelves import sweeping
from ktmodels.store.workspace import Workspace


def delete_student(workspace: Workspace, course: str, student: str) -> None:
    """The student with this key, under all their ids. Runs hold no student's id or state, and stay."""
    jobs.cancel_all(workspace, course)
    with sweeping(workspace), changing(workspace, course) as db:
        keys = [key for key, survivor in survivors(db, "students", course).items() if survivor == student]
        if not keys:
            raise NotFoundError("That student is not in this course. They may have been deleted already.")
        ids = [db.table("students").get(key)["student"] for key in keys]
        for row in answers.read_imports(db, course):
            stored = pd.read_parquet(workspace.path(answers.SHELF, row["file"]))
            left = stored[~stored["student"].isin(ids)]
            if left.empty:
                db.table("imports").delete(row["key"])
            elif len(left) < len(stored):
                file = answers.write_answers(workspace, left)
                db.table("imports").update(row["key"], {"file": file, "digest": ""})
        for key in keys:
            db.table("students").delete(key)
        journal.forget_rows(db, course, keys)
        for table in ("results", "study_results", "jobs"):
            db.execute(f"DELETE FROM {table} WHERE course = ?", [course])
    workspace.compact()


def delete_course(workspace: Workspace, course: str) -> None:
    jobs.cancel_all(workspace, course)
    with sweeping(workspace), workspace.writing() as db:
        db.execute("DELETE FROM courses WHERE key = ?", [course])
    workspace.compact()
