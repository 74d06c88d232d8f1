"""Handing a course's curriculum on to next year's course. Only what is named here goes: nothing of a student's."""

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.matching.quizzes import kept_apart
from ktmodels.store.courses import Course
from ktmodels.store.curriculum import (
    concept_names,
    present_concepts,
    read_concepts,
    read_questions,
    save_concepts,
    save_edges,
    save_questions,
)
from ktmodels.store.grading import forget_typed_text
from ktmodels.store.logs import save_zone
from ktmodels.store.mentions import edges_for_another_course, for_another_course, strike_last_years_students
from ktmodels.store.practice import spare_questions
from ktmodels.store.workspace import Workspace, new_key
from ktmodels.wording import counted

_PREFERENCES = ("levels", "excluded_questions")


def hand_on(workspace: Workspace, db: Database, source: Course, course: str, difficulty: pd.DataFrame) -> str:
    """Fill the empty `course` from the `source`, with the questions' `difficulty`. Returns a phrase on what it got."""
    concepts, edges, questions = (
        read(db, source.key) for read in (read_concepts, edges_for_another_course, read_questions)
    )
    questions = questions[~questions["question"].isin(spare_questions(workspace, source))]
    save_concepts(db, course, concepts, firm=True)
    save_questions(db, course, questions, firm=False)
    save_edges(db, course, edges, origin="")
    _copy_by_concept(db, source.key, course)
    both = {"source": source.key, "course": course}
    db.execute(
        """UPDATE questions SET firm = 1 WHERE course = :course
        AND question IN (SELECT question FROM questions WHERE course = :source AND firm)""",
        both,
    )
    db.conn.executemany(
        "INSERT INTO preferences SELECT :course, name, value FROM preferences WHERE course = :source AND name = :name",
        (both | {"name": name} for name in _PREFERENCES),
    )
    _copy_misconceptions(db, source.key, course)
    forget_typed_text(workspace, db, course)
    known = difficulty[difficulty.index.isin(questions["question"])]
    db.table("difficulty").insert_all(known.reset_index().assign(course=course).to_dict("records"))
    strike_last_years_students(workspace, db, source.key, course)
    save_zone(db, course, chosen=source.chosen_zone, browser=source.browser_zone)
    return (
        f"{counted(len(concepts), 'concept')}, {counted(len(edges), 'edge')} and "
        f"{counted(len(questions), 'question')}, {len(known):,} of known difficulty"
    )


def _copy_misconceptions(db: Database, source: str, course: str) -> None:
    sql = "SELECT question, option, name FROM misconceptions WHERE course = ? ORDER BY rowid"
    rows = db.execute(sql, [source]).fetchall()
    typed = [name for *_, name in rows]
    names = kept_apart(dict(zip(typed, for_another_course(db, source, typed), strict=True)))
    db.conn.executemany(
        "INSERT INTO misconceptions (course, question, option, name) VALUES (?, ?, ?, ?)",
        ((course, question, option, names[name]) for question, option, name in rows),
    )


def _copy_by_concept(db: Database, source: str, course: str) -> None:
    """Concepts' levels, and their former names, by which next year's files may still know them."""
    names, keys = concept_names(db, source), read_concepts(db, course).set_index("concept")["key"]
    new = {key: keys[names[now]] for key, now in present_concepts(db, source).items()}
    standing = {*read_concepts(db, source)["key"]}
    for row in list(db.query("SELECT * FROM concept_levels WHERE course = ?", [source])):
        if row["key"] in standing:
            db.table("concept_levels").insert(row | {"key": new[row["key"]], "course": course})
    former = db.execute(
        "SELECT name, concept FROM former_names WHERE course = ? ORDER BY rowid", [source]
    ).fetchall()
    for name, key in (*former, *((names[key], key) for key in new if key not in standing)):
        if key in new:
            db.table("former_names").insert(
                {"key": new_key(), "course": course, "name": name, "concept": new[key]}
            )
