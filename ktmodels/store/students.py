"""A course's students: their keys, names and classes."""

import pandas as pd
from sqlite_utils import Database

from ktmodels.store.merges import survivors
from ktmodels.store.workspace import new_key, query_table


def read_students(db: Database, course: str) -> pd.DataFrame:
    """`key, student, name, class`, with "" for a gap. Some may be on the roster only, with no answers."""
    sql = "SELECT key, student, name, class FROM students WHERE course = ? ORDER BY merged_into != '', rowid"
    rows = query_table(db, sql, course).astype("str")
    rows["key"] = rows["key"].map(survivors(db, "students", course)).astype("str")
    return rows.replace("", None).groupby("key", sort=False, as_index=False).first().fillna("")


def merged_ids(db: Database, course: str) -> dict[str, str]:
    """Each id that was merged into another, and that other."""
    ids = dict(db.execute("SELECT key, student FROM students WHERE course = ?", [course]))
    return {ids[key]: ids[other] for key, other in survivors(db, "students", course).items() if key != other}


def save_students(db: Database, course: str, students: pd.DataFrame, *, firm: bool) -> None:
    """From `student, name, class`. An empty cell leaves what is stored, and only a roster outranks a roster."""
    updates = ", ".join(
        f"{column} = iif(:{column} != '' AND (:firm OR NOT firm OR {column} = ''), :{column}, {column})"
        for column in ("name", "class")
    )
    db.conn.executemany(
        f"""INSERT INTO students (key, course, student, name, class, firm)
        VALUES (:key, :course, :student, :name, :class, :firm)
        ON CONFLICT (course, student) DO UPDATE SET {updates}, firm = max(firm, :firm)""",
        (row | {"key": new_key(), "course": course, "firm": firm} for row in students.to_dict("records")),
    )


def students_of(answers: pd.DataFrame) -> pd.DataFrame:
    """Each student's class is the one on their latest answer that names one."""
    rows = answers.reindex(columns=["student", "class", "timestamp"])
    named = rows.dropna(subset="class").sort_values("timestamp", kind="stable", na_position="first")
    students = pd.DataFrame({"student": rows["student"].unique(), "name": ""})
    classes = students["student"].map(named.groupby("student")["class"].last())
    return students.assign(**{"class": classes.astype("str").fillna("")})
