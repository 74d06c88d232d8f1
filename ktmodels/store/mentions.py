"""Finding students' names outside their own records, such as in files' and quizzes' names, and taking them out."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.aliases import Aliases
from ktmodels.data.coding import decoded
from ktmodels.data.lists import join_list, split_list
from ktmodels.data.log import Log
from ktmodels.data.matching.quizzes import free_name, kept_apart
from ktmodels.data.material_names import StruckMaterial, struck_material
from ktmodels.data.mentions import (
    FEW,
    STRUCK,
    Mentions,
    Sureness,
    is_about,
    labels_of,
    mentions_in,
    without_names,
)
from ktmodels.data.readers.formats.quiz import ending_of, file_stem, quiz_of, within_quiz
from ktmodels.data.readers.formats.teacher.memory import Memory
from ktmodels.store import journal
from ktmodels.store.answers import StoredFile, read_imports
from ktmodels.store.curriculum import read_edges, with_typed_text
from ktmodels.store.logs import read_course, record_change
from ktmodels.store.rewriting import Rewriting
from ktmodels.store.students import read_labels, read_students
from ktmodels.store.workspace import Workspace, owe_compaction

_OF_A_DELETED_STUDENT = "A file of one student, who has been deleted."
_UNDONE = "An undone import."
# The summary of a file that added answers of so few students that it may be named after one.
_OF_A_FEW = re.compile(rf"(.+): [0-9,]+ answers? of [1-{FEW}] students? to [0-9,]+ questions?(?!s? \(0 new)")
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

    Returns whether anything changed.
    """
    return any([_forget_emptied_files(workspace, db, course), _rename_quizzes(workspace, db, course)])


def _forget_emptied_files(workspace: Workspace, db: Database, course: str) -> bool:
    """An earlier release's deletion left the name of a student's own file. Whose it was is lost, so all of it goes."""
    sql = """SELECT key, summary FROM actions WHERE course = ? AND area = ? AND undone IS NULL
        AND key NOT IN (SELECT key FROM imports)"""
    actions = db.execute(sql, [course, journal.IMPORT])
    if not (files := {key: found[1] for key, summary in actions if (found := _OF_A_FEW.match(summary))}):
        return False
    for key in files:
        db.table("actions").update(key, {"summary": _OF_A_DELETED_STUDENT})
    answered = _sitters_of_all(workspace, read_imports(db, course), ())
    unanswered = {*map(quiz_of, _column(db, _IDS, course))} - answered.keys()
    wanted = {quiz: STRUCK for quiz in map(file_stem, files.values()) if quiz in unanswered}
    Rewriting(_apart(db, course, wanted, answered)).apply(workspace, db, course)
    owe_compaction(db)
    return True


def _rename_quizzes(workspace: Workspace, db: Database, course: str) -> bool:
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
        Rewriting(quizzes).apply(workspace, db, course)
    return bool(quizzes)


def for_another_course(db: Database, source: str, texts: list[str]) -> list[str]:
    """These `texts` without the students of the `source` course. Another has no list to hide or delete them by."""
    mentions = mentions_in(texts, tuple(label for label, _ in read_labels(db, source)))
    return [mentions.struck(text, Sureness.HINT, prose=True) for text in texts]


def edges_for_another_course(db: Database, source: str) -> pd.DataFrame:
    """The `source` course's edges as they stand, for `save_edges`."""
    edges = with_typed_text(read_edges(db, source), partial(for_another_course, db, source))
    return edges.assign(given=edges["status"])


def strike_last_years_students(workspace: Workspace, db: Database, source: str, course: str) -> None:
    """From the questions that next year's `course` got of the `source`. It has no list to hide or delete them by.

    Only full names and addresses go: a lone word tells nobody there who was meant, and is often the subject's own.
    """
    log, labels = read_course(workspace, db, source), read_labels(db, source)
    struck = struck_material(log, labels)
    if not (named := [*struck.quizzes, *struck.headings, *struck.options]):
        return
    mentions = mentions_in(named, tuple(label for label, _ in labels))
    cells = log.questions[["options", "key"]].to_numpy().ravel().tolist()
    options = {option: option for cell in cells for option in split_list(cell)}
    options |= {option: mentions.struck(option, Sureness.FULL_NAME) for option in struck.options}
    questions = _with_lists(_changed(options), cells)
    Rewriting({}, mentions, _column(db, _IDS, course), _kept(db, course), {}, questions).apply(
        workspace, db, course
    )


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
        for action, change in _changes_to_students(db, course):
            in_file.setdefault(action, set()).add(id_of.get(change.key, change.key))
            if change.key in keys:
                labels += [*_labels(change.before or {}), *_labels(change.after)]
        log, present = read_course(workspace, db, course), read_labels(db, course)
        struck = struck_material(log, present, only={*filter(None, labels)})
        classes = _changed({name: struck.classes.get(name, name) for _, name in present})
        questions, wording = _in_questions(log, struck, others, _column(db, _SUBJECTS, course))
        mentions, sittings = Mentions(labels, others, wording), _Sittings.of(workspace, db, course)

        def without_them(name: str, students: Collection[str]) -> str:
            is_theirs = is_about(len(students), len(rows)) and not ids.isdisjoint(students)
            return mentions.struck(name, Sureness.HINT if is_theirs else Sureness.WORD)

        wanted = {
            quiz: mentions.struck(quiz, Sureness.FULL_NAME)
            if quiz in sittings.plain_questions
            else without_them(struck.quizzes.get(quiz, quiz), students)
            for quiz, students in sittings.by_quiz.items()
        }
        in_file |= sittings.by_import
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
                    without_them(Aliases(struck.quizzes).in_sentence(name), students) + colon + rest
                )
        return cls(
            labels, mentions, _apart(db, course, wanted, sittings.by_quiz), summaries, classes, questions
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
            taken, kept = {*_column(db, _IDS, each), *self.quizzes.values()}, _kept(db, each)
            classes = self.classes if each == course else {}
            rewriting = Rewriting(dict(self.quizzes), self.mentions, taken, kept, classes, self.questions)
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


class _Sittings(NamedTuple):
    """The students who have answers in each import and each quiz, and the questions that are not their own quiz."""

    by_import: dict[str, set[str]]
    by_quiz: dict[str, set[str]]
    plain_questions: set[str]

    @classmethod
    def of(cls, workspace: Workspace, db: Database, course: str) -> "_Sittings":
        """A quiz whose import was undone is here too, with no students."""
        files = _file_names(db, course, undone_too=True).values()
        found = cls({}, {file_stem(name): set() for name in files}, set())
        for row in read_imports(db, course):
            answers = StoredFile.of(workspace, row).answers()
            found.by_import[row["key"]] = {*answers["student"].unique()}
            for quiz, students in _sitters(answers).items():
                found.by_quiz.setdefault(quiz, set()).update(students)
            found.plain_questions.update(_questions_that_are_no_quiz(answers))
        return found


def _changes_to_students(db: Database, course: str) -> Iterator[tuple[str, journal.Change]]:
    """Each with the key of its action."""
    for action, changes in db.execute("SELECT key, changes FROM actions WHERE course = ?", [course]):
        for change in map(journal.Change._make, json.loads(changes)):
            if change.table == "students":
                yield action, change


def _in_questions(
    log: Log, struck: StruckMaterial, others: tuple[str, ...], subjects: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """What becomes of questions' ids, texts and options, and the course's wording after that.

    Hiding names finds only those on the list of students, so what it hid of a deleted one must go with them.
    """
    texts, cells = dict[str, str](), list[str]()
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
                cells += [cell, key]
        wording += [texts[text], *(texts.get(option, option) for option in (*options, *split_list(key)))]
    texts = _changed({old: old if old in subjects else new for old, new in texts.items()})
    return _with_lists(texts, cells), wording


def _with_lists(texts: dict[str, str], cells: Iterable[str]) -> dict[str, str]:
    """These changed `texts`, and what becomes of the `cells` that list one as an option."""
    lists = {cell: options for cell in cells if not texts.keys().isdisjoint(options := split_list(cell))}
    return texts | {cell: join_list(texts.get(each, each) for each in lists[cell]) for cell in lists}


def _changed(names: Mapping[str, str]) -> dict[str, str]:
    """Those of the new `names` that differ from their old ones, kept apart from all."""
    return {old: new for old, new in kept_apart(names).items() if new != old}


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


def _kept(db: Database, course: str) -> set[str]:
    return _column(db, _OTHERS, course) | _column(db, _SUBJECTS, course)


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
