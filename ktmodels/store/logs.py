"""A stored course as the `Log` that models and insights take."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from sqlite_utils import Database

from ktmodels.data.coding import renamed
from ktmodels.data.form import ACCEPTED, REJECTED
from ktmodels.data.log import Log
from ktmodels.store.answers import Imports, read_imports
from ktmodels.store.caches import COURSES_KEPT, kept
from ktmodels.store.concept_levels import standing_levels
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.curriculum import read_concepts, read_questions, read_tags
from ktmodels.store.edges import read_edges
from ktmodels.store.students import merged_ids
from ktmodels.store.workspace import Workspace

_NO_ANSWERS = {"student": "str", "question": "str", "correct": "int8"}


def read_course(workspace: Workspace, db: Database, course: str) -> Log:
    """The answers are kept in memory until an import or a merge changes them."""
    log, _ = _ordered(workspace, course, Imports.of(workspace, db, course))
    return log.explained_by(
        read_questions(db, course),
        read_concepts(db, course),
        read_edges(db, course),
        standing_levels(db, course),
    )


def upload_numbers(workspace: Workspace, db: Database, course: str) -> pd.Series:
    """Which upload brought each of the log's answers, counting from 0, by the index of its `answers`."""
    return _ordered(workspace, course, Imports.of(workspace, db, course))[1]


@kept(COURSES_KEPT, one_per=lambda workspace, course: (workspace, course.key))
def course_log(workspace: Workspace, course: Course) -> Log:
    """Kept in memory until the course's revision changes."""
    with workspace.reading() as db:
        return read_course(workspace, db, course.key)


def data_versions(db: Database, course: str) -> list[str]:
    """After the first of the present imports, the first two, and so on, with the present merges."""
    files, merged, versions = list[str](), merged_ids(db, course), []
    for row in read_imports(db, course):
        # A file that added nothing outdates no run, until what it repeated is undone or changed.
        if row["adds_nothing_to"] != _digest(files, merged):
            files.append(row["file"])
        versions.append(_digest(files, merged))
    return versions


def students_of_imports(workspace: Workspace, db: Database, course: str, count: int) -> pd.Index:
    """Those with answers from the first `count` imports, under their ids after merges."""
    log, batches = _ordered(workspace, course, Imports.of(workspace, db, course))
    # Students are in order of first appearance, and so of their first import.
    brought = int((batches < count).sum())
    early = np.flatnonzero(log.answers.index < brought)
    return log.students[: log.students.get_loc(log.answers["student"].iloc[early[-1]]) + 1 if brought else 0]


@contextmanager
def changing(workspace: Workspace, course: str) -> Iterator[Database]:
    """A transaction that changes a course's log. It is refused if it leaves a cycle."""
    with workspace.writing() as db:
        course_with_key(db, course)
        yield db
        record_change(db, course)


def record_change(db: Database, course: str) -> Course:
    # By key, not name: renaming a concept changes nothing that a model learns.
    concepts, edges = read_concepts(db, course), read_edges(db, course)
    tags = {question: keys for question, keys in read_tags(db, course).items() if keys}
    domains = concepts.loc[concepts["domain"] != "", ["key", "domain"]].to_numpy().tolist()
    versions = {
        "data_version": next(reversed(data_versions(db, course)), ""),
        "graph_version": _digest(tags, domains, edges.loc[edges["status"] == ACCEPTED, "key"].tolist()),
        "proposals_version": _digest(
            edges.loc[edges["status"] != REJECTED, "key"].tolist(), standing_levels(db, course, by="key")
        ),
    }
    db.table("courses").update(course, versions | {"revision": course_with_key(db, course).revision + 1})
    return course_with_key(db, course)


@kept(COURSES_KEPT, one_per=lambda workspace, course, _: (workspace, course))
def _ordered(workspace: Workspace, course: str, imports: Imports) -> tuple[Log, pd.Series]:
    answers = imports.answers()
    if answers is None:
        return Log.build(pd.DataFrame(columns=list(_NO_ANSWERS)).astype(_NO_ANSWERS)), pd.Series(dtype=int)
    if imports.merged:
        answers["student"] = renamed(answers["student"].array, imports.merged)
    del answers["occurrence"]
    batches = answers.pop("batch")
    return Log.build(answers), batches


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
