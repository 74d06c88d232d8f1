"""`masterylens access`."""

import click

from ktmodels.access.roles import ROLES, TEACHER
from ktmodels.cli.terminal import note, open_account, print_table, workspace_option
from ktmodels.errors import UserError
from ktmodels.wording import counted

_ROLE = click.Choice(ROLES, case_sensitive=False)
_course_option = click.option("--course", help="The course's name.")
_class_option = click.option("--class", "classes", metavar="CLASS", multiple=True, help="A teacher's class.")


@click.group()
def access() -> None:
    """Who may see what on a server with sign-in."""


@access.command()
@workspace_option
@click.argument("email")
@click.argument("role", type=_ROLE)
@_course_option
@_class_option
def grant(email: str, role: str, course: str | None, classes: tuple[str, ...]) -> None:
    """Give the person who signs in as EMAIL a role."""
    account = open_account()
    key = account.find(course).key if course else None
    account.grant([email], role, key, classes)
    if role == TEACHER and not classes:
        note(
            "They see every class of that course." if course else "They see only the courses that they start."
        )
    note("Granted.")


@access.command()
@workspace_option
@click.argument("email")
@click.argument("role", type=_ROLE, required=False)
@_course_option
@_class_option
def revoke(email: str, role: str | None, course: str | None, classes: tuple[str, ...]) -> None:
    """Take back EMAIL's roles, or only those that match."""
    account = open_account()
    key = account.find(course).key if course else None
    note(f"Took back {counted(account.revoke(email, role, key, classes), 'role')}.")


@access.command("hand-over")
@workspace_option
@click.argument("email")
@click.option("--keep-roles", is_flag=True, help="Its next holder gets its roles.")
def hand_over(email: str, keep_roles: bool) -> None:
    """EMAIL is another person's now. They get none of its former holder's work."""
    roles = counted(open_account().hand_over(email, keep_roles=keep_roles), "role")
    note(
        f"Its next holder gets its {roles}."
        if keep_roles
        else f"Took back {roles}. Grant its next holder theirs."
    )


@access.command()
@workspace_option
@click.argument("email", required=False)
@click.option("--all", "everyone", is_flag=True, help="Every address, after a change of provider.")
def rebind(email: str | None, everyone: bool) -> None:
    """EMAIL's holder has a new account at the provider, which gets all that is theirs."""
    if (email is None) != everyone:
        raise UserError("Give either an address or --all.")
    count = counted(open_account().rebind(email), "address", "addresses")
    note(f"Opened {count}, each to the next new account that signs in with it.")


@access.command("list")
@workspace_option
def list_roles() -> None:
    """Print who has which role, as CSV."""
    print_table(open_account().grants().drop(columns=["grant", "has_students"]))
