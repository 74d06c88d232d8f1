"""`masterylens runs` and `masterylens studies`: listing, naming and deleting what a course keeps."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import click
import pandas as pd

from ktmodels.cli.terminal import note, note_damaged, open_course, print_table, workspace_option
from ktmodels.services.values import Damaged, StoredRun, StoredStudy

if TYPE_CHECKING:
    from ktmodels.services.gateway import Gateway

Kept = TypeVar("Kept", bound=StoredRun | StoredStudy | Damaged)

_RUN_COLUMNS = "id,name,model,seed,settings,split,auc,origin,created,shown_to_teachers"
_STUDY_COLUMNS = "id,name,study,seeds,settings,split,created,finished"


def _run_rows(gateway: "Gateway") -> Iterable[tuple]:
    published = gateway.runs.published()
    for run in gateway.runs.all():
        yield (
            *(run.id, run.name, run.report.model, run.report.seed, run.changes, run.split),
            *((run.report.scores or {}).get("auc"), run.origin, run.created, int(run == published)),
        )


def _study_rows(gateway: "Gateway") -> Iterable[tuple]:
    for each in gateway.studies.all():
        yield (
            *(each.id, each.name, each.study.name, each.seeds, each.changes, each.split),
            *(each.created, int(each.finished)),
        )


def _group(
    name: str, noun: str, about: str, columns: str, rows: Callable[["Gateway"], Iterable[tuple]]
) -> click.Group:
    """With its commands `list` and `name`. The gateway's service for it has the group's `name`."""
    group, word = click.Group(name, help=f"{about} {noun.upper()} is a {noun}'s id or name."), noun.upper()

    @group.command("list", help=f"Print COURSE's {name}, the newest first.")
    @workspace_option
    @click.argument("course")
    def list_all(course: str) -> None:
        gateway = open_course(course)
        note_damaged(getattr(gateway, name).damaged())
        print_table(pd.DataFrame(rows(gateway), columns=columns.split(",")))

    @group.command("name", help=f"Call {word} by NAME. An empty NAME removes its name.")
    @workspace_option
    @click.argument("course")
    @click.argument("chosen", metavar=word)
    @click.argument("new_name", metavar="NAME")
    def rename(course: str, chosen: str, new_name: str) -> None:
        service = getattr(open_course(course), name)
        kept = service.called(chosen)
        service.rename(kept, new_name)
        note(f"It is now {service.called(kept.key).label}.")

    return group


def _delete_each(chosen: Iterable[Kept], delete: Callable[[Kept], None]) -> None:
    """All are found before any is deleted, and one that is named twice is deleted once."""
    for kept in {each.key: each for each in chosen}.values():
        delete(kept)
        note(f"Deleted {kept.label}.")


runs = _group("runs", "run", "A course's trained models.", _RUN_COLUMNS, _run_rows)
studies = _group("studies", "study", "A course's comparisons of models.", _STUDY_COLUMNS, _study_rows)


@runs.command("delete")
@workspace_option
@click.argument("course")
@click.argument("chosen", metavar="RUN...", nargs=-1, required=True)
@click.option("--with-cases", is_flag=True, help="Delete a run even if cases of it are saved, and those too.")
def delete_runs(course: str, chosen: tuple[str, ...], with_cases: bool) -> None:
    """Delete each RUN with its analyses. The run that teachers see can't be deleted."""
    service = open_course(course).runs
    _delete_each(
        map(service.find, chosen),
        lambda run: service.delete(run, service.saved_cases(run) if with_cases else 0),
    )


@studies.command("delete")
@workspace_option
@click.argument("course")
@click.argument("chosen", metavar="STUDY...", nargs=-1, required=True)
def delete_studies(course: str, chosen: tuple[str, ...]) -> None:
    """Stop and delete each STUDY with its results."""
    service = open_course(course).studies
    _delete_each(map(service.find, chosen), service.delete)
