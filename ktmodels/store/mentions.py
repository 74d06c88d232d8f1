"""Taking students' names out of what is not their own record: files' and quizzes' names, notes and runs.

A quiz is named after its file, and its questions' ids start with its name. So they change together, wherever they
are stored. Every column of a course is searched, so that a table which is added later is not forgotten.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.aliases import Aliases
from ktmodels.data.coding import decoded
from ktmodels.data.lists import join_list, split_list
from ktmodels.data.log import Log
from ktmodels.data.matching.quizzes import assignment_title, free_name, kept_apart
from ktmodels.data.material_names import StruckMaterial, struck_material
from ktmodels.data.mentions import (
    Mentions,
    Sureness,
    is_about,
    labels_of,
    mentions_in,
    without_names,
)
from ktmodels.data.readers.formats.quiz import ending_of, file_stem, quiz_of, within_quiz
from ktmodels.data.readers.formats.teacher.memory import Memory
from ktmodels.errors import UnusableFileError
from ktmodels.store import journal
from ktmodels.store.answers import StoredFile, packed, read_imports, write_packed
from ktmodels.store.curriculum import read_edges, with_typed_text
from ktmodels.store.files import write_durably
from ktmodels.store.logs import read_course, record_change
from ktmodels.store.people import STAFF_COLUMNS
from ktmodels.store.run_rows import RUNS
from ktmodels.store.students import read_labels, read_students
from ktmodels.store.studies import STUDIES
from ktmodels.store.workspace import Workspace, new_key
from ktmodels.training import run_file

_OF_A_DELETED_STUDENT = "A file of one student, who has been deleted."
_UNDONE = "An undone import."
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
# They are not the student's, whatever they spell: john.smith2 is not John Smith.
_OTHERS = """SELECT student FROM students WHERE course = :course UNION SELECT name FROM students WHERE course = :course
    UNION SELECT other_ids FROM students WHERE course = :course"""
_SUBJECTS = """SELECT concept FROM concepts WHERE course = :course
    UNION SELECT domain FROM concepts WHERE course = :course
    UNION SELECT name FROM former_names WHERE course = :course"""
_IDS = """SELECT question FROM questions WHERE course = :course UNION SELECT name FROM courses
    UNION SELECT student FROM students WHERE course = :course"""


def rename_quizzes_named_after_students(workspace: Workspace, db: Database, course: str) -> bool:
    """For a quiz that came before the roster which shows whose name it has, that a log or a gradebook names, or
    that an earlier release stored.

    Returns whether there was one.
    """
    rows, files = read_imports(db, course), _file_names(db, course)
    file_of = {
        quiz: files.get(row["key"]) for row in rows for quiz in StoredFile.of(workspace, row).quizzes()
    }
    if not file_of:
        return False
    students = read_students(db, course)
    mentions = mentions_in(file_of, labels_of(students))
    if not (named := [quiz for quiz in file_of if mentions.struck(quiz, Sureness.HINT) != quiz]):
        return False
    # Where a file names its quizzes itself, they are its own ids, and lose only a full name.
    wanted = {quiz: mentions.struck(quiz, Sureness.FULL_NAME) for quiz in named}
    if after_files := [
        quiz for quiz in named if (file := file_of[quiz]) and quiz.startswith(file_stem(file))
    ]:
        sitters = _sitters_of_all(workspace, rows, after_files)
        wanted |= {quiz: without_names(quiz, students, sitters[quiz]) for quiz in after_files}
    if quizzes := _apart(db, course, wanted, file_of):
        _Rewriting(quizzes).apply(workspace, db, course)
    return bool(quizzes)


def empty_damaged_rows(db: Database, course: str) -> None:
    """They can't be searched for a student, so nothing may stay in them."""
    RUNS.empty_damaged(db, course)
    STUDIES.empty_damaged(db, course)


def for_another_course(db: Database, source: str, texts: list[str]) -> list[str]:
    """These `texts` without the students of the `source` course. Another has no list to hide or delete them by."""
    mentions = mentions_in(texts, tuple(label for label, _ in read_labels(db, source)))
    return [mentions.struck(text, Sureness.HINT, prose=True) for text in texts]


def edges_for_another_course(db: Database, source: str) -> pd.DataFrame:
    """The `source` course's edges as they stand, for `save_edges`."""
    edges = with_typed_text(read_edges(db, source), partial(for_another_course, db, source))
    return edges.assign(given=edges["status"])


@dataclass(frozen=True)
class Traces:
    """Where some students are named outside their own rows. Find them before those go, and strike them after."""

    labels: list[str]
    mentions: Mentions
    quizzes: dict[str, str]
    summaries: dict[str, str]
    classes: dict[str, str]
    questions: dict[str, str]

    @classmethod
    def of(cls, workspace: Workspace, db: Database, course: str, keys: Collection[str]) -> "Traces":
        """Of the students with these `keys`."""
        rows = list(db.query("SELECT key, student, name, other_ids FROM students WHERE course = ?", [course]))
        ids = {row["student"] for row in rows if row["key"] in keys}
        labels = [label for row in rows if row["key"] in keys for label in _labels(row)]
        others = tuple(label for row in rows if row["key"] not in keys for label in _labels(row))
        # By import, those whom it described and those whose answers it has.
        in_file = dict[str, set[str]]()
        id_of = {row["key"]: row["student"] for row in rows}
        for action, changes in db.execute("SELECT key, changes FROM actions WHERE course = ?", [course]):
            for change in map(journal.Change._make, json.loads(changes)):
                if change.table == "students":
                    in_file.setdefault(action, set()).add(id_of.get(change.key, change.key))
                    if change.key in keys:
                        labels += [*_labels(change.before or {}), *_labels(change.after)]
        log, present = read_course(workspace, db, course), read_labels(db, course)
        struck = struck_material(log, present, only={*filter(None, labels)})
        classes = _changed({name: struck.classes.get(name, name) for _, name in present})
        questions, wording = _in_questions(log, struck, others, _column(db, _SUBJECTS, course))
        mentions = Mentions(labels, others, wording)

        def least(students: Collection[str]) -> Sureness:
            is_theirs = is_about(len(students), len(rows)) and not ids.isdisjoint(students)
            return Sureness.HINT if is_theirs else Sureness.WORD

        files = _file_names(db, course, undone_too=True)
        sitters, elsewhere = {file_stem(name): set[str]() for name in files.values()}, set[str]()
        for row in read_imports(db, course):
            answers = StoredFile.of(workspace, row).answers()
            in_file[row["key"]] = {*answers["student"].unique()}
            for quiz, students in _sitters(answers).items():
                sitters.setdefault(quiz, set()).update(students)
            elsewhere.update(_questions_that_are_no_quiz(answers))
        wanted = {
            quiz: mentions.struck(quiz, Sureness.FULL_NAME)
            if quiz in elsewhere
            else mentions.struck(struck.quizzes.get(quiz, quiz), least(students))
            for quiz, students in sitters.items()
        }
        summaries = {}
        sql = "SELECT key, summary, undone FROM actions WHERE course = ? AND area = ?"
        for key, summary, undone in db.execute(sql, [course, journal.IMPORT]):
            students, (name, colon, rest) = in_file.get(key, set()), summary.rpartition(": ")
            if undone:  # Whose it was is no longer known.
                summaries[key] = _UNDONE
            elif students and students <= ids:
                summaries[key] = _OF_A_DELETED_STUDENT
            else:
                summaries[key] = (
                    mentions.struck(Aliases(struck.quizzes).in_sentence(name), least(students)) + colon + rest
                )
        return cls(labels, mentions, _apart(db, course, wanted, sitters), summaries, classes, questions)

    def strike(self, workspace: Workspace, db: Database, course: str) -> None:
        for key, summary in self.summaries.items():
            db.execute("UPDATE actions SET summary = ? WHERE key = ?", [summary, key])
        for row in read_imports(db, course):
            if row["layout"]:
                layout = Memory.from_text(row["layout"]).without_students(self.labels).as_text()
                db.table("imports").update(row["key"], {"layout": layout})
        heirs = self._heirs(workspace, db, course)
        for each in (course, *heirs):
            taken = {*_column(db, _IDS, each), *self.quizzes.values()}
            kept = _column(db, _OTHERS, each) | _column(db, _SUBJECTS, each)
            classes = self.classes if each == course else {}
            rewriting = _Rewriting(dict(self.quizzes), self.mentions, taken, kept, classes, self.questions)
            rewriting.apply(workspace, db, each)
        for heir in heirs:
            record_change(db, heir)

    def _heirs(self, workspace: Workspace, db: Database, course: str) -> list[str]:
        """Next years' courses have copies of the questions and misconceptions.

        One where the student or the quiz is too keeps them.
        """
        sql = """SELECT other.course, question FROM questions own JOIN questions other USING (question)
            WHERE own.course = ? AND other.course != own.course"""
        starts = tuple(within_quiz(quiz, "") for quiz in self.quizzes)
        named = [
            other
            for other, question in db.execute(sql, [course])
            if question.startswith(starts)
            or question in self.quizzes
            or question in self.questions
            or self.mentions.may_be_in(question, Sureness.FULL_NAME)
        ]
        sql = """SELECT other.course, name FROM misconceptions own JOIN misconceptions other USING (question, name)
            WHERE own.course = ? AND other.course != own.course"""
        copied = db.execute(sql, [course])
        named += [other for other, name in copied if self.mentions.struck(name, Sureness.WORD) != name]
        heirs = []
        for other in dict.fromkeys(named):
            labels = labels_of(read_students(db, other))
            is_named = any(self.mentions.struck(label, Sureness.FULL_NAME) != label for label in labels)
            sat = _sitters_of_all(workspace, read_imports(db, other), ())
            heirs += [other] * (not is_named and sat.keys().isdisjoint(self.quizzes))
        return heirs


def _in_questions(
    log: Log, struck: StruckMaterial, others: tuple[str, ...], subjects: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """What becomes of questions' ids, texts and options, and the course's wording after that.

    Hiding names finds only those on the list of students, so what it hid of a deleted one must go with them.
    """
    texts, lists = dict[str, str](), dict[str, list[str]]()
    wording = log.concepts[["concept", "domain", "description"]].to_numpy().ravel().tolist()
    for question, text, cell, key in log.questions[["question", "text", "options", "key"]].to_numpy():
        ending, options = ending_of(question), split_list(cell)
        texts[text] = struck.headings.get(text, text)
        texts[question] = question.removesuffix(ending) + struck.headings.get(ending, ending)
        # A lone Isaac Newton among the options is the subject. A list of classmates is not.
        if len(rest := [option for option in options if option not in struck.options]) < len(options):
            classmates = mentions_in(rest, others)
            if any(classmates.struck(option, Sureness.WORD) != option for option in rest):
                texts |= {option: struck.options.get(option, option) for option in options}
                lists |= {each: split_list(each) for each in (cell, key)}
        wording += [texts[text], *(texts.get(option, option) for option in (*options, *split_list(key)))]
    texts = _changed({old: old if old in subjects else new for old, new in texts.items()})
    named = {cell: options for cell, options in lists.items() if not texts.keys().isdisjoint(options)}
    return texts | {cell: join_list(texts.get(each, each) for each in named[cell]) for cell in named}, wording


def _changed(names: Mapping[str, str]) -> dict[str, str]:
    """Those of the new `names` that differ from their old ones, kept apart from all."""
    return {old: new for old, new in kept_apart(names).items() if new != old}


@dataclass
class _Rewriting:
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


def _questions_that_are_no_quiz(answers: pd.DataFrame) -> list[str]:
    """In a gradebook each is one. In a log, a question may happen to be called as a quiz is."""
    pairs = decoded(answers.filter(["question", "assessment"]).drop_duplicates())
    return pairs.loc[pairs["question"] != pairs.get("assessment"), "question"].unique().tolist()


def _sitters_of_all(
    workspace: Workspace, imports: Iterable[dict], quizzes: Iterable[str]
) -> dict[str, set[str]]:
    sitters = {quiz: set[str]() for quiz in quizzes}
    for row in imports:
        for quiz, students in _sitters(StoredFile.of(workspace, row).answers()).items():
            sitters.setdefault(quiz, set()).update(students)
    return sitters


def _column(db: Database, sql: str, course: str) -> set[str]:
    return {text for (text,) in db.execute(sql, {"course": course})}


def _apart(db: Database, course: str, wanted: Mapping[str, str], quizzes: Iterable[str]) -> dict[str, str]:
    """Those of the `wanted` names that are new, each made unlike all other `quizzes` and all ids.

    A quiz that is called as a concept is stays, since a run does not tell the two apart.
    """
    if not (new := {old: name for old, name in wanted.items() if name != old}):
        return {}
    ids, subjects, names = _column(db, _IDS, course), _column(db, _SUBJECTS, course), {}
    # Questions stay when their quiz has no answers left, and no other quiz may take their ids.
    taken = {*quizzes, *ids, *subjects, *map(quiz_of, ids)}
    for old in new:
        if old not in subjects:
            names[old] = free_name(new[old], taken)
            taken.add(names[old])
    return names
