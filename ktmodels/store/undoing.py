"""Taking an imported file out of a course again."""

import pandas as pd
from sqlite_utils import Database

from ktmodels.store import journal
from ktmodels.store.answers import Imports, read_imports
from ktmodels.store.logs import changing
from ktmodels.store.students import note_former_students
from ktmodels.store.workspace import Workspace

# What a table of its own says about a row, and its undo takes back though answers keep the row in use.
_DESCRIPTIONS = {
    "students": ("name", "class", "other_ids"),
    "questions": ("tags", "text", "options", "answer_key"),
    "concepts": ("domain", "description"),
}


def list_imports(workspace: Workspace, course: str) -> pd.DataFrame:
    """The `course`'s imports that are not undone, the newest first, as `key, summary, created, person`."""
    with workspace.reading() as db:
        actions = journal.read_actions(db, course, journal.IMPORT)
    return actions.loc[actions["undone"] == "", ["key", "summary", "created", "person"]]


def undo_import(workspace: Workspace, course: str, action: str) -> None:
    """Take out a file's answers, and all else that it brought and that nothing has used or changed since."""
    with workspace.sweeping(), changing(workspace, course) as db:
        changes = journal.mark_undone(db, course, journal.IMPORT, action)
        students = db.execute("SELECT key, student, name FROM students WHERE course = ?", [course]).fetchall()
        db.execute("DELETE FROM imports WHERE key = ?", [action])
        files = [file.answers() for file in Imports.of(workspace, db, course).files]
        if all(answers.empty for answers in files):
            # Files that only void statements have nothing left to void.
            for row in read_imports(db, course):
                journal.mark_undone(db, course, journal.IMPORT, row["key"])
                db.table("imports").delete(row["key"])
        journal.restore_cells(db, [part for change in changes for part in _tags_apart(change)])
        journal.clear_new_rows(db, action, changes, _DESCRIPTIONS)
        # Rows of files undone earlier may have stayed only because this one used them.
        brought = journal.undone_changes(db, course, journal.IMPORT)
        # Withdrawn answers count: whoever a stored file names must stay, to be found and deleted.
        described = journal.described_questions(db, course)
        for table, column in (("students", "student"), ("questions", "question")):
            answered = {name for answers in files for name in answers[column].unique()}
            rows = db.execute(f"SELECT key, {column} FROM {table} WHERE course = ?", [course])
            in_use = {key for key, name in rows if name in answered} | _mentioned(db, course) | described
            journal.remove_new_rows(db, brought, table, in_use)
        for table in ("edges", "concepts"):
            journal.remove_new_rows(db, brought, table, _mentioned(db, course))
        # An id left in the record would outlive that student's deletion, should a later file bring them back.
        present = {key for (key,) in db.execute("SELECT key FROM students WHERE course = ?", [course])}
        gone = [change for change in brought if change.table == "students" and change.key not in present]
        journal.forget_rows(db, course, {change.key for change in gone})
        note_former_students(db, course, [row for row in students if row[0] not in present])


def _tags_apart(change: journal.Change) -> list[journal.Change]:
    """A question's words are taken back even if someone has tagged it since."""
    if change.table != "questions" or not change.before:
        return [change]
    tags = change.after.keys() & {"tags", "firm"}
    return [
        change._replace(
            before={name: change.before[name] for name in part},
            after={name: change.after[name] for name in part},
        )
        for part in (tags, change.after.keys() - tags)
    ]


def _mentioned(db: Database, course: str) -> set[str]:
    """The keys that other rows refer to."""
    references = {
        "decisions": "edge",
        "edges": "source || ' ' || target",
        "questions": "tags",
        "former_names": "concept",
        "reteaching": "concept",
        "concepts": "merged_into",
        "students": "merged_into",
    }
    return {
        key
        for table, keys in references.items()
        for (joined,) in db.execute(f"SELECT {keys} FROM {table} WHERE course = ?", [course])
        for key in joined.split()
    }
