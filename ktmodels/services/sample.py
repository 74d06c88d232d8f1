"""The simulated course that a new workspace starts with."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd
from filelock import FileLock

from ktmodels.access.pseudonyms import NAMES
from ktmodels.caches import cached
from ktmodels.data.readers import Source, read_file
from ktmodels.graph.proposers import Batch, BuiltInProposer, EdgeProposal
from ktmodels.jobs import starting
from ktmodels.locations import SAMPLE_FOLDER
from ktmodels.services.account import Account
from ktmodels.store.courses import Course, course_named
from ktmodels.store.curriculum import SIMULATOR
from ktmodels.store.files import DiskFullError
from ktmodels.store.jobs import TRAIN
from ktmodels.store.proposals import save_proposals
from ktmodels.store.workspace import Workspace

SAMPLE_NAME = "Sample course (simulated)"
_RESEARCH_MODELS = ("lt-mkt", "cahf-lg", "dkt-cle")
_FILES = ("answers.csv.gz", "questions.csv", "concepts.csv", "edges.csv")


def install_sample_once(workspace: Workspace) -> None:
    """Import the sample and queue its trainings, the first time that a workspace is served with room for it.

    At every start, the queue goes on from where a shutdown left it.
    """
    if workspace.is_read_only:
        return
    with suppress(DiskFullError), FileLock(workspace.folder / "sample.lock"):
        with workspace.reading() as db:
            is_installed = db.table("milestones").count_where("name = 'sample'")
        if not is_installed:
            course = import_sample(workspace)
            with workspace.writing() as db:
                for choices in ({}, *({"model": model} for model in _RESEARCH_MODELS)):
                    starting.queue_job(db, course.key, TRAIN, **choices)
            mark_sample_installed(workspace)
    starting.resume_queue(workspace)


@cached(1)
def warm_up_on_sample(workspace: Workspace) -> None:
    """Work out what the sample's pages show first, if it has a run. That loads what any course's need."""
    from ktmodels.services.teaching import fill_caches  # Slow to import.
    from ktmodels.services.warming import warm_first_pages

    account = Account(workspace)
    for course in account.courses():
        if course.simulated and course.name == SAMPLE_NAME:
            gateway = account.open(course, NAMES)
            if run := gateway.runs.published():
                warm_first_pages(gateway, run)
                fill_caches(gateway, run)


def mark_sample_installed(workspace: Workspace) -> None:
    with workspace.writing() as db:
        db.table("milestones").insert({"name": "sample"}, ignore=True)


def import_sample(workspace: Workspace) -> Course:
    """After a crash, it goes on from where it stopped."""
    with workspace.reading() as db:
        course = course_named(db, SAMPLE_NAME)
    if course is None:
        *tables, graph = (read_file(Source.from_path(SAMPLE_FOLDER / file)) for file in _FILES)
        edges: pd.DataFrame = graph.edges
        readings = [*tables, replace(graph, edges=edges.assign(origin=SIMULATOR))]
        course, _ = Account(workspace).import_files(SAMPLE_NAME, readings, simulated=True, refresh=False)
    for model, rows in pd.read_csv(SAMPLE_FOLDER / "proposals.csv").groupby("model"):
        proposals = [EdgeProposal(**row) for row in rows.drop(columns="model").to_dict("records")]
        save_proposals(workspace, course.key, Batch(proposals), origin=BuiltInProposer.origin, model=model)
    return course
