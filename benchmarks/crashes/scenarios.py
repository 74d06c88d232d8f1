"""Every kind of write, on a small simulated course. Each step is one call that a page or a command makes."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from harness.mock_endpoint import lists, pick
from harness.own_models import LAST
from harness.quizzes import add, now, quiz
from ktmodels.access.roles import OWNER, TEACHER, Person
from ktmodels.data.form import ACCEPTED, CORRELATION, PREREQUISITE, REJECTED
from ktmodels.data.log import Reteaching
from ktmodels.data.matching.practice import PracticeQuiz
from ktmodels.data.readers import ReadOptions, Source, read_file
from ktmodels.data.saving import save_files
from ktmodels.errors import UserError
from ktmodels.graph.proposers import Batch, TagProposal
from ktmodels.graph.proposers.endpoint import EndpointProposer
from ktmodels.graph.proposers.levels import LevelProposal
from ktmodels.insights.research.replays import View
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.jobs import starting, worker
from ktmodels.jobs.proposing import propose_graph
from ktmodels.jobs.training import train_course
from ktmodels.llm.endpoint import EndpointSettings
from ktmodels.progress import Step
from ktmodels.services.account import Account
from ktmodels.services.curriculum import Review
from ktmodels.services.gateway import Gateway
from ktmodels.services.proposals import Address
from ktmodels.services.server import Server
from ktmodels.store import jobs
from ktmodels.store.catalogue import CATALOGUE, connected
from ktmodels.store.editing import Edit
from ktmodels.store.practice import save_quizzes
from ktmodels.store.proposals import save_proposed_levels
from ktmodels.store.results import save_results
from ktmodels.store.reviewing import StoredGraph
from ktmodels.store.run_rows import StoredRun
from ktmodels.store.studies import StoredStudy
from ktmodels.store.tags import forget_suggestions, save_suggestions
from ktmodels.store.workspace import Workspace, new_key
from ktmodels.training.studies.results import PREDICTIONS
from ktmodels.training.studies.study import Entry, Study

LEAVER, LEAVER_NAME = "student-to-delete", "Zyx Wvutsrq"
NEW_BACKUP, EARLIER_BACKUP, REPORT = "new.zip", "earlier.zip", "report.html"
_TEACHER, _NEW_ADDRESS = "teacher@example.org", "renamed@example.org"
_CONCEPTS = ("A", "B", "C", "D", "E")
_FORMATS = Path(__file__).parents[2] / "tests/store/formats"
_LETTERS = "Student ID,Date,Q1,Q2\nKey,,A,B\ns3,2026-03-09,A,{}\ns4,2026-03-09,C,B\ns5,2026-03-09,C,A"
_STUDY = Study((Entry("best-lr", "best-lr"),), seeds=(0, 1))


@dataclass(frozen=True)
class Scene:
    """`folder` holds `workspace` and any backups, and `scenes` what all share. Each property opens it afresh."""

    folder: Path
    scenes: Path
    endpoint: str
    acknowledge: Callable[[], object] = lambda: None

    @property
    def workspace(self) -> Workspace:
        return Workspace.open(self.folder / "workspace")

    @property
    def account(self) -> Account:
        return Account(self.workspace)

    @property
    def gateway(self) -> Gateway:
        return now(self.workspace)

    @property
    def course(self) -> tuple[Workspace, str]:
        return self.workspace, self.gateway.course.key

    @property
    def review(self) -> Review:
        return self.gateway.review("Reviewer 1")

    @property
    def graph(self) -> StoredGraph:
        return self.gateway.graph.read()

    @property
    def run(self) -> StoredRun:
        """The one that teachers don't see."""
        return next(run for run in self.gateway.runs.all() if run.report.model == "best-lr")

    @property
    def study(self) -> StoredStudy:
        return self.gateway.studies.all()[0]

    def student(self, student: str) -> str:
        return self.gateway.roster.set_index("id").at[student, "key"]

    def concept(self, name: str) -> str:
        return self.graph.concepts.set_index("concept").at[name, "key"]

    def edge(self, source: str, target: str) -> str:
        return self.graph.edges.set_index(["source", "target"])["key"].to_dict()[source, target]


@dataclass(frozen=True)
class Scenario:
    """A step takes effect whole or not at all, unless it is among the `resumable`.

    Those store their work in parts. They must leave a sound workspace, and reach the same end when done again.
    """

    name: str
    steps: Mapping[str, Callable[[Scene], object]]
    start: str = "course"
    resumable: tuple[str, ...] = ()
    # A job stores what it made and then its ending, so it can fail with its work done.
    is_job: bool = False


def set_scenes(folder: Path) -> None:
    """One folder for each `Scenario.start`."""
    scene = Scene(folder / "course", folder, "")
    concepts = "\n".join(["concept,domain", *(f"{name},{'XY'[name > 'C']}" for name in _CONCEPTS)])
    roster = f"student,name,class\ns3,Student 3,7A\n{LEAVER},{LEAVER_NAME},7A"
    first = quiz().replace("s1,", f"{LEAVER},")
    add(scene.workspace, first, concepts, roster, "source,target,status\nA,C,proposed\nB,C,proposed")
    train_course(*scene.course)
    train_course(*scene.course, model="best-lr")
    scene.account.back_up(scene.folder / EARLIER_BACKUP)
    add(scene.workspace, quiz(day=8).replace("s1,", f"{LEAVER},"), name=f"Week 2 with {LEAVER_NAME}.csv")
    add(scene.workspace, _LETTERS.format("C"), name="letters.csv")
    scene.gateway.students.merge(merged=scene.student("s2"), kept=scene.student(LEAVER))
    (scene.folder / REPORT).write_bytes(b"last week's" * 1000)
    (folder / "backup").mkdir()
    shutil.copy(scene.folder / EARLIER_BACKUP, folder / "backup")
    (folder / "nothing").mkdir()
    (folder / "own.py").write_text(LAST, "utf-8")
    for number in (1, 4):
        shutil.unpack_archive(_FORMATS / f"{number}.zip", folder / f"format {number}")
    with connected(folder / "format 1/workspace" / CATALOGUE) as db:
        db.execute("UPDATE runs SET report = json_set(report, '$.default_settings', json('true'))")
        db.commit()


def mock_reply(material: dict) -> dict:
    """Edges that depend on the question asked, some of which would close a circle."""
    picks = [pick(name) for name in _CONCEPTS]
    return lists(dependents=picks[2 + len(str(material)) % 3 :], correlated=picks[:1])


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


def _refused_import(scene: Scene) -> None:
    with suppress(UserError), Account.leaving_no_empty_workspace(str(scene.folder / "workspace")):
        add(scene.workspace, quiz(), zone="Nowhere")


def _import_with_layout(scene: Scene) -> None:
    sheet = Source("sheet.csv", b"ID,Date,Q1,Oral\ns0,2026-03-10,1,0\ns3,2026-03-10,0,1")
    scene.account.import_files("Maths", [read_file(sheet, ReadOptions(layout={"Oral": "question"}))])


def _import_for_a_class(scene: Scene) -> None:
    viewer = _signed_in(scene)[TEACHER].viewer
    add(scene.workspace, "student,question,correct,timestamp\ns3,q0,1,2026-03-12", viewer=viewer)


def _signed_in(scene: Scene, email: str = _TEACHER, account: str = "1", at: int = 1) -> dict[str, Account]:
    return Server(scene.workspace).accounts(Person(email, "Teacher", "example.org", account, at))


def _import_predictions(scene: Scene) -> None:
    table = scene.gateway.studies.results(scene.study)[PREDICTIONS].drop_duplicates(["student", "step"])
    file = table[["student", "step", "question"]].assign(p=0.5).to_csv(index=False).encode()
    scene.gateway.studies.import_predictions(scene.study, "Elsewhere", [Source("elsewhere.csv", file)])


def _store_analysis(scene: Scene) -> None:
    table = pd.DataFrame({"student": scene.gateway.roster["key"].repeat(500), "value": 0.5})
    save_results(scene.workspace, scene.gateway.course, scene.run, "gates", {"one": table, "other": table})


def _load_run(scene: Scene) -> None:
    later = now(scene.workspace, "Maths next year")
    later.runs.upload(scene.gateway.runs.download(scene.run))


def _queue(scene: Scene) -> None:
    workspace, course = scene.course
    with workspace.writing() as db:
        starting.queue_job(db, course, jobs.TRAIN, seed=2)
    starting.resume_queue(workspace)


def _restore(scene: Scene, **choices: Any) -> None:
    Account(Workspace.at(scene.folder / "workspace")).restore(scene.folder / EARLIER_BACKUP, **choices)


def _levels(scene: Scene) -> None:
    levels = [LevelProposal(name, 2, 0.8, "A reason.") for name in _CONCEPTS]
    save_proposed_levels(*scene.course, levels, model="mock")


def _votes(scene: Scene) -> None:
    votes = pd.DataFrame({"vote": REJECTED, "note": "No."}, [scene.edge("A", "C"), scene.edge("B", "C")])
    scene.gateway.review("Reviewer 2").cast_votes(votes)


SCENARIOS = (
    Scenario(
        "Imports",
        {
            "several files": lambda at: add(
                at.workspace, quiz(14, day=22), quiz(3, 8, day=23), "student,name\ns0,Student 0"
            ),
            "undo": lambda at: at.gateway.imports.undo(at.gateway.imports.all()["key"].iloc[1]),
            "new course": lambda at: add(at.workspace, quiz(4), course="Other"),
            "copy a graph": lambda at: now(at.workspace, "Other").imports.copy_graph(at.course[1]),
        },
    ),
    Scenario(
        "A new workspace",
        {
            "first import": lambda at: add(at.workspace, quiz()),
            "sample": lambda at: Server(at.workspace).install_sample_once(),
        },
        start="nothing",
        resumable=("sample",),
    ),
    Scenario("A refused first import", {"clear up": _refused_import}, start="nothing"),
    Scenario(
        "Regrades, layouts and banks",
        {
            "regrade": lambda at: add(
                at.workspace, _LETTERS.format("B"), name="letters.csv", repeats="regrade"
            ),
            "excuse": lambda at: add(
                at.workspace, _LETTERS.format("excused"), name="letters.csv", repeats="regrade"
            ),
            "layout": _import_with_layout,
            "bank": lambda at: add(
                at.workspace, "::Q1::Half of 4? {=2 ~3}\n\n::Q2::3 is odd. {T}", name="letters.gift"
            ),
        },
    ),
    Scenario(
        "Keys and corrections",
        {
            "key": lambda at: at.gateway.marking.change_key("letters / Q1", "C"),
            "correction": lambda at: at.gateway.marking.correct(at.student("s0"), "q0", 0.5),
            "misconception": lambda at: at.gateway.marking.name_misconception("letters / Q2", "A", "A slip"),
            "undo": lambda at: at.gateway.marking.undo(at.gateway.marking.changes()["key"].iloc[0]),
        },
    ),
    Scenario(
        "Reteaching, time zone, levels and practice",
        {
            "reteach": lambda at: at.gateway.reteaching.add(
                Reteaching("A", date(2026, 3, 5), class_name="7A")
            ),
            "remove": lambda at: at.gateway.reteaching.remove(at.gateway.reteaching.all()["key"].iloc[0]),
            "zone": lambda at: at.gateway.settings.choose_zone("Australia/Sydney"),
            "levels": lambda at: at.gateway.teaching.save_thresholds(Thresholds(shaky=40)),
            "exclude": lambda at: at.gateway.planning.exclude_questions(["q1"]),
            "wishes": lambda at: at.gateway.planning.save_wishes(steps=5),
            "pin": lambda at: at.gateway.planning.change_list("pinned", ["q2"]),
            "quiz": lambda at: save_quizzes(
                *at.course, {PracticeQuiz("BCDFGH", ("q2", "q0")): at.gateway.roster["key"]}
            ),
        },
    ),
    Scenario(
        "Students",
        {
            "one's own file": lambda at: add(
                at.workspace, "ID,Date,Q1,Q2\ns6,2026-03-11,1,0", name="Resit of Orla Quint.csv"
            ),
            "name": lambda at: at.gateway.students.edit({(at.student("s6"), "name"): "Orla Quint"}),
            "class": lambda at: at.gateway.students.edit({(at.student("s6"), "class"): "7B"}),
            "merge": lambda at: at.gateway.students.merge(merged=at.student("s7"), kept=at.student("s8")),
            "part": lambda at: at.gateway.students.undo_merge(
                at.gateway.students.merges().set_index("merged").at["s7", "key"]
            ),
        },
    ),
    Scenario(
        "Tags and concepts",
        {
            "tag": lambda at: at.gateway.tags.save({"q0": Edit("A", "C|New")}),
            "suggest": lambda at: save_suggestions(
                *at.course,
                [
                    TagProposal(f"letters / Q{number}", name, 0.7, "Alike.")
                    for number in (1, 2)
                    for name in "DF"
                ],
                model="mock",
            ),
            "forget": lambda at: forget_suggestions(*at.course, ["letters / Q2"]),
            "accept": lambda at: at.gateway.tags.accept({"letters / Q1": "F"}),
            "paste": lambda at: at.gateway.tags.add_concepts("Ratio: comparing\nArea"),
            "add": lambda at: at.review.add_concepts(["Angles", "Mistyped"], "Y"),
            "rename": lambda at: at.review.edit_concepts({(at.concept("A"), "concept"): Edit("A", "Adding")}),
            "merge": lambda at: at.review.merge_concepts(merged=at.concept("B"), kept=at.concept("D")),
            "delete": lambda at: at.review.delete_concept(at.concept("C")),
        },
    ),
    Scenario(
        "Graph edits",
        {
            "draw": lambda at: at.review.add_edge("A", "B", PREREQUISITE),
            "relate": lambda at: at.review.add_edge("D", "E", CORRELATION),
            "decide": lambda at: at.review.decide(list(at.graph.edges["key"]), ACCEPTED),
            "vote": _votes,
            "settle": lambda at: at.review.settle_dispute(at.edge("A", "C"), ACCEPTED),
            "reverse": lambda at: at.review.reverse_edge(at.edge("A", "B")),
            "undo": lambda at: at.review.undo(at.graph.actions["key"].iloc[0]),
            "propose levels": _levels,
            "decide levels": lambda at: at.review.decide_levels(
                {at.concept("A"): 1, at.concept("B"): None}, at.gateway.graph.concept_levels()
            ),
            "rate": lambda at: at.review.rate_model("mock", rationality=4, consistency=3),
        },
    ),
    Scenario(
        "Proposing",
        {
            "address": lambda at: at.gateway.proposals.save_address(Address(at.endpoint, "mock")),
            "propose": _propose,
        },
    ),
    Scenario(
        "Training and jobs",
        {
            "train": lambda at: _train(at, seed=1),
            "refresh": _train,
            "start": lambda at: at.gateway.runs.train("bkt", {}),
            "cancel": lambda at: at.gateway.jobs.cancel(at.gateway.jobs.all(jobs.TRAIN)[0]),
            "dismiss": lambda at: at.gateway.jobs.dismiss(at.gateway.jobs.all(jobs.TRAIN)[1]),
            "queue": _queue,
        },
        is_job=True,
    ),
    Scenario(
        "Runs, analyses and cases",
        {
            "name": lambda at: at.gateway.runs.rename(at.run, "Baseline"),
            "publish": lambda at: at.gateway.runs.publish(at.gateway.runs.published()),
            "draft": lambda at: at.gateway.runs.save_draft("train", {"seed": 3}),
            "analysis": _store_analysis,
            "case": lambda at: at.gateway.cases.save(at.run, "s0", View.around(3), "A note."),
            "delete a case": lambda at: at.gateway.cases.delete(at.gateway.cases.all()["key"].iloc[0]),
            "delete": lambda at: at.gateway.runs.delete(at.run),
        },
    ),
    Scenario(
        "Studies",
        {
            "run": lambda at: at.gateway.studies.run_now(_STUDY),
            "import": _import_predictions,
            "remove": lambda at: at.gateway.studies.remove_predictions(at.study, "Elsewhere"),
            "name": lambda at: at.gateway.studies.rename(at.study, "Two seeds"),
            "delete": lambda at: at.gateway.studies.delete(at.study),
        },
        resumable=("run",),
    ),
    Scenario(
        "Next year, loaded runs and added models",
        {
            "next year": lambda at: at.gateway.next_year.start("Maths next year"),
            "load": _load_run,
            "add": lambda at: at.account.add_model(f"{at.scenes / 'own.py'}:LastResult"),
            "remove": lambda at: at.account.remove_model(*at.account.added_models()),
        },
    ),
    Scenario(
        "Roles",
        {
            "owners": lambda at: at.account.grant(["one@example.org", "other@example.org"], OWNER),
            "teacher": lambda at: at.account.grant([_TEACHER], TEACHER, at.course[1], ["7A"]),
            "first sign-in": _signed_in,
            "a class's file": _import_for_a_class,
            "new address": lambda at: _signed_in(at, _NEW_ADDRESS, at=2),
            "rebind": lambda at: at.account.rebind(_NEW_ADDRESS),
            "hand over": lambda at: at.account.hand_over(_NEW_ADDRESS),
            "revoke": lambda at: at.account.revoke("other@example.org"),
            "revoke on the page": lambda at: at.account.revoke_grants(list(at.account.grants()["grant"])),
            "sign out": lambda at: Server(at.workspace).record_sign_out(b"cookie"),
        },
    ),
    Scenario(
        "Upgrading format 1",
        {"open": lambda at: at.workspace, "replace its run": lambda at: at.gateway.runs.replace_old()},
        start="format 1",
        resumable=("replace its run",),
    ),
    Scenario("Upgrading format 4", {"open": lambda at: at.workspace}, start="format 4"),
    Scenario("Deleting a student", {"delete": lambda at: at.gateway.students.delete(at.student(LEAVER))}),
    Scenario(
        "Restoring after a deletion, and deleting a course",
        {
            "delete": lambda at: at.gateway.students.delete(at.student(LEAVER)),
            "restore": lambda at: _restore(at, replace=True, discard=True),
            "delete the course": lambda at: at.gateway.settings.delete_course(),
        },
    ),
    Scenario(
        "Backup, and a command's file",
        {
            "backup": lambda at: at.account.back_up(at.folder / NEW_BACKUP),
            "report": lambda at: save_files({at.folder / REPORT: b"this week's" * 1000}),
        },
    ),
    Scenario("Restore over a workspace", {"restore": lambda at: _restore(at, replace=True)}),
    Scenario("Restore into a new folder", {"restore": _restore}, start="backup"),
)
