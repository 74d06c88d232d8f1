"""The folders of files that the catalogue names, kept free of files that it does not."""

from collections.abc import Iterator
from contextlib import contextmanager

from ktmodels.store.workspace import Workspace

_NAMED = {
    "imports": "SELECT file FROM imports",
    "runs": "SELECT key || '.zip' FROM runs",
    "logs": "SELECT key || '.log' FROM jobs",
}


@contextmanager
def sweeping(workspace: Workspace) -> Iterator[None]:
    """Afterwards, remove what was undone, deleted, refused or cut short.

    Files are only written under the catalogue's write lock, so none that is about to be named can be caught.
    """
    try:
        yield
    finally:
        with workspace.writing() as db:
            for shelf, sql in _NAMED.items():
                named = {name for (name,) in db.execute(sql)}
                for path in (workspace.folder / shelf).glob("*"):
                    if path.name not in named:
                        path.unlink()
