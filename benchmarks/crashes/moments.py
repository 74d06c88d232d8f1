"""Stopping a process at the n-th moment of one kind inside its writing. For a forked child, on Linux or macOS."""

import _sqlite3
import ctypes
import errno
import os
import signal
import sqlite3
import stat
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

STATEMENT, COMMIT, PAGE, FILE, TIME = "SQL statement", "commit", "page write", "file step", "time"
KINDS = (STATEMENT, COMMIT, PAGE, FILE, TIME)
_CHANGES = ("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "VACUUM")

_Write = ctypes.CFUNCTYPE(
    ctypes.c_ssize_t, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64, use_errno=True
)


class _Vfs(ctypes.Structure):
    """`sqlite3_vfs`, up to the calls by which SQLite lets tests stand in for the system."""

    _fields_ = (
        ("numbers", ctypes.c_int * 3),
        ("pointers", ctypes.c_void_p * 16),
        ("set_call", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, _Write)),
        ("get_call", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)),
    )


@dataclass
class Tripwire:
    """Counts moments. At the one numbered, it kills the process or, with `fills`, makes the disk full.

    The disk is filled through `ballast` where that is given. Otherwise files just fail to grow from then on.
    """

    kind: str = ""
    number: int = 0
    fills: bool = False
    ballast: Path | None = None
    passed: Counter[str] = field(default_factory=Counter)
    tripped: bool = False

    def arm(self) -> None:
        self._watch_statements()
        self._watch_pages()
        for name in ("replace", "unlink", "mkdir", "rmdir"):
            setattr(os, name, partial(self._file_step, getattr(os, name)))
        os.fsync = partial(self._sync, os.fsync)

    def _pass(self, kind: str, tear: Callable[[], object] | None = None) -> None:
        """`tear` leaves the write under way half made."""
        self.passed[kind] += 1
        if (kind, self.passed[kind]) != (self.kind, self.number):
            return
        self.tripped = True
        if not self.fills:
            if tear:
                tear()
            os.kill(os.getpid(), signal.SIGKILL)
        elif self.ballast:
            with suppress(OSError), self.ballast.open("wb", buffering=0) as file:
                while file.write(bytes(4096)):
                    pass

    @property
    def _refuses(self) -> bool:
        return self.tripped and not self.ballast

    def _watch_statements(self) -> None:
        passing = self._pass

        def trace(sql: str) -> None:
            if sql == "COMMIT":
                passing(COMMIT)
            elif sql.lstrip().upper().startswith(_CHANGES):
                passing(STATEMENT)

        class Watched(sqlite3.Connection):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options)
                self.set_trace_callback(trace)

            def close(self) -> None:
                if self.total_changes:
                    passing(COMMIT)  # Just after it, with the change still only in the log.
                super().close()

        sqlite3.connect = partial(sqlite3.connect, factory=Watched)  # type: ignore[assignment]

    def _watch_pages(self) -> None:
        find = ctypes.CDLL(_sqlite3.__file__).sqlite3_vfs_find
        find.restype = ctypes.c_void_p
        vfs = _Vfs.from_address(address := find(None))
        name = b"pwrite64" if vfs.get_call(address, b"pwrite64") else b"pwrite"
        real = _Write(vfs.get_call(address, name))

        def write(descriptor: int, content: int, size: int, offset: int) -> int:
            # Single bytes only reserve room for the readers' index.
            if size > 1:
                self._pass(PAGE, lambda: real(descriptor, content, size // 2, offset))
            if self._refuses and offset + size > os.fstat(descriptor).st_size:
                ctypes.set_errno(errno.ENOSPC)
                return -1
            return real(descriptor, content, size, offset)

        self._stand_in = _Write(write)  # It must outlive this call.
        vfs.set_call(address, name, self._stand_in)

    def _file_step(self, real: Callable[..., None], *arguments: Any, **options: Any) -> None:
        self._pass(FILE)
        real(*arguments, **options)

    def _sync(self, real: Callable[[int], None], descriptor: int) -> None:
        about = os.fstat(descriptor)
        tear = partial(os.ftruncate, descriptor, about.st_size // 2) if stat.S_ISREG(about.st_mode) else None
        self._pass(FILE, tear)
        if self._refuses and tear:
            tear()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)
