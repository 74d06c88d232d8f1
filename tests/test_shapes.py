"""The benchmark of shapes must leave nothing out unawares."""

import click

import ktmodels
from benchmarks.shapes.work import EXCUSED, WORK
from ktmodels.cli import main
from ktmodels.jobs.analyses import ANALYSES
from ktmodels.locations import APP_FOLDER


def commands(command, words=()):
    """A command that prints one of several tables counts once for each."""
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*words, name))
        return
    arguments = (
        each.type for each in command.params if isinstance(each, click.Argument) and each.name == "table"
    )
    tables = [table for kind in arguments for table in kind.choices]
    yield from (" ".join([*words, table]).strip() for table in tables or [""])


def test_every_command_public_name_page_and_analysis_is_timed_or_excused_with_a_reason():
    pages = {f"pages/{page.name}" for page in (APP_FOLDER / "pages").glob("*.py")}
    everything = {*commands(main), *ktmodels.__all__, *pages, *(f"analyse {name}" for name in ANALYSES)}
    timed = {name for work in WORK.values() for name in work.covers}
    assert everything - timed - set(EXCUSED) == set(), (
        "Add these to WORK or EXCUSED in benchmarks/shapes/work.py."
    )
    assert timed | set(EXCUSED) <= everything
    assert not timed & set(EXCUSED)
    assert all(EXCUSED.values())
