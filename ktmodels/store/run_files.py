"""Opening a stored run's file, and judging whether it is damaged."""

from contextlib import suppress
from pathlib import Path

from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.errors import UserError
from ktmodels.store.courses import course_with_key
from ktmodels.store.curriculum import concept_names
from ktmodels.store.files import DamagedError, needing_sound_file
from ktmodels.store.run_rows import RUNS, StoredRun, find_run
from ktmodels.store.workspace import Workspace
from ktmodels.training import run_file
from ktmodels.training.run import Run


def open_run(workspace: Workspace, run: StoredRun) -> Run:
    """Load the `run`'s file, with its concepts under their present names."""
    with workspace.reading() as db:
        RUNS.require(db, run.course, run.key)
        now = concept_names(db, run.course)
    renames = tuple((name, now[key]) for key, name in run.concept_names.items() if now.get(key, name) != name)
    try:
        return _opened(path_of(workspace, run), renames)
    except (DamagedError, run_file.DamagedRunError) as error:
        raise DamagedError(_damaged(workspace, run)) from error


def damage(workspace: Workspace, run: StoredRun) -> str:
    """What is wrong with the `run`'s file, and the cure. Empty if it is whole. Its model is not loaded."""
    with suppress(FileNotFoundError):
        about = (path := path_of(workspace, run)).stat()
        if _is_whole(path, about.st_size, about.st_mtime_ns):
            return ""
    return _damaged(workspace, run)


def file_damage(workspace: Workspace, course: str, key: str) -> str:
    """As `damage`, for the run with this `key`, whose row may be damaged too."""
    try:
        return damage(workspace, find_run(workspace, course, key))
    except DamagedError as error:
        return str(error)


def holds(workspace: Workspace, run: StoredRun, content: bytes) -> bool:
    """Whether `content` is the `run`'s file, as it is stored or as it would be downloaded now."""
    with suppress(OSError, UserError):
        return (
            content == path_of(workspace, run).read_bytes() or content == open_run(workspace, run).to_bytes()
        )
    return False


def path_of(workspace: Workspace, run: StoredRun) -> Path:
    return workspace.path("runs", f"{run.key}.zip")


def _damaged(workspace: Workspace, run: StoredRun) -> str:
    with workspace.reading() as db:
        course = course_with_key(db, run.course).name
    fault = "has a damaged file," if (path := path_of(workspace, run)).exists() else "has lost its file"
    return (
        f"The {run.report.model} run {run.id} of '{course}' {fault} runs/{path.name} in {workspace.folder}. Copy "
        "that back from a backup, which is a zip file. Or train it again, on the Models page or with "
        f'`masterylens train "{course}" --model {run.report.model}`, and then delete this one, there or with '
        f'`masterylens runs delete "{course}" {run.id}`. Other runs are unharmed.'
    )


@cached(256)
def _is_whole(path: Path, size: int, changed: int) -> bool:
    try:
        with needing_sound_file(path):
            run_file.unpack(path.read_bytes())
    except (DamagedError, run_file.DamagedRunError):
        return False
    return True


@cached(2 * COURSES_CACHED)
def _opened(path: Path, renames: tuple[tuple[str, str], ...]) -> Run:
    with needing_sound_file(path):
        content = path.read_bytes()
    run = Run.from_bytes(content)
    if renames:
        run.model.curriculum = run.model.curriculum.renamed(dict(renames))
    return run
