import io
import os
import subprocess
import sys

import openpyxl
import pytest

from harness.quizzes import quiz
from ktmodels.cli.terminal import MistakeError, print_table
from ktmodels.insights.teaching.workbook import Book
from ktmodels.store.files import DiskFullError
from tests.store.folders import every_byte, room_for

# Each command is given its own standard output in one process, which saves starting Python for each.
EACH_WITH_LITTLE_ROOM = """
import os, resource, sys
from ktmodels.cli import main
for line in sys.argv[1:]:
    os.dup2(os.open("printed", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.lseek(1, 2**20 - 10, os.SEEK_SET)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    try:
        main(line.split())
    except SystemExit as end:
        print("status", end.code, file=sys.stderr)
"""


@pytest.fixture
def course(masterylens):
    masterylens("import", "Maths", masterylens.file("week1.csv", quiz(30)))
    return {"MASTERYLENS_HOME": str(masterylens.folder / "home")}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_output_that_is_cut_short_is_an_error(course, tmp_path, unbuffered):
    commands = [
        "export Maths answers",
        "export Maths graphml",
        "study Maths --model bkt --dry-run",
        "--version",
    ]
    done = subprocess.run(
        [sys.executable, "-c", EACH_WITH_LITTLE_ROOM, *commands],
        cwd=tmp_path,
        env=os.environ | course | {"PYTHONUNBUFFERED": unbuffered, "PYTHONPATH": os.pathsep.join(sys.path)},
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    )
    refusal = "Error: There is no room left to write the output, which is cut short."
    assert [line[: len(refusal)] for line in done.stderr.splitlines()] == [refusal, "status 2"] * len(
        commands
    )


def test_a_closed_output_is_an_error(course, masterylens, monkeypatch):
    table = masterylens.table("export", "Maths", "answers")
    monkeypatch.setattr(sys, "stdout", None)
    with pytest.raises(MistakeError, match="closed"):
        print_table(table)


def test_a_file_that_does_not_fit_leaves_the_earlier_one(course, masterylens, tmp_path):
    (out := tmp_path / "out").mkdir()
    command = ["study", "Maths", "--model", "bkt", "--dry-run", "--pykt", out / "pykt.zip"]
    masterylens(*command)
    before = every_byte(out)
    with room_for(1000):
        assert "no room left to write" in masterylens(*command, "--split-seed", 1, status=2).stderr
    assert every_byte(out) == before


@pytest.mark.parametrize("folder", ["new/workspace", "empty"])
@pytest.mark.parametrize(
    "command",
    [["import", "Maths", "week1.csv", "--time-zone", "Mars/Olympus"], ["export", "Maths", "answers"]],
)
def test_a_refusal_leaves_no_workspace_behind(masterylens, tmp_path, monkeypatch, folder, command):
    monkeypatch.chdir(tmp_path)
    masterylens.file("week1.csv", quiz())
    (tmp_path / "empty").mkdir()
    before = every_byte(tmp_path)
    masterylens(*command, "--workspace", folder, status=2)
    assert every_byte(tmp_path) == before


def test_a_refusal_after_the_first_of_two_files_was_stored_leaves_nothing_either(masterylens, tmp_path):
    files = [
        masterylens.file(f"{mark}.csv", f"student,question,correct\na,q,{mark}\nb,q,1") for mark in (0, 1)
    ]
    assert "--repeats" in masterylens("import", "Maths", *files, status=2).stderr
    assert sorted(tmp_path.iterdir()) == files


def test_a_workbook_needs_no_temporary_file_that_a_full_disk_could_cut_short():
    book = Book()
    with room_for(0):
        sheet = book.new_sheet("Marks")
        for number in range(500):
            sheet.append([number, "text"])
        content = book.to_bytes()
    assert list(openpyxl.load_workbook(io.BytesIO(content))["Marks"].values)[-1] == (499, "text")


def test_an_import_whose_refresh_finds_no_room_says_that_it_is_stored(masterylens, course, monkeypatch):
    def full(*_):
        raise DiskFullError(masterylens.folder)

    masterylens("train", "Maths")
    monkeypatch.setattr("ktmodels.store.runs.write_durably", full)
    said = masterylens("import", "Maths", masterylens.file("week2.csv", quiz(30, day=8)), status=2).stderr
    assert "The import is stored, but" in said
    assert len(masterylens.table("export", "Maths", "answers")) == 360
