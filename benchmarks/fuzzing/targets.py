"""Each kind of file that users bring: its seeds, and the calls that a page or a command makes with one."""

import io
import os
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from click.testing import CliRunner
from sqlite_utils import Database

from harness.files import as_zip
from harness.public_files import lt_mkt_files
from harness.quizzes import add, now, quiz
from ktmodels.caches import forget_cached_data
from ktmodels.cli import main
from ktmodels.data import readers
from ktmodels.data.banks.pasted import read_pasted_concepts, read_pasted_questions
from ktmodels.data.readers import CHOICES, FIELDS, Picture, Reading, ReadOptions, Source, parts
from ktmodels.data.readers.course import log_of
from ktmodels.data.spreadsheet import to_csv
from ktmodels.errors import AmbiguityError, UserError
from ktmodels.graph.files.graphml import to_graphml
from ktmodels.insights.research import gates, load_estimate
from ktmodels.insights.research.cases import View, found_cases
from ktmodels.insights.research.runs import score_table
from ktmodels.insights.teaching.overview import describe_answers
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.abilities.hierarchy import LearnsHierarchy
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.plots.hierarchy import disk_figure
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.services.gateway import Gateway
from ktmodels.store import jobs
from ktmodels.store.backup import back_up
from ktmodels.store.checksums import CHECKSUMS
from ktmodels.store.erasing import delete_student
from ktmodels.store.files import stored_files
from ktmodels.store.run_rows import StoredRun
from ktmodels.store.runs import delete_run
from ktmodels.store.undoing import undo_import
from ktmodels.store.workspace import Workspace
from ktmodels.training.checks.courses import course
from ktmodels.training.run import Run
from ktmodels.training.studies.folds import plan_folds, scored_answers
from ktmodels.training.studies.imported import read_predictions
from ktmodels.training.studies.pykt import write_pykt
from ktmodels.training.studies.results import about, conclusion, readable_scores
from ktmodels.training.studies.study import Entry, Study
from ktmodels.training.studies.study_file import parse_study, to_toml

Result = TypeVar("Result")

_CHECKOUT = Path(__file__).parents[2]
_IMPORTED, _TRAINED, _PICTURED, _RESTORED = 0.12, 0.25, 0.15, 0.5
_LOG = course(12)
_STUDY = Study((Entry("best-lr", "best-lr"),), shares=(2, 1, 1))
_STUDY_FILES = (
    'models = ["lens", "best-lr"]\nsplit = "time"\ncut = 2026-01-03\nahead = 2',
    '{"models": ["bkt"], "shares": [8, 1, 1], "hide_concepts": 0.25, "split_seed": 3, "test_domains": ["Maths"]}',
    'name = "Tuning"\nseeds = [0, 1]\nsplit = "folds"\nfolds = 3\nreference = "tuned"\nhide_concepts = ["A"]\n'
    '[[models]]\nmodel = "best-lr"\nlabel = "tuned"\ntrials = 2\n'
    "search = { penalty = { low = 0.01, high = 100, log = true } }\n"
    '[[models]]\nmodel = "lens"\nsettings = { predictor = "filter" }\ngraph = "none"',
)
# {0} is the course, and {1} a folder.
_COMMANDS = [
    *(
        ("export", "{0}", table)
        for table in (
            "mastery",
            "levels",
            "alerts",
            "history",
            "questions",
            "options",
            "edges",
            "votes",
            "graphml",
            "load",
        )
    ),
    ("runs", "list", "{0}"),
    ("studies", "list", "{0}"),
    ("report", "{0}", "--out={1}/report.html"),
    ("practice", "{0}", "--out={1}/practice.html"),
    ("plan", "{0}", "s0"),
    ("train", "{0}"),
    ("next-year", "{0}", "Next"),
]
_COMMANDS_TRIED = 2
_ANALYSED = {"lt-mkt": "cases", "cahf-lg": "gates", "dkt-cle": "load_estimate", "l-hakt": ""}
_PASTES = (
    "Quiz 3\n1. What is 1/2 + 1/4?\nA) 2/6\n*B) 3/4\n\n2) Solve 2x = 10.\na. 5 b. 20\nAnswer: A\nQ3: List:\n1. a\n2. b",
    "Name a prime.\n(a) 4 (b) 5\nKey = b\n\nWhat is half of 14?\nAnswer: 7",
    "- Fractions: parts of a whole\n2. Ratio\tcomparing\n• Area – of shapes",
    "Fractions, Ratio (simple, compound); Area",
)


@dataclass(frozen=True)
class Target:
    """`feed` returns a few words on what it read. `share` is its part of the time."""

    seeds: list[Source]
    feed: Callable[[Source, Random], str]
    share: float
    is_repacked: bool = True


class Targets:
    """`folder` is for scratch, and `seed_folders` have files that a user might upload."""

    def __init__(self, folder: Path, seed_folders: Sequence[Path]) -> None:
        self._folder, backups, runs = folder, list[bytes](), list[Source]()
        Workspace.open(folder / "empty")
        for fixture in sorted((_CHECKOUT / "tests/store/formats").glob("*.zip")):
            shutil.unpack_archive(fixture, folder / fixture.stem)
            workspace = Workspace(folder / fixture.stem / "workspace")
            runs += map(Source.from_path, sorted(workspace.folder.glob("runs/*.zip")))
            backups.append(_as_released(workspace))
        gateway = now(Workspace.open(workspace.folder))
        self._log = gateway.log
        self._with_network = _backups_with_networks(workspace)
        backups += 3 * [_backup_in_use(workspace)] + [*self._with_network.values()]
        networks = [Source(name, _members(each)[name]) for name, each in self._with_network.items()]
        uploads = [*_files_in(seed_folders), *_exports(gateway), Source("lt.zip", as_zip(lt_mkt_files()))]
        self._by_format: dict[str, list[Source]] = {}
        for source in uploads:
            with suppress(UserError):
                reading = _settled(source, ReadOptions(), None, Random(0))
                self._by_format.setdefault(f"{reading.format} ({reading.table})", []).append(source)
        self.by_name = {
            # Formats share the time more evenly than their seeds would.
            **{
                name: Target(seeds, self._upload, min(len(seeds), 200) ** 0.5)
                for name, seeds in sorted(self._by_format.items())
            },
            "Pasted text": Target([Source("text", text.encode()) for text in _PASTES], _paste, 1, False),
            "Study file": Target([Source("study", text.encode()) for text in _STUDY_FILES], _study, 3, False),
            "Imported predictions": Target(list(_prediction_files()), _predictions, 5),
            "Run file": Target(runs, self._run, 20, False),
            "Network in a backup": Target(networks, self._network, 20, False),
            "Backup": Target([Source("backup.zip", each) for each in backups], self._restore, 40, False),
        }
        self.wanted = list(self.by_name)
        self.imports = self.trainings = 0

    def warm_up(self) -> None:
        """Import and compile what the inputs will need, so that it does not count against their time."""
        for source in self.by_name["Run file"].seeds if "Run file" in self.wanted else ():
            self._run(source, Random(0))
        for source in self.by_name["Network in a backup"].seeds:
            self._network(source, Random(0))
        with self._workspace() as workspace:
            add(workspace, quiz(30), quiz(30, day=9))
            now(workspace).runs.refresh_now()
            for words in _COMMANDS:
                _command(workspace, *(word.format("Maths", workspace.folder.parent) for word in words))

    def _upload(self, source: Source, chance: Random) -> str:
        options, table = _options(chance)
        if chance.random() < _PICTURED:
            _picture(source, options, table)
        reading = _settled(source, options, table, chance)
        if (answers := reading.answers) is not None and len(answers):
            describe_answers(answers)
            assert answers["correct"].isin([0, 1]).all(), "A result is neither right nor wrong"
            assert (answers[["student", "question"]].fillna("") != "").all(axis=None), "An id is empty"
            assert not np.isinf(answers.select_dtypes("float")).any(axis=None), "A number is infinite"
            if chance.random() < _IMPORTED:
                log_of([reading])
        if chance.random() < _IMPORTED:
            self._import(reading, chance)
        return " ".join([reading.format, *reading.notes[-1:], *reading.skipped["reason"][:1]])

    def _import(self, reading: Reading, chance: Random) -> None:
        """Into a new course, or one that has another file: mostly of the same format, as in a teacher's week."""
        self.imports += 1
        with self._workspace() as workspace:
            account = Account(workspace)
            alike = self._by_format.get(f"{reading.format} ({reading.table})")
            if chance.random() < 0.7:
                seeds = (
                    alike if alike and chance.random() < 0.6 else chance.choice([*self._by_format.values()])
                )
                with suppress(UserError):
                    _imported(account, _settled(chance.choice(seeds), ReadOptions(), None, chance), chance)
            gateway = _imported(account, reading, chance)
            for table in (gateway.answers(), gateway.log.questions, gateway.roster):
                to_csv(table)
            graph = gateway.graph.read()
            to_graphml(graph.concepts, graph.exported_edges)
            if len(gateway.log.answers) and chance.random() < _TRAINED:
                self.trainings += 1
                run = gateway.runs.refresh_now()
                teaching = now(workspace).teaching
                for part in teaching.mastery_parts(run, None, None):
                    assert part.query("answers > 0")["mastery"].between(0, 1).all(), "Mastery is not a share"
                list(teaching.alert_parts(run, None, None))
            elif len(imports := gateway.imports.all()):
                undo_import(workspace, gateway.course.key, chance.choice(list(imports["key"])))
                now(workspace).answers()
            if chance.random() < _RESTORED:
                back_up(workspace, file := workspace.folder.with_name("backup.zip"))
                restored = Account(Workspace(file.with_name("new"))).restore(file, skip_damaged=True)
                assert not restored.damage, "A sound backup is taken for damaged"

    def _run(self, source: Source, chance: Random) -> str:
        """As in Python, where nothing tries a run before it is used."""
        run, log = Run.from_bytes(source.content), self._log
        score_table(run.report)
        assert run.predict(log)["p"].between(0, 1).all(), "A chance is not from 0 to 1"
        roster, student = run.roster(log), log.students[0]
        roster.chances(student)
        if isinstance(run.model, TracesMastery):
            mastery = run.mastery(log).query("answers > 0")["mastery"]
            assert mastery.between(0, 1).all(), "Mastery is not a share"
            run.history(log)
            roster.mastery(student)
        run.to_bytes()
        return run.report.model

    def _network(self, source: Source, chance: Random) -> str:
        """Mostly as in an earlier release's backup, where no checksum gives it away."""
        members = _members(self._with_network[source.name]) | {source.name: source.content}
        if chance.random() < 0.9:
            del members[CHECKSUMS]
        return self._restore(Source("backup.zip", as_zip(members)), chance, commands_tried=0)

    def _restore(self, source: Source, chance: Random, commands_tried: int = _COMMANDS_TRIED) -> str:
        """What is restored must open, and may refuse only what is asked of it next."""
        with self._workspace() as workspace:
            (file := workspace.folder.with_name("backup.zip")).write_bytes(source.content)
            account = Account(workspace)
            done = account.restore(file, skip_damaged=chance.random() < 0.7)
            account.grants()
            for each in account.courses():
                assert not _command(workspace, "export", "--", each.name, "answers"), "A course does not open"
                for words in chance.sample(_COMMANDS, commands_tried):
                    _command(workspace, *(word.format(each.name, workspace.folder.parent) for word in words))
                _research(account.open(each))
                with suppress(UserError):
                    _change(workspace, account.open(each), chance)
            back_up(workspace, file, overwrite=True)
        return " ".join(["Restored", *done.damage])

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            try:
                yield Workspace(Path(shutil.copytree(self._folder / "empty", Path(folder, "workspace"))))
            finally:
                forget_cached_data()


def _members(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _as_released(workspace: Workspace) -> bytes:
    """A backup in its own format, without checksums. Its networks would each be tried, and take all the time."""
    with closing(sqlite3.connect(workspace.catalogue)) as stored, closing(sqlite3.connect(":memory:")) as db:
        stored.backup(db)
        db.execute("DELETE FROM runs WHERE json_extract(report, '$.model') NOT IN ('lens', 'bkt')")
        db.commit()
        catalogue, names = db.serialize(), stored_files(Database(db))
    return as_zip(
        {workspace.catalogue.name: catalogue}
        | {name: (workspace.folder / name).read_bytes() for name in names}
    )


def _backups_with_networks(workspace: Workspace) -> dict[str, bytes]:
    """By the name of its file, a backup with one network and that one's analysis."""
    backups = {}
    for model, analysis in _ANALYSED.items():
        own = Workspace(Path(shutil.copytree(workspace.folder, workspace.folder.with_name(model))))
        run = (gateway := now(own)).runs.choose(model)
        for other in gateway.runs.all():
            if other not in (run, gateway.runs.published()):
                delete_run(own, other)
        if analysis:
            gateway.runs.analyse_now(run, analysis)
        back_up(own, file := workspace.folder.with_name(f"{model}.zip"))
        backups[f"runs/{run.key}.zip"] = file.read_bytes()
    return backups


def _research(gateway: Gateway) -> None:
    """What the research pages ask of each study, and of each network and its analysis."""
    for stored in gateway.studies.all():
        with suppress(UserError):
            results = gateway.studies.results(stored)
            _ = conclusion(results), readable_scores(results), about(results)
    for run in gateway.runs.all() if len(gateway.log.answers) else ():
        with suppress(UserError):
            _study_run(gateway, run, gateway.log.students[0])


def _study_run(gateway: Gateway, run: StoredRun, student: str) -> None:
    if run.report.model not in _ANALYSED:
        return
    if (analysis := _ANALYSED[run.report.model]) and not gateway.results(run, analysis):
        gateway.runs.analyse_now(run, analysis)
    tables = gateway.results(run, analysis)
    if run.offers(TracesMastery):
        gateway.mastery(run)
        gateway.history(run)
    if run.offers(AttendsToEdges):
        found_cases(gateway.model(run, Model), tables, gateway.graph.read().edges)
        gateway.cases.what_if(run, student, replace(View(1, 1, 1), flipped=[1])).table()
    if run.offers(WeighsModalities):
        _ = gates.basis_sentence(tables), gates.exported(tables)
    if run.offers(EstimatesLoad):
        load_estimate.source_note(load_estimate.scale_of(tables))
        load_estimate.stretches(load_estimate.over_time(tables["answers"], gateway.log_of(student)))
    if run.offers(LearnsHierarchy):
        places = gateway.model(run, LearnsHierarchy).hierarchy().places
        disk_figure(places, gateway.graph.read().edges, curved=True, names=True)


def _backup_in_use(workspace: Workspace) -> bytes:
    """With what the stored formats lack: a run that teachers see, a saved case, a job and a teacher's wishes."""
    gateway = now(workspace)
    for other in gateway.runs.all():
        delete_run(workspace, other)
    gateway.cases.save(gateway.runs.train_now(), gateway.log.students[0], View.around(1), "A note.")
    gateway.planning.save_wishes(steps=4)
    with workspace.writing() as db:
        jobs.record_job(db, "0" * 16, gateway.course.key, jobs.TRAIN, {"model": "bkt"}, os.getpid())
    back_up(workspace, file := workspace.folder.with_name("in use.zip"))
    return file.read_bytes()


def _command(workspace: Workspace, *words: str) -> int:
    """Its exit status. An exception is passed on."""
    return (
        CliRunner()
        .invoke(main, ["--workspace", str(workspace.folder), *words], catch_exceptions=False)
        .exit_code
    )


def _change(workspace: Workspace, gateway: Gateway, chance: Random) -> None:
    """Through the store, since the services would start jobs."""
    key, students, imports = gateway.course.key, gateway.roster["key"], gateway.imports.all()["key"]
    if (way := chance.randrange(3)) == 0 and len(students):
        delete_student(workspace, key, chance.choice(list(students)))
    elif way == 1 and len(imports):
        undo_import(workspace, key, chance.choice(list(imports)))
    else:
        add(workspace, quiz(day=12), course=gateway.course.name)


def _files_in(folders: Sequence[Path]) -> Iterator[Source]:
    paths = (path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file())
    return (Source.from_path(path) for path in paths if not path.name.startswith(("expected", "README")))


def _exports(gateway: Gateway) -> Iterator[Source]:
    graph = gateway.graph.read()
    tables = {
        "answers": gateway.answers(),
        "questions": gateway.log.questions,
        "concepts": gateway.log.concepts,
        "edges": graph.exported_edges,
    }
    yield from (Source(f"{name}.csv", _csv(table)) for name, table in tables.items())
    yield Source("graph.graphml", to_graphml(graph.concepts, graph.exported_edges))


def _csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False).encode()


def _options(chance: Random) -> tuple[ReadOptions, str | None]:
    """Mostly none. Else one that a user could choose under “Read it differently”."""
    option = chance.choice(list(CHOICES))
    place = chance.choice(["1", "2", "3", "A", "B", "C", "B:D", "2:4"])
    choices: list[dict[str, Any]] = [
        {option: chance.choice(CHOICES[option])},
        {"format": "teacher-sheet"},
        {"layout": {place: chance.choice(parts.PARTS)}},
        {"max_score": chance.choice([0.5, 5])},
        *[{}] * 12,
    ]
    return ReadOptions(**chance.choice(choices)), chance.choice([*[None] * 40, *FIELDS])


def _settled(source: Source, options: ReadOptions, table: str | None, chance: Random) -> Reading:
    return _replying(lambda **replies: read_upload(source, replace(options, **replies), table=table), chance)


def _imported(account: Account, reading: Reading, chance: Random) -> Gateway:
    def store(**replies: Any) -> Gateway:
        return account.open(account.import_files("Maths", [reading], refresh=False, **replies)[0])

    return _replying(store, chance)


def _replying(call: Callable[..., Result], chance: Random) -> Result:
    """Each question gets one of its choices, once."""
    replies: dict[str, Any] = {}
    while True:
        try:
            return call(**replies)
        except AmbiguityError as question:
            if question.option in replies or not (question.choices or question.option == "max_score"):
                raise
            replies[question.option] = chance.choice(list(question.choices) or [10.0])


def _picture(source: Source, options: ReadOptions, table: str | None) -> None:
    """As the Data page shows a sheet, whether or not it can be read."""
    try:
        sheet = readers.read_sheet(source)
    except UserError:
        return
    readers.guess_mapping(sheet, readers.guess_table(sheet))
    with suppress(UserError):
        readers.read_pairs(source)
    if readers.is_laid_out(sheet, options, table):
        with suppress(UserError):
            Picture.of_layout(sheet, options).without_students()
    else:
        Picture.of_reading(sheet, None).without_students()


def _paste(source: Source, chance: Random) -> str:
    read = chance.choice([read_pasted_questions, read_pasted_concepts])
    read(source.content.decode(errors="replace"))
    return "Pasted"


def _study(source: Source, chance: Random) -> str:
    study = parse_study(source.content)
    parse_study(to_toml(study).encode())
    with suppress(UserError):  # It need not suit this course.
        plan_folds(study, _LOG)
    return study.split


def _prediction_files() -> Iterator[Source]:
    scored = scored_answers(_LOG, plan_folds(_STUDY, _LOG).roles)
    yield Source("predictions.csv", _csv(scored.assign(p=0.25)))
    yield Source("seeds.csv", _csv(pd.concat(scored.assign(p=seed / 4, seed=seed) for seed in (1, 2))))
    write_pykt(packed := io.BytesIO(), _STUDY, _LOG)
    with zipfile.ZipFile(packed) as archive:
        rows = pd.read_csv(archive.open("fold1/test_window_sequences.csv"), dtype="str")
    lines = []
    for cells in rows[["concepts", "responses"]].to_numpy():
        skills, results = ([int(value) for value in cell.split(",") if value != "-1"] for cell in cells)
        lines.append(str([skills[:-1], results[:-1], skills[1:], results[1:], [0.5] * len(skills[1:]), 0.5]))
    yield Source("test_window_predictions.txt", "\n".join(lines).encode())


def _predictions(source: Source, chance: Random) -> str:
    return str(read_predictions(_STUDY, _LOG, [source]).shape)
