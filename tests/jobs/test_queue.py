"""The queue of background work, with workers that are only rows."""

from unittest.mock import Mock

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.jobs import analyses, starting, worker
from ktmodels.models.contract import TracesMastery
from ktmodels.store import jobs


def count_answers(model, log, held_out, progress):
    return {"sizes": log.answers.groupby("student").size().reset_index(name="answers")}


def fail(*_):
    raise ZeroDivisionError


@pytest.fixture(autouse=True)
def dead(workspace, monkeypatch):
    """The keys of the jobs whose process has gone."""
    dead = set()
    add(workspace, quiz())
    monkeypatch.setattr(starting, "_launch", lambda _, db, *job: jobs.record_job(db, *job[:4], 1, job[4]))
    monkeypatch.setattr(jobs, "_worker", lambda job: None if job.key in dead else Mock())
    follow = {
        name: analyses.Analysis(f"{__name__}:count_answers", TracesMastery) for name in ("first", "second")
    }
    monkeypatch.setattr(analyses, "ANALYSES", follow)
    return dead


def at_work(workspace):
    with workspace.reading() as db:
        return jobs.live_jobs(db)


def work_off(workspace):
    done = []
    while running := at_work(workspace):
        (job,) = running
        worker.work(workspace, job.key)
        done.append(job.arguments.get("analysis", job.kind))
    return done


def trained(workspace):
    job = now(workspace).runs.train("lens", {})
    worker.work(workspace, job.key)
    return now(workspace).runs.all()[0]


def test_analyses_follow_a_training_from_a_page_one_at_a_time(workspace):
    run = trained(workspace)
    assert work_off(workspace) == ["first", "second"]
    assert now(workspace).results(run, "second")["sizes"]["answers"].sum() == len(now(workspace).answers())


def test_analyses_follow_a_loaded_run_but_no_command_or_refresh(workspace):
    run = now(workspace).runs.train_now()
    now(workspace).runs.refresh()
    assert work_off(workspace) == [jobs.TRAIN]
    add(workspace, quiz(), course="Other")
    now(workspace, "Other").runs.upload(now(workspace).runs.download(run))
    assert work_off(workspace) == ["first", "second"]


def test_what_a_page_asks_for_starts_at_once_and_is_not_made_twice(workspace):
    run, runs = trained(workspace), now(workspace).runs
    (first,) = at_work(workspace)
    assert runs.analyse(run, "first").key == first.key
    second = runs.analyse(run, "second")
    assert runs.analyse(run, "second").key == second.key
    for job in (first, second):
        worker.work(workspace, job.key)
    assert work_off(workspace) == []


def test_the_queue_goes_on_after_a_failure_a_cancel_and_a_death(workspace, monkeypatch, dead):
    code = {"fails": "fail", "cancelled": "fail", "dies": "fail", "last": "count_answers"}
    follow = {name: analyses.Analysis(f"{__name__}:{code[name]}", TracesMastery) for name in code}
    monkeypatch.setattr(analyses, "ANALYSES", follow)
    trained(workspace)
    with pytest.raises(ZeroDivisionError):
        work_off(workspace)
    now(workspace).jobs.cancel(*at_work(workspace))
    dead.add(at_work(workspace)[0].key)
    starting.resume_queue(workspace)
    assert work_off(workspace) == ["last"]


def test_work_for_answers_that_have_since_changed_is_dropped(workspace):
    trained(workspace)
    (first,) = at_work(workspace)
    add(workspace, quiz(day=2))
    worker.work(workspace, first.key)
    assert work_off(workspace) == []


@pytest.mark.slow
def test_the_sample_s_first_run_is_followed_by_its_analyses_and_the_compiling_of_paths(workspace):
    add(workspace, quiz(), course="Sample", simulated=True)
    worker.work(workspace, now(workspace, "Sample").runs.refresh().key)
    compiling, first = at_work(workspace)
    worker.work(workspace, compiling.key)
    assert now(workspace, "Sample").jobs.all(jobs.COMPILE)[0].status == jobs.DONE
    assert first.arguments["analysis"] == "first"
