"""A stored course as the `Log` that models take, and the versions and time zone that each change updates."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain

import numpy as np
import pandas as pd
from sqlite_utils import Database

from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.coding import renamed
from ktmodels.data.form import ACCEPTED, STANDING
from ktmodels.data.log import Log, Reteaching
from ktmodels.data.spreadsheet import iso_times
from ktmodels.data.strays import without_strays
from ktmodels.data.zones import UTC, as_local, checked_zone, likely_zone, zone_named
from ktmodels.store.answers import Imports, read_imports
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.curriculum import (
    concept_names,
    present_concepts,
    read_concepts,
    read_edges,
    read_questions,
    read_tags,
    standing_levels,
)
from ktmodels.store.grading import Grading
from ktmodels.store.students import merged_ids, read_students
from ktmodels.store.workspace import Workspace, query_table

_NO_ANSWERS = {"student": "str", "question": "str", "correct": "int8"}
# A file with more answers than this from the usual student is a log of practice, whose order matters.
_LONGEST_QUIZ = 100


def save_zone(db: Database, course: str, *, chosen: str | None = None, browser: str | None = None) -> None:
    """Store the `chosen` or the `browser`'s zone, before `record_change`. An empty `chosen` takes the choice back."""
    if chosen is not None:
        db.table("courses").update(course, {"chosen_zone": chosen and checked_zone(chosen)})
    # A colleague who adds a file from abroad must not move the course's days.
    if (zone := zone_named(browser)) and not course_with_key(db, course).browser_zone:
        db.table("courses").update(course, {"browser_zone": zone})


def choose_zone(workspace: Workspace, course: str, zone: str) -> None:
    """Set the `course`'s time `zone`. An empty one goes back to that of the files or the browser."""
    with changing(workspace, course) as db:
        save_zone(db, course, chosen=zone)


def present_zone(db: Database, key: str) -> str:
    course = course_with_key(db, key)
    offsets = dict(pair for row in read_imports(db, key) for pair in json.loads(row["offsets"]).items())
    return course.chosen_zone or likely_zone(offsets, course.browser_zone)


@dataclass(frozen=True, eq=False)
class CourseAnswers:
    """`batches` numbers the import that brought each answer, from 0. `given` has the columns that the `log`
    has changed, as the files gave them. Both go by the index of the log's answers. `local` are the batches
    whose times were moved into the course's zone. `changes_in_force` has the keys of the teachers' changes to
    marks that concern any answer.
    """

    log: Log
    batches: pd.Series
    given: pd.DataFrame
    local: tuple[int, ...] = ()
    changes_in_force: frozenset[str] = frozenset()

    def as_given(self, answers: pd.DataFrame) -> pd.DataFrame:
        """Some of the log's `answers` as their files gave them, so that importing them again adds nothing."""
        absent = [name for name in self.given if self.given[name].first_valid_index() is None]
        given = self.given.loc[answers.index]
        if self.local and "timestamp" in given:
            text = iso_times(given["timestamp"])
            given["timestamp"] = text.mask(self.batches.loc[answers.index].isin(self.local), text.str[:-1])
        return answers.assign(**given).drop(columns=absent)


def read_course(workspace: Workspace, db: Database, course: str) -> Log:
    """The `course`'s whole log, as the transaction `db` sees it."""
    log = course_answers(workspace, db, course).log.explained_by(
        read_questions(db, course),
        read_concepts(db, course),
        read_edges(db, course),
        standing_levels(db, course),
    )
    sql = "SELECT question, easiness, doubt, discrimination FROM difficulty WHERE course = ?"
    if len(difficulty := query_table(db, sql, course)):
        log = log.knowing(difficulty.astype({"question": "str"}).set_index("question"))
    retaught = dict.fromkeys(read_reteaching(db, course)["mark"])
    return log.taught_to(read_students(db, course).set_index("student")["class"], tuple(retaught))


def course_answers(workspace: Workspace, db: Database, course: str) -> CourseAnswers:
    """The `course`'s answers, which are cached until an import, a merge, a teacher or the zone changes them."""
    return _ordered(workspace, course, Imports.of(workspace, db, course), Grading.of(db, course))


def read_reteaching(db: Database, course: str) -> pd.DataFrame:
    """`key, mark, author, created`, oldest first. A `mark` is a `Reteaching`, under the present names."""
    names, survivor = concept_names(db, course), present_concepts(db, course)
    files = file_quizzes(db, course)
    rows = list(db.query("SELECT * FROM reteaching WHERE course = ? ORDER BY rowid", [course]))
    rows = [row for row in rows if row["concept"] in survivor]
    for row in rows:
        row["mark"] = Reteaching(
            names[survivor[row["concept"]]],
            date.fromisoformat(row["day"]) if row["day"] else None,
            files.get(row["after_import"], row["after_quiz"]),
            row["class"],
        )
    return pd.DataFrame(rows, columns=["key", "mark", "author", "created"])


def file_quizzes(db: Database, course: str) -> dict[str, str]:
    """By key, the name that each import has where files stand for quizzes."""
    return {row["key"]: _file_quiz(batch) for batch, row in enumerate(read_imports(db, course))}


@cached(COURSES_CACHED, one_per=lambda workspace, course: (workspace, course.key))
def stored_course(workspace: Workspace, course: Course) -> CourseAnswers:
    """The `course`'s answers with its whole log, which are cached until its revision changes."""
    with workspace.reading() as db:
        return replace(course_answers(workspace, db, course.key), log=read_course(workspace, db, course.key))


def course_log(workspace: Workspace, course: Course) -> Log:
    """The `course`'s whole log, from the cache of `stored_course`."""
    return stored_course(workspace, course).log


def data_versions(db: Database, course: str) -> list[str]:
    """The version of the data after the first import, the first two, and so on, with the present merges and marks."""
    files, merged, versions = list[str](), merged_ids(db, course), []
    changes = list(chain(*Grading.of(db, course)))
    for row in read_imports(db, course):
        # A file that added nothing outdates no run, until what it repeated is undone or changed.
        if row["adds_nothing_to"] != _digest(files, merged, *changes):
            files.append(row["file"])
        versions.append(_digest(files, merged, *changes))
    return versions


def students_of_imports(workspace: Workspace, db: Database, course: str, count: int) -> pd.Index:
    """The students with answers in the first `count` imports, under their ids after merges."""
    stored = course_answers(workspace, db, course)
    log, batches = stored.log, stored.batches
    # Students are in order of first appearance, and so of their first import.
    brought = int((batches < count).sum())
    early = np.flatnonzero(log.answers.index < brought)
    return log.students[: log.students.get_loc(log.answers["student"].iloc[early[-1]]) + 1 if brought else 0]


def teaching_version(db: Database, course: str) -> str:
    """A digest of the classes, the reteaching, and all that decides on which day an answer falls."""
    classes = db.execute("SELECT key, class FROM students WHERE course = ? AND class != ''", [course])
    marks = db.execute("SELECT key FROM reteaching WHERE course = ?", [course])
    zone, files = course_with_key(db, course).zone, read_imports(db, course)
    zoned = [row["key"] for row in files if row["zoned"] and not row["adds_nothing_to"] and zone != UTC]
    return _digest(sorted(classes), sorted(marks), zone, zoned)


@contextmanager
def changing(workspace: Workspace, course: str) -> Iterator[Database]:
    """A transaction that changes a course's log. It is refused if it leaves a cycle."""
    with workspace.writing() as db:
        course_with_key(db, course)
        yield db
        record_change(db, course)


def record_change(db: Database, course: str) -> Course:
    """Update the `course`'s zone, versions and revision at the end of a transaction that changed it."""
    db.table("courses").update(course, {"zone": present_zone(db, course)})
    # By key, not name: renaming a concept changes nothing that a model learns.
    concepts, edges = read_concepts(db, course), read_edges(db, course)
    tags = {question: keys for question, keys in read_tags(db, course).items() if keys}
    domains = concepts.loc[concepts["domain"] != "", ["key", "domain"]].to_numpy().tolist()
    versions = {
        "data_version": next(reversed(data_versions(db, course)), ""),
        "graph_version": _digest(tags, domains, edges.loc[edges["status"] == ACCEPTED, "key"].tolist()),
        "proposals_version": _digest(
            edges.loc[edges["status"].isin(STANDING), "key"].tolist(), standing_levels(db, course, by="key")
        ),
        "teaching_version": teaching_version(db, course),
    }
    db.table("courses").update(course, versions | {"revision": course_with_key(db, course).revision + 1})
    return course_with_key(db, course)


@cached(COURSES_CACHED, one_per=lambda workspace, course, *_: (workspace, course))
def _ordered(workspace: Workspace, course: str, imports: Imports, grading: Grading) -> CourseAnswers:
    answers = imports.answers()
    if answers is None:
        none = pd.DataFrame(columns=list(_NO_ANSWERS)).astype(_NO_ANSWERS)
        return CourseAnswers(
            replace(Log.build(none), zone=imports.zone), pd.Series(dtype=int), pd.DataFrame()
        )
    answers, in_force = grading.applied(answers)
    if imports.merged:
        answers["student"] = renamed(answers["student"].array, imports.merged)
    del answers["occurrence"]
    batches, given = answers.pop("batch"), answers[[]]
    if _files_are_quizzes(answers, batches):
        given["assessment"] = answers.reindex(columns=["assessment"])["assessment"].astype("str")
        answers["assessment"] = given["assessment"].fillna(
            batches.astype("category").map(_file_quiz).astype("str")
        )
    settled = without_strays(answers, batches)
    if imports.local and "timestamp" in answers:
        times, is_local = settled["timestamp"], batches.isin(imports.local)
        settled = settled.assign(timestamp=times.mask(is_local, as_local(times, imports.zone)))
    if settled is not answers:
        given["timestamp"] = answers["timestamp"]
    return CourseAnswers(
        replace(Log.build(settled), zone=imports.zone), batches, given, imports.local, in_force
    )


def _files_are_quizzes(answers: pd.DataFrame, batches: pd.Series) -> bool:
    """Where undated answers name no quiz, and students come back file after file, a file is a quiz."""
    is_dated = "timestamp" in answers and answers["timestamp"].notna().any()
    all_named = "assessment" in answers and not answers["assessment"].hasnans
    if is_dated or all_named or not batches.any():
        return False
    sittings = batches.groupby([answers["student"].cat.codes, batches]).size()
    return bool((sittings.groupby(level=0).size() > 1).mean() > 0.5 and sittings.median() <= _LONGEST_QUIZ)


def _file_quiz(batch: int) -> str:
    return f"File {batch + 1}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
