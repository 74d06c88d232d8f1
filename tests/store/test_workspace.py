import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.errors import UserError
from ktmodels.jobs import starting
from ktmodels.store import jobs
from ktmodels.store.answers import StoredFile
from ktmodels.store.backup import back_up
from ktmodels.store.catalogue import NewerFormatError
from ktmodels.store.courses import list_courses, save_preference
from ktmodels.store.erasing import TracesLeftError, delete_student
from ktmodels.store.files import DiskFullError
from ktmodels.store.workspace import Workspace, new_key
from tests.store.folders import NEWER, every_byte, room_for, traces


@pytest.fixture
def course(workspace):
    add(workspace, quiz().replace("s1,", "pupil-4711,"))
    return now(workspace).course.key


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
def test_a_workspace_is_private(workspace):
    assert workspace.folder.stat().st_mode & 0o077 == 0


def test_a_newer_workspace_is_refused_untouched_also_by_a_server_that_had_it_open(
    workspace, course, tmp_path
):
    with workspace.writing() as db:
        db.execute(NEWER)
    (workspace.folder / "catalogue.lock").unlink(missing_ok=True)
    workspace.path("runs", f"{new_key()}.zip").write_text("A newer release may name its files elsewhere.")
    before = every_byte(tmp_path)
    for use in (
        lambda: Workspace.open(workspace.folder),
        lambda: list_courses(workspace),
        lambda: add(workspace, quiz(day=8)),
        lambda: starting.start_job(workspace, course, jobs.TRAIN),
        lambda: back_up(workspace, tmp_path / "saved.zip"),
        workspace.compact,
    ):
        with pytest.raises(NewerFormatError, match="Upgrade"):
            use()
        assert every_byte(tmp_path) == before


def test_the_log_that_a_newer_release_left_in_a_crash_is_not_folded_in(workspace, tmp_path):
    with closing(sqlite3.connect(workspace.catalogue, isolation_level=None)) as db:
        db.execute(NEWER)
        crashed = shutil.copytree(workspace.folder, tmp_path / "crashed")
    # The index is SQLite's scratch memory, which every reader builds anew.
    index = {crashed / "catalogue.sqlite-shm": b""}
    before = every_byte(crashed)
    with pytest.raises(NewerFormatError):
        Workspace.open(crashed)
    assert every_byte(crashed) | index == before | index


def test_opening_sweeps_strays_but_not_other_peoples_files(workspace, course):
    stray, other = workspace.path("imports", f"{new_key()}.parquet"), workspace.path("logs", "notes.log")
    stray.touch()
    other.touch()
    Workspace.open(workspace.folder)
    assert (stray.exists(), other.exists()) == (False, True)


def test_answers_are_not_swept_when_the_catalogue_has_gone(workspace, course):
    workspace.catalogue.unlink()
    before = every_byte(workspace.folder)
    with pytest.raises(UserError, match="restore a backup"):
        Workspace.open(workspace.folder)
    assert every_byte(workspace.folder) == before


def test_browsing_needs_no_write_lock_and_spares_a_writers_new_file(workspace, course):
    def browse(_):
        opened = Workspace.open(workspace.folder)
        return len(now(opened).answers()), jobs.list_jobs(opened, course, jobs.TRAIN)[0].status

    with workspace.writing() as db:
        jobs.record_job(db, new_key(), course, jobs.TRAIN, {}, os.getpid())
    with ThreadPoolExecutor(10) as people, workspace.writing() as db:
        db.execute("DELETE FROM courses")
        (new := workspace.path("imports", f"{new_key()}.parquet")).touch()
        assert set(people.map(browse, range(30), timeout=60)) == {(72, jobs.INTERRUPTED)}
        assert new.exists()


@pytest.mark.parametrize("room", [0, 2_000, 40_000])
def test_a_full_disk_refuses_changes_plainly_and_can_still_be_read(workspace, course, tmp_path, room):
    files = set(workspace.folder.glob("*/*"))
    with room_for(room):
        with pytest.raises(DiskFullError, match="Free some space"):
            add(workspace, quiz(300, day=8))
        assert len(now(Workspace.open(workspace.folder)).answers()) == 72
        with pytest.raises(DiskFullError):
            back_up(workspace, tmp_path / "saved.zip")
    assert set(workspace.folder.glob("*/*")) == files
    assert list(tmp_path.iterdir()) == [workspace.folder]
    add(workspace, quiz(day=8))
    assert len(now(workspace).answers()) == 144


def test_on_a_full_disk_a_change_beside_a_reader_gets_the_same_refusal(workspace, course):
    with room_for(0), workspace.reading(), pytest.raises(DiskFullError):
        save_preference(workspace, course, "name", 1)


def test_a_deletion_without_room_to_compact_is_finished_at_the_next_opening(workspace, course):
    student = now(workspace).roster.set_index("id")["key"]["pupil-4711"]
    with room_for(150_000), pytest.raises(TracesLeftError, match="student is deleted, but the disk is full"):
        delete_student(workspace, course, student)
    assert traces(Workspace.open(workspace.folder), "pupil-4711") == []


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux lets one process limit another")
def test_a_job_yields_to_pages_and_says_when_the_disk_is_full(workspace, course):
    process = psutil.Process(starting.refresh_mastery(workspace, course).pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    assert process.nice() >= 5
    process.wait()
    (job,) = jobs.list_jobs(Workspace.open(workspace.folder), course, jobs.TRAIN)
    assert job.status == jobs.FAILED
    assert "Free some space" in job.outcome


def test_a_file_that_is_held_open_delays_a_deletion_s_wiping_and_locks_nobody_out(workspace, monkeypatch):
    def held(path):
        raise PermissionError(13, "The file is being used by another process", path)

    add(workspace, quiz())
    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", held)
        with pytest.raises(TracesLeftError, match="student is deleted, but the workspace is busy"):
            delete_student(workspace, now(workspace).course.key, now(workspace).roster["key"][0])
        assert len(now(Workspace.open(workspace.folder)).active_students) == 11
    assert len(list(Workspace.open(workspace.folder).folder.glob("imports/*"))) == 1


def test_a_refused_change_removes_only_its_own_files(workspace):
    earlier, own = (workspace.path("imports", f"{digit * 16}.parquet") for digit in "01")
    earlier.touch()  # Replaced a moment ago, and perhaps still being read.
    with suppress(UserError), workspace.writing():
        own.touch()
        raise UserError
    assert (earlier.exists(), own.exists()) == (True, False)


def test_an_import_without_a_checksum_that_holds_another_table_is_named(workspace, course):
    file = next((workspace.folder / "imports").iterdir())
    pd.DataFrame({"student": [["a list"]]}).to_parquet(file)
    with pytest.raises(UserError, match=f"damaged file, imports/{file.name}"):
        StoredFile(file, checksum="", overlaps=False).answers()
