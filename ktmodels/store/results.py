"""Slow analyses of a run. A job works one out, and pages read the tables that it stored."""

import io
from collections.abc import Mapping
from pkgutil import resolve_name

import pandas as pd

from ktmodels.progress import Progress, silent
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.logs import read_course
from ktmodels.store.runs import StoredRun, open_run
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace

# Each is `analyse(model, log, held_out: list[str], progress) -> dict[str, DataFrame]`. Students are known to
# it by their keys only, and a table names them in a column called `student`.
ANALYSES = {
    "cases": "ktmodels.insights.case_finder:analyse",
    "load_preview": "ktmodels.insights.load_map:preview",
    "load_map": "ktmodels.insights.load_map:analyse",
    "gates": "ktmodels.insights.gates:analyse",
    "load_estimate": "ktmodels.insights.load_estimate:analyse",
}


def analyse(workspace: Workspace, run: StoredRun, analysis: str, progress: Progress = silent) -> None:
    with workspace.reading() as db:
        course = course_with_key(db, run.course)
        keys = read_students(db, run.course).set_index("student")["key"]
        log = read_course(workspace, db, run.course).relabelled(keys)
    held_out = log.students.difference(run.seen_students, sort=False).tolist()
    tables = resolve_name(ANALYSES[analysis])(open_run(workspace, run).model, log, held_out, progress)
    save_results(workspace, course, run, analysis, tables)


def save_results(
    workspace: Workspace, course: Course, run: StoredRun, analysis: str, tables: Mapping[str, pd.DataFrame]
) -> None:
    """`course` is as it stood when the tables were worked out."""
    with workspace.writing() as db:
        # Answers may have been deleted meanwhile, and must not come back in a result.
        if course_with_key(db, run.course).data_version != course.data_version:
            return
        db.execute("DELETE FROM results WHERE run = ? AND analysis = ?", [run.key, analysis])
        db.conn.executemany(
            "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?)",
            (
                (course.key, run.key, analysis, name, course.data_version, table.to_parquet(index=False))
                for name, table in tables.items()
            ),
        )


def read_results(workspace: Workspace, run: StoredRun, analysis: str) -> dict[str, pd.DataFrame]:
    """Empty until the analysis has been made of the course's present answers."""
    sql = """SELECT results.name, content FROM results JOIN courses ON courses.key = course
        WHERE run = ? AND analysis = ? AND results.data_version = courses.data_version"""
    with workspace.reading() as db:
        return {
            name: pd.read_parquet(io.BytesIO(content))
            for name, content in db.execute(sql, [run.key, analysis])
        }
