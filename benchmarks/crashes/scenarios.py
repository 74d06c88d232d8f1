"""The work that is cut short, on a small simulated course. The end of each step is an acknowledgement."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.mock_endpoint import lists, pick
from harness.quizzes import add, quiz
from ktmodels.data.form import ACCEPTED, PREREQUISITE
from ktmodels.errors import UserError
from ktmodels.graph.proposers import Batch
from ktmodels.graph.proposers.endpoint import EndpointProposer
from ktmodels.jobs import worker
from ktmodels.jobs.proposing import propose_graph
from ktmodels.jobs.training import train_course
from ktmodels.llm.endpoint import EndpointSettings
from ktmodels.progress import Step
from ktmodels.store import editing, jobs, reviewing
from ktmodels.store.backup import back_up, restore
from ktmodels.store.courses import find_course
from ktmodels.store.erasing import delete_student
from ktmodels.store.reviewing import StoredGraph, read_graph
from ktmodels.store.students import read_students
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace, new_key

LEAVER = "student-to-delete"
NEW_BACKUP, EARLIER_BACKUP = "new.zip", "earlier.zip"
_CONCEPTS = ("A", "B", "C", "D", "E")
_FORMAT_1 = Path(__file__).parents[2] / "tests/store/formats/1.zip"


@dataclass(frozen=True)
class Scene:
    """`folder` holds `workspace` and any backups."""

    folder: Path
    endpoint: str
    acknowledge: Callable[[], object] = lambda: None

    @property
    def workspace(self) -> Workspace:
        return Workspace.open(self.folder / "workspace")

    @property
    def course(self) -> tuple[Workspace, str]:
        workspace = self.workspace
        return workspace, find_course(workspace, "Maths").key

    @property
    def graph(self) -> StoredGraph:
        return read_graph(*self.course)


@dataclass(frozen=True)
class Scenario:
    name: str
    steps: Sequence[Callable[[Scene], object]]
    start: str = "course"
    # A job stores what it made and then its ending, so it can fail with its work done.
    is_job: bool = False


def set_scenes(folder: Path) -> None:
    """One folder for each `Scenario.start`."""
    scene = Scene(folder / "course", "")
    concepts = "\n".join(["concept,domain", *(f"{name},{'XY'[name > 'C']}" for name in _CONCEPTS)])
    add(scene.workspace, quiz(), concepts, "source,target,status\nA,C,proposed\nB,C,proposed")
    train_course(*scene.course)
    back_up(scene.workspace, scene.folder / EARLIER_BACKUP)
    for day in (8, 15):
        add(scene.workspace, quiz(day=day).replace("s1,", f"{LEAVER},"))
    editing.merge_students(*scene.course, merged=_student(scene, "s2"), kept=_student(scene, LEAVER))
    (folder / "backup").mkdir()
    shutil.copy(scene.folder / EARLIER_BACKUP, folder / "backup")
    shutil.unpack_archive(_FORMAT_1, folder / "format 1")


def mock_reply(material: dict) -> dict:
    """Edges that depend on the question asked, some of which would close a circle."""
    picks = [pick(name) for name in _CONCEPTS]
    return lists(dependents=picks[2 + len(str(material)) % 3 :], correlated=picks[:1])


def _student(scene: Scene, student: str) -> str:
    workspace, course = scene.course
    with workspace.reading() as db:
        return read_students(db, course).set_index("student").at[student, "key"]


def _train(scene: Scene, **choices: object) -> None:
    """As a job's process does, but in this one."""
    (workspace, course), key = scene.course, new_key()
    with workspace.writing() as db:
        jobs.record_job(db, key, course, jobs.TRAIN, choices, os.getpid())
    worker.work(workspace, key)
    if (job := jobs.list_jobs(workspace, course, jobs.TRAIN)[0]).status != jobs.DONE:
        raise UserError(job.outcome)


def _propose(scene: Scene) -> None:
    """A batch of edges counts as acknowledged once the proposer reports that it has gone on."""
    stored: list[Batch] = []

    class Counting(EndpointProposer):
        def propose(self, *arguments: Any, **options: Any) -> Iterator[Batch]:
            for batch in super().propose(*arguments, **options):
                yield batch
                stored.append(batch)

    def progress(step: Step) -> None:
        if stored:
            stored.clear()
            scene.acknowledge()

    propose_graph(*scene.course, Counting(EndpointSettings(scene.endpoint, "mock")), progress=progress)


def _rename(scene: Scene) -> None:
    key = scene.graph.concepts["key"].iloc[0]
    editing.edit_concepts(*scene.course, "Reviewer 1", {(key, "concept"): editing.Edit("A", "Adding")})


def _merge(scene: Scene) -> None:
    kept, merged = scene.graph.concepts["key"].iloc[-2:]
    editing.merge_concepts(*scene.course, "Reviewer 1", merged=merged, kept=kept)


SCENARIOS = (
    Scenario(
        "Import",
        [
            lambda at: add(at.workspace, quiz(14, day=22), quiz(3, 8, day=23), "student,name\ns0,Student 0"),
            lambda at: undo_import(*at.course, list_imports(*at.course)["key"].iloc[1]),
            lambda at: add(at.workspace, quiz(4), course="Other"),
        ],
    ),
    Scenario("Training", [lambda at: _train(at, seed=1), _train], is_job=True),
    Scenario("Proposing", [_propose]),
    Scenario(
        "Graph edits",
        [
            lambda at: reviewing.add_edge(*at.course, "Reviewer 1", "A", "B", PREREQUISITE),
            lambda at: reviewing.decide(*at.course, "Reviewer 2", list(at.graph.edges["key"]), ACCEPTED),
            _rename,
            _merge,
            lambda at: reviewing.undo(*at.course, "Reviewer 1", at.graph.actions["key"].iloc[0]),
        ],
    ),
    Scenario("Migration", [lambda at: at.workspace], start="format 1"),
    Scenario("Deleting a student", [lambda at: delete_student(*at.course, _student(at, LEAVER))]),
    Scenario("Backup", [lambda at: back_up(at.workspace, at.folder / NEW_BACKUP)]),
    Scenario(
        "Restore over a workspace",
        [lambda at: restore(at.folder / EARLIER_BACKUP, at.folder / "workspace", replace=True)],
    ),
    Scenario(
        "Restore into a new folder",
        [lambda at: restore(at.folder / EARLIER_BACKUP, at.folder / "workspace")],
        start="backup",
    ),
)
