"""The tables that a slow analysis of a run stored, for pages to read."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.lookups import among
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.files import DamagedError, DiskFullError, needing_sound_results
from ktmodels.store.run_rows import RUNS, StoredRun
from ktmodels.store.workspace import Workspace

_ROWS_A_PART = 50_000
_PART, _CONTENTS = "#", "#contents"


def save_results(
    workspace: Workspace, course: Course, run: StoredRun, analysis: str, tables: Mapping[str, pd.DataFrame]
) -> None:
    """Store the `tables` of this `analysis` of the `run`. `course` is as it stood when they were worked out."""
    rows = [
        (course.key, run.key, analysis, name, course.data_version, part.to_parquet(index=False))
        for title, table in tables.items()
        for name, part in _parts(title, table)
    ]
    with workspace.writing() as db:
        # Answers may have been deleted meanwhile, and must not come back in a result.
        if course_with_key(db, run.course).data_version != course.data_version:
            return
        RUNS.require(db, run.course, run.key)
        db.execute("DELETE FROM results WHERE run = ? AND analysis = ?", [run.key, analysis])
        db.conn.executemany("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?)", rows)


def has_results(db: Database, run: str, analysis: str, data_version: str) -> bool:
    """Whether this `analysis` of the `run` with this key is stored for that version of the answers."""
    where = "run = ? AND analysis = ? AND data_version = ?"
    return bool(db.table("results").count_where(where, [run, analysis, data_version]))


def read_results(
    workspace: Workspace, run: StoredRun, analysis: str, students: pd.Index | None = None
) -> dict[str, pd.DataFrame]:
    """The tables of this `analysis`, for the `students` with these keys or for all.

    There are none until the analysis has been made of the course's present answers.
    """
    of_analysis = "FROM results WHERE run = ? AND analysis = ?"
    wanted = None if students is None else pd.Series(students, dtype="str")
    current = "data_version = (SELECT data_version FROM courses WHERE key = course)"

    def read(name: str) -> pd.DataFrame:
        (content,) = db.execute(
            f"SELECT content {of_analysis} AND name = ?", [run.key, analysis, name]
        ).fetchone()
        table = pd.read_parquet(io.BytesIO(content))
        if wanted is None or "student" not in table:
            return table
        return table[among(table["student"], wanted)]

    def whole(name: str) -> pd.DataFrame:
        if name + _CONTENTS not in names:
            return read(name)
        parts = read(name + _CONTENTS)["part"].unique().tolist() or [name]
        return pd.concat(map(read, parts), ignore_index=True)

    fault = f"A stored analysis of the run {run.id} was damaged. Try again, and it is worked out anew."
    try:
        with workspace.reading() as db, needing_sound_results(fault):
            rows = db.execute(f"SELECT name {of_analysis} AND {current}", [run.key, analysis])
            names = [name for (name,) in rows]
            return {name: whole(name) for name in names if _PART not in name}
    except DamagedError:
        with suppress(DiskFullError), workspace.writing() as db:
            db.execute(f"DELETE {of_analysis}", [run.key, analysis])
        raise


def _parts(name: str, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """A long table is cut up, with a list of who is where, so that one student's page reads only a little."""
    if len(table) <= _ROWS_A_PART or "student" not in table:
        yield name, table
        return
    contents = []
    for start in range(0, len(table), _ROWS_A_PART):
        part, part_name = table.iloc[start : start + _ROWS_A_PART], f"{name}{_PART}{start}" if start else name
        contents.append(part[["student"]].drop_duplicates().assign(part=part_name))
        yield part_name, part
    yield name + _CONTENTS, pd.concat(contents)
