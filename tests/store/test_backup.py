import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.quizzes import add, now, quiz
from ktmodels.access import grants
from ktmodels.access.roles import AT_THE_MACHINE, OWNER, RESEARCHER, TEACHER
from ktmodels.errors import UnusableFileError, UserError
from ktmodels.jobs import starting
from ktmodels.jobs.training import train_course
from ktmodels.store import backup, editing, jobs
from ktmodels.store.backup import back_up
from ktmodels.store.courses import list_courses
from ktmodels.store.erasing import delete_course, delete_student
from ktmodels.store.restoring import restore
from ktmodels.store.run_rows import list_runs
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace
from tests.access.school import email, viewer
from tests.store.folders import NEWER, every_byte, traces

pytestmark = pytest.mark.slow

FORMAT_1 = Path(__file__).with_name("formats") / "1.zip"


@pytest.fixture
def saved(workspace, tmp_path):
    add(workspace, quiz().replace("s1,", "pupil-4711,"))
    back_up(workspace, tmp_path / "saved.zip")
    return tmp_path / "saved.zip"


def altered(file, *, sql="", without="", extra=()):
    """A copy of the backup with its catalogue or its entries changed."""
    folder, copy = file.with_name("unpacked"), file.with_name("altered.zip")
    shutil.unpack_archive(file, folder)
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db:
        db.executescript(sql)
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            if not (without and name.startswith(without)):
                new.write(folder / name, name)
        for name in extra:
            new.writestr(name, "text")
    return copy


def emails(workspace):
    return grants.list_grants(workspace, AT_THE_MACHINE)["email"].tolist()


def test_a_backup_restores_whole_into_a_new_folder_and_holds_nothing_else(workspace, tmp_path):
    add(workspace, quiz(), quiz(day=8), "source,target\nA,B")
    run = train_course(workspace, now(workspace).course.key)
    grants.grant(workspace, AT_THE_MACHINE, ["owner@example.org"], OWNER)
    (workspace.folder / "sign-in.toml").write_text("client_secret = 'not for a backup'")
    back_up(workspace, file := tmp_path / "saved.zip")

    with zipfile.ZipFile(file) as packed:
        assert {name.split("/")[0] for name in packed.namelist()} == {
            "catalogue.sqlite",
            "checksums.json",
            "imports",
            "runs",
        }
    done = restore(file, tmp_path / "new" / "place")
    copy = Workspace(done.folder)
    assert now(copy).answers().equals(now(workspace).answers())
    assert now(copy).mastery(*list_runs(copy, run.course)).equals(now(workspace).mastery(run))
    assert (done.replaced, done.roles_brought, emails(copy)) == (None, 1, ["owner@example.org"])
    if os.name == "posix":
        assert [path.stat().st_mode & 0o077 for path in (file, copy.folder, copy.catalogue)] == [0, 0, 0]
    assert not list(tmp_path.rglob(".masterylens-*"))


def test_a_backup_overwrites_nothing_unasked_and_stays_out_of_the_workspace(workspace, saved, tmp_path):
    before = saved.read_bytes()
    add(workspace, quiz(day=8))
    for file, words in (
        (saved, "--overwrite"),
        (tmp_path, "not a plain file"),
        (workspace.folder / "saved.zip", "inside the workspace"),
        (tmp_path / "nowhere" / "saved.zip", "not a folder"),
    ):
        with pytest.raises(UserError, match=words):
            back_up(workspace, file)
    assert saved.read_bytes() == before
    back_up(workspace, saved, overwrite=True)
    assert len(now(Workspace(restore(saved, tmp_path / "new").folder)).answers()) == 144


def test_a_backup_waits_for_no_writer_and_has_nothing_uncommitted(workspace, saved, tmp_path):
    with workspace.writing() as db:
        db.execute("UPDATE courses SET name = 'Uncommitted'")
        assert [course.name for course in back_up(workspace, tmp_path / "during.zip")] == ["Maths"]


def test_a_deletion_during_a_backup_makes_it_start_again(workspace, saved, tmp_path, monkeypatch):
    at = now(workspace)
    waiting, real = [at.roster.set_index("id")["key"]["pupil-4711"]], backup.stored_files

    def after_the_snapshot(db):
        if waiting:
            delete_student(workspace, at.course.key, waiting.pop())
        return real(db)

    monkeypatch.setattr(backup, "stored_files", after_the_snapshot)
    back_up(workspace, saved, overwrite=True)
    copy = Workspace(restore(saved, tmp_path / "new").folder)
    assert len(now(copy).answers()) == 66
    assert traces(copy, "pupil-4711") == []


def test_a_workspace_that_lost_a_file_is_not_backed_up_but_can_be_restored(workspace, saved, tmp_path):
    next((workspace.folder / "imports").iterdir()).unlink()
    with pytest.raises(UserError, match="has lost its file"):
        back_up(workspace, tmp_path / "other.zip")
    restore(saved, workspace.folder, replace=True, discard=True)
    assert len(back_up(workspace, tmp_path / "other.zip")) == 1


@pytest.mark.parametrize("kind", ["imports", "runs"])
@pytest.mark.parametrize("harm", ["cut short", "one bit"])
def test_a_damaged_file_never_replaces_a_good_backup_and_can_be_copied_back(workspace, saved, kind, harm):
    train_course(workspace, now(workspace).course.key, model="best-lr")
    back_up(workspace, saved, overwrite=True)
    good, (file,) = saved.read_bytes(), (workspace.folder / kind).iterdir()
    content = bytearray(file.read_bytes())
    # In an import, a column's name; in a run, a weight.
    content[content.find(b"timestamp") if kind == "imports" else -300] ^= 1
    file.write_bytes(file.read_bytes()[:-20] if harm == "cut short" else content)
    with pytest.raises(UserError, match=f"No backup was made.*damaged file, {kind}/{file.name}"):
        back_up(workspace, saved, overwrite=True)
    assert saved.read_bytes() == good
    with zipfile.ZipFile(saved) as packed:
        packed.extract(f"{kind}/{file.name}", workspace.folder)
    assert back_up(workspace, saved, overwrite=True)


def test_a_damaged_catalogue_says_what_to_do(workspace, saved, tmp_path):
    workspace.compact()
    with workspace.reading() as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'students'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with workspace.catalogue.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    for attempt in (
        lambda: now(workspace).roster,
        lambda: back_up(workspace, tmp_path / "other.zip"),
        lambda: restore(saved, workspace.folder, replace=True, discard=True),
    ):
        with pytest.raises(UserError, match="Restore a backup into a new folder"):
            attempt()
    assert len(now(Workspace(restore(saved, tmp_path / "new").folder)).answers()) == 72


def test_the_next_opening_clears_what_a_killed_backup_left_at_its_destination(workspace, saved, tmp_path):
    (elsewhere := tmp_path / "backups").mkdir()
    script = (
        "import os, sys; from ktmodels.store import backup; backup.stored_files = lambda db: os._exit(9); "
        "backup.back_up(backup.Workspace.open(sys.argv[1]), sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", script, workspace.folder, elsewhere / "b.zip"], check=False)
    assert list(elsewhere.glob("*/catalogue.sqlite"))
    Workspace.open(workspace.folder)
    assert not [*elsewhere.iterdir(), *workspace.folder.glob(".*")]


def test_what_a_restore_replaces_is_kept_and_can_be_gone_back_to(workspace, saved):
    add(workspace, quiz().replace("s2,", "pupil-later,"), course="Later")
    with pytest.raises(UserError, match="--replace"):
        restore(saved, workspace.folder)
    with pytest.raises(UserError, match="exists"):
        restore(saved, workspace.folder, replace=True, keep=saved)

    replaced = restore(saved, workspace.folder, replace=True).replaced
    assert [course.name for course in list_courses(workspace)] == ["Maths"]
    assert traces(workspace, "pupil-later") == []
    assert restore(replaced, workspace.folder, replace=True, discard=True).replaced is None
    assert len(now(workspace, "Later").answers()) == 72


@pytest.mark.parametrize("deleted", [False, True])
def test_no_revision_is_used_twice_so_no_cache_is_stale(workspace, saved, deleted):
    course, key = now(workspace).course.key, now(workspace).roster["key"].iloc[0]
    revisions = []
    for name in ("First", "Second", "Third"):
        editing.edit_students(workspace, course, {(key, "name"): name})
        assert now(workspace).roster["name"].iloc[0] == name
        revisions.append(now(workspace).course.revision)
        if deleted:
            delete_course(workspace, course)
        restore(saved, workspace.folder, replace=True, discard=True)
        assert now(workspace).roster["name"].iloc[0] == ""
        revisions.append(now(workspace).course.revision)
    assert revisions == sorted(set(revisions))


def test_a_restore_brings_back_no_role_and_no_setting(workspace, saved):
    course = now(workspace).course.key
    grants.grant(workspace, AT_THE_MACHINE, ["left@example.org", "stays@example.org"], RESEARCHER, course)
    with workspace.writing() as db:
        db.execute("INSERT INTO settings VALUES ('address', 'old')")
    back_up(workspace, saved, overwrite=True)
    grants.revoke(workspace, AT_THE_MACHINE, "left@example.org")
    grants.grant(workspace, AT_THE_MACHINE, ["owner@example.org"], OWNER)
    add(workspace, quiz(), course="Later")
    grants.grant(
        workspace, AT_THE_MACHINE, ["new@example.org"], RESEARCHER, now(workspace, "Later").course.key
    )
    with workspace.writing() as db:
        db.execute("DELETE FROM settings")

    assert restore(saved, workspace.folder, replace=True).roles_ended == 1
    assert emails(workspace) == ["owner@example.org", "stays@example.org"]
    with workspace.reading() as db:
        assert db.table("settings").count == 0


def test_a_teacher_s_own_course_comes_back_to_them_unless_they_have_left(workspace, saved):
    for who in ("stays", "left"):
        grants.grant(workspace, AT_THE_MACHINE, [email(who)], TEACHER)
        add(workspace, quiz(), course=who, viewer=viewer(workspace, who))
    back_up(workspace, saved, overwrite=True)
    for who in ("stays", "left"):
        delete_course(workspace, now(workspace, who).course.key)
    grants.revoke(workspace, AT_THE_MACHINE, email("left"))
    restore(saved, workspace.folder, replace=True)
    assert [course.name for course in grants.visible_courses(workspace, viewer(workspace, "stays"))] == [
        "stays"
    ]
    assert email("left") not in emails(workspace)


def test_an_emptied_workspace_does_not_count_as_new(tmp_path):
    used = Workspace.open(tmp_path / "used")
    add(used, quiz())
    grants.grant(used, AT_THE_MACHINE, ["left@example.org"], RESEARCHER, now(used).course.key)
    back_up(used, tmp_path / "saved.zip")
    delete_course(used, now(used).course.key)
    done = restore(tmp_path / "saved.zip", used.folder)
    assert (emails(Workspace(done.folder)), done.roles_left_out) == ([], 1)


def test_a_restore_stops_its_own_workspaces_jobs_only(workspace, saved, tmp_path):
    job = starting.refresh_mastery(workspace, now(workspace).course.key)
    process = psutil.Process(job.pid)
    process.suspend()
    try:
        back_up(workspace, saved, overwrite=True)
        copy = Workspace(restore(saved, tmp_path / "new").folder)
        assert jobs.list_jobs(copy, job.course, jobs.TRAIN)[0].status == jobs.INTERRUPTED
        restore(saved, copy.folder, replace=True)
        assert jobs.list_jobs(workspace, job.course, jobs.TRAIN)[0].status == jobs.RUNNING
        restore(saved, workspace.folder, replace=True)
        process.wait(30)
    finally:
        if process.is_running():
            process.kill()
    assert list_runs(workspace, job.course) == []


def test_a_reader_keeps_its_files_while_they_are_undone(workspace, saved):
    course = now(workspace).course.key
    action = list_imports(workspace, course)["key"].iloc[0]
    undoing = threading.Thread(target=undo_import, args=(workspace, course, action))
    with workspace.reading() as db:
        file = workspace.path("imports", db.table("imports").get(action)["file"])
        undoing.start()
        while len(list_imports(workspace, course)):
            assert undoing.is_alive()
        undoing.join(0.3)
        assert file.exists()
    undoing.join()
    assert not file.exists()


def test_a_backup_of_the_first_format_is_upgraded(tmp_path):
    shutil.unpack_archive(FORMAT_1, tmp_path)
    file = shutil.make_archive(tmp_path / "old", "zip", tmp_path / "workspace")
    copy, original = Workspace(restore(file, tmp_path / "new").folder), Workspace.open(tmp_path / "workspace")
    assert now(copy).answers().equals(now(original).answers())
    assert list_runs(copy, now(copy).course.key) == list_runs(original, now(copy).course.key)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"sql": NEWER}, "newer Mastery Lens"),
        ({"sql": "DROP TABLE _sqlite_migrations"}, "another program's"),
        ({"sql": "DROP TABLE ratings"}, "don't fit"),
        ({"sql": "DELETE FROM courses"}, "don't fit"),
        (
            {"sql": "UPDATE imports SET file = '../../out'", "extra": ["imports/../../out"]},
            "no workspace has",
        ),
        ({"without": "imports"}, "it lacks imports/"),
        ({"without": "catalogue"}, "has no catalogue"),
    ],
)
def test_an_unsound_backup_is_refused_with_nothing_touched(workspace, saved, tmp_path, change, words):
    file = altered(saved, **change)
    before = every_byte(tmp_path)
    for folder in (workspace.folder, tmp_path / "new"):
        with pytest.raises(UserError, match=words):
            restore(file, folder, replace=True)
    assert every_byte(tmp_path) == before


def test_entries_that_the_catalogue_does_not_name_are_never_unpacked(saved, tmp_path):
    restore(altered(saved, extra=["../out", "imports/../../../out", "runs/out"]), tmp_path / "a" / "new")
    assert not list(tmp_path.rglob("out"))


def test_damage_anywhere_is_refused_or_is_harmless(workspace, saved, tmp_path):
    sound, answers = saved.read_bytes(), now(workspace).answers()
    places = st.integers(0, len(sound) - 1) | st.integers(len(sound) - 200, len(sound) - 1)

    @given(places, st.integers(0, 255))
    def check(place, flip):
        rest = bytes([sound[place] ^ flip]) + sound[place + 1 :] if flip else b""
        saved.write_bytes(sound[:place] + rest)
        try:
            assert now(Workspace(restore(saved, tmp_path / "new").folder)).answers().equals(answers)
        except UnusableFileError:
            assert not (tmp_path / "new").exists()
        else:
            shutil.rmtree(tmp_path / "new")

    check()
