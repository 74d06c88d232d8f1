"""The folders of files that the catalogue names, kept free of files that it does not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlite_utils import Database

from ktmodels.errors import UserError

if TYPE_CHECKING:
    from ktmodels.store.workspace import Workspace

# Written once, under the catalogue's write lock, by the transaction that names them.
_STORED = "SELECT 'imports/' || file FROM imports UNION SELECT 'runs/' || key || '.zip' FROM runs"
_LOGS = "SELECT 'logs/' || key || '.log' FROM jobs UNION SELECT 'logs/' || key || '.full' FROM jobs"
# A file of any other name is someone else's, and is left alone.
_OURS = re.compile(r"imports/[0-9a-f]{16}\.parquet|runs/[0-9a-f]{16}\.zip|logs/[0-9a-f]{16}\.(log|full)")
_SHELVES = ("imports", "runs", "logs")


def stored_files(db: Database) -> list[str]:
    """The imports and runs that the catalogue names, as `shelf/name`."""
    return [name for (name,) in db.execute(_STORED)]


def is_shelf_name(name: object) -> bool:
    return isinstance(name, str) and _OURS.fullmatch(name) is not None


def shelved_files(folder: Path) -> set[str]:
    found = (f"{shelf}/{path.name}" for shelf in _SHELVES for path in (folder / shelf).glob("*"))
    return set(filter(is_shelf_name, found))


def stray_files(folder: Path, db: Database) -> set[str]:
    """Outside the write lock, these include files that are about to be named."""
    return shelved_files(folder) - {*stored_files(db), *(name for (name,) in db.execute(_LOGS))}


@contextmanager
def sweeping(workspace: "Workspace") -> Iterator[None]:
    """Afterwards, remove the files of what was undone or replaced."""
    yield
    # The change stands whatever happens here, and the next opening sweeps again.
    with suppress(UserError):
        workspace.sweep()
