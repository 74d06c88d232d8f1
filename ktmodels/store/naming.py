"""What runs and studies share: a name that someone gave, a short id, and a label that has both."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from sqlite_utils import Database

from ktmodels.errors import NotFoundError, UserError
from ktmodels.wording import composed, quoted

LONGEST_NAME = 60
_ID_LENGTH = 6


class Named(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def course(self) -> str: ...
    @property
    def name(self) -> str: ...


Kept = TypeVar("Kept", bound=Named)


def short_id(key: str) -> str:
    return key[:_ID_LENGTH]


def label_of(kept: Named, what: str, details: Iterable[str]) -> str:
    """The id comes early, so that two labels differ even where a narrow box cuts them short."""
    return " · ".join(filter(None, [kept.name, f"{what} #{short_id(kept.key)}", *details]))


def to_the_minute(moment: str) -> str:
    return f"{moment[:16].replace('T', ' ')} UTC"


def rename(db: Database, table: str, kept: Named, name: str) -> None:
    """Give the row of `kept` in this `table` a `name` that no other of its course has. An empty one removes it."""
    name = " ".join(composed(name).split())
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise UserError(f"Give a name of at most {LONGEST_NAME} printable characters.")
    names = dict(db.execute(f"SELECT key, name FROM {table} WHERE course = ?", [kept.course]).fetchall())
    if (present := names.pop(kept.key, None)) is None:
        raise NotFoundError("It has been deleted, so it can't be named.")
    if present not in (kept.name, name):
        meanwhile = f"named it {quoted(present)}" if present else "removed its name"
        raise UserError(f"Someone has just {meanwhile}. To call it {quoted(name)}, save that again.")
    if name and name.casefold() in map(str.casefold, names.values()):
        raise UserError(
            f"Another of this course's {table} is called {quoted(name)}. Choose a different name."
        )
    db.table(table).update(kept.key, {"name": name})


def called(kept: Sequence[Kept], text: str, noun: str, listing: str) -> Kept:
    """The one of `kept` whose id, whole key or name is this `text`. A name yields to another's id.

    `noun` says what they are, and `listing` is the command that lists them.
    """
    typed = " ".join(text.split()).casefold()
    with_id = [each for each in kept if typed.removeprefix("#") in (short_id(each.key), each.key)]
    found = with_id or [each for each in kept if typed and each.name.casefold() == typed]
    if len(found) > 1:
        raise UserError(
            f"{quoted(text)} could be {' or '.join(each.key for each in found)}. Give one of those."
        )
    if not found:
        raise NotFoundError(
            f"The course has no {noun} {quoted(text)}. This lists them: masterylens {listing}"
        )
    return found[0]
