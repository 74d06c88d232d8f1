"""The process that does one job: `python -m ktmodels.jobs.worker WORKSPACE JOB`.

Each task imports its own code, so that no job waits for another's libraries.
"""

import gc
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ktmodels.diagnostics import keep_data_out_of_logs
from ktmodels.errors import UserError
from ktmodels.jobs import starting
from ktmodels.jobs.training import train_course
from ktmodels.models.registry import follow_added_models
from ktmodels.progress import Progress, Step
from ktmodels.store import jobs
from ktmodels.store.courses import course_with_key, research_device
from ktmodels.store.files import DiskFullError, needing_room
from ktmodels.store.run_rows import find_run
from ktmodels.store.students import read_labels
from ktmodels.store.workspace import Workspace

_SECONDS_BETWEEN_REPORTS = 0.5
_QUOTED = re.compile(r"(?<!\w)[“'\"]([^“”\n]*?)[”'\"](?!\w)")


def _train(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    from ktmodels.jobs.training import refresh_course

    if job.is_refresh:
        run = refresh_course(workspace, job.course, progress)
    else:
        run = train_course(workspace, job.course, job=job.key, progress=progress, **job.arguments)
    with workspace.reading() as db:
        is_sample = course_with_key(db, job.course).simulated
    # A teacher's weekly upload must not set research going.
    if is_sample or not job.is_refresh:
        starting.queue_analyses(workspace, run)
    if is_sample and job.is_refresh:
        starting.start_job(workspace, job.course, jobs.COMPILE, once=True, run=run.key)
    return run.key


def _propose(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    from ktmodels.graph.proposers import choose_proposer
    from ktmodels.graph.proposers.levels import level_proposer_for
    from ktmodels.jobs.proposing import propose_graph, propose_levels

    choices = dict(job.arguments)
    proposer = choose_proposer(choices.pop("url", None), choices.pop("model", None))
    if choices.pop("levels", False):
        return propose_levels(
            workspace, job.course, level_proposer_for(proposer), progress=progress, **choices
        )
    return propose_graph(workspace, job.course, proposer, progress=progress, **choices)


def _tag(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    from ktmodels.graph.tagging import choose_tagger
    from ktmodels.jobs.tagging import suggest_tags
    from ktmodels.store.logs import read_course

    choices = {name: value for name, value in job.arguments.items() if name != "material"}
    tagger = choose_tagger(choices.pop("url", ""), choices.pop("model", None))
    with workspace.reading() as db:
        syllabus = read_course(workspace, db, job.course).of_students([]).taught_to(None, ())
    return suggest_tags(workspace, job.course, syllabus, tagger, progress=progress, **choices)


def _analyse(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    from ktmodels.jobs.analyses import analyse

    run = find_run(workspace, job.course, job.arguments["run"])
    analyse(workspace, run, job.arguments["analysis"], progress)
    return ""


def _plan(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    from ktmodels.jobs.planning import plan_class

    return plan_class(workspace, job.course, progress=progress, **job.arguments)


def _compile(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    """Numba keeps what it compiles for one student's path, which spares the dashboard's process those seconds."""
    from ktmodels.access.view import CourseView
    from ktmodels.jobs.planning import CoursePlanner
    from ktmodels.planning.request import Request

    run = find_run(workspace, job.course, job.arguments["run"])
    with workspace.reading() as db:
        view = CourseView(workspace, course_with_key(db, job.course))
    student = view.log.students[0]
    view.history(run, [student])
    CoursePlanner(workspace, view, run).path(student, Request(steps=1))
    return ""


def _study(workspace: Workspace, job: jobs.Job, progress: Progress) -> str:
    from ktmodels.jobs.studies import run_stored_study
    from ktmodels.training.studies.runners import Where

    refit = job.arguments.get("refit", True)
    where = Where(device=research_device(workspace, job.course))
    return run_stored_study(
        workspace, job.course, job.arguments["study"], where=where, refit=refit, progress=progress
    )


_TASKS: dict[str, Callable[[Workspace, jobs.Job, Progress], str]] = {
    jobs.TRAIN: _train,
    jobs.PROPOSE: _propose,
    jobs.TAG: _tag,
    jobs.ANALYSE: _analyse,
    jobs.PLAN: _plan,
    jobs.STUDY: _study,
    jobs.COMPILE: _compile,
}


def work(workspace: Workspace, key: str) -> None:
    """Do the job with this `key`, and record how it ended. Then the queue moves on."""
    follow_added_models(workspace.added_models)
    try:
        # The lock waits for the transaction that starts the job. Should that fail, there is nothing to do.
        with workspace.writing() as db:
            job = jobs.running_job(db, key)
        if job:
            _do(workspace, job)
    except DiskFullError:
        jobs.note_full_disk(workspace, key)
    finally:
        starting.resume_queue(workspace)


def _do(workspace: Workspace, job: jobs.Job) -> None:
    last_report = 0.0

    def progress(step: Step) -> None:
        nonlocal last_report
        if step.curve_point or time.monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
            last_report = time.monotonic()
            if not jobs.report_step(workspace, job.key, step):
                sys.exit()

    try:
        with needing_room(workspace.folder):
            outcome = _TASKS[job.kind](workspace, job, progress)
    except UserError as error:
        jobs.finish_job(workspace, job.key, jobs.FAILED, _without_students(workspace, job, str(error)))
    except Exception as error:
        log = workspace.path("logs", f"{job.key}.log")
        jobs.finish_job(workspace, job.key, jobs.FAILED, f"Unexpected {type(error).__name__}; see {log}.")
        raise
    else:
        jobs.finish_job(workspace, job.key, jobs.DONE, outcome)


def _without_students(workspace: Workspace, job: jobs.Job, message: str) -> str:
    """An outcome is shown while names are hidden, and to roles that see none."""
    from ktmodels.data.mentions import STRUCK, Sureness, mentions_in

    with workspace.reading() as db:
        labels = tuple(label for label, _ in read_labels(db, job.course))
    known = {*labels}
    # A short id is known only by its quotation marks.
    unquoted = _QUOTED.sub(lambda quote: STRUCK if quote[1] in known else quote[0], message)
    return mentions_in([unquoted], labels).struck(unquoted, Sureness.ID)


if __name__ == "__main__":
    keep_data_out_of_logs(of_a_job=True)
    work(Workspace(Path(sys.argv[1])), sys.argv[2])
    gc.freeze()  # Else Python ends by searching all that was imported for garbage, while the next job starts.
