"""Which of a course's runs teachers see, and whether that one is due to be replaced."""

from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.registry import DEFAULT_MODEL
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.run_files import damage
from ktmodels.store.run_rows import LOADED, StoredRun, list_runs
from ktmodels.store.workspace import Workspace


def published_run(workspace: Workspace, course: Course) -> StoredRun | None:
    """The run that someone published, else the default model's latest with default settings."""
    return published_among(list_runs(workspace, course.key), course)


def published_among(runs: list[StoredRun], course: Course) -> StoredRun | None:
    # `course` may be from before its run was unpublished and deleted.
    return next((run for run in runs if run.key == course.published_run), None) or usual_run(runs)


def usual_run(runs: list[StoredRun]) -> StoredRun | None:
    """The first of these `runs` that is the default model's, with default settings, and not a researcher's."""
    default = (run for run in runs if run.report.model == DEFAULT_MODEL and run.report.default_settings)
    usual = [run for run in default if not run.by_researcher]
    # Loading a run to look at it must not change what teachers see.
    return min(usual, key=lambda run: run.origin == LOADED, default=None)


def load_estimator(workspace: Workspace, course: Course) -> StoredRun | None:
    """The latest run that estimates load and is meant for teachers."""
    runs = list_runs(workspace, course.key)
    meant = (run for run in runs if not run.by_researcher or run.key == course.published_run)
    return next((run for run in meant if run.offers(EstimatesLoad)), None)


def is_behind(workspace: Workspace, key: str) -> bool:
    """Whether the course has answers, and a fresh default run would change what teachers see."""
    with workspace.reading() as db:
        course = course_with_key(db, key)
    if not course.data_version or course.published_run:
        return False
    run = published_run(workspace, course)
    if run is None or run.origin == LOADED or run.is_old:
        return True
    return bool(run.changes_since(course) or damage(workspace, run))


def old_default_run(workspace: Workspace, course: Course) -> StoredRun | None:
    """The run that teachers see, if an earlier release made it and nobody chose it."""
    run = None if course.published_run else published_run(workspace, course)
    return run if run and run.is_old else None


def begin_replacing(workspace: Workspace, run: StoredRun) -> bool:
    """Claim the replacement of an old `run`. Only the first to ask gets True, so the work is never repeated."""
    if run.replacement_begun:
        return False
    with workspace.writing() as db:
        sql = "UPDATE runs SET replacement_begun = 1 WHERE key = ? AND NOT replacement_begun"
        return bool(db.execute(sql, [run.key]).rowcount)
