"""Adding files to a course, all of them or nothing, and taking one out again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import ACCEPTED
from ktmodels.data.identity import REGRADE, Addition, compare
from ktmodels.data.namesakes import tell_apart
from ktmodels.data.readers import FORMAT_NAMES, Reading
from ktmodels.data.reworded import with_stored_assignments, with_stored_questions
from ktmodels.data.same_quiz import place_quiz, with_known_maxima
from ktmodels.errors import AmbiguityError
from ktmodels.store import journal
from ktmodels.store.answers import read_imports, stored_answers, write_answers
from ktmodels.store.courses import Course, course_named, create_course
from ktmodels.store.curriculum import save_concepts, save_questions
from ktmodels.store.edges import IMPORTED, save_edges
from ktmodels.store.logs import changing, record_change
from ktmodels.store.shelves import sweeping
from ktmodels.store.students import merged_ids, read_students, save_students, students_of
from ktmodels.store.workspace import Workspace
from ktmodels.wording import counted

# A list of concepts sets their spelling and order, so it goes first.
_ORDER = ("concepts", "questions", "answers", "edges", "students")
_REGRADES_STAND = (
    "It was imported before. If a later file regraded it, those marks stand until that is undone."
)
# What a table of its own says about a row, and its undo takes back though answers keep the row in use.
_DESCRIPTIONS = {
    "students": ("name", "class"),
    "questions": ("tags", "text"),
    "concepts": ("domain", "description"),
}


@dataclass(frozen=True)
class Receipt:
    """What one file brought to the course."""

    name: str
    summary: str
    notes: Sequence[str]
    skipped: pd.DataFrame


def add_to_course(
    workspace: Workspace,
    name: str,
    readings: Sequence[Reading],
    *,
    repeats: str | None = None,
    namesakes: str | None = None,
    simulated: bool = False,
    credit: str = "",
) -> tuple[Course, list[Receipt]]:
    """Create the course if need be. `repeats` and `namesakes` are replies to an earlier AmbiguityError."""
    with sweeping(workspace), workspace.writing() as db:
        course = course_named(db, name) or create_course(db, name, simulated=simulated, credit=credit)
        in_order = sorted(readings, key=lambda reading: _ORDER.index(reading.table))
        several = sum(reading.answers is not None for reading in readings) > 1
        receipts = {}
        for reading in in_order:
            try:
                with db.atomic():
                    # Among several files, a reply is for those that raise the question, not for known ones.
                    reply = None if several else repeats
                    receipts[reading] = _add(workspace, db, course.key, reading, reply, namesakes)
            except AmbiguityError:
                if reply == repeats:
                    raise
                receipts[reading] = _add(workspace, db, course.key, reading, repeats, namesakes)
        return record_change(db, course.key), [receipts[reading] for reading in readings]


def list_imports(workspace: Workspace, course: str) -> pd.DataFrame:
    """`key, summary, created` of those that stand, the newest first."""
    with workspace.reading() as db:
        actions = journal.read_actions(db, course, journal.IMPORT)
    return actions.loc[actions["undone"] == "", ["key", "summary", "created"]]


def undo_import(workspace: Workspace, course: str, action: str) -> None:
    """Take out a file's answers, and all else that it brought and that nothing has used or changed since."""
    with sweeping(workspace), changing(workspace, course) as db:
        changes = journal.mark_undone(db, course, action)
        db.execute("DELETE FROM imports WHERE key = ?", [action])
        journal.restore_cells(db, changes)
        journal.clear_new_rows(db, action, changes, _DESCRIPTIONS)
        # Rows of files undone earlier may have stayed only because this one used them.
        brought = journal.undone_changes(db, course, journal.IMPORT)
        answers = stored_answers(workspace, db, course)
        for table, column in (("students", "student"), ("questions", "question")):
            answered = set() if answers is None else set(answers[column].unique())
            rows = db.execute(f"SELECT key, {column} FROM {table} WHERE course = ?", [course])
            in_use = {key for key, name in rows if name in answered} | _mentioned(db, course)
            journal.remove_new_rows(db, brought, table, in_use)
        for table in ("edges", "concepts"):
            journal.remove_new_rows(db, brought, table, _mentioned(db, course))
        # An id left in the record would outlive that student's deletion, should a later file bring them back.
        gone = {change.key for change in brought if change.table == "students"}
        journal.forget_rows(db, course, gone - {key for (key,) in db.execute("SELECT key FROM students")})


def _mentioned(db: Database, course: str) -> set[str]:
    """The keys that other rows refer to."""
    references = {
        "decisions": "edge",
        "edges": "source || ' ' || target",
        "questions": "tags",
        "former_names": "concept",
        "concepts": "merged_into",
        "students": "merged_into",
    }
    return {
        key
        for table, keys in references.items()
        for (joined,) in db.execute(f"SELECT {keys} FROM {table} WHERE course = ?", [course])
        for key in joined.split()
    }


def _add(
    workspace: Workspace,
    db: Database,
    course: str,
    reading: Reading,
    repeats: str | None,
    namesakes: str | None,
) -> Receipt:
    addition = None
    with journal.journalled(db, course, journal.IMPORT) as action:
        if reading.answers is not None:
            digest = _digest(reading)
            if repeats is None and (receipt := _if_known(db, course, reading, digest)):
                return receipt
            reading, addition = _placed(workspace, db, course, reading, repeats, namesakes)
            if addition.new or addition.updated:
                # A merge can hide a stored answer that this file has again.
                overlaps = addition.new < len(addition.answers) or bool(merged_ids(db, course))
                file = write_answers(workspace, addition.answers)
                db.table("imports").insert(
                    {
                        "key": action.key,
                        "course": course,
                        "file": file,
                        "digest": digest,
                        "overlaps": overlaps,
                    }
                )
        _save_tables(db, course, reading)
        rows, noun = len(getattr(reading, reading.table)), reading.table.removesuffix("s")
        summary = _describe(addition) if addition else counted(rows, noun)
        summary += f"; {counted(len(reading.skipped), 'row')} skipped."
        action.summary = f"{reading.name}: {summary}"
    return Receipt(reading.name, summary, reading.notes, _skipped(reading))


def _if_known(db: Database, course: str, reading: Reading, digest: str) -> Receipt | None:
    since = list(dropwhile(lambda row: row["digest"] != digest, read_imports(db, course)))
    if not since:
        return None
    answers: pd.DataFrame = reading.answers
    summary = _describe(Addition(answers, new=0, updated=0, unchanged=len(answers)))
    notes = [_REGRADES_STAND] if any(row["overlaps"] for row in since[1:]) else []
    return Receipt(reading.name, f"{summary}. Nothing changed.", notes, _skipped(reading))


def _placed(
    workspace: Workspace,
    db: Database,
    course: str,
    reading: Reading,
    repeats: str | None,
    namesakes: str | None,
) -> tuple[Reading, Addition]:
    """A file of answers in the course's own ids, and what it adds."""
    stored = stored_answers(workspace, db, course)
    reading = tell_apart(read_students(db, course), stored, reading, namesakes)
    if reading.format == FORMAT_NAMES["canvas-gradebook"]:
        # It has one mark for each student and assignment, under Canvas's own ids.
        reading, repeats = with_stored_assignments(stored, reading), REGRADE
    else:
        reading = place_quiz(stored, with_stored_questions(stored, reading), repeats)
    reading = with_known_maxima(stored, reading)
    merged = merged_ids(db, course)
    return reading, compare(stored, reading.answers, name=reading.name, repeats=repeats, merged=merged)


def _skipped(reading: Reading) -> pd.DataFrame:
    return reading.skipped.rename(columns={"line": reading.unit})


def _save_tables(db: Database, course: str, reading: Reading) -> None:
    if reading.concepts is not None:
        save_concepts(db, course, reading.concepts, firm=reading.table == "concepts")
    if reading.questions is not None:
        save_questions(db, course, reading.questions, firm=reading.table == "questions")
    if reading.edges is not None:
        given = reading.edges["status"].replace("", ACCEPTED)
        save_edges(db, course, reading.edges.assign(given=given), origin=IMPORTED)
    if reading.answers is not None:
        answered = pd.DataFrame(
            {"question": reading.answers["question"].unique(), "concepts": "", "text": ""}
        )
        save_questions(db, course, answered, firm=False)
        save_students(db, course, students_of(reading.answers), firm=False)
    if reading.students is not None:
        save_students(db, course, reading.students, firm=reading.table == "students")


def _digest(reading: Reading) -> str:
    """Of all that a file of answers says, so that the same file can be known again."""
    tables: tuple[pd.DataFrame, ...] = (
        reading.answers,
        reading.questions,
        reading.concepts,
        reading.edges,
        reading.students,
    )
    hashes = [pd.util.hash_pandas_object(table, index=False) for table in tables if table is not None]
    return hashlib.sha256(pd.concat(hashes).to_numpy().tobytes() + repr(list(tables[0])).encode()).hexdigest()


def _describe(addition: Addition) -> str:
    answers = addition.answers
    summary = (
        f"{counted(len(answers), 'answer')} of {counted(answers['student'].nunique(), 'student')} "
        f"to {counted(answers['question'].nunique(), 'question')}"
    )
    if addition.new == len(answers):
        return summary
    return (
        f"{summary} ({addition.new:,} new, {addition.updated:,} updated, {addition.unchanged:,} already here)"
    )
