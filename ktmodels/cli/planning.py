"""`masterylens plan` and `masterylens practice`."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ktmodels.access.pseudonyms import NAMES
from ktmodels.cli.terminal import (
    MistakeError,
    note,
    note_run,
    of_class,
    open_course,
    open_course_run,
    print_table,
    progress_bar,
    workspace_option,
    write_files,
)
from ktmodels.insights.research.load_estimate import ANALYSIS
from ktmodels.models.contract import TracesMastery
from ktmodels.planning.class_plan import to_teach
from ktmodels.planning.handouts import paper
from ktmodels.planning.handouts.handout import FORMATS, PAPER, Handout
from ktmodels.planning.path import COLUMNS
from ktmodels.planning.reasons import TEACH_FIRST
from ktmodels.planning.request import DEFAULT_STEPS, MOST_STEPS, Request
from ktmodels.services.gateway import Gateway
from ktmodels.services.planning import CoursePlanner
from ktmodels.wording import counted, listed, quoted


def _request_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--goal",
            "goals",
            metavar="CONCEPT",
            multiple=True,
            help="Default: the student's weakest concepts.",
        ),
        click.option("--steps", type=click.IntRange(1, MOST_STEPS), default=DEFAULT_STEPS, show_default=True),
        click.option(
            "--pin",
            "pinned",
            metavar="QUESTION",
            multiple=True,
            help="Ask it as soon as prerequisites allow.",
        ),
        click.option("--exclude", "excluded", metavar="QUESTION", multiple=True, help="Never ask it."),
        click.option("--any-load", is_flag=True, help="Lift the student's bounds on load."),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _prepared(gateway: Gateway, any_load: bool, **wishes: Any) -> tuple[CoursePlanner, Request]:
    run = open_course_run(gateway, None, offering=TracesMastery)
    request = gateway.planning.request(bounded=not any_load, **wishes)
    if saved := gateway.planning.excluded_questions():
        note(f"Excluded on the Learning path page: {listed(saved, most=5)}.")
    estimator = gateway.planning.load_estimator()
    if estimator and not gateway.results(estimator, ANALYSIS, students=()):
        gateway.runs.analyse_now(estimator, ANALYSIS)
    if estimator:
        note_run(gateway, estimator, ", for the estimate of load")
    return gateway.planning.planner(run), request


@click.command()
@workspace_option
@click.argument("course")
@click.argument("student")
@_request_options
def plan(course: str, student: str, **wishes: Any) -> None:
    """Print the questions that STUDENT should practise next, as CSV."""
    gateway = open_course(course)
    gateway.log_of(student)
    planning, request = _prepared(gateway, **wishes)
    path = planning.path(student, request)
    print_table(path.steps[COLUMNS].round(4))
    for sentence in path.notes:
        note(sentence)
    if len(path.steps):
        source = "a model's estimate" if planning.planner.estimated else "the relative load index"
        note(f"p and load are projections. Load is {source}; this student's best is {path.comfort.best:.2f}.")


@click.command()
@workspace_option
@click.argument("course")
@click.option("--class", "class_name", metavar="NAME", help="Only this class.")
@click.option(
    "--student", "students", metavar="ID", multiple=True, help="Only this student. Repeat it for a group."
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(FORMATS, False),
    default=PAPER,
    show_default=True,
    help="Sheets to print, Moodle XML, or a QTI 1.2 zip for Canvas.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file. The answer key, and for sheets a mark sheet, are written beside it.",
)
@click.option(
    "--together/--each",
    default=None,
    help="The same questions for all, or each student's own. Default: --each for sheets, --together for a quiz.",
)
@_request_options
def practice(
    course: str,
    class_name: str | None,
    students: tuple[str, ...],
    kind: str,
    out: Path,
    together: bool | None,
    **wishes: Any,
) -> None:
    """Write practice to hand out to the students of COURSE, and print who gets which question."""
    gateway = open_course(course, naming=NAMES)
    keys = _chosen(gateway, class_name, students)
    planning, request = _prepared(gateway, **wishes)
    with progress_bar("Planning") as progress:
        plans = planning.assignments(keys, request, progress)
    handout = gateway.planning.handout(plans, kind, together=kind != PAPER if together is None else together)
    if not handout.sheets:
        raise MistakeError(f"There are no questions to hand out. {plans['students']['notes'].iloc[0]}")
    files = {
        out: paper.sheets(handout) if kind == PAPER else gateway.planning.quiz_file(handout),
        out.with_name(f"{out.stem}-key.html"): paper.answer_key(handout),
    }
    if kind == PAPER:
        files[_mark_sheet_beside(out)] = gateway.planning.mark_sheet(handout)
    write_files(files)
    print_table(_who_gets_what(gateway, handout))
    _note_what_to_do(handout, *files)


def _chosen(gateway: Gateway, class_name: str | None, students: tuple[str, ...]) -> list[str]:
    if class_name is not None and students:
        raise MistakeError("Give --class or --student, not both.")
    chosen = of_class(gateway, class_name)
    if unknown := [student for student in students if student not in chosen["id"].array]:
        raise MistakeError(f"The course has no student with the id {listed(unknown)}.")
    chosen = chosen[chosen["id"].isin(students)] if students else chosen
    answered = chosen["key"].isin(gateway.active_students["key"])
    if not answered.any():
        raise MistakeError(
            "Practice is planned from a student's answers, and there are none. Import some first."
        )
    if not answered.all():
        note(f"Left out, as they have no answers yet: {listed(chosen.loc[~answered, 'student'], most=10)}.")
    return chosen.loc[answered, "key"].tolist()


def _mark_sheet_beside(out: Path) -> Path:
    """Last week's mark sheet may hold marks that are not imported yet."""
    names = (out.with_name(f"{out.stem}-marks{f'-{number}' * (number > 1)}.xlsx") for number in count(1))
    return next(name for name in names if not name.exists())


def _who_gets_what(gateway: Gateway, handout: Handout) -> pd.DataFrame:
    ids = gateway.roster.set_index("student")["id"].to_dict()
    rows = [
        (ids[student], title, number, item.question)
        for student, items in handout.sheets.items()
        for title in [handout.title_for(student)]
        for number, item in enumerate(items, 1)
    ]
    return pd.DataFrame(rows, columns=["student", "practice", "number", "question"])


def _note_what_to_do(handout: Handout, out: Path, key: Path, *marks: Path) -> None:
    made = counted(len(handout.sheets), "sheet") if marks else counted(len(handout.sets), "quiz", "quizzes")
    note(f"Wrote {made} to {out}, and the answer key to {key}.")
    for concept, students in to_teach(handout.students).items():
        note(f"{TEACH_FIRST}: {quoted(concept)}, to {listed(students, most=5)}.")
    for sentence in [*handout.warnings, handout.way_back]:
        note(sentence)
    if marks:
        note(f"The mark sheet is {marks[0]}.")
