import os
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.caches import forget_cached_data
from ktmodels.errors import UserError
from ktmodels.services.account import Account
from ktmodels.store import catalogue
from ktmodels.store.erasing import delete_student
from ktmodels.store.files import DiskFullError, ReadOnlyError
from ktmodels.store.restoring import restore
from ktmodels.store.workspace import Workspace
from tests.store.folders import bound_by_permissions, every_byte


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "temporary"))
    folder.mkdir()
    return folder


def exported_and_backed_up(folder, tmp_path):
    """The answers and the course's name, which must be the same in the read-only `folder` and in its backup."""

    def look():
        account = Account.at_the_machine(folder)
        (course,) = account.courses()
        account.back_up(tmp_path / "saved.zip")
        with pytest.raises(ReadOnlyError, match="may not write"):
            add(Workspace.open(folder), quiz(day=20))
        return course.name, account.open(course).answers().to_csv()

    before = every_byte(folder)
    with read_only(folder):
        name, answers = bound_by_permissions(look)
    assert every_byte(folder) == before
    restored = Workspace(restore(tmp_path / "saved.zip", tmp_path / "restored").folder)
    assert now(restored, name).answers().to_csv() == answers
    return name, answers


def test_a_read_only_workspace_is_exported_and_backed_up(workspace, tmp_path, temporary):
    add(workspace, quiz())
    assert exported_and_backed_up(workspace.folder, tmp_path)[1] == now(workspace).answers().to_csv()
    forget_cached_data()
    assert not list(temporary.iterdir())


def test_so_is_one_of_the_first_format(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("formats") / "1.zip", tmp_path)
    answers = exported_and_backed_up(tmp_path / "workspace", tmp_path)[1]
    assert answers == now(Workspace.open(tmp_path / "workspace")).answers().to_csv()


def test_it_tells_a_restore_who_was_deleted(workspace, tmp_path):
    add(workspace, quiz())
    Account(workspace).back_up(saved := tmp_path / "saved.zip")
    delete_student(workspace, now(workspace).course.key, now(workspace).roster["key"].iloc[0])
    before = every_byte(workspace.folder)
    with read_only(workspace.folder):
        done = bound_by_permissions(
            lambda: restore(saved, tmp_path / "new", deletions_from=[workspace.folder])
        )
    assert (
        done.deleted_again
        == restore(saved, tmp_path / "other", deletions_from=[workspace.folder]).deleted_again
        == 1
    )
    assert every_byte(workspace.folder) == before


@pytest.mark.parametrize("left_out", ["nothing", "*-shm"])
def test_what_a_crash_left_in_the_log_is_read_too(workspace, tmp_path, left_out):
    add(workspace, quiz())
    with closing(sqlite3.connect(workspace.catalogue, isolation_level=None)) as db:
        db.execute("UPDATE courses SET name = 'Only in the log'")
        copy = shutil.copytree(workspace.folder, tmp_path / "copy", ignore=shutil.ignore_patterns(left_out))
    assert exported_and_backed_up(copy, tmp_path)[0] == "Only in the log"


def test_a_reader_who_may_not_write_follows_one_who_may(workspace):
    add(workspace, quiz())
    reader = Workspace(workspace.folder, is_read_only=True)
    assert len(now(reader).answers()) == 72
    add(workspace, quiz(day=8))
    assert len(now(reader).answers()) == 144


def test_an_old_workspace_on_a_full_disk_can_be_read(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("formats") / "1.zip", tmp_path)

    def no_room(workspace):
        raise DiskFullError(workspace.folder)

    monkeypatch.setattr(Workspace, "_bring_up_to_date", no_room)
    workspace = Workspace.open(tmp_path / "workspace")
    assert len(now(workspace).answers())
    with pytest.raises(DiskFullError, match="Free some space"):
        add(workspace, quiz(day=20))


def test_a_file_that_may_not_be_read_is_named(workspace):
    add(workspace, quiz())
    forget_cached_data()
    (file,) = (workspace.folder / "imports").iterdir()
    file.chmod(0)
    with pytest.raises(UserError, match=f"may not read .*{file.name}"):
        bound_by_permissions(lambda: now(workspace).answers())


@pytest.mark.skipif(os.name != "posix", reason="only there is a Windows path a file's name")
@pytest.mark.parametrize(
    "path", [r"\\server\Year 7 #2\100% é.sqlite", r"C:\Users\李\a.sqlite", r"\\?\UNC\server\share\a.sqlite"]
)
def test_sqlite_is_given_a_windows_path_unchanged(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    Path(path).touch()
    with catalogue.connected(PureWindowsPath(path)) as db:
        db.execute("CREATE TABLE written (it)")
    assert Path(path).stat().st_size
