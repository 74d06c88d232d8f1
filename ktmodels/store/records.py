"""Reading the catalogue's rows of runs and of studies. One that is damaged is named, and spares the others."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlite_utils import Database

from ktmodels.errors import NotFoundError, UserError
from ktmodels.store import naming
from ktmodels.store.courses import course_with_key
from ktmodels.store.files import DamagedError

Stored = TypeVar("Stored", bound=naming.Named)

_UNDECODABLE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    UserError,
)


@dataclass(frozen=True)
class Damaged:
    """A row that can't be read. It is left out wherever others are listed or chosen, and can only be deleted.

    `noun` says what it was, and `fault` names it, with the cure.
    """

    key: str
    course: str
    noun: str
    fault: str
    name: str = ""
    author: str = ""

    @property
    def id(self) -> str:
        return naming.short_id(self.key)

    @property
    def label(self) -> str:
        return naming.label_of(self, f"damaged {self.noun}", [])


@dataclass(frozen=True)
class Records(Generic[Stored]):
    """The rows of one `table`, whose command has the same name. Each is a `noun`, and is deleted on that `page`.

    `decode` reads a row, and `decode_rest` what that puts off. Either raises if the row makes no sense.
    `cure` says how to get back the one with a `{key}`.
    """

    table: str
    noun: str
    page: str
    cure: str
    decode: Callable[[Database, dict[str, Any]], Stored]
    decode_rest: Callable[[Stored], object] = lambda stored: None

    def sound(self, db: Database, course: str) -> list[Stored]:
        """The newest first."""
        return [each for each in self._all(db, course) if not isinstance(each, Damaged)]

    def damaged(self, db: Database, course: str) -> list[Damaged]:
        return [each for each in self._all(db, course) if isinstance(each, Damaged)]

    def find(self, db: Database, course: str, key: str) -> Stored:
        """The one with this `key`. It is refused if it is deleted or damaged."""
        self.require(db, course, key)
        return undamaged(self._read(db, course, key))

    def require(self, db: Database, course: str, key: str) -> None:
        """Refuse one that someone has deleted since it was listed."""
        if not db.table(self.table).count_where("course = ? AND key = ?", [course, key]):
            raise NotFoundError(f"That {self.noun} has been deleted. Choose another.")

    def rename(self, db: Database, stored: Stored, name: str) -> None:
        self.empty_damaged(db, stored.course)
        naming.rename(db, self.table, stored, name)

    def empty_damaged(self, db: Database, course: str) -> None:
        """Before work that goes through every row. They stay damaged, but hold nothing of a student, and only text."""
        for each in self._all(db, course):
            try:
                self.decode_rest(undamaged(each))
            except DamagedError:
                self.mark_damaged(db, each.key)

    def mark_damaged(self, db: Database, key: str) -> None:
        columns = db.table(self.table).columns_dict
        emptied = {name: kind() for name, kind in columns.items() if name not in ("key", "course")}
        cells = ", ".join(f"{name} = :{name}" for name in emptied)
        db.execute(f"UPDATE {self.table} SET {cells} WHERE key = :key", emptied | {"key": key})

    def _all(self, db: Database, course: str) -> list[Stored | Damaged]:
        sql = f"SELECT CAST(key AS BLOB) FROM {self.table} WHERE course = ? ORDER BY created DESC"
        keys = [(key or b"").decode(errors="replace") for (key,) in db.execute(sql, [course])]
        return [self._read(db, course, key) for key in keys]

    def _read(self, db: Database, course: str, key: str) -> Stored | Damaged:
        try:
            (row,) = db.query(f"SELECT * FROM {self.table} WHERE key = ?", [key])
            if datetime.fromisoformat(row["created"]).tzinfo and bytes not in map(type, row.values()):
                return self.decode(db, row)
        except _UNDECODABLE:
            pass
        except sqlite3.OperationalError as error:
            if hasattr(error, "sqlite_errorcode"):  # Python's own, for text that is not UTF-8, has none.
                raise
        short, name = naming.short_id(key), course_with_key(db, course).name
        fault = (
            f"The catalogue's record of the {self.noun} {short} is damaged, so that {self.noun} is not used. Other "
            f"{self.table} are unharmed. {self.cure.format(key=key)} Delete the damaged one on the {self.page} page, "
            f'or with `masterylens {self.table} delete "{name}" {short}`.'
        )
        return Damaged(key, course, self.noun, fault)


def undamaged(record: Stored | Damaged) -> Stored:
    if isinstance(record, Damaged):
        raise DamagedError(record.fault)
    return record
