"""Every command, public library call and page, as a piece of work on a course; and why the rest are not timed."""

import runpy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import pandas as pd
import streamlit as st
from streamlit.testing.v1 import AppTest

import ktmodels
from benchmarks.shapes.courses import CLASS_SIZE, FIRST_CLASS, FIRST_STUDENT, Course
from components.server import start
from components.shell import navigation, selection, viewing
from components.widgets import analysis
from ktmodels.cli import main
from ktmodels.data.simulator import SimulationSettings
from ktmodels.locations import APP_FOLDER
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.models.settings import parse_settings
from ktmodels.progress import silent
from ktmodels.services.account import Account
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredRun

NAME, _SHOWN = "shape", "benchmarked page"
IMPORT, TRAIN, STUDY = "import", "train", "study"

# Each step has a label, which may be empty. Only calling it is timed.
Steps = Iterator[tuple[str, Callable[[], object]]]


@dataclass(frozen=True)
class Work:
    """
    covers: the commands, public names or page that it times.
    after: the work whose workspace it starts from. Without any, that is empty.
    not_on: why it is left out on a shape, by the shape's name.
    """

    name: str
    covers: tuple[str, ...]
    steps: Callable[[Course], Steps]
    after: str | None = TRAIN
    not_on: Mapping[str, str] = field(default_factory=dict)


def _run(*words: object) -> None:
    main.main(list(map(str, words)), standalone_mode=False)


def _command(
    command: str, *words: str | Callable[[Course], list[object]], name: str = "", **options: Any
) -> Work:
    """Each of `words` gives some for a course, or is a text in which {course} is that course."""

    def steps(course: Course) -> Steps:
        given = ([word.format(course=course)] if isinstance(word, str) else word(course) for word in words)
        yield "", partial(_run, *command.split(), *(word for some in given for word in some))

    return Work(name or command, (command,), steps, **options)


def _export(table: str, *words: str, **options: Any) -> Work:
    work = _command("export", NAME, table, *words, name=" ".join(["export", table, *words[:1]]), **options)
    return replace(work, covers=(f"export {table}",))


def _all_files(course: Course) -> list[object]:
    return [*course.answer_files, *(f"--{table}={file}" for table, file in course.other_files.items())]


def _quick_settings(model: str) -> dict[str, object]:
    """A network is small and has one epoch, since the number of epochs has nothing to do with the shape."""
    kind = model_class(model)
    return {**kind.quick_settings, "epochs": 1} if kind.uses_device else {}


def _training(model: str) -> Work:
    def quickly(_: Course) -> list[object]:
        return [f"--set={name}={value}" for name, value in _quick_settings(model).items()]

    return _command("train", NAME, f"--model={model}", "--device=cpu", quickly, name=f"train {model}")


def _trained(model: str) -> str:
    return TRAIN if model == "lens" else f"train {model}"


def _predicting(model: str) -> Work:
    words = NAME, "{course.folder}/open.csv", f"--model={model}"
    return _command("predict", *words, name=f"predict {model}", after=_trained(model))


def _fitting(model: str) -> Work:
    """A model alone, and only once: on a small course, `train` fits it six times. Other models time the commands."""

    def steps(course: Course) -> Steps:
        tables: dict[str, Any] = course.other_files
        log = ktmodels.read_log(course.folder / "answers.csv", **tables)
        validation = log.students[::5]
        training = log.of_students(log.students.difference(validation))
        kind = model_class(model)
        fitted = kind(parse_settings(kind, _quick_settings(model)))
        yield "fit", partial(fitted.fit, training, log.of_students(validation))
        yield "predict", partial(fitted.predict, log)

    not_on = _LIKE_WIDE | (_ALL_STATES if model in ("gkt", "lpkt") else {})
    return Work(f"model {model}", (), steps, None, not_on)


def _backup_and_restore(course: Course) -> Steps:
    file = course.folder / "backup.zip"
    yield "", partial(_run, "backup", file)
    yield "restore", partial(_run, "restore", file, "--replace", "--discard")


def _opened() -> Gateway:
    account = Account.at_the_machine()
    return account.open(account.find(NAME))


def _keeping(kind: str, after: str) -> Work:
    """Listing, naming and deleting the latest of the "runs" or "studies"."""
    commands = [f"{kind} {verb}" for verb in ("list", "name", "delete")]

    def steps(_: Course) -> Steps:
        key = getattr(_opened(), kind).all()[0].key
        for command, words in zip(commands, ([], [key, "Old"], [key]), strict=True):
            yield command.split()[1], partial(_run, *command.split(), NAME, *words)

    return Work(kind, tuple(commands), steps, after)


def _analysing(name: str, model: str) -> Work:
    """The work of the job that a research page waits for."""

    def steps(_: Course) -> Steps:
        runs = _opened().runs
        yield "", partial(runs.analyse_now, runs.choose(model), name, silent)

    return Work(f"analyse {name}", (f"analyse {name}",), steps, _trained(model))


def _undoing(_: Course) -> Steps:
    imports = _opened().imports
    first = imports.all().query("summary.str.contains('Quiz 0')")["key"].item()
    yield "", partial(imports.undo, first)


def _library(course: Course) -> Steps:
    """In the order of a notebook."""
    made: dict[str, Any] = {}
    tables: dict[str, Any] = course.other_files
    answers, file = course.folder / "answers.csv", course.folder / "run"

    def follow() -> None:
        roster = run.roster(log)
        for student, question, correct in log.answers[["student", "question", "correct"]].head(10).to_numpy():
            roster.add(student, question, correct)
            roster.chances(student)
            roster.mastery(student)

    yield "read_log", lambda: made.update(log=ktmodels.read_log(answers, **tables))
    log = made["log"]
    yield "Log.build", partial(ktmodels.Log.build, log.answers, log.questions, log.concepts, log.edges)
    yield "of_students", lambda: made.update(some=log.of_students(log.students[:CLASS_SIZE]))
    if log.now is not None:
        yield "until", partial(log.until, log.times.median())
    yield "train", lambda: made.update(run=ktmodels.train(log))
    run = made["run"]
    yield "predict", partial(run.predict, log)
    yield "mastery of a class", partial(run.mastery, made["some"])
    yield "history", partial(run.history, log)
    yield "roster", follow
    yield "save", partial(run.save, file)
    yield "load", partial(ktmodels.Run.load, file)


def _simulating(course: Course) -> Steps:
    students, weeks = (12, 4 * course.size) if course.shape == "long" else (2 * CLASS_SIZE * course.size, 4)
    yield "", partial(ktmodels.simulate, SimulationSettings(students=round(students), weeks=round(weeks)))


def _stored(gateway: Gateway, run: StoredRun, name: str, *_: object, **__: object) -> dict[str, pd.DataFrame]:
    """A page shows the analyses that earlier work has stored, and starts no job for any other."""
    return gateway.results(run, name)


def show_page() -> None:
    """As `app.py` shows one, without sign-in. There is no server, and so no connection to guard."""
    if _SHOWN in st.session_state:
        st.set_option("client.showErrorDetails", "full")
        with patch.object(start, "is_guarded", return_value=True), patch.object(analysis, "results", _stored):
            st.navigation(navigation.by_group(viewing.viewer()))
            selection.follow_url()
            runpy.run_path(str(APP_FOLDER / st.session_state[_SHOWN]))


def _page(name: str, after: str = TRAIN) -> Work:
    """Its first visit after the server's start, and then each tab that is drawn only when opened."""
    file = f"pages/{name}.py"

    def steps(_: Course) -> Steps:
        # A first, empty run leaves out AppTest's own start-up.
        page = AppTest.from_string(f"import {__name__}; {__name__}.show_page()", default_timeout=3600).run()

        def show(key: str, value: str) -> None:
            page.session_state[key] = value
            if page.run().exception:
                raise RuntimeError("\n".join([*page.exception[0].stack_trace, page.exception[0].message]))
            if page.error:
                raise RuntimeError(page.error[0].value)

        yield "", partial(show, _SHOWN, file)
        for tabs in page.get("tab_container"):
            if key := tabs.proto.tab_container.id.split("-", 2)[-1]:
                for tab in list[Any](tabs.children.values())[1:]:
                    yield tab.label, partial(show, key, tab.label)

    return Work(f"page {name}", (file,), steps, after)


_FOR_A_CLASS = NAME, f"--class={FIRST_CLASS}", "--out={course.folder}/out.html"
_EXPORTS = ("answers", "history", "questions", "options", "concepts", "edges", "votes", "graphml", "load")
_PAGES = (
    "home",
    "data",
    "people",
    "classroom",
    "student",
    "questions",
    "path",
    "graph",
    "review",
    "models",
)
_MODELS = ("bkt", "dkt", "lens-deep", "lt-mkt", "cahf-lg", "dkt-cle", "l-hakt")
_ANALYSED = {
    "cases": "lt-mkt",
    "load_kinds": "lens",
    "load_kinds_with_estimate": "dkt-cle",
    "load_map": "lt-mkt",
    "load_twin": "lt-mkt",
    "load_estimate": "dkt-cle",
}
_ALL_CELLS = {"sparse": "It goes through every student's mastery of every concept, and both numbers grow."}
_ALL_STATES = dict.fromkeys(
    ("sparse", "wide"), "Each answer updates every concept's state, and both numbers grow."
)
_LIKE_WIDE = dict.fromkeys(("files", "deep"), "To a baseline, it grows as the wide course does.")
_NOT_SIMULATED = dict.fromkeys(
    ("sparse", "wide", "files", "dense", "deep"), "It makes no course of this shape."
)

WORK = {
    work.name: work
    for work in (
        _command(IMPORT, NAME, _all_files, after=None),
        _command(TRAIN, NAME, after=IMPORT),
        _command(IMPORT, NAME, "{course.folder}/week.csv", name="import a week"),
        Work("undo an import", (), _undoing, IMPORT),
        *map(_training, _MODELS),
        *map(_predicting, ("lens", *_MODELS)),
        *(_fitting(model) for model in MODEL_NAMES if model not in ("lens", *_MODELS)),
        *map(_export, _EXPORTS),
        *(_export(table, not_on=_ALL_CELLS) for table in ("mastery", "levels", "alerts")),
        _export("mastery", "--student", FIRST_STUDENT),
        _export("gates", after="train cahf-lg"),
        _command("report", *_FOR_A_CLASS),
        _command("plan", NAME, FIRST_STUDENT),
        _command("plan", NAME, FIRST_STUDENT, "--goal={course.last_concept}", name="plan --goal"),
        _command("practice", *_FOR_A_CLASS),
        _command("next-year", NAME, "next"),
        _command(STUDY, NAME, "--model=bkt", "--model=best-lr"),
        _command("graph propose", NAME, "--dry-run", not_on={"sparse": "It has no concepts."}),
        _keeping("runs", "train bkt"),
        _keeping("studies", STUDY),
        Work("backup", ("backup", "restore"), _backup_and_restore),
        Work("library", ("read_log", "Log", "train", "Run"), _library, None),
        Work("simulate", ("simulate",), _simulating, None, _NOT_SIMULATED),
        *map(_page, _PAGES),
        _page("compare", STUDY),
        *map(_analysing, _ANALYSED, _ANALYSED.values()),
        _page("case_study", "analyse cases"),
        _page("load", "analyse load_kinds"),
        _page("gates", "export gates"),
    )
}

_NO_COURSE = "It reads no course."
EXCUSED = {
    "serve": "Its pages are timed.",
    "analyse gates": "`export gates` makes it.",
    "public": "It downloads a data set of one size, and imports that as `import` does.",
    "public_log": "It downloads a data set of one size, and reads that as `read_log` does.",
    **dict.fromkeys(("tag", "graph score"), "Its time is a language model's, which has to be downloaded."),
    **dict.fromkeys(("model check", "check_model", "doctor"), "It makes its own tiny courses."),
    **dict.fromkeys(("model add", "model list", "model remove", "load_model"), _NO_COURSE),
    **dict.fromkeys(
        ("access grant", "access revoke", "access list", "access rebind", "access hand-over"), _NO_COURSE
    ),
    **dict.fromkeys(("Model", "UserError", "__version__"), "It is not a call."),
}
