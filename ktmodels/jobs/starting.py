"""Starting long work in a process of its own, which outlives the page that asked for it.

Work that nobody waits for yet joins a queue, which is kept in the catalogue and so outlasts a shutdown. It runs one
job at a time, and only while no other training or analysis does.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from sqlite_utils import Database

import ktmodels
from ktmodels.jobs.analyses import analyses_after
from ktmodels.store.catalogue import BusyError
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.files import DiskFullError
from ktmodels.store.jobs import (
    ANALYSE,
    RUNNING,
    TRAIN,
    Job,
    cancel_job,
    list_jobs,
    live_jobs,
    record_job,
    waiting_jobs,
)
from ktmodels.store.logs import record_change
from ktmodels.store.results import has_results
from ktmodels.store.run_rows import StoredRun
from ktmodels.store.shown_runs import begin_replacing, is_behind, old_default_run
from ktmodels.store.workspace import Workspace, new_key

_NICENESS = 5
# Windows' flags for a new process, which `subprocess` has only there.
_NEW_PROCESS_GROUP, _BELOW_NORMAL_PRIORITY, _NO_WINDOW = 0x200, 0x4000, 0x8000000


def start_job(
    workspace: Workspace, course: str, kind: str, *, author: str = "", once: bool = False, **arguments: object
) -> Job:
    """Start a worker for this `kind` of job, which gets the `arguments` as JSON. `author` is an e-mail address.

    The same work leaves the queue. With `once`, a job that is at it already is returned, and none is started.
    """
    with workspace.writing() as db:
        for job in waiting_jobs(db):
            if job.course == course and job.does(kind, arguments):
                db.table("jobs").delete(job.key)
        for job in live_jobs(db) if once else ():
            if job.course == course and job.does(kind, arguments):
                return job
        return _launch(workspace, db, new_key(), course, kind, arguments, author)


def start_job_within(
    workspace: Workspace, db: Database, course: str, kind: str, *, author: str = "", **arguments: object
) -> Job:
    """Start a job as a part of `db`'s transaction, so that a change is never stored without the work that follows."""
    return _launch(workspace, db, new_key(), course, kind, arguments, author)


def queue_job(db: Database, course: str, kind: str, **arguments: object) -> None:
    """Put work at the end of the queue, unless it is there already. `resume_queue` sets it going."""
    if not any(job.course == course and job.does(kind, arguments) for job in waiting_jobs(db)):
        record_job(db, new_key(), course, kind, arguments, pid=0)


def queue_analyses(workspace: Workspace, run: StoredRun) -> None:
    """Queue what the research pages show of this `run`, so that their first visitor need not wait."""
    if analyses := analyses_after(run):
        with suppress(DiskFullError), workspace.writing() as db:  # The run is stored all the same.
            course = course_with_key(db, run.course)
            for analysis in analyses:
                queue_job(db, course.key, ANALYSE, **analysis_arguments(course, run, analysis))


def analysis_arguments(course: Course, run: StoredRun, analysis: str) -> dict[str, Any]:
    return {"run": run.key, "analysis": analysis, "data_version": course.data_version}


def resume_queue(workspace: Workspace) -> None:
    """Start the queue's next job, if it is its turn. Otherwise nothing is written, so a page may call this."""
    with workspace.reading() as db:
        if not _has_its_turn(db):
            return
    with suppress(DiskFullError, BusyError), workspace.writing() as db:
        for job in waiting_jobs(db) if _has_its_turn(db) else ():
            db.table("jobs").delete(job.key)
            if _is_still_needed(db, job):
                _launch(workspace, db, job.key, job.course, job.kind, job.arguments, job.author)
                return


def refresh_mastery(workspace: Workspace, course: str) -> Job:
    """Train the default model, in place of an earlier refresh still under way."""
    for job in list_jobs(workspace, course, TRAIN):
        if job.status == RUNNING and job.is_refresh:
            cancel_job(workspace, job)
    return start_job(workspace, course, TRAIN)


def refresh_if_behind(workspace: Workspace, course: str) -> None:
    """Start a refresh if a new default run would change what teachers see.

    The change that led here is stored, so a full disk must not make it look refused. Pages offer the refresh again.
    """
    if is_behind(workspace, course):
        with suppress(DiskFullError):
            refresh_mastery(workspace, course)


def replace_old_run(workspace: Workspace, course: Course) -> None:
    """Refresh a run of an earlier release, once. If that fails, teachers keep it, and can try again by hand."""
    with suppress(DiskFullError):
        if not (run := old_default_run(workspace, course)) or run.replacement_begun:
            return
        _rename_old_quizzes(
            workspace, course.key
        )  # First, as after a crash nothing that follows is tried again.
        if begin_replacing(workspace, run):
            trainings = list_jobs(workspace, course.key, TRAIN)
            if not any(job.is_refresh and job.status == RUNNING for job in trainings):
                refresh_if_behind(workspace, course.key)


def _rename_old_quizzes(workspace: Workspace, course: str) -> None:
    """That release also named quizzes after files that were named after students."""
    from ktmodels.store.mentions import rename_quizzes_named_after_students  # The readers are slow to import.

    with workspace.sweeping(), workspace.writing() as db:
        if rename_quizzes_named_after_students(workspace, db, course):
            record_change(db, course)


def _has_its_turn(db: Database) -> bool:
    return bool(waiting_jobs(db)) and not any(job.kind in (TRAIN, ANALYSE) for job in live_jobs(db))


def _is_still_needed(db: Database, job: Job) -> bool:
    if job.kind != ANALYSE:
        return True
    run, analysis, version = (job.arguments[name] for name in ("run", "analysis", "data_version"))
    return (
        version == course_with_key(db, job.course).data_version
        and db.table("runs").count_where("key = ?", [run]) > 0
        and not has_results(db, run, analysis, version)
    )


def _launch(
    workspace: Workspace,
    db: Database,
    key: str,
    course: str,
    kind: str,
    arguments: Mapping[str, object],
    author: str,
) -> Job:
    # The worker waits for the lock of `db`'s transaction, so it always finds its row.
    with workspace.path("logs", f"{key}.log").open("wb") as log:
        worker = subprocess.Popen(
            [sys.executable, "-m", "ktmodels.jobs.worker", str(workspace.folder), key],
            cwd=Path(ktmodels.__file__).parents[1],
            # Threads that spin while they wait make jobs crawl when they share cores.
            env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Out of reach of Ctrl-C. In a session of its own, Linux would ignore its lower priority.
            process_group=0,
            # Windows ignores that, and signals all who share a console, so the job gets a hidden one of its own.
            # The priority is set now, for a virtual environment's Python to hand on to the real one.
            creationflags=_NEW_PROCESS_GROUP | _NO_WINDOW | _BELOW_NORMAL_PRIORITY if psutil.WINDOWS else 0,
        )
    if not psutil.WINDOWS:
        _lower_priority(worker.pid)
    threading.Thread(target=worker.wait, daemon=True).start()
    return record_job(db, key, course, kind, arguments, worker.pid, author)


def _lower_priority(pid: int) -> None:
    """Pages come first."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        process.nice(max(process.nice(), _NICENESS))
