"""Backing up a workspace, which may be in use meanwhile.

A backup is one zip file, with a snapshot of the catalogue, exactly the imports and runs that it names, and checksums.
"""

import json
import os
import zipfile
from contextlib import suppress
from pathlib import Path

from ktmodels.errors import UserError
from ktmodels.store import catalogue, jobs
from ktmodels.store.catalogue import CATALOGUE
from ktmodels.store.checksums import CHECKSUMS, check_file, file_checksums, import_files, row_checksums
from ktmodels.store.courses import Course, read_courses
from ktmodels.store.files import (
    DamagedError,
    needing_room,
    scratch_folder,
    stored_files,
    sync_folder,
)
from ktmodels.store.run_files import file_damage
from ktmodels.store.workspace import Workspace


def back_up(workspace: Workspace, file: str | Path, *, overwrite: bool = False) -> list[Course]:
    """Write the workspace as it stood at one moment, and return its courses. Nobody has to wait for this."""
    target = Path(file).expanduser().resolve()
    _check_target(workspace, target, overwrite)
    with needing_room(target.parent), scratch_folder(target.parent, noted_in=workspace.folder) as scratch:
        archive = scratch / "backup.zip"
        while (courses := _write(workspace, archive)) is None:
            pass
        _check_target(workspace, target, overwrite)
        archive.replace(target)
        sync_folder(target.parent)
    return courses


def _check_target(workspace: Workspace, target: Path, overwrite: bool) -> None:
    if target.is_relative_to(workspace.folder):
        raise UserError(
            f"{target} is inside the workspace, and would be lost with it. Choose a file elsewhere."
        )
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise UserError(f"{target.parent} is not a folder that you can write to. Choose another.")
    if target.exists() and not target.is_file():
        raise UserError(f"{target} is not a plain file. Name the backup itself, such as courses.zip.")
    if target.exists() and not overwrite:
        raise UserError(f"{target} exists. Choose another name, or add --overwrite.")


def _write(workspace: Workspace, archive: Path) -> list[Course] | None:
    """None where an undo or a deletion took one of the snapshot's files away meanwhile."""
    snapshot = archive.with_name(CATALOGUE)
    snapshot.unlink(missing_ok=True)
    with workspace.connected_to_read() as db:
        # Unlike a copy of its pages, this leaves out what was deleted.
        db.conn.execute("VACUUM INTO ?", [catalogue.uri(snapshot)])
    with catalogue.connected(snapshot) as db:
        catalogue.refuse_newer(db, f"The workspace {workspace.folder}")
        db.execute("UPDATE jobs SET status = ? WHERE status = ?", [jobs.INTERRUPTED, jobs.RUNNING])
        names, courses = stored_files(db), read_courses(db)
        imports, checksums = import_files(workspace, db), row_checksums(db)
    archive.touch(mode=0o600)
    with suppress(PermissionError):  # A memory stick or a network share may have no permissions.
        snapshot.chmod(0o600)
    with archive.open("wb") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as packed:
            packed.write(snapshot, CATALOGUE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name in names:
                try:
                    # Or nightly backups of a damaged file would replace the last good ones.
                    check_file(workspace.folder / name, imports)
                    checksums |= file_checksums(workspace.folder, [name])
                    packed.write(workspace.folder / name, name)
                except (DamagedError, FileNotFoundError) as error:
                    _refuse_if_needed(workspace, name, error)
                    return None
            packed.writestr(CHECKSUMS, json.dumps(checksums, indent=0))
        file.flush()
        os.fsync(file.fileno())
    return courses


def _refuse_if_needed(workspace: Workspace, name: str, fault: Exception) -> None:
    with workspace.reading() as db:
        if name not in stored_files(db):
            return
        row = db.execute("SELECT course, key FROM runs WHERE 'runs/' || key || '.zip' = ?", [name]).fetchone()
    of_a_run = row and file_damage(workspace, *row)
    raise DamagedError(f"No backup was made. {of_a_run or fault}") from fault
