"""Working out a slow analysis of a run, and storing its tables."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import NamedTuple

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.devices import why_no_gpu
from ktmodels.insights.research.maps import LEAST_POINTS
from ktmodels.insights.research.relative_load import scaling_students
from ktmodels.insights.research.runs import UNKNOWN_SPLIT, noting_device, recognised_held_out
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.contract import Model
from ktmodels.progress import Progress, silent
from ktmodels.store.courses import course_with_key, research_device
from ktmodels.store.files import DamagedError
from ktmodels.store.journal import survivors
from ktmodels.store.logs import read_course
from ktmodels.store.results import save_results
from ktmodels.store.run_files import open_run
from ktmodels.store.run_rows import LOADED, StoredRun
from ktmodels.store.shown_runs import usual_run
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace
from ktmodels.training.run import Run, move, require_sound
from ktmodels.training.soundness import UnsoundRunError
from ktmodels.training.splits import held_out_for_test


class Analysis(NamedTuple):
    """`code` names a function `(model, log, held_out: list[str], progress) -> dict[str, DataFrame]`.

    Students are known to it by their keys only, and a table names them in a column called `student`. It is
    made in the background for each run that `follows` this ability, once someone has trained or loaded that
    run on a page, and for the sample's runs. With Model, it follows only a default run, and with None it is made
    only when a page asks for it.

    One that is `of_course` judges no model. Its `held_out` are those who don't set the scale of the load index.
    It follows no run with fewer than `least_answers`, where it could only fail.
    """

    code: str
    follows: type | None
    of_course: bool = False
    least_answers: int = 0


_LOAD_KINDS = "ktmodels.insights.research.load_kinds:analyse"
# In the order in which they are made.
ANALYSES = {
    "cases": Analysis("ktmodels.insights.research.cases:analyse", AttendsToEdges),
    # It reads nothing of the model. The default model's run, which every course has, only keeps it.
    "load_kinds": Analysis(_LOAD_KINDS, Model, of_course=True, least_answers=LEAST_POINTS),
    "load_kinds_with_estimate": Analysis(
        _LOAD_KINDS, EstimatesLoad, of_course=True, least_answers=LEAST_POINTS
    ),
    "load_map": Analysis(
        "ktmodels.insights.research.load_map:analyse", StatesUnderLoad, least_answers=LEAST_POINTS
    ),
    "load_twin": Analysis(
        "ktmodels.insights.research.load_map:analyse_twin", StatesUnderLoad, least_answers=LEAST_POINTS
    ),
    "gates": Analysis("ktmodels.insights.research.gates:analyse", WeighsModalities),
    "load_estimate": Analysis("ktmodels.insights.research.load_estimate:analyse", EstimatesLoad),
}


def analyses_after(run: StoredRun) -> list[str]:
    """The keys of ANALYSES that are made in the background for this `run`."""
    return [
        name
        for name, each in ANALYSES.items()
        if each.follows
        and run.report.answers >= each.least_answers
        and (usual_run([run]) if each.follows is Model else run.offers(each.follows))
    ]


def analyse(workspace: Workspace, run: StoredRun, analysis: str, progress: Progress = silent) -> None:
    """Work out this `analysis`, a key of ANALYSES, of the `run` on its course's present answers, and store it."""
    with workspace.reading() as db:
        course = course_with_key(db, run.course)
        keys = read_students(db, run.course).set_index("student")["key"]
        log = read_course(workspace, db, run.course)
        merged = survivors(db, "students", run.course)
    chosen = ANALYSES[analysis]
    # What follows any model reads nothing of it.
    device = "cpu" if chosen.follows is Model else research_device(workspace, run.course)
    opened, note = _on_device(open_run(workspace, run), device)
    if chosen.of_course:
        held_out: list[str] | None = log.students.difference(scaling_students(log), sort=False).tolist()
    elif run.origin == LOADED:
        held_out = recognised_held_out(opened, log)
    else:
        held_out = _never_seen(log, keys, [merged.get(key, "") for key in run.seen_students])
    students = keys[held_out_for_test(log) if held_out is None else held_out].tolist()
    try:
        tables = resolve_name(chosen.code)(opened.model, log.relabelled(keys), students, progress)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        if opened.is_doubted:
            _blame_if_unsound(run, opened, log)
        raise
    if held_out is None:
        tables[UNKNOWN_SPLIT] = pd.DataFrame({"test_students": [len(students)]})
    save_results(workspace, course, run, analysis, tables | noting_device(note))


def _on_device(run: Run, device: str) -> tuple[Run, str]:
    """With a note for the page, if its network stays on the CPU although a GPU was asked for."""
    model, fault = move(run.model, device)
    if fault:
        note = f"{fault} So this was worked out on the CPU. `masterylens doctor` tells more."
    elif device != "cpu" and model.uses_device and model.device == "cpu":
        note = f"This was worked out on the CPU. {why_no_gpu()}"
    else:
        note = ""
    return replace(run, model=model), note


def _blame_if_unsound(run: StoredRun, opened: Run, log: Log) -> None:
    """A stored run may have been edited where it lies, or have come from a release that tried less of it."""
    try:
        require_sound(opened, log)
    except UnsoundRunError as error:
        raise DamagedError(
            f"The {run.report.model} run {run.id} can't predict, and its file may have been edited. Train it again, "
            "and delete this one on the Models page or with `masterylens runs delete`."
        ) from error


def _never_seen(log: Log, keys: pd.Series, seen: list[str]) -> list[str] | None:
    """None if an undone import took away some who were `seen`, since they may be back under new keys."""
    return log.students[~keys[log.students].isin(seen).to_numpy()].tolist() if all(seen) else None
