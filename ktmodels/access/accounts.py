"""Tying an address's roles and work to one account at the sign-in provider, so that they don't pass on with it."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from sqlite_utils import Database

from ktmodels.access import grants
from ktmodels.access.roles import ForbiddenError, Person, Viewer
from ktmodels.errors import NotFoundError
from ktmodels.store.people import change_address
from ktmodels.store.workspace import Workspace

_MANAGING = "say whose an address is"
# No address has a space, so nobody can sign in with a former holder's name.
_UNTIL = ", until "


class AddressTakenError(ForbiddenError):
    """Someone signed in with an address that is tied to another account."""

    def __init__(self, email: str) -> None:
        super().__init__(
            f"You are signed in as {email}, but another account had that address here before, and its roles stay "
            "with that account. Ask an owner of this server to hand the address over to you or, if that account "
            "was yours, to rebind it. Then reload this page."
        )


def recognised(workspace: Workspace, person: Person) -> Person:
    """The `person` under the address by which the workspace knows their account.

    Their first sign-in with a role ties the two. When their address changes, all that is theirs follows it.
    """
    if not person.subject:
        return person
    with workspace.reading() as db:
        email, needs_tying = _address_of(db, person)
    if needs_tying:
        with workspace.writing() as db:
            email, needs_tying = _address_of(db, person)
            if needs_tying:
                _tie(db, person)
    return replace(person, email=email)


def hand_over(workspace: Workspace, viewer: Viewer, email: str, *, keep_roles: bool = False) -> int:
    """Free this `email` for another person. Returns how many roles it had, which end unless `keep_roles`.

    What was written under it stays its former holder's, and their account can't take it again.
    """
    viewer.require_owner(_MANAGING)
    with workspace.writing() as db:
        grants.confirm(db, viewer)
        email = grants.checked_address(email)
        held = grants.grants_of(db, email)
        if viewer.email == email:
            raise ForbiddenError("You are signed in with that address. Ask another owner to hand it over.")
        if not keep_roles:
            grants.delete_grants(db, viewer, list(held))
        former = _former_holder(db, email)
        change_address(db, email, former)
        db.execute("UPDATE grants SET email = ? WHERE email = ?", [email, former])
    return len(held)


def rebind(workspace: Workspace, viewer: Viewer, email: str | None) -> int:
    """Let the next other account that signs in with this `email` take all that is tied to it. None stands for all.

    Returns how many addresses that concerns. A new sign-in of the present account calls it off.
    An address that was handed over, and that nobody has taken since, first goes back to its former holder.
    """
    viewer.require_owner(_MANAGING)
    with workspace.writing() as db:
        grants.confirm(db, viewer)
        wanted = None if email is None else grants.checked_address(email)
        if wanted and not db.table("people").count_where("email = ?", [wanted]):
            sql = """SELECT email FROM people JOIN address_changes ON new = email
                WHERE old = ? AND instr(email, ?) ORDER BY address_changes.rowid DESC LIMIT 1"""
            for (former,) in db.execute(sql, [wanted, _UNTIL]).fetchall():
                change_address(db, former, wanted)
        sql = "UPDATE people SET may_rebind = 1, since = ? WHERE email = ifnull(?, email) AND NOT instr(email, ?)"
        changed = db.execute(sql, [int(time.time()), wanted, _UNTIL]).rowcount
    if wanted and not changed:
        raise NotFoundError(f"No account is tied to {wanted}. The first to sign in with it will be.")
    return changed


def _address_of(db: Database, person: Person) -> tuple[str, bool]:
    """And whether their own address is still to be tied to their account."""
    account = [person.issuer, person.subject]
    own = next(db.query("SELECT * FROM people WHERE issuer = ? AND subject = ?", account), None)
    holder = next(db.query("SELECT * FROM people WHERE email = ?", [person.email]), None)
    if own is None:
        if holder and not holder["may_rebind"]:
            raise AddressTakenError(person.email)
        # Whoever has no role, such as a curious pupil, is not recorded.
        return person.email, bool(holder or grants.grants_of(db, person.email))
    # A browser that signed in earlier may still show the address before a change.
    is_fresh = person.signed_in > own["since"]
    if own == holder:
        return person.email, bool(own["may_rebind"] and is_fresh)
    was_handed_over = own["email"].startswith(person.email + _UNTIL)
    if was_handed_over:
        raise ForbiddenError(
            f"The address {person.email} has been handed over to someone else here, so this account has no role. "
            "If that is a mistake, ask an owner of this server to rebind it."
        )
    return (person.email, True) if is_fresh and not holder else (own["email"], False)


def _tie(db: Database, person: Person) -> None:
    account = [person.issuer, person.subject]
    for (old,) in db.execute("SELECT email FROM people WHERE issuer = ? AND subject = ?", account).fetchall():
        if old != person.email:
            change_address(db, old, person.email)
    db.execute(
        "INSERT OR REPLACE INTO people VALUES (?, ?, ?, ?, 0)", [person.email, *account, person.signed_in]
    )


def _former_holder(db: Database, email: str) -> str:
    name = f"{email}{_UNTIL}{datetime.now(UTC):%Y-%m-%d}"
    names = (name if number == 1 else f"{name} #{number}" for number in count(1))
    return next(each for each in names if not db.table("address_changes").count_where("new = ?", [each]))
