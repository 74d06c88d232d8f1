"""What the dashboard needs of a workspace before it knows who is looking. Nothing here shows a course."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ktmodels.access.accounts import recognised
from ktmodels.access.grants import list_grants, viewers_of
from ktmodels.access.roles import AT_THE_MACHINE, OWNER, Person
from ktmodels.access.sign_in import MOST_HOURS, OFF, require_loopback
from ktmodels.errors import UserError
from ktmodels.services.account import Account
from ktmodels.store.files import sync_folder
from ktmodels.store.workspace import Workspace

_SIGN_OUTS = "sign-outs"


@dataclass(frozen=True)
class Server:
    _workspace: Workspace

    @classmethod
    def open(cls, folder: str | None = None) -> Self:
        """Open the workspace in `folder`, or else the usual one. It is created if need be."""
        return cls(Workspace.open(folder))

    @classmethod
    def unopened(cls) -> Self:
        """The usual workspace, without reading or making anything. That is enough for sign-outs."""
        return cls(Workspace.at())

    @property
    def folder(self) -> Path:
        return self._workspace.folder

    def install_sample_once(self) -> None:
        """Import the sample course and start training on it, unless that has been done before."""
        from ktmodels.services.sample import install_sample_once

        install_sample_once(self._workspace)

    def warm_up(self) -> None:
        """Take a few seconds now, so that no page's first visitor has to. It reads the sample and large courses."""
        # Nothing here may keep the dashboard from starting. A page that meets the same error will show it.
        with suppress(Exception):
            with self._workspace.reading() as db:
                has_runs = db.table("runs").count_where()
            if has_runs:
                from ktmodels.services.sample import warm_up_on_sample
                from ktmodels.services.warming import keep_warm

                keep_warm(self._workspace)
                warm_up_on_sample(self._workspace)

    def check_without_sign_in(self, host: str | None, sign_in_file: str | None) -> None:
        """Refuse to serve on this `host` without sign-in where that is unsafe. `sign_in_file` may be OFF."""
        require_loopback(host)
        # A proxy can hide that it is one, so a shared workspace must not start as a local one by accident.
        if sign_in_file != OFF and not list_grants(self._workspace, AT_THE_MACHINE).empty:
            raise UserError(
                f"Roles have been granted in the workspace {self.folder}, and without sign-in whoever reached "
                "the dashboard would be its owner. Start it with `masterylens serve --sign-in FILE`. If only you use "
                f"this machine and no proxy leads to it, use `--sign-in {OFF}`."
            )

    def accounts(self, person: Person | None) -> dict[str, Account]:
        """An account for each role of this `person`. Without sign-in there is no person, and one owner.

        Someone whose address is tied to another account at the provider is refused.
        """
        person = person and recognised(self._workspace, person)
        viewers = {OWNER: AT_THE_MACHINE} if person is None else viewers_of(self._workspace, person)
        return {role: Account(self._workspace, viewer) for role, viewer in viewers.items()}

    def record_sign_out(self, cookie: bytes) -> None:
        """Note that this `cookie` is spent, so that a copy of it stays useless after a restart.

        The note is an empty file, not a row: signing out must not wait for an import, nor be undone by a restore.
        """
        mark = self._workspace.path(_SIGN_OUTS, hashlib.sha256(cookie).hexdigest())
        mark.touch(mode=0o600)
        sync_folder(mark.parent)
        # Marks last as long as any sign-in can, since the setting may be raised later.
        for old in mark.parent.iterdir():
            if old.stat().st_mtime < time.time() - MOST_HOURS * 3600:
                old.unlink()

    def was_signed_out(self, cookie: bytes) -> bool:
        return (self.folder / _SIGN_OUTS / hashlib.sha256(cookie).hexdigest()).exists()
