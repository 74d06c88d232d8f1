"""Long work, in a process of its own that outlives the page that started it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil
from sqlite_utils import Database

import ktmodels
from ktmodels.models.registry import DEFAULT_MODEL
from ktmodels.progress import Step
from ktmodels.store.runs import is_behind
from ktmodels.store.workspace import Workspace, new_key, timestamp

RUNNING, DONE, FAILED, CANCELLED, INTERRUPTED = "running", "done", "failed", "cancelled", "interrupted"
TRAIN, PROPOSE, ANALYSE, PLAN, STUDY = "train", "propose", "analyse", "plan", "study"
_DONE_BEFORE_ESTIMATING = 0.08


@dataclass(frozen=True)
class Job:
    """`outcome` says what a finished job made, or why it failed."""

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

    @property
    def is_refresh(self) -> bool:
        """Training with nothing chosen, which makes the run that teachers see."""
        return self.kind == TRAIN and set(self.arguments) <= {"then"}

    @property
    def model(self) -> str:
        """The model that a training job trains."""
        return self.arguments.get("model", DEFAULT_MODEL)

    def trains(self, model: str, settings: Mapping[str, object]) -> bool:
        return self.model == model and self.arguments.get("settings", {}) == settings

    @property
    def seconds_left(self) -> float | None:
        if self.done < _DONE_BEFORE_ESTIMATING:
            return None
        elapsed = (datetime.now(UTC) - datetime.fromisoformat(self.started)).total_seconds()
        return elapsed * (1 - self.done) / self.done


def start_job(workspace: Workspace, course: str, kind: str, **arguments: object) -> Job:
    key = new_key()
    # The worker waits for this transaction's lock, so it always finds its row.
    with workspace.writing() as db, workspace.path("logs", f"{key}.log").open("wb") as log:
        worker = subprocess.Popen(
            [sys.executable, "-m", "ktmodels.store.worker", str(workspace.folder), key],
            cwd=Path(ktmodels.__file__).parents[1],
            # Threads that spin while they wait make jobs crawl when they share cores.
            env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        threading.Thread(target=worker.wait, daemon=True).start()
        now = timestamp()
        db.table("jobs").insert(
            {"key": key, "course": course, "kind": kind, "arguments": arguments, "status": RUNNING}
            | {"pid": worker.pid, "started": now, "updated": now}
        )
        return read_job(db, key)


def refresh_mastery(workspace: Workspace, course: str, then: Sequence[str] = ()) -> Job:
    """Train the default model, in place of an earlier refresh still under way, and `then` these models."""
    for job in list_jobs(workspace, course, TRAIN):
        if job.status == RUNNING and job.is_refresh:
            cancel_job(workspace, job)
    return start_job(workspace, course, TRAIN, then=list(then))


def refresh_if_behind(workspace: Workspace, course: str) -> None:
    if is_behind(workspace, course):
        refresh_mastery(workspace, course)


def list_jobs(workspace: Workspace, course: str, kind: str) -> list[Job]:
    """The newest first. A job whose process has gone is marked as interrupted."""
    sql = "SELECT * FROM jobs WHERE course = ? AND kind = ? ORDER BY rowid DESC"
    with workspace.reading() as db:
        jobs = [_job(row) for row in db.query(sql, [course, kind])]
    return [
        finish_job(workspace, job.key, INTERRUPTED) if job.status == RUNNING and not _worker(job) else job
        for job in jobs
    ]


def cancel_job(workspace: Workspace, job: Job) -> None:
    if finish_job(workspace, job.key, CANCELLED).status == CANCELLED and (worker := _worker(job)):
        with suppress(psutil.NoSuchProcess):
            worker.terminate()


def cancel_all(workspace: Workspace, course: str) -> None:
    with workspace.reading() as db:
        running = list(db.query("SELECT * FROM jobs WHERE course = ? AND status = ?", [course, RUNNING]))
    for row in running:
        cancel_job(workspace, _job(row))


def report_step(workspace: Workspace, key: str, step: Step) -> Job:
    with workspace.writing() as db:
        curve = read_job(db, key).curve + ([dict(step.curve_point)] if step.curve_point else [])
        db.table("jobs").update(
            key, {"done": step.done, "activity": step.activity, "curve": curve, "updated": timestamp()}
        )
        return read_job(db, key)


def finish_job(workspace: Workspace, key: str, status: str, outcome: str = "") -> Job:
    """The first ending stands."""
    with workspace.writing() as db:
        db.execute(
            "UPDATE jobs SET status = ?, outcome = ?, updated = ? WHERE key = ? AND status = ?",
            [status, outcome, timestamp(), key, RUNNING],
        )
        return read_job(db, key)


def read_job(db: Database, key: str) -> Job:
    return _job(db.table("jobs").get(key))


def _job(row: dict) -> Job:
    return Job(**row | {"arguments": json.loads(row["arguments"]), "curve": json.loads(row["curve"])})


def _worker(job: Job) -> psutil.Process | None:
    """The job's process, and never another that has since been given its id."""
    with suppress(psutil.Error):
        process = psutil.Process(job.pid)
        if job.key in process.cmdline():
            return process
    return None
