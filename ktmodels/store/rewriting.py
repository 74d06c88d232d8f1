"""Changing some texts wherever a course stores them: in its imports, its runs and the catalogue.

A quiz's questions have ids that start with its name, so they change with it. Every column of a course is searched, so
that a table which is added later is not forgotten.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.aliases import Aliases
from ktmodels.data.coding import decoded
from ktmodels.data.matching.quizzes import assignment_title, free_name, kept_apart
from ktmodels.data.mentions import Mentions, Sureness
from ktmodels.data.readers.formats.quiz import within_quiz
from ktmodels.errors import UnusableFileError
from ktmodels.store.answers import StoredFile, packed, read_imports, write_packed
from ktmodels.store.files import write_durably
from ktmodels.store.people import STAFF_COLUMNS
from ktmodels.store.run_rows import RUNS
from ktmodels.store.studies import STUDIES
from ktmodels.store.workspace import Workspace, new_key
from ktmodels.training import run_file

# Elsewhere, a text that is just a quiz's name is something else, such as the split "test". JSON has them anywhere.
_OF_QUIZZES = ("assessment", "question", "after_quiz")
_NO_QUIZZES = {"student", "name", "other_ids", "class", "concept", "domain", "text", "options", "answer_key"}
_NO_QUIZZES |= {"old", "changes"}
_OF_PEOPLE = ("student", "name", "other_ids")
# Staff have addresses in the names of their preferences.
_OF_STAFF = ("preferences", "name")
_FIELD_NAME, _KEY = re.compile("[a-z][a-z0-9_.]*"), re.compile(r"[0-9a-f]{16,}(\.parquet| [0-9a-f]{16,})*")
_NOTES = {("cases", "note"), ("decisions", "note"), ("misconceptions", "name")}
_NOTES |= {("runs", "name"), ("studies", "name"), ("edges", "reason")}


def empty_damaged_rows(db: Database, course: str) -> None:
    """They can't be searched for a student, so nothing may stay in them."""
    RUNS.empty_damaged(db, course)
    STUDIES.empty_damaged(db, course)


@dataclass
class Rewriting:
    """Gives `quizzes`, `classes` and the texts of `questions` their new names, and strikes out the `mentions`: any word
    of a name in a note, and the whole name elsewhere, but for texts that are `kept`. No id becomes one that is `taken`.
    """

    quizzes: dict[str, str]
    mentions: Mentions | None = None
    taken: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)
    classes: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    _struck: dict[str, str] = field(default_factory=dict)
    _runs: dict[str, str] = field(default_factory=dict)

    def apply(self, workspace: Workspace, db: Database, course: str) -> None:
        db.execute("PRAGMA defer_foreign_keys = ON")
        empty_damaged_rows(db, course)
        for row in read_imports(db, course):
            if (answers := self._answers(StoredFile.of(workspace, row).answers())) is not None:
                db.table("imports").update(row["key"], write_packed(workspace, packed(answers)))
        for (key,) in db.execute("SELECT key FROM runs WHERE course = ?", [course]).fetchall():
            self._rewrite_run(workspace, key)
        db.execute("DELETE FROM results WHERE course = ?", [course])
        for table in db.tables:
            columns = [column.name for column in table.columns if column.type == "TEXT"]
            if owner := "key" if table.name == "courses" else "course" * ("course" in columns):
                for column in (each for each in columns if (table.name, each) != _OF_STAFF):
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
            changed, names = self._json(description, ""), self.quizzes | self.classes
            renamed = run_file.with_renamed_digests(arrays, names) if names else arrays
            if changed is not description or any(renamed[name] is not arrays[name] for name in arrays):
                self._runs[key] = new_key()
                write_durably(
                    workspace.path("runs", f"{self._runs[key]}.zip"), run_file.pack(changed, renamed)
                )

    def _rewrite_column(self, db: Database, table: str, column: str, where: str, course: str) -> None:
        sql = f'SELECT rowid, "{column}" FROM {table} WHERE {where} AND "{column}" != \'\''
        cells = db.execute(sql, [course]).fetchall()
        is_note = (table, column) in _NOTES
        # Most columns need no look at each cell. JSON may spell a letter as an escape.
        whole = "\n".join(cell for _, cell in cells)
        if not (is_note or "\\" in whole or self._may_change(whole) or self._has_reason(whole)):
            return
        notes = {cell: cell for _, cell in cells} if is_note else {}
        if self.mentions:
            notes = {cell: self.mentions.struck(cell, Sureness.WORD) for cell in notes}
        if column == "name":
            notes = kept_apart(notes)
        for row, cell in cells:
            if is_note:
                new = notes[cell]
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
                own = {key for key in part if _FIELD_NAME.fullmatch(key) and key not in self.taken}
                return {
                    key if key in own else walked(key, name): walked(each, key) for key, each in part.items()
                }
            if isinstance(part, list):
                return [walked(each, name) for each in part]
            if not isinstance(part, str):
                return part
            if name == "reason" and self.mentions:
                return self.mentions.struck(part, Sureness.WORD)
            return self._text(part, name, name not in _NO_QUIZZES)

        whole = json.dumps(value, ensure_ascii=False).replace('\\"', '"')
        if not (self.questions or self._may_change(whole) or self._has_reason(whole)):
            return value
        return value if (changed := walked(value, name)) == value else changed

    @cached_property
    def _titles(self) -> dict[str, str]:
        """A gradebook's assignment has its name as its text too."""
        return {
            assignment_title(old): assignment_title(new)
            for old, new in self.quizzes.items()
            if assignment_title(old) not in (old, "")
        }

    def _has_reason(self, text: str) -> bool:
        """The journal has a copy of an edge's, which must stay the same for an undo."""
        return '"reason"' in text and bool(self.mentions and self.mentions.may_be_in(text, Sureness.WORD))

    def _may_change(self, text: str) -> bool:
        is_named = self.mentions is not None and self.mentions.may_be_in(text, Sureness.FULL_NAME)
        olds = (*self.quizzes, *self._titles, *self._runs, *self.classes, *self.questions)
        return is_named or any(old in text for old in olds)

    def _text(self, text: str, column: str, may_be_a_quiz: bool = False) -> str:
        if column in STAFF_COLUMNS or not self._may_change(text):
            return text
        if text in self._runs:
            return self._runs[text]
        if column == "text" and text in self._titles:
            return self._titles[text]
        if text in self.quizzes and (may_be_a_quiz or column in _OF_QUIZZES):
            return self.quizzes[text]
        is_kept = text in self.kept or _KEY.fullmatch(text)
        if column == "class":
            text = self.classes.get(text, text)
        elif column == "summary":
            text = Aliases(self.questions).in_sentence(text)
        elif column not in _OF_PEOPLE:
            text = self.questions.get(text, text)
        for old, new in self.quizzes.items():
            if text.startswith(within_quiz(old, "")):
                text = new + text.removeprefix(old)
            elif column == "summary":
                text = text.replace(within_quiz(old, ""), within_quiz(new, ""))
            elif column == "student" and text.endswith(f" ({old})"):  # a namesake, known by their file
                text = f"{text.removesuffix(f'({old})')}({new})"
        if (
            self.mentions is None
            or is_kept
            or (struck := self.mentions.struck(text, Sureness.FULL_NAME)) == text
        ):
            return text
        if text not in self._struck:
            self._struck[text] = free_name(struck, self.taken)
            self.taken.add(self._struck[text])
        return self._struck[text]


def _parsed(cell: str) -> list | dict | None:
    with suppress(ValueError, RecursionError):
        return json.loads(cell) if cell[0] in "[{" else None
    return None
