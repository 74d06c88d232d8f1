"""A backup: one zip file with a snapshot of the catalogue, and exactly the imports and runs that it names."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

from ktmodels.errors import UserError
from ktmodels.store import catalogue, jobs
from ktmodels.store.answers import StoredFile
from ktmodels.store.catalogue import CATALOGUE
from ktmodels.store.courses import Course, read_courses
from ktmodels.store.damage import DamagedError, needing_sound_catalogue, needing_sound_file
from ktmodels.store.disk import needing_room, sync_folder
from ktmodels.store.scratch import scratch_folder
from ktmodels.store.shelves import stored_files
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
    with needing_sound_catalogue(workspace.folder), catalogue.connected_to_read(workspace.catalogue) as db:
        # Unlike a copy of its pages, this leaves out what was deleted.
        db.conn.execute("VACUUM INTO ?", [str(snapshot)])
    with catalogue.connected(snapshot) as db:
        catalogue.refuse_newer(db, f"The workspace {workspace.folder}")
        db.execute("UPDATE jobs SET status = ? WHERE status = ?", [jobs.INTERRUPTED, jobs.RUNNING])
        names, courses = stored_files(db), read_courses(db)
        imports = {
            file.path: file for file in (StoredFile.of(workspace, row) for row in db.table("imports").rows)
        }
    archive.touch(mode=0o600)
    snapshot.chmod(0o600)
    with archive.open("wb") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as packed:
            packed.write(snapshot, CATALOGUE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name in names:
                try:
                    _check(workspace.folder / name, imports)
                    packed.write(workspace.folder / name, name)
                except (DamagedError, FileNotFoundError) as error:
                    _refuse_if_needed(workspace, name, error)
                    return None
        file.flush()
        os.fsync(file.fileno())
    return courses


def _check(path: Path, imports: Mapping[Path, StoredFile]) -> None:
    """Or nightly backups of a damaged file would replace the last good ones."""
    if path in imports:
        imports[path].answers()
        return
    with needing_sound_file(path), zipfile.ZipFile(path) as run:
        if run.testzip():
            raise zipfile.BadZipFile


def _refuse_if_needed(workspace: Workspace, name: str, fault: Exception) -> None:
    with workspace.reading() as db:
        if name in stored_files(db):
            raise DamagedError(f"No backup was made. {fault}") from fault
