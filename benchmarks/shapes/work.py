"""Every command, public library call and page, as a piece of work on a course; and why the rest are not timed."""

import runpy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.testing.v1 import AppTest

import ktmodels
from benchmarks.shapes.courses import CLASS_SIZE, FIRST_CLASS, FIRST_STUDENT, Course
from components.shell import navigation, selection, viewing
from ktmodels.cli import main
from ktmodels.data.simulator import SimulationSettings
from ktmodels.locations import APP_FOLDER
from ktmodels.models.registry import model_class
from ktmodels.services.account import Account

NAME = "shape"
PAGES = APP_FOLDER / "pages"
IMPORT, TRAIN, STUDY = "import", "train", "study"
_TABLES = "Its table has a row for each student and concept, so its size is their product."

# Each step has a label, which is empty for the first. Only calling it is timed.
Steps = Iterator[tuple[str, Callable[[], object]]]


@dataclass(frozen=True)
class Work:
    """
    covers: the commands, public names or page that it times.
    needs: the work that must have been done in the workspace, in order. All other work leaves no trace there.
    not_on: why it is left out on a shape, by the shape's name.
    """

    name: str
    covers: tuple[str, ...]
    steps: Callable[[Course], Steps]
    needs: tuple[str, ...] = (IMPORT, TRAIN)
    not_on: Mapping[str, str] = field(default_factory=dict)


def _run(*words: object) -> None:
    main.main(list(map(str, words)), standalone_mode=False)


def _command(name: str, line: str, *more: Callable[[Course], list[object]], **options: Any) -> Work:
    """In `line`, {course} is the `Course`. The words before the first | name the command."""
    covered, _, rest = line.partition("|")

    def steps(course: Course) -> Steps:
        words = [word.format(course=course) for word in rest.split("|") if word]
        yield "", partial(_run, *covered.split(), *words, *(word for each in more for word in each(course)))

    return Work(name, (covered,), steps, **options)


def _export(table: str, *words: str, **options: Any) -> Work:
    work = _command(
        " ".join(["export", table, *words[:1]]), "|".join(["export", NAME, table, *words]), **options
    )
    return Work(**vars(work) | {"covers": (f"export {table}",)})


def _all_files(course: Course) -> list[object]:
    return [*course.answer_files, *(f"--{table}={file}" for table, file in course.other_files.items())]


def _training(model: str) -> Work:
    """One epoch of a small network, since the number of epochs has nothing to do with the shape."""

    def quickly(_: Course) -> list[object]:
        kind = model_class(model)
        settings = {**kind.quick_settings, "epochs": 1} if kind.uses_device else {}
        return [f"--set={name}={value}" for name, value in settings.items()]

    return _command(f"train {model}", f"train|{NAME}|--model={model}|--device=cpu", quickly, needs=(IMPORT,))


def _predicting(model: str) -> Work:
    line = f"predict|{NAME}|{{course.folder}}/open.csv|--model={model}"
    return _command(f"predict {model}", line, needs=(IMPORT, TRAIN if model == "lens" else f"train {model}"))


def _backup_and_restore(course: Course) -> Steps:
    file = course.folder / "scratch" / "backup.zip"
    yield "", partial(_run, "backup", file)
    yield "restore", partial(_run, "restore", file, "--replace", "--discard")


def _undoing(course: Course) -> Steps:
    account = Account.at_the_machine()
    imports = account.open(account.find(NAME)).imports
    yield "", partial(imports.undo, imports.all()["key"].iloc[-1 if course.shape == "sparse" else 1])


def _library(course: Course) -> Steps:
    """In the order of a notebook."""
    made: dict[str, Any] = {}
    file = course.folder / "scratch" / "run"

    def follow() -> None:
        roster, answers = made["run"].roster(made["log"]), made["log"].answers.head(10)
        for student, question, correct in answers[["student", "question", "correct"]].to_numpy():
            roster.add(student, question, correct)
            roster.chances(student)
            roster.mastery(student)

    yield (
        "read_log",
        lambda: made.update(log=ktmodels.read_log(course.folder / "answers.csv", **course.other_files)),
    )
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
    grown = {"long": {"students": 12, "weeks": max(round(4 * course.size), 1)}}
    settings = grown.get(course.shape, {"students": round(2 * CLASS_SIZE * course.size), "weeks": 4})
    yield "", partial(ktmodels.simulate, SimulationSettings(**settings))


def show_page(path: Path) -> None:
    """As `app.py` shows it, without sign-in."""
    st.navigation(navigation.by_group(viewing.viewer()))
    selection.follow_url()
    runpy.run_path(str(path))


def _script(path: str) -> None:
    from pathlib import Path

    from benchmarks.shapes.work import show_page

    show_page(Path(path))


def _page(name: str, *needs: str) -> Work:
    """Its first visit after the server's start, and then each tab that is drawn only when opened."""

    def steps(_: Course) -> Steps:
        page = AppTest.from_function(_script, args=(str(PAGES / f"{name}.py"),), default_timeout=600)

        def show(**state: str) -> None:
            for key, value in state.items():
                page.session_state[key] = value
            if page.run().exception:
                raise RuntimeError("\n".join([page.exception[0].message, *page.exception[0].stack_trace]))

        yield "", show
        for tabs in page.get("tab_container"):
            key = tabs.proto.tab_container.id.split("-", 2)[-1]
            for tab in list(tabs.children.values()) if key else ():
                if tab.label != page.session_state[key] and tab is not tabs.children[0]:
                    yield tab.label, partial(show, **{key: tab.label})

    return Work(f"page {name}", (f"pages/{name}.py",), steps, (IMPORT, TRAIN, *needs))


_OUT, _CLASS = "--out={course.folder}/scratch/out.html", f"--class={FIRST_CLASS}"
_GOAL = "--goal={course.last_concept}"
_GATES = (IMPORT, "train cahf-lg", "export gates")
_SIMULATED = dict.fromkeys(("sparse", "wide", "files", "dense", "deep"), "It makes no course of this shape.")
_EXPORTS = ("answers", "history", "questions", "options", "concepts", "edges", "votes", "graphml", "load")
_PAGES = ("home", "data", "people", "classroom", "student", "questions", "path", "graph", "review", "models")

WORK = {
    work.name: work
    for work in (
        _command(IMPORT, f"import|{NAME}", _all_files, needs=()),
        _command(TRAIN, f"train|{NAME}", needs=(IMPORT,)),
        _command("import a week", f"import|{NAME}|{{course.folder}}/week.csv"),
        Work("undo an import", (), _undoing, (IMPORT,)),
        *map(_training, ("bkt", "dkt", "lt-mkt", "cahf-lg")),
        *map(_predicting, ("lens", "bkt", "dkt")),
        *map(_export, _EXPORTS),
        *(_export(table, not_on={"sparse": _TABLES}) for table in ("mastery", "levels", "alerts")),
        _export("mastery", "--student", FIRST_STUDENT),
        _export("gates", needs=_GATES[:2]),
        _command("report", f"report|{NAME}|{_CLASS}|{_OUT}"),
        _command("plan", f"plan|{NAME}|{FIRST_STUDENT}"),
        _command("plan --goal", f"plan|{NAME}|{FIRST_STUDENT}|{_GOAL}"),
        _command("practice", f"practice|{NAME}|{_CLASS}|{_OUT}"),
        _command("next-year", f"next-year|{NAME}|next"),
        _command(STUDY, f"study|{NAME}|--model=bkt|--model=best-lr", needs=(IMPORT,)),
        _command(
            "graph propose --dry-run",
            f"graph propose|{NAME}|--dry-run",
            not_on={"sparse": "It has no concepts."},
        ),
        Work("backup", ("backup", "restore"), _backup_and_restore),
        Work("library", ("read_log", "Log", "train", "Run"), _library, ()),
        Work("simulate", ("simulate",), _simulating, (), _SIMULATED),
        *map(_page, _PAGES),
        _page("compare", STUDY),
        _page("case_study", "train lt-mkt"),
        _page("load"),
        _page("gates", *_GATES[1:]),
    )
}

_NO_COURSE = "It reads no course."
_LANGUAGE_MODEL = "Its time is that of a language model, which has to be downloaded."
EXCUSED = {
    "serve": "Its pages are timed.",
    "public": "It downloads a data set of one size, and imports that as `import` does.",
    "public_log": "It downloads a data set of one size, and reads that as `read_log` does.",
    **dict.fromkeys(("tag", "graph score"), _LANGUAGE_MODEL),
    **dict.fromkeys(("model check", "check_model"), "It makes its own tiny courses."),
    **dict.fromkeys(("model add", "model list", "model remove", "load_model"), _NO_COURSE),
    **dict.fromkeys(("access grant", "access revoke", "access list"), _NO_COURSE),
    **dict.fromkeys(("Model", "UserError", "__version__"), "It is not a call."),
}
