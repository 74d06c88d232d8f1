import time
from unittest.mock import Mock

import psutil
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.jobs import starting
from ktmodels.store import jobs
from ktmodels.store.run_rows import list_runs

pytestmark = pytest.mark.slow


@pytest.fixture
def course(workspace):
    add(workspace, quiz())
    yield now(workspace).course.key
    with workspace.writing() as db:
        jobs.cancel_running(db, now(workspace).course.key)


def ending(workspace, course):
    while (job := jobs.list_jobs(workspace, course, jobs.TRAIN)[0]).status == jobs.RUNNING:
        time.sleep(0.2)
    return job


def test_a_job_makes_a_run_after_one_was_killed_and_one_cancelled(workspace, course):
    psutil.Process(starting.refresh_mastery(workspace, course).pid).kill()
    assert ending(workspace, course).status == jobs.INTERRUPTED
    jobs.cancel_job(workspace, starting.refresh_mastery(workspace, course))
    assert ending(workspace, course).status == jobs.CANCELLED
    assert list_runs(workspace, course) == []

    starting.refresh_if_behind(workspace, course)
    done = ending(workspace, course)
    assert (done.status, done.outcome) == (jobs.DONE, list_runs(workspace, course)[0].key)
    starting.refresh_if_behind(workspace, course)
    assert ending(workspace, course).key == done.key


def test_a_failed_job_says_why(workspace, course):
    starting.start_job(workspace, course, jobs.TRAIN, settings={"nonsense": 1})
    job = ending(workspace, course)
    assert job.status == jobs.FAILED
    assert "no setting 'nonsense'" in job.outcome


def test_on_windows_a_job_leaves_the_console_and_its_ctrl_c(workspace, course, monkeypatch):
    monkeypatch.setattr(starting, "psutil", Mock(WINDOWS=True))
    monkeypatch.setattr(starting.subprocess, "Popen", started := Mock(return_value=Mock(pid=2**22 + 1)))
    starting.start_job(workspace, course, jobs.TRAIN)
    # CREATE_NO_WINDOW, BELOW_NORMAL_PRIORITY_CLASS and CREATE_NEW_PROCESS_GROUP.
    assert started.call_args.kwargs["creationflags"] == 0x08004200
