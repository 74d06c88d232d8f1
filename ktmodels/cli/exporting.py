"""`masterylens export`."""

from collections.abc import Callable
from functools import partial

import click
import pandas as pd

from ktmodels.cli.terminal import (
    ROWS_AT_ONCE,
    note,
    open_course,
    open_course_run,
    print_table,
    progress_bar,
    run_option,
    workspace_option,
)
from ktmodels.graph.graphml import to_graphml
from ktmodels.insights import gates_views
from ktmodels.insights.load_estimate import with_estimate
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.contract import TracesMastery
from ktmodels.store.gateway import Gateway
from ktmodels.store.graphs import read_graph
from ktmodels.store.load import course_load
from ktmodels.store.results import analyse
from ktmodels.store.runs import list_runs

_TABLES = ("answers", "mastery", "history", "questions", "concepts", "edges", "graphml", "gates", "load")


@click.command()
@workspace_option
@click.argument("course")
@click.argument("table", type=click.Choice(_TABLES, case_sensitive=False))
@click.option("--student", help="Only this student.")
@run_option
def export(course: str, table: str, student: str | None, model: str | None) -> None:
    """Print one of COURSE's tables as CSV, or its graph as GraphML."""
    gateway = open_course(course)
    students = None if student is None else gateway.log_of(student).students
    match table:
        case "answers":
            _print_by_students(gateway, students, gateway.answers)
        case "mastery":
            _print_by_students(gateway, students, partial(gateway.mastery, open_course_run(gateway, model)))
        case "history":
            tracer = gateway.model(open_course_run(gateway, model), TracesMastery)
            _print_by_students(gateway, students, lambda some: tracer.history(gateway.log_for(some)))
        case "questions":
            print_table(gateway.log.questions)
        case "concepts":
            print_table(gateway.log.concepts)
        case "edges":
            print_table(read_graph(gateway.workspace, gateway.course.key).exported_edges)
        case "graphml":
            graph = read_graph(gateway.workspace, gateway.course.key)
            click.echo(to_graphml(graph.concepts, graph.exported_edges), nl=False)
        case "gates":
            print_table(_gates(gateway, model))
        case "load":
            load = _load(gateway, model)
            print_table(load if student is None else load[load["student"] == student])


def _print_by_students(
    gateway: Gateway, students: pd.Index | None, table_of: Callable[[pd.Index], pd.DataFrame]
) -> None:
    """A few at a time: a district's mastery would not fit in memory."""
    log = gateway.log
    students = log.students if students is None else students
    rows_each = max(log.tags["concept"].nunique(), len(log.answers) // max(len(log.students), 1), 1)
    size = max(ROWS_AT_ONCE // rows_each, 1)
    for start in range(0, max(len(students), 1), size):
        print_table(table_of(students[start : start + size]), header=not start)


def _load(gateway: Gateway, model: str | None) -> pd.DataFrame:
    """The index needs no run. Where there is one that estimates load, its columns are added."""
    index, runs = course_load(gateway), list_runs(gateway.workspace, gateway.course.key)
    run = (
        open_course_run(gateway, model) if model else next((r for r in runs if r.offers(EstimatesLoad)), None)
    )
    if run is None or not run.offers(EstimatesLoad):
        return index
    return with_estimate(index, gateway.model(run, EstimatesLoad), gateway.log)


def _gates(gateway: Gateway, model: str | None) -> pd.DataFrame:
    run = open_course_run(gateway, model, offering=WeighsModalities, like="cahf-lg")
    if not gateway.results(run, "gates"):
        with progress_bar("Hiding each modality") as progress:
            analyse(gateway.workspace, run, "gates", progress)
    tables = gateway.results(run, "gates")
    note(gates_views.basis_sentence(tables))
    return gates_views.exported(tables)
