"""`masterylens backup` and `restore`."""

import click

from ktmodels.cli.terminal import note, open_account, workspace_option
from ktmodels.errors import UserError
from ktmodels.wording import counted, listed


@click.command()
@workspace_option
@click.argument("file")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def backup(file: str, overwrite: bool) -> None:
    """Write the whole workspace to FILE. The dashboard and its jobs may go on running."""
    courses = open_account(create=False).back_up(file, overwrite=overwrite)
    note(f"Backed up {counted(len(courses), 'course')} to {file}.")
    note("It holds students' names and answers: keep it private.")


@click.command()
@workspace_option
@click.argument("file")
@click.option("--replace", is_flag=True, help="Put the backup in place of all the courses that are there.")
@click.option("--keep", metavar="FILE", help="Where to back those up first. Default: beside the backup.")
@click.option("--discard", is_flag=True, help="Keep no backup of them.")
@click.option(
    "--deletions-from",
    metavar="FOLDER|FILE",
    multiple=True,
    help="Another workspace, or a later backup, that knows who was deleted since. Repeat it for more.",
)
@click.option("--skip-damaged", is_flag=True, help="Leave out what can't be read, and restore the rest.")
def restore(
    file: str,
    replace: bool,
    keep: str | None,
    discard: bool,
    deletions_from: tuple[str, ...],
    skip_damaged: bool,
) -> None:
    """Make the workspace hold the backup in FILE. The dashboard may go on running."""
    if keep and discard:
        raise UserError("Give either --keep or --discard, not both.")
    done = open_account(create=False).restore(
        file,
        replace=replace,
        keep=keep,
        discard=discard,
        deletions_from=deletions_from,
        skip_damaged=skip_damaged,
    )
    note(f"Restored {counted(len(done.courses), 'course')} into {done.folder}.")
    for sentence in done.damage:
        note(sentence)
    if done.replaced:
        note(f"What was there is kept in {done.replaced}. Restore that file to go back, or delete it.")
    if done.roles_brought:
        note(f"The backup brought {counted(done.roles_brought, 'role')}. Take back any that ended since.")
    if done.roles_ended:
        note(f"{counted(done.roles_ended, 'role')} ended, in courses that the backup does not have.")
    if done.roles_left_out:
        note(
            f"Left out {counted(done.roles_left_out, 'role')} of the backup, as a workspace that has been used keeps "
            "its own. To get them, restore into a new folder."
        )
    if done.deleted_again:
        note(
            f"Deleted {counted(done.deleted_again, 'student')} again, who had been deleted since the backup."
        )
    if done.unknown:
        note(
            f"This workspace did not have {listed((course.name for course in done.unknown), most=10)}, so it can't "
            "know all who were deleted there after the backup was made: they may be back. Restore again with "
            "--replace --discard and --deletions-from, naming the old workspace's folder or a later backup, or "
            "delete them again on the Data page. Delete a course again if it was deleted on purpose."
        )
