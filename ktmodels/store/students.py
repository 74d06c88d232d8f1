"""A course's students: their keys, names and classes."""

import hashlib
import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from sqlite_utils import Database

from ktmodels.data.coding import decoded_column
from ktmodels.data.form import STUDENT_COLUMNS
from ktmodels.data.lists import split_list
from ktmodels.data.matching.rosters import adopted_ids
from ktmodels.data.readers.containers.cells import unaccented
from ktmodels.store import journal
from ktmodels.store.journal import survivors
from ktmodels.store.workspace import new_key, query_table


def read_students(db: Database, course: str) -> pd.DataFrame:
    """The `course`'s students, with or without answers, as `key, student, name, class`. A gap is empty text."""
    sql = "SELECT key, student, name, class FROM students WHERE course = ? ORDER BY merged_into != '', rowid"
    rows = query_table(db, sql, course).astype("str")
    if not _anyone_has(db, course, "merged_into"):
        return rows
    rows["key"] = rows["key"].map(survivors(db, "students", course)).astype("str")
    return rows.replace("", None).groupby("key", sort=False, as_index=False).first().fillna("")


def read_labels(db: Database, course: str) -> list[tuple[str, str]]:
    """Every id and name that the `course` has for a student, those before a merge too, each with their class."""
    sql = "SELECT key, student, name, other_ids, class FROM students WHERE course = ? ORDER BY rowid"
    rows, classes = db.execute(sql, [course]).fetchall(), {}
    if merged_ids(db, course):
        now = read_students(db, course).set_index("key")["class"].to_dict()
        classes = {key: now[survivor] for key, survivor in survivors(db, "students", course).items()}
    return [
        (label, classes.get(key, class_name))
        for key, student, name, other_ids, class_name in rows
        for label in (student, name, *(split_list(other_ids) if other_ids else ()))
        if label
    ]


def merged_ids(db: Database, course: str) -> dict[str, str]:
    """Each id that was merged into another, and that other."""
    if not _anyone_has(db, course, "merged_into"):
        return {}
    ids = dict(db.execute("SELECT key, student FROM students WHERE course = ?", [course]))
    return {ids[key]: ids[other] for key, other in survivors(db, "students", course).items() if key != other}


def _anyone_has(db: Database, course: str, column: str) -> bool:
    sql = f"SELECT 1 FROM students WHERE course = ? AND {column} != '' LIMIT 1"
    return bool(db.execute(sql, [course]).fetchall())


def standing_merges(db: Database, course: str) -> pd.DataFrame:
    """`key, merged, kept`: the action, the id that was merged, and the other's."""
    actions = journal.read_actions(db, course, journal.ROSTER)
    ids = dict(db.execute("SELECT key, student FROM students WHERE course = ?", [course]))
    standing = actions[actions["undone"] == ""]
    rows = [(key, *map(ids.get, pair.split())) for key, pair in standing[["key", "summary"]].to_numpy()]
    return pd.DataFrame(rows, columns=["key", "merged", "kept"])


def merges_joining(db: Database, course: str, ids: Collection[str]) -> list[str]:
    """The keys of the merges that make these students' several ids one."""
    if not ids:
        return []
    merged, merges = merged_ids(db, course), standing_merges(db, course)
    students = {merged.get(each, each) for each in ids}
    return merges.loc[merges["merged"].map(merged).isin(students), "key"].tolist()


def save_students(db: Database, course: str, students: pd.DataFrame, *, firm: bool) -> None:
    """From `student, name, class`. An empty cell leaves what is stored, and only a roster outranks a roster."""
    updates = ", ".join(
        f"{column} = iif(excluded.{column} != '' AND (excluded.firm OR NOT firm OR {column} = ''), "
        f"excluded.{column}, {column})"
        for column in ("name", "class")
    )
    rows = zip(*(students[column].tolist() for column in STUDENT_COLUMNS), strict=True)
    db.conn.executemany(
        f"""INSERT INTO students (key, course, student, name, class, firm) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (course, student) DO UPDATE SET {updates}, firm = max(firm, excluded.firm)""",
        ((new_key(), course, *row, firm) for row in rows),
    )


def save_other_ids(db: Database, course: str, students: pd.DataFrame) -> None:
    """Store the `other_ids` that a roster gives its `students`."""
    db.conn.executemany(
        "UPDATE students SET other_ids = ? WHERE course = ? AND student = ?",
        ((others, course, student) for student, others in students[["student", "other_ids"]].to_numpy()),
    )


def adopt_ids(db: Database, course: str, stored: pd.DataFrame | None, ids: pd.Series) -> int:
    """Give each student of a roster who has no answers the one of a file's `ids` that the roster gave them too.

    Returns how many students that concerns. `stored` has the course's answers.
    """
    if not _anyone_has(db, course, "other_ids"):
        return 0
    rows = query_table(db, "SELECT student, other_ids FROM students WHERE course = ?", course).astype("str")
    merged = merged_ids(db, course)
    answered = [] if stored is None else stored["student"].cat.categories
    in_use = (
        rows["student"].isin(answered)
        | rows["student"].isin(ids)
        | rows["student"].isin([*merged, *merged.values()])
    )
    waiting = rows[(rows["other_ids"] != "") & ~in_use]
    if waiting.empty:
        return 0
    adopted = adopted_ids(waiting, ids[~ids.isin(rows["student"])])
    db.conn.executemany(
        "UPDATE students SET student = ? WHERE course = ? AND student = ?",
        ((new, course, old) for old, new in adopted.items()),
    )
    return len(adopted)


def stored_ids(db: Database, course: str, ids: pd.Series) -> dict[str, str]:
    """Map those of a file's `ids` that are in another column of a roster to the ids that the `course` uses.

    That must be most of them: a few may be other students' numbers or names.
    """
    if not _anyone_has(db, course, "other_ids"):
        return {}
    rows = query_table(db, "SELECT student, other_ids FROM students WHERE course = ?", course).astype("str")
    absent = rows[(rows["other_ids"] != "") & ~rows["student"].isin(ids)]
    found = adopted_ids(absent, ids[~ids.isin(rows["student"])]) if len(absent) else {}
    return {given: stored for stored, given in found.items()} if 2 * len(found) > len(ids) else {}


def digest(*parts: str) -> str:
    """Of a random key, it tells nothing to someone who lacks that key. An id could be guessed from it."""
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def note_former_students(db: Database, course: str, students: Iterable[tuple[str, str, str]]) -> None:
    """For `students`, as key, id and name, whose rows go although nobody deleted them.

    A later file gives them new keys. Should they then be deleted, this finds the keys that backups have.
    """
    db.conn.executemany(
        "INSERT OR REPLACE INTO former_students VALUES (?, ?, ?, ?)",
        (
            (course, digest(course, student), _name_digest(course, student, name), digest(key))
            for key, student, name in students
        ),
    )


def former_key_digests(db: Database, course: str, student: str, name: str) -> list[str]:
    """Of the keys that this `student` had before. Under another `name`, number 7 was someone else."""
    sql = """SELECT key_digest FROM former_students
        WHERE id_digest = :id AND (name_digest IN ('', :name) OR :name = '')"""
    given = {"id": digest(course, student), "name": _name_digest(course, student, name)}
    return [each for (each,) in db.execute(sql, given)]


def _name_digest(course: str, student: str, name: str) -> str:
    words = sorted(re.findall(r"\w+", unaccented(name.casefold())))
    return digest(course, student, *words) if words else ""


def students_of(answers: pd.DataFrame) -> pd.DataFrame:
    """From coded answers. Each student's class is the one on their latest answer that names one."""
    students = answers["student"].unique()
    table = pd.DataFrame({"student": decoded_column(students), "name": "", "class": ""})
    if "class" not in answers:
        return table
    ids, classes = answers["student"].array, answers["class"].array
    codes = np.full(len(ids.categories), -1, dtype=classes.codes.dtype)
    codes[ids.codes] = classes.codes
    # Only the few whose rows disagree need ordering.
    unsettled = np.zeros(len(codes), dtype=bool)
    unsettled[ids.codes[codes[ids.codes] != classes.codes]] = True
    if unsettled.any():
        rows = (
            answers[unsettled[ids.codes]]
            .reindex(columns=["student", "class", "timestamp"])
            .dropna(subset="class")
        )
        latest = rows.sort_values("timestamp", kind="stable", na_position="first").drop_duplicates(
            "student", keep="last"
        )
        codes[latest["student"].array.codes] = latest["class"].array.codes
    own = pd.Categorical.from_codes(codes[students.codes], dtype=classes.dtype)
    return table.assign(**{"class": decoded_column(own).fillna("")})
