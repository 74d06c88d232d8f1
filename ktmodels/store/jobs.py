"""The record of each job: what it is for, how far it has come, and whether its process still runs."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil
from sqlite_utils import Database

from ktmodels.models.registry import DEFAULT_MODEL
from ktmodels.progress import Step
from ktmodels.store.courses import course_with_key
from ktmodels.store.files import DiskFullError
from ktmodels.store.workspace import Workspace, timestamp

RUNNING, DONE, FAILED, CANCELLED, INTERRUPTED = "running", "done", "failed", "cancelled", "interrupted"
WAITING = "waiting"  # in the queue of background work, with no process yet
TRAIN, PROPOSE, ANALYSE, PLAN, STUDY, TAG = "train", "propose", "analyse", "plan", "study", "tag"
COMPILE = "compile"
_DONE_BEFORE_ESTIMATING = 0.08
# Arguments that say how work is done, not which work it is. Release 0.2.0 stored `then`.
_INCIDENTAL = ("device", "allow_download", "by_researcher", "material", "then")
_TITLES = {
    TRAIN: "Working out mastery",
    PROPOSE: "Proposing",
    PLAN: "Planning for a class",
    STUDY: "A study",
    TAG: "Suggesting tags",
    COMPILE: "Preparing the pages",
}


@dataclass(frozen=True)
class Job:
    """`outcome` says what a finished job made, or why it failed. `author` is the address of whoever chose it."""

    key: str
    course: str
    kind: str
    arguments: Mapping[str, Any]
    status: str
    pid: int
    done: float
    activity: str
    curve: list[dict[str, float]]
    outcome: str
    started: str
    updated: str
    author: str = ""

    @property
    def is_refresh(self) -> bool:
        """Training with nothing chosen, which makes the run that teachers see."""
        return self.kind == TRAIN and set(self.arguments) <= {"then"}

    @property
    def model(self) -> str:
        """The model that a training job trains."""
        return self.arguments.get("model", DEFAULT_MODEL)

    @property
    def title(self) -> str:
        """The work, as the subject of a sentence."""
        if self.kind == TRAIN and not self.is_refresh:
            seed = self.arguments.get("seed")
            return f"Training {self.model}" + (f" with seed {seed}" if seed else "")
        if self.kind == ANALYSE:
            return f"The analysis “{self.arguments['analysis'].replace('_', ' ')}” of a run"
        return _TITLES[self.kind]

    def does(self, kind: str, arguments: Mapping[str, object]) -> bool:
        """Whether a job of this `kind` with these `arguments` would do the same work. An empty one is the default."""
        own, other = (
            {name: value for name, value in each.items() if value and name not in _INCIDENTAL}
            for each in (self.arguments, json.loads(json.dumps(arguments)))
        )
        return self.kind == kind and own == other

    @property
    def seconds_left(self) -> float | None:
        if self.done < _DONE_BEFORE_ESTIMATING:
            return None
        elapsed = (datetime.now(UTC) - datetime.fromisoformat(self.started)).total_seconds()
        return elapsed * (1 - self.done) / self.done


def record_job(
    db: Database, key: str, course: str, kind: str, arguments: Mapping, pid: int, author: str = ""
) -> Job:
    """Add the row of a job that the process `pid` is about to do. With 0 for `pid`, it joins the queue."""
    course_with_key(db, course)
    now = timestamp()
    db.table("jobs").insert(
        {"key": key, "course": course, "kind": kind, "arguments": arguments}
        | {
            "status": RUNNING if pid else WAITING,
            "pid": pid,
            "started": now,
            "updated": now,
            "author": author,
        }
    )
    return _job(db.table("jobs").get(key))


def waiting_jobs(db: Database) -> list[Job]:
    """The queue, of all courses, in its order."""
    return _jobs(db, "status = ? ORDER BY rowid", WAITING)


def live_jobs(db: Database) -> list[Job]:
    """The jobs of all courses that are at work."""
    return [job for job in _jobs(db, "status = ?", RUNNING) if _worker(job)]


def list_jobs(workspace: Workspace, course: str, kind: str | None = None, *, since: str = "") -> list[Job]:
    """The begun jobs of this `kind`, or of any, the newest first. One whose process has gone shows as interrupted.

    `since` leaves out those that were last heard of before that time. This writes nothing, so it works while
    the workspace is busy.
    """

    def stored() -> list[Job]:
        with workspace.reading() as db:
            where = "course = ? AND kind GLOB ? AND status != ? AND updated >= ? ORDER BY rowid DESC"
            return _jobs(db, where, course, kind or "*", WAITING, since)

    jobs = stored()
    gone = {job.key for job in jobs if job.status == RUNNING and not _worker(job)}
    if not gone:
        return jobs
    # Read again: one of them may have finished just before its process was looked for.
    return [
        _cut_short(workspace, job) if job.key in gone and job.status == RUNNING else job for job in stored()
    ]


def cancel_job(workspace: Workspace, job: Job) -> None:
    """Kill the `job`'s process, if it still runs, and record that. One that waits leaves the queue."""
    with workspace.writing() as db:
        cancel_where(db, "key = ?", job.key)


def cancel_running(db: Database, course: str) -> None:
    """Under the write lock, so that none of them is writing, or can start another."""
    cancel_where(db, "course = ?", course)


def cancel_where(db: Database, condition: str, *parameters: str) -> None:
    """Stop the jobs that meet this SQL `condition`, and take those that wait out of the queue."""
    db.execute(f"DELETE FROM jobs WHERE {condition} AND status = ?", [*parameters, WAITING])
    for job in _jobs(db, f"{condition} AND status = ?", *parameters, RUNNING):
        if worker := _worker(job):
            _end(db, job.key, CANCELLED)
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        else:
            _end(db, job.key, INTERRUPTED)


def forget_jobs_of(db: Database, argument: str, key: str) -> None:
    """Stop and delete the jobs that work on, or made, the run or study with this `key`, which is their `argument`."""
    of_it = f"(json_extract(arguments, '$.{argument}') = ? OR outcome = ?)"
    cancel_where(db, of_it, key, key)
    db.execute(f"DELETE FROM jobs WHERE {of_it}", [key, key])


def forget_jobs_about_students(db: Database, course: str) -> None:
    """Stop and delete the `course`'s jobs, which may name a student.

    Whoever started one that is stopped must still hear of it, so the kinds that name none keep their arguments.
    """
    kept = "status = ? AND kind IN (?, ?, ?)"
    stopped = [job.key for job in _jobs(db, f"course = ? AND {kept}", course, RUNNING, TRAIN, STUDY, PROPOSE)]
    cancel_running(db, course)
    others = "key NOT IN (SELECT value FROM json_each(?))"
    db.execute(f"DELETE FROM jobs WHERE course = ? AND {others}", [course, json.dumps(stopped)])
    db.execute("UPDATE jobs SET activity = '', curve = '[]' WHERE course = ?", [course])


def report_step(workspace: Workspace, key: str, step: Step) -> bool:
    """Record this `step` of the job with this `key`, and return whether the job is still wanted."""
    with workspace.writing() as db:
        if job := running_job(db, key):
            curve = job.curve + ([dict(step.curve_point)] if step.curve_point else [])
            db.table("jobs").update(
                key, {"done": step.done, "activity": step.activity, "curve": curve, "updated": timestamp()}
            )
        return job is not None


def finish_job(workspace: Workspace, key: str, status: str, outcome: str = "") -> None:
    """Record the final `status` and `outcome` of the job with this `key`, unless it has ended already."""
    with workspace.writing() as db:
        _end(db, key, status, outcome)


def note_full_disk(workspace: Workspace, key: str) -> None:
    """Leave an empty file, which needs no room, for a job that can't even store its ending."""
    _full_disk_note(workspace, key).touch()


def running_job(db: Database, key: str) -> Job | None:
    return next(iter(_jobs(db, "key = ? AND status = ?", key, RUNNING)), None)


def _end(db: Database, key: str, status: str, outcome: str = "") -> None:
    db.execute(
        "UPDATE jobs SET status = ?, outcome = ?, updated = ? WHERE key = ? AND status = ?",
        [status, outcome, timestamp(), key, RUNNING],
    )


def _cut_short(workspace: Workspace, job: Job) -> Job:
    if _full_disk_note(workspace, job.key).exists():
        return replace(job, status=FAILED, outcome=str(DiskFullError(workspace.folder)))
    return replace(job, status=INTERRUPTED)


def _full_disk_note(workspace: Workspace, key: str) -> Path:
    return workspace.path("logs", f"{key}.full")


def _jobs(db: Database, where: str, *parameters: str) -> list[Job]:
    return [_job(row) for row in db.query(f"SELECT * FROM jobs WHERE {where}", parameters)]


def _job(row: dict) -> Job:
    return Job(**row | {"arguments": json.loads(row["arguments"]), "curve": json.loads(row["curve"])})


def _worker(job: Job) -> psutil.Process | None:
    """The job's process, and never another that has since been given its id."""
    with suppress(psutil.Error):
        process = psutil.Process(job.pid)
        if job.key in process.cmdline():
            return process
    return None
