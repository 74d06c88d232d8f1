"""Taking students' names out of what is not their own record: files' and quizzes' names, notes and runs.

A quiz is named after its file, and its questions' ids start with its name. So they change together, wherever they
are stored. Every column of a course is searched, so that a table which is added later is not forgotten.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.coding import decoded
from ktmodels.data.lists import split_list
from ktmodels.data.matching.quizzes import free_name
from ktmodels.data.mentions import FEW, Mentions, Sureness, labels_of, mentions_of, without_names
from ktmodels.data.readers.formats.quiz import file_stem, within_quiz
from ktmodels.data.readers.formats.teacher.memory import Memory
from ktmodels.errors import UnusableFileError
from ktmodels.store import journal
from ktmodels.store.answers import StoredFile, packed, read_imports, write_packed
from ktmodels.store.files import write_durably
from ktmodels.store.logs import record_change
from ktmodels.store.people import STAFF_COLUMNS
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace, new_key
from ktmodels.training import run_file

_OF_A_DELETED_STUDENT = "A file of one student, who has been deleted."
_UNDONE = "An undone import."
# A student, a class or a concept may be called just as a quiz is.
_NO_QUIZZES = ("student", "name", "other_ids", "class", "concept", "domain", "text", "response", "option")
_NOTES = {("cases", "note"), ("decisions", "note"), ("misconceptions", "name")}
_NOTES |= {("runs", "name"), ("studies", "name")}
_WORDING = """SELECT text || ' | ' || options || ' | ' || answer_key FROM questions WHERE course = :course
    UNION SELECT concept || ' | ' || domain || ' | ' || description FROM concepts WHERE course = :course"""
_IDS = """SELECT question FROM questions WHERE course = :course UNION SELECT name FROM courses
    UNION SELECT student FROM students WHERE course = :course"""


def rename_quizzes_named_after_students(workspace: Workspace, db: Database, course: str) -> bool:
    """For a quiz that came before the roster which shows whose name it has, or that an earlier release stored.

    Returns whether there was one.
    """
    rows, files = read_imports(db, course), _file_names(db, course)
    # Where a file names its quizzes itself, they are its own ids.
    after_files = [
        quiz
        for row in rows
        for quiz in (StoredFile.of(workspace, row).quizzes() if row["key"] in files else ())
        if quiz.startswith(file_stem(files[row["key"]]))
    ]
    if not after_files:
        return False
    students = read_students(db, course)
    mentions = mentions_of(labels_of(students))
    if not (named := [quiz for quiz in after_files if mentions.struck(quiz, Sureness.HINT) != quiz]):
        return False
    sitters = _sitters_of_all(workspace, rows, named)
    wanted = {quiz: without_names(quiz, students, sitters[quiz]) for quiz in named}
    if quizzes := _apart(wanted, [*sitters, *_quizzes_of_questions(db, course)]):
        _Rewriting(quizzes).apply(workspace, db, course)
    return bool(quizzes)


@dataclass(frozen=True)
class Traces:
    """Where some students are named outside their own rows. Find them before those go, and strike them after."""

    labels: list[str]
    mentions: Mentions
    quizzes: dict[str, str]
    summaries: dict[str, str]

    @classmethod
    def of(cls, workspace: Workspace, db: Database, course: str, keys: Collection[str]) -> "Traces":
        """Of the students with these `keys`."""
        rows = list(db.query("SELECT key, student, name, other_ids FROM students WHERE course = ?", [course]))
        ids = {row["student"] for row in rows if row["key"] in keys}
        labels = [label for row in rows if row["key"] in keys for label in _labels(row)]
        others = (label for row in rows if row["key"] not in keys for label in _labels(row))
        # By import, those whom it described and those whose answers it has.
        in_file = dict[str, set[str]]()
        id_of = {row["key"]: row["student"] for row in rows}
        for action, changes in db.execute("SELECT key, changes FROM actions WHERE course = ?", [course]):
            for change in map(journal.Change._make, json.loads(changes)):
                if change.table == "students":
                    in_file.setdefault(action, set()).add(id_of.get(change.key, change.key))
                    if change.key in keys:
                        labels += [*_labels(change.before or {}), *_labels(change.after)]
        mentions = Mentions(labels, others, (text for (text,) in db.execute(_WORDING, {"course": course})))

        def least(students: Collection[str]) -> Sureness:
            return Sureness.HINT if len(students) <= FEW and not ids.isdisjoint(students) else Sureness.WORD

        files = _file_names(db, course, undone_too=True)
        sitters = {file_stem(name): set[str]() for name in files.values()}
        for row in read_imports(db, course):
            answers = StoredFile.of(workspace, row).answers()
            in_file[row["key"]] = {*answers["student"].unique()}
            for quiz, students in _sitters(answers).items():
                sitters.setdefault(quiz, set()).update(students)
        wanted = {quiz: mentions.struck(quiz, least(students)) for quiz, students in sitters.items()}
        summaries = {}
        sql = "SELECT key, summary, undone FROM actions WHERE course = ? AND area = ?"
        for key, summary, undone in db.execute(sql, [course, journal.IMPORT]):
            students, (name, colon, rest) = in_file.get(key, set()), summary.rpartition(": ")
            if undone:  # Whose it was is no longer known.
                summaries[key] = _UNDONE
            elif students and students <= ids:
                summaries[key] = _OF_A_DELETED_STUDENT
            else:
                summaries[key] = mentions.struck(name, least(students)) + colon + rest
        return cls(
            labels, mentions, _apart(wanted, [*sitters, *_quizzes_of_questions(db, course)]), summaries
        )

    def strike(self, workspace: Workspace, db: Database, course: str) -> None:
        for key, summary in self.summaries.items():
            db.execute("UPDATE actions SET summary = ? WHERE key = ?", [summary, key])
        for row in read_imports(db, course):
            if row["layout"]:
                layout = Memory.from_text(row["layout"]).without_students(self.labels).as_text()
                db.table("imports").update(row["key"], {"layout": layout})
        heirs = self._heirs(workspace, db, course)
        for each in (course, *heirs):
            taken = {text for (text,) in db.execute(_IDS, {"course": each})}
            _Rewriting(dict(self.quizzes), self.mentions, taken).apply(workspace, db, each)
        for heir in heirs:
            record_change(db, heir)

    def _heirs(self, workspace: Workspace, db: Database, course: str) -> list[str]:
        """Next years' courses have copies of the questions. One where the student or the quiz is too keeps them."""
        sql = """SELECT other.course, question FROM questions own JOIN questions other USING (question)
            WHERE own.course = ? AND other.course != own.course"""
        starts = tuple(within_quiz(quiz, "") for quiz in self.quizzes)
        shared = db.execute(sql, [course]).fetchall() if starts else []
        heirs = []
        for other in dict.fromkeys(key for key, question in shared if question.startswith(starts)):
            labels = labels_of(read_students(db, other))
            is_named = any(self.mentions.struck(label, Sureness.FULL_NAME) != label for label in labels)
            sat = _sitters_of_all(workspace, read_imports(db, other), ())
            heirs += [other] * (not is_named and sat.keys().isdisjoint(self.quizzes))
        return heirs


@dataclass
class _Rewriting:
    """Gives `quizzes` their new names, and strikes out the `mentions`: any word of a name in a note, and the whole
    name elsewhere. No id becomes one that is `taken`.
    """

    quizzes: dict[str, str]
    mentions: Mentions | None = None
    taken: set[str] = field(default_factory=set)
    _struck: dict[str, str] = field(default_factory=dict)
    _runs: dict[str, str] = field(default_factory=dict)

    def apply(self, workspace: Workspace, db: Database, course: str) -> None:
        db.execute("PRAGMA defer_foreign_keys = ON")
        for row in read_imports(db, course):
            if (answers := self._answers(StoredFile.of(workspace, row).answers())) is not None:
                db.table("imports").update(row["key"], write_packed(workspace, packed(answers)))
        for (key,) in db.execute("SELECT key FROM runs WHERE course = ?", [course]).fetchall():
            self._rewrite_run(workspace, key)
        db.execute("DELETE FROM results WHERE course = ?", [course])
        for table in db.tables:
            columns = [column.name for column in table.columns if column.type == "TEXT"]
            if owner := "key" if table.name == "courses" else "course" * ("course" in columns):
                for column in columns:
                    self._rewrite_column(db, table.name, column, f"{owner} = ?", course)

    def _answers(self, stored: pd.DataFrame) -> pd.DataFrame | None:
        """None if they stay as they are."""
        changes = {}
        for column in stored.select_dtypes("category"):
            values = stored[column].cat.categories.tolist()
            if self._may_change("\n".join(values)):
                changes[column] = {old: new for old in values if (new := self._text(old, column)) != old}
        return decoded(stored).replace(changes) if any(changes.values()) else None

    def _rewrite_run(self, workspace: Workspace, key: str) -> None:
        """A file never changes under its name, so the run gets another key."""
        # A damaged run must not stand in the way of a deletion.
        with suppress(FileNotFoundError, UnusableFileError):
            description, arrays = run_file.unpack(workspace.path("runs", f"{key}.zip").read_bytes())
            if (changed := self._json(description, "")) is not description:
                self._runs[key] = new_key()
                write_durably(
                    workspace.path("runs", f"{self._runs[key]}.zip"), run_file.pack(changed, arrays)
                )

    def _rewrite_column(self, db: Database, table: str, column: str, where: str, course: str) -> None:
        sql = f'SELECT rowid, "{column}" FROM {table} WHERE {where} AND "{column}" != \'\''
        cells = db.execute(sql, [course]).fetchall()
        is_note = (table, column) in _NOTES
        # Most columns need no look at each cell. JSON may spell a letter as an escape.
        whole = "\n".join(cell for _, cell in cells)
        if not (is_note or "\\" in whole or self._may_change(whole)):
            return
        for row, cell in cells:
            if is_note:
                new = self.mentions.struck(cell, Sureness.WORD) if self.mentions else cell
            elif (value := _parsed(cell)) is not None:
                new = cell if (changed := self._json(value, column)) is value else json.dumps(changed)
            else:
                new = self._text(cell, column)
            if new != cell:
                db.execute(f'UPDATE {table} SET "{column}" = ? WHERE rowid = ?', [new, row])

    def _json(self, value: Any, name: str) -> Any:
        """The `value` itself, if nothing in it changes."""

        def walked(part: Any, name: str) -> Any:
            if isinstance(part, dict):
                return {self._text(key, name): walked(each, key) for key, each in part.items()}
            if isinstance(part, list):
                return [walked(each, name) for each in part]
            return self._text(part, name) if isinstance(part, str) else part

        if not self._may_change(json.dumps(value, ensure_ascii=False).replace('\\"', '"')):
            return value
        return value if (changed := walked(value, name)) == value else changed

    def _may_change(self, text: str) -> bool:
        is_named = self.mentions is not None and self.mentions.may_be_in(text, Sureness.FULL_NAME)
        return is_named or any(old in text for old in (*self.quizzes, *self._runs))

    def _text(self, text: str, column: str) -> str:
        if column in STAFF_COLUMNS or not self._may_change(text):
            return text
        if text in self._runs:
            return self._runs[text]
        if text in self.quizzes and column not in _NO_QUIZZES:
            return self.quizzes[text]
        for old, new in self.quizzes.items():
            if text.startswith(within_quiz(old, "")):
                text = new + text.removeprefix(old)
            elif column == "summary":
                text = text.replace(within_quiz(old, ""), within_quiz(new, ""))
            elif column == "student" and text.endswith(f" ({old})"):  # a namesake, known by their file
                text = f"{text.removesuffix(f'({old})')}({new})"
        if self.mentions is None or (struck := self.mentions.struck(text, Sureness.FULL_NAME)) == text:
            return text
        if text not in self._struck:
            self._struck[text] = free_name(struck, self.taken)
            self.taken.add(self._struck[text])
        return self._struck[text]


def _parsed(cell: str) -> list | dict | None:
    with suppress(ValueError, RecursionError):
        return json.loads(cell) if cell[0] in "[{" else None
    return None


def _labels(row: Mapping[str, Any]) -> list[str]:
    return [row.get("student", ""), row.get("name", ""), *split_list(row.get("other_ids", ""))]


def _file_names(db: Database, course: str, *, undone_too: bool = False) -> dict[str, str]:
    """By the key of its import."""
    sql = "SELECT key, summary FROM actions WHERE course = ? AND area = ? AND (undone IS NULL OR ?)"
    summaries = db.execute(sql, [course, journal.IMPORT, undone_too])
    return {key: name for key, summary in summaries if (name := summary.rpartition(": ")[0])}


def _sitters(answers: pd.DataFrame) -> dict[str, set[str]]:
    """The students of each quiz."""
    if "assessment" not in answers:
        return {}
    pairs = decoded(answers[["assessment", "student"]].dropna().drop_duplicates())
    return {str(quiz): {*students} for quiz, students in pairs.groupby("assessment")["student"]}


def _sitters_of_all(
    workspace: Workspace, imports: Iterable[dict], quizzes: Iterable[str]
) -> dict[str, set[str]]:
    sitters = {quiz: set[str]() for quiz in quizzes}
    for row in imports:
        for quiz, students in _sitters(StoredFile.of(workspace, row).answers()).items():
            sitters.setdefault(quiz, set()).update(students)
    return sitters


def _quizzes_of_questions(db: Database, course: str) -> set[str]:
    """Questions stay when their quiz has no answers left, and no other quiz may take their ids."""
    questions = db.execute("SELECT question FROM questions WHERE course = ?", [course])
    return {question.rpartition(within_quiz("", ""))[0] for (question,) in questions}


def _apart(wanted: Mapping[str, str], taken: Iterable[str]) -> dict[str, str]:
    """Those of the `wanted` names that are new, each made unlike all others."""
    taken, names = set(taken), {}
    for old, new in wanted.items():
        if new != old:
            names[old] = free_name(new, taken)
            taken.add(names[old])
    return names
