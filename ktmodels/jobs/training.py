"""Training a model on a stored course, and bringing the run that teachers see up to date."""

from collections.abc import Mapping

from ktmodels.models.registry import DEFAULT_MODEL
from ktmodels.progress import Progress, silent
from ktmodels.store.answers import read_imports
from ktmodels.store.logs import data_versions, students_of_imports
from ktmodels.store.run_files import damage, open_run
from ktmodels.store.run_rows import TRAINED, UPDATED, StoredRun, list_runs
from ktmodels.store.runs import CourseSnapshot
from ktmodels.store.shown_runs import usual_run
from ktmodels.store.workspace import Workspace
from ktmodels.training.splits import marked_for_test, plan_splits
from ktmodels.training.updating import can_update, update

# A smaller course trains in seconds, and its results then don't depend on the order of its uploads.
LEAST_ANSWERS_TO_UPDATE = 500_000
_MOST_REGRADED = 0.001  # of the answers: an update keeps what was learned from the old results


def refresh_course(workspace: Workspace, course: str, progress: Progress = silent) -> StoredRun:
    """Bring the default model up to date: by an update where the course is large and has only grown a little."""
    runs = list_runs(workspace, course)
    last, trained = usual_run(runs), usual_run([run for run in runs if run.origin == TRAINED])
    with workspace.reading() as db:
        read, versions = CourseSnapshot.of(workspace, db, course), data_versions(db, course)
        # A deletion, an undo or a merge leaves no earlier version as it was, so nothing of it is inherited.
        imports, learned = (
            versions.index(run.data_version) + 1 if run and run.data_version in versions else 0
            for run in (last, trained)
        )
        earlier = students_of_imports(workspace, db, course, imports)
        regrades = [row["regrades"] for row in read_imports(db, course)[learned:]]
    answers, for_test = len(read.log.answers), marked_for_test(read.log)
    only_grew = imports and learned and None not in regrades and sum(regrades) <= _MOST_REGRADED * answers
    if not (
        last
        and not last.is_old
        and only_grew
        and answers >= LEAST_ANSWERS_TO_UPDATE
        and not read.keys[for_test].isin(last.seen_students).any()
        and not damage(workspace, last)
        and can_update(run := open_run(workspace, last), read.log)
    ):
        return train_course(workspace, course, progress=progress)

    unseen = earlier[~read.keys[earlier].isin(last.seen_students).to_numpy()]
    learned_from = read.log.students.difference(unseen.union(for_test), sort=False)
    updated = update(run, read.log, read.log.of_students(learned_from), progress)
    return read.save_run(
        workspace, updated, UPDATED, [*last.seen_students, *read.keys[learned_from].tolist()]
    )


def train_course(
    workspace: Workspace,
    course: str,
    *,
    model: str = DEFAULT_MODEL,
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
    by_researcher: bool = False,
    job: str = "",
    progress: Progress = silent,
) -> StoredRun:
    """Train on the course with this key, as it stands now, and keep the run. Its author is the `job`'s."""
    from ktmodels.training.trainer import train  # Browsing must not pay for the trainer's imports.

    workspace.require_writable()
    with workspace.reading() as db:
        read = CourseSnapshot.of(workspace, db, course)
    read = read.under_keys() if by_researcher else read
    run = train(read.log, model, seed=seed, device=device, settings=settings, progress=progress)
    split = plan_splits(read.log, seed).final
    seen = read.keys[[*split.train, *split.validation]].tolist()
    return read.save_run(workspace, run, TRAINED, seen, job)
