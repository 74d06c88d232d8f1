"""A stored course as the `Log` that models and insights take."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import ACCEPTED, REJECTED
from ktmodels.data.log import Log
from ktmodels.store.answers import read_imports, stored_answers
from ktmodels.store.concept_levels import standing_levels
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.curriculum import read_concepts, read_questions, read_tags
from ktmodels.store.edges import read_edges
from ktmodels.store.students import merged_ids
from ktmodels.store.workspace import Workspace

_NO_ANSWERS = {"student": "str", "question": "str", "correct": "int8"}


def read_course(workspace: Workspace, db: Database, course: str) -> Log:
    answers = stored_answers(workspace, db, course)
    if answers is None:
        answers = pd.DataFrame(columns=list(_NO_ANSWERS)).astype(_NO_ANSWERS)
    log = Log.build(
        answers.drop(columns=["occurrence", "batch"], errors="ignore").replace(
            {"student": merged_ids(db, course)}
        ),
        read_questions(db, course),
        read_concepts(db, course),
        read_edges(db, course),
    )
    return replace(log, levels=standing_levels(db, course))


@lru_cache(maxsize=2)
def course_log(workspace: Workspace, course: Course) -> Log:
    """Kept in memory until the course's revision changes."""
    with workspace.reading() as db:
        return read_course(workspace, db, course.key)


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
    files = [row["file"] for row in read_imports(db, course)]
    versions = {
        "data_version": _digest(files, merged_ids(db, course)) if files else "",
        "graph_version": _digest(tags, domains, edges.loc[edges["status"] == ACCEPTED, "key"].tolist()),
        "proposals_version": _digest(
            edges.loc[edges["status"] != REJECTED, "key"].tolist(), standing_levels(db, course, by="key")
        ),
    }
    db.table("courses").update(course, versions | {"revision": course_with_key(db, course).revision + 1})
    return course_with_key(db, course)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
