import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from harness.quizzes import add, now, quiz
from ktmodels.jobs.training import train_course
from ktmodels.store import editing


def masterylens(workspace, *arguments):
    command = [sys.executable, "-m", "ktmodels.cli", *arguments, "--workspace", workspace.folder]
    subprocess.run(command, check=True)


def server_of(tab):
    port = urlsplit(tab.address).port
    children = psutil.Process().children(recursive=True)
    return next(child for child in children if port in [line.laddr.port for line in child.net_connections()])


def shows(tab, name):
    expect(tab.page.get_by_role("combobox", name="Student")).to_have_value(name)
    return tab.sees("Mastery now")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux lets one process limit another")
def test_a_running_dashboard_shows_what_is_restored_and_outlasts_a_full_disk(visit, workspace, tmp_path):
    add(workspace, quiz(), "student,name\ns0,Name At Backup")
    course, student = now(workspace).course.key, now(workspace).roster["key"].iloc[0]
    train_course(workspace, course)
    page = f"student?course={course}&student={student}"
    tab = shows(visit(workspace).open(page), "Name At Backup")
    masterylens(workspace, "backup", tmp_path / "saved.zip")
    editing.edit_students(workspace, course, {(student, "name"): "Name Replaced"})
    shows(tab.open(page), "Name Replaced")

    masterylens(workspace, "restore", tmp_path / "saved.zip", "--replace")
    shows(tab.go("Class").go("Student"), "Name At Backup")
    # One change after the backup, as the replaced name was.
    editing.edit_students(workspace, course, {(student, "name"): "Name After Restore"})
    shows(tab.open(page), "Name After Restore")

    add(workspace, quiz(day=8))
    server_of(tab).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    shows(tab.open(page), "Name After Restore").press("Update mastery").sees("Free some space")
