"""Writing files for a user, so that a half-written one never takes the place of a good one."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

# A file's bytes or, where they are too many to hold, a function that writes them.
Content: TypeAlias = bytes | Callable[[BinaryIO], object]

_DRAFT, _ABANDONED_SECONDS = ".masterylens-draft-", 3600


def save_files(files: Mapping[Path, Content]) -> None:
    """Write the content of each path in `files`. None is replaced until all are on the disk.

    An `OSError` names the path. A device or a pipe is written directly.
    """
    with ExitStack() as drafts:
        ready = {}
        for path, content in files.items():
            with _naming(path):
                if path.exists() and not path.is_file():
                    with path.open("wb") as file:
                        _write(file, content)
                    continue
                ready[path] = draft = path.resolve().with_name(f"{_DRAFT}{secrets.token_hex(8)}")
                _clear_abandoned(draft.parent)
                with draft.open("xb") as file:
                    drafts.callback(draft.unlink, missing_ok=True)
                    _take_over_permissions(path, draft)
                    _write(file, content)
                    file.flush()
                    os.fsync(file.fileno())
        for path, draft in ready.items():
            with _naming(path):
                draft.replace(path.resolve())


def _write(file: BinaryIO, content: Content) -> None:
    if callable(content):
        content(file)
    else:
        file.write(content)


def _clear_abandoned(folder: Path) -> None:
    """The drafts of a process that was killed, which may hold students' names."""
    for draft in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                draft.unlink()


def _take_over_permissions(path: Path, draft: Path) -> None:
    if path.exists():
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with suppress(PermissionError):  # A memory stick or a network share may have none.
            shutil.copymode(path, draft)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
