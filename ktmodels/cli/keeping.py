"""`masterylens runs` and `masterylens studies`: listing, naming and deleting what a course keeps."""

import click
import pandas as pd

from ktmodels.cli.terminal import note, open_course, print_table, workspace_option

_RUN_COLUMNS = [
    "id",
    "name",
    "model",
    "seed",
    "settings",
    "split",
    "auc",
    "origin",
    "created",
    "shown_to_teachers",
]
_STUDY_COLUMNS = ["id", "name", "study", "seeds", "settings", "split", "created", "finished"]


@click.group()
def runs() -> None:
    """A course's trained models. RUN is a run's id or name."""


@runs.command("list")
@workspace_option
@click.argument("course")
def list_runs(course: str) -> None:
    """Print COURSE's runs, the newest first."""
    gateway = open_course(course)
    published = gateway.runs.published()
    rows = [
        (
            *(run.id, run.name, run.report.model, run.report.seed, run.changes, run.split),
            *((run.report.scores or {}).get("auc"), run.origin, run.created, int(run == published)),
        )
        for run in gateway.runs.all()
    ]
    print_table(pd.DataFrame(rows, columns=_RUN_COLUMNS))


@runs.command("name")
@workspace_option
@click.argument("course")
@click.argument("run")
@click.argument("name")
def name_run(course: str, run: str, name: str) -> None:
    """Call RUN by NAME. An empty NAME removes its name."""
    service = open_course(course).runs
    stored = service.called(run)
    service.rename(stored, name)
    note(f"It is now {service.called(stored.key).label}.")


@runs.command("delete")
@workspace_option
@click.argument("course")
@click.argument("chosen", metavar="RUN...", nargs=-1, required=True)
@click.option("--with-cases", is_flag=True, help="Delete a run even if cases of it are saved, and those too.")
def delete_runs(course: str, chosen: tuple[str, ...], with_cases: bool) -> None:
    """Delete each RUN with its analyses. The run that teachers see can't be deleted."""
    service = open_course(course).runs
    for run in {run.key: run for run in map(service.called, chosen)}.values():
        service.delete(run, service.saved_cases(run) if with_cases else 0)
        note(f"Deleted {run.label}.")


@click.group()
def studies() -> None:
    """A course's comparisons of models. STUDY is a study's id or name."""


@studies.command("list")
@workspace_option
@click.argument("course")
def list_studies(course: str) -> None:
    """Print COURSE's studies, the newest first."""
    rows = [
        (
            each.id,
            each.name,
            each.study.name,
            each.seeds,
            each.changes,
            each.split,
            each.created,
            int(each.finished),
        )
        for each in open_course(course).studies.all()
    ]
    print_table(pd.DataFrame(rows, columns=_STUDY_COLUMNS))


@studies.command("name")
@workspace_option
@click.argument("course")
@click.argument("study")
@click.argument("name")
def name_study(course: str, study: str, name: str) -> None:
    """Call STUDY by NAME. An empty NAME removes its name."""
    service = open_course(course).studies
    stored = service.called(study)
    service.rename(stored, name)
    note(f"It is now {service.called(stored.key).label}.")


@studies.command("delete")
@workspace_option
@click.argument("course")
@click.argument("chosen", metavar="STUDY...", nargs=-1, required=True)
def delete_studies(course: str, chosen: tuple[str, ...]) -> None:
    """Stop and delete each STUDY with its results."""
    service = open_course(course).studies
    for stored in {stored.key: stored for stored in map(service.called, chosen)}.values():
        service.delete(stored)
        note(f"Deleted {stored.label}.")
