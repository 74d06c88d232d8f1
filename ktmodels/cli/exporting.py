"""`masterylens export`."""

from collections.abc import Callable
from datetime import date
from functools import partial

import click
import pandas as pd

from ktmodels.cli.terminal import (
    MistakeError,
    named_run,
    note,
    note_run,
    open_course,
    open_course_run,
    print_parts,
    print_table,
    progress_bar,
    run_option,
    workspace_option,
)
from ktmodels.data.readers.options import DAY_FIRST, MONTH_FIRST
from ktmodels.data.readers.values.dates import parse_date
from ktmodels.graph.files.graphml import to_graphml
from ktmodels.insights.research import gates
from ktmodels.insights.research.load_estimate import with_estimate
from ktmodels.insights.teaching.choices import OPTION_COLUMNS, Choices
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.services.gateway import Gateway
from ktmodels.services.teaching import Teaching
from ktmodels.services.values import StoredRun
from ktmodels.wording import quoted

_AS_TAUGHT = {
    "mastery": Teaching.mastery_parts,
    "levels": Teaching.level_parts,
    "alerts": Teaching.alert_parts,
}
_TABLES = (
    "answers",
    *_AS_TAUGHT,
    "history",
    "questions",
    "options",
    "concepts",
    "edges",
    "votes",
    "graphml",
    "gates",
    "load",
)


def _as_day(_: click.Context, __: click.Parameter, text: str | None) -> date | None:
    if text is None:
        return None
    readings = {parse_date(text.strip().lower(), order) for order in (DAY_FIRST, MONTH_FIRST)}
    days = sorted(day for day in readings if day)
    if not days:
        raise MistakeError(
            f"{quoted(text)} is not a date. Write --as-of as year-month-day, such as 2026-03-31."
        )
    if len(days) > 1:
        raise MistakeError(f"{quoted(text)} could be two days. Write --as-of {days[0]} or --as-of {days[1]}.")
    return days[0]


@click.command()
@workspace_option
@click.argument("course")
@click.argument("table", type=click.Choice(_TABLES, case_sensitive=False))
@click.option("--student", help="Only this student.")
@click.option(
    "--as-of",
    "day",
    metavar="DATE",
    callback=_as_day,
    help="Mastery, levels or alerts at the end of this day.",
)
@run_option
def export(course: str, table: str, student: str | None, day: date | None, model: str | None) -> None:
    """Print one of COURSE's tables as CSV, or its graph as GraphML."""
    if day and table not in _AS_TAUGHT:
        raise MistakeError(f"Only mastery, levels and alerts take --as-of. Export {table} without it.")
    gateway = open_course(course)
    if table in ("mastery", "levels") and gateway.active_students.empty:
        raise MistakeError(f"The course has no answers, so it has no {table}. Import some first.")
    at = _moment(gateway, day) if day else None
    # Someone on the roster who has no answers can still have an alert.
    if student is not None and not (table == "alerts" and student in gateway.roster["student"].array):
        log = gateway.log_of(student)  # Refuses one whom the course does not have.
        if at and log.until(at).answers.empty:
            raise MistakeError(f"'{student}' had given no answers by {day}. Name a later day.")
    match table:
        case "answers":
            _print_by_students(gateway, student, gateway.answers)
        case "mastery" | "levels" | "alerts":
            print_parts(_AS_TAUGHT[table](gateway.teaching, open_course_run(gateway, model), at, student))
        case "history":
            _print_by_students(gateway, student, partial(gateway.history, open_course_run(gateway, model)))
        case "questions":
            print_table(gateway.log.questions)
        case "options":
            print_table(_options(gateway, student))
        case "concepts":
            print_table(gateway.log.concepts)
        case "edges":
            print_table(gateway.graph.read().exported_edges)
        case "votes":
            print_table(gateway.graph.read().exported_votes)
        case "graphml":
            graph = gateway.graph.read()
            click.echo(to_graphml(graph.concepts, graph.exported_edges), nl=False)
        case "gates":
            print_table(_gates(gateway, model))
        case "load":
            _print_by_students(gateway, student, _load(gateway, model))


def _moment(gateway: Gateway, day: date) -> pd.Timestamp | None:
    """As on the pages, the day of the latest answer stands for now."""
    if gateway.days is None:
        raise MistakeError(
            "This course's answers have no dates, so it has no earlier days. Leave out --as-of."
        )
    first, latest = gateway.days
    if day < first:
        raise MistakeError(f"There were no answers by {day}. Name a day from {first} to {latest}.")
    if day > latest:
        note(f"The latest answers are of {latest}, so this is as of that day.")
    return gateway.syllabus.end_of(day) if day < latest else None


def _print_by_students(
    gateway: Gateway, student: str | None, table_of: Callable[[list[str]], pd.DataFrame]
) -> None:
    print_parts(map(table_of, gateway.student_batches() if student is None else [[student]]))


def _options(gateway: Gateway, student: str | None) -> pd.DataFrame:
    options = Choices(gateway.log if student is None else gateway.log_of(student)).options
    if options.empty:
        note("No file of this course says what students chose or typed. Import one that has their responses.")
    return options[OPTION_COLUMNS]


def _load(gateway: Gateway, model: str | None) -> Callable[[list[str]], pd.DataFrame]:
    """The index needs no run. Where there is one that estimates load, its columns are added."""
    run: StoredRun | None
    if model or named_run():
        run = open_course_run(gateway, model)
    elif run := next(iter(gateway.runs.all(EstimatesLoad)), None):
        note_run(gateway, run, ", for the estimate of load")
    if run is None or not run.offers(EstimatesLoad):
        return gateway.load.table
    estimator = gateway.model(run, EstimatesLoad)
    return lambda some: with_estimate(gateway.load.table(some), estimator, gateway.log_for(some))


def _gates(gateway: Gateway, model: str | None) -> pd.DataFrame:
    run = open_course_run(gateway, model, offering=WeighsModalities, like="cahf-lg")
    if not gateway.results(run, "gates"):
        with progress_bar("Hiding each modality") as progress:
            gateway.runs.analyse_now(run, "gates", progress)
    tables = gateway.results(run, "gates")
    note(gates.basis_sentence(tables))
    return gates.exported(tables)
