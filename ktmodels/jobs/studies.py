"""Running a stored study on its course, or resuming it."""

from dataclasses import replace

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.coding import mapped
from ktmodels.data.form import ACCEPTED
from ktmodels.progress import Progress, silent, stage
from ktmodels.store.curriculum import read_edges
from ktmodels.store.logs import read_course
from ktmodels.store.students import read_students
from ktmodels.store.studies import Checkpoints, read_study_results, unchanged_study
from ktmodels.store.workspace import Workspace
from ktmodels.training.studies.results import PREDICTIONS, TABLES
from ktmodels.training.studies.runners import HERE, Where

_SHARE_BEFORE_IMPORTED = 0.95


def run_stored_study(
    workspace: Workspace,
    course: str,
    key: str,
    *,
    where: Where = HERE,
    refit: bool = True,
    progress: Progress = silent,
) -> str:
    """Run the study with this `key`, and return that key. Fits that it finished earlier are not made again.

    Without `refit`, a finished study only has its tables made again, for a change in its imported predictions.
    """
    from ktmodels.training.studies.running import run_study  # Browsing must not pay for Optuna's import.
    from ktmodels.training.studies.summary import with_predictions

    with workspace.reading() as db:
        stored = unchanged_study(db, course, key)
        log, roster = read_course(workspace, db, course), read_students(db, course).set_index("student")
        proposed = _before_review(db, course)
    checkpoints = Checkpoints(workspace, stored)
    checkpoints.begin()
    if stored.by_researcher:
        log, roster = log.relabelled(roster["key"]), roster.set_index("key", drop=False)
    classes = roster["class"].to_dict()
    if refit or not stored.finished:
        share = _SHARE_BEFORE_IMPORTED if checkpoints.imported() else 1
        fitting, progress = stage(progress, 0, share), stage(progress, share, 1)
        results = run_study(
            stored.study,
            log,
            shelf=checkpoints,
            where=where,
            classes=classes,
            proposed=proposed,
            progress=fitting,
        )
    else:
        results = read_study_results(workspace, stored, TABLES)
    while True:
        if (imported := checkpoints.imported()) or not refit:
            results = with_predictions(
                results, stored.study, log, imported, classes=classes, progress=progress
            )
        predictions = results[PREDICTIONS].assign(
            student=lambda table: mapped(table["student"], roster["key"])
        )
        if checkpoints.finish(
            replace(results, tables={**results.tables, PREDICTIONS: predictions}), imported
        ):
            return key
        refit, progress = False, silent


def _before_review(db: Database, course: str) -> pd.DataFrame:
    """Edges that were imported or proposed, whatever became of them. A drawn one has no `given`."""
    edges = read_edges(db, course).query("given != ''")
    sureness = edges["confidence"].fillna(0).mask(edges["given"] == ACCEPTED, 2)
    return edges.loc[sureness.sort_values(ascending=False, kind="stable").index]
