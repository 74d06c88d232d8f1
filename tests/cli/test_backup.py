import pytest

from harness.quizzes import quiz
from tests.store.folders import room_for

pytestmark = pytest.mark.slow


def test_backup_and_restore(masterylens, tmp_path):
    file = tmp_path / "saved.zip"
    assert "no workspace" in masterylens("backup", file, status=2).stderr
    masterylens("import", "Maths", masterylens.file("week1.csv", quiz()))
    assert "1 course" in masterylens("backup", file).stderr
    assert "--overwrite" in masterylens("backup", file, status=2).stderr
    masterylens("import", "Maths", masterylens.file("week2.csv", quiz(day=8)))

    assert "can't know" in masterylens("restore", file, "--workspace", tmp_path / "new").stderr
    told = masterylens(
        "restore", file, "--workspace", tmp_path / "told", "--deletions-from", tmp_path / "new"
    )
    assert "can't know" not in told.stderr
    assert len(masterylens.table("export", "Maths", "answers", "--workspace", tmp_path / "new")) == 72
    assert "--replace" in masterylens("restore", file, status=2).stderr
    assert (
        "not a Mastery Lens backup"
        in masterylens("restore", tmp_path / "week1.csv", "--replace", status=2).stderr
    )
    assert "kept.zip" in masterylens("restore", file, "--replace", "--keep", tmp_path / "kept.zip").stderr
    assert len(masterylens.table("export", "Maths", "answers")) == 72
    masterylens("restore", tmp_path / "kept.zip", "--replace", "--discard")
    assert len(masterylens.table("export", "Maths", "answers")) == 144


def test_a_full_disk_is_one_message_and_exports_go_on(masterylens, tmp_path):
    masterylens("import", "Maths", masterylens.file("week1.csv", quiz()))
    masterylens("backup", tmp_path / "saved.zip")
    week2 = masterylens.file("week2.csv", quiz(day=8))
    with room_for(0):
        for command in (
            ("import", "Maths", week2),
            ("backup", tmp_path / "other.zip"),
            ("restore", tmp_path / "saved.zip", "--replace"),
            ("import", "Maths", week2, "--workspace", tmp_path / "new"),
        ):
            (message,) = masterylens(*command, status=2).stderr.splitlines()
            assert "Free some space" in message
        assert len(masterylens.table("export", "Maths", "answers")) == 72
