"""`masterylens report`."""

from pathlib import Path

import click

from ktmodels.access.pseudonyms import NAMES
from ktmodels.cli.terminal import (
    MistakeError,
    note,
    of_class,
    open_course,
    open_course_run,
    run_option,
    workspace_option,
    write_files,
)
from ktmodels.insights.teaching import reports
from ktmodels.wording import counted


@click.command()
@workspace_option
@click.argument("course")
@click.option("--class", "class_name", metavar="NAME", help="Only this class.")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="An .html file to print, or a .zip with a file for each student.",
)
@run_option
def report(course: str, class_name: str | None, out: Path, model: str | None) -> None:
    """Write the report of every student of COURSE."""
    kind = out.suffix.lower()
    if kind not in (".html", ".htm", ".zip"):
        raise MistakeError("End --out with .html for one file to print, or with .zip for a file each.")
    gateway = open_course(course, naming=NAMES)
    roster = of_class(gateway, class_name)
    if roster.empty:
        raise MistakeError("The course has no students to report on. Import their answers first.")
    briefings = gateway.teaching.briefings(open_course_run(gateway, model), class_name)
    details = gateway.teaching.course_details()
    content = (
        reports.student_reports_zip(details, briefings)
        if kind == ".zip"
        else reports.student_reports(details, briefings).encode()
    )
    write_files({out: content})
    note(
        f"Wrote {counted(len(roster), 'report')} to {out}. It holds students' names and marks: keep it private."
    )
