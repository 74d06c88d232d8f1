"""Naming, deleting, loading and repeating runs and studies, and hearing how jobs ended."""

import os
from dataclasses import replace
from unittest.mock import Mock

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access import grants
from ktmodels.access.roles import AT_THE_MACHINE, RESEARCHER, ForbiddenError
from ktmodels.errors import NotFoundError, UserError
from ktmodels.insights.research.replays import View
from ktmodels.jobs import starting
from ktmodels.jobs.training import train_course
from ktmodels.store import jobs
from ktmodels.store.results import save_results
from ktmodels.store.studies import add_study
from ktmodels.store.workspace import new_key
from ktmodels.training.studies import designs
from tests.access.school import email, seen_by


@pytest.fixture(autouse=True)
def course(workspace, monkeypatch):
    monkeypatch.setattr(starting, "start_job", lambda *_, **arguments: arguments)
    monkeypatch.setattr(starting, "resume_queue", lambda _: None)
    add(workspace, quiz())
    key = now(workspace).course.key
    grants.grant(workspace, AT_THE_MACHINE, [email("ann"), email("bob")], RESEARCHER, key)
    return key


@pytest.fixture
def train(workspace, course):
    def train(who="", model="bkt", **choices):
        by = {"job": record(workspace, jobs.TRAIN, jobs.DONE, who).key, "by_researcher": True} if who else {}
        return train_course(workspace, course, model=model, **by, **choices)

    return train


def record(workspace, kind, status=None, who="", **arguments):
    """Its process is not a worker, so without a `status` it has died."""
    with workspace.writing() as db:
        job = jobs.record_job(
            db, new_key(), now(workspace).course.key, kind, arguments, os.getpid(), who and email(who)
        )
    if status:
        jobs.finish_job(workspace, job.key, status)
    return job


def test_a_label_has_the_name_seed_changed_settings_and_split(workspace, train):
    run = train(model="best-lr", seed=7, settings={"penalty": "30"})
    now(workspace).runs.rename(run, "  Stiff   one ")
    (run,) = now(workspace).runs.all()
    assert run.label.startswith(
        f"Stiff one · best-lr #{run.key[:6]} · seed 7 · penalty=30.0 · 5 folds · trained 2"
    )
    assert replace(run, chosen_settings=None).label == run.label  # As an earlier release stored it.
    assert replace(run, key=new_key()).label != run.label


def test_a_study_s_label_has_its_seeds_settings_and_split(workspace, course):
    study = designs.comparison(
        ["best-lr", "bkt"], {"penalty": 30}, seeds=(1, 2), split="folds", folds=3, ahead=2
    )
    now(workspace).studies.rename(add_study(workspace, course, study), "Pilot")
    stored = now(workspace).studies.called("pilot")
    assert stored.label.startswith(
        f"Pilot · study #{stored.id} · Comparison of best-lr, bkt · seeds 1, 2 · penalty=30.0 · 3 folds, 2 steps"
    )
    with pytest.raises(ForbiddenError):
        seen_by(workspace, "ann").studies.rename(stored, "Mine")


def test_names_are_unique_and_a_colleague_s_is_not_overwritten_unseen(workspace, train):
    runs, first, second = now(workspace).runs, train(), train()
    runs.rename(first, "Café")
    assert {runs.called(text).key for text in ("café", first.id, f"#{first.id}", first.key)} == {first.key}
    for run, name, words in (
        (second, "CAFÉ", "Another"),
        (first, "Tea", "just named"),
        (second, "x" * 61, "60"),
    ):
        with pytest.raises(UserError, match=words):
            runs.rename(run, name)
    runs.rename(runs.called("Café"), "")
    with pytest.raises(NotFoundError, match="runs list"):
        runs.called("")


def test_deleting_a_run_takes_its_file_results_and_jobs_and_leaves_the_rest(workspace, course, train):
    gateway, run, other = now(workspace), train(), train()
    save_results(workspace, gateway.course, run, "gates", {"answers": gateway.roster})
    record(workspace, jobs.ANALYSE, run=run.key, analysis="gates")
    kept = record(workspace, jobs.ANALYSE, run=other.key, analysis="gates")
    with workspace.writing() as db:
        starting.queue_job(db, course, jobs.ANALYSE, run=run.key, analysis="cases")
    gateway.runs.delete(run)
    assert [file.stem for file in (workspace.folder / "runs").iterdir()] == [other.key]
    with workspace.reading() as db:
        assert (db["results"].count, [row["key"] for row in db["jobs"].rows]) == (0, [kept.key])
    gateway.runs.delete(run)  # A colleague who pressed at the same moment gets no error.
    for use in (
        gateway.runs.publish,
        gateway.runs.download,
        lambda run: gateway.runs.rename(run, "Late"),
        lambda run: save_results(workspace, gateway.course, run, "gates", {}),
    ):
        with pytest.raises(NotFoundError, match="deleted"):
            use(run)


def test_the_run_that_teachers_see_stays_even_if_it_was_published_just_now(workspace, train):
    earlier, usual, other = now(workspace), train(model="lens"), train()
    with pytest.raises(UserError, match="Teachers' pages show"):
        earlier.runs.delete(usual)
    now(workspace).runs.publish(other)
    with pytest.raises(UserError, match="Teachers' pages show"):
        earlier.runs.delete(other)
    stale = now(workspace)
    stale.runs.publish(None)
    stale.runs.delete(other)
    assert stale.runs.published().key == usual.key


def test_who_may_delete_a_run_and_its_saved_cases(workspace, train):
    ann, bob, run = seen_by(workspace, "ann"), seen_by(workspace, "bob"), train("ann")
    for refused in (
        bob.runs.delete,
        lambda run: bob.runs.rename(run, "Mine"),
        lambda _: ann.runs.delete(train()),
    ):
        with pytest.raises(ForbiddenError, match="someone else's run"):
            refused(run)
    ann.cases.save(run, ann.roster["student"][0], View.around(1), "Hers")
    with pytest.raises(UserError, match="1 saved case"):
        ann.runs.delete(run)
    bob.cases.save(run, bob.roster["student"][0], View.around(1), "His")
    with pytest.raises(UserError, match="only an owner"):
        ann.runs.delete(run, 2)
    bob.cases.delete(bob.cases.all()["key"][0])
    ann.runs.delete(run, ann.runs.saved_cases(run))
    assert now(workspace).cases.all().empty


def test_loading_a_file_twice_adds_one_run(workspace, train):
    run = train()
    content = now(workspace).runs.download(run)
    assert now(workspace).runs.upload(content).key == run.key
    add(workspace, quiz(), course="Other")
    runs = now(workspace, "Other").runs
    assert runs.upload(content).key == runs.upload(content).key
    assert runs.upload(runs.download(runs.all()[0])).key == runs.all()[0].key
    runs.upload(now(workspace).runs.download(train()))
    assert len(runs.all()) == 2


@pytest.mark.parametrize(("present", "device"), [(["cuda"], "cuda:1"), (["mps"], "auto")])
def test_training_again_keeps_the_seed_settings_and_device_but_no_consent_to_download(
    workspace, train, monkeypatch, present, device
):
    monkeypatch.setattr("ktmodels.services.runs.likely_devices", lambda: present)
    run = train(model="best-lr", seed=7, settings={"penalty": 30})
    report = replace(run.report, device="cuda:1", settings=run.report.settings | {"download_encoder": True})
    asked = now(workspace).runs.train_again(replace(run, report=report))
    assert (asked["seed"], asked["device"], asked["settings"]) == (7, device, run.report.settings)
    again = record(workspace, jobs.TRAIN, model="best-lr", seed=7, settings=run.report.settings)
    record(workspace, jobs.TRAIN, model="best-lr", seed=8, settings=run.report.settings)
    assert now(workspace).runs.training_again(run).key == again.key


def test_only_an_owner_agrees_to_a_download(workspace):
    runs = seen_by(workspace, "ann").runs
    with pytest.raises(ForbiddenError):
        runs.fetch_encoder()
    with pytest.raises(ForbiddenError, match="download_encoder"):
        runs.train("lt-mkt", {"download_encoder": True})


@pytest.mark.parametrize(
    ("kind", "one", "another"),
    [
        (jobs.TRAIN, {"model": "dkt"}, {"model": "akt"}),
        (jobs.TRAIN, {}, {"model": "lens", "seed": 1}),
        (jobs.ANALYSE, {"run": "a", "analysis": "gates"}, {"run": "b", "analysis": "gates"}),
        (jobs.STUDY, {"study": "a"}, {"study": "b"}),
        (jobs.PLAN, {"name": "a"}, {"name": "b"}),
        (jobs.PROPOSE, {"levels": True}, {"levels": False}),
        (jobs.TAG, {"url": "http://localhost"}, {}),
    ],
)
def test_a_job_that_dies_after_a_later_one_began_is_reported_until_dismissed_or_redone(
    workspace, kind, one, another
):
    service = now(workspace).jobs

    def interrupted():
        return [job.key for job in service.to_report() if job.status == jobs.INTERRUPTED and job.title]

    first = record(workspace, kind, **one)
    record(workspace, kind, jobs.DONE, **another)
    assert interrupted() == [first.key]
    second = record(workspace, kind, **one)
    assert interrupted() == [second.key]
    service.dismiss(second)
    assert interrupted() == []


def test_a_job_is_reported_to_its_author_and_a_draft_is_its_viewer_s(workspace):
    ann, bob = seen_by(workspace, "ann"), seen_by(workspace, "bob")
    job = record(workspace, jobs.TRAIN, jobs.FAILED, "ann", model="dkt")
    assert ([each.key for each in ann.jobs.to_report()], bob.jobs.to_report()) == ([job.key], [])
    ann.runs.save_draft("study", {"seeds": 5, "ahead": 2})
    ann.runs.save_draft("study", {"split": "time"}, ["ahead"])
    assert (ann.runs.draft("study"), bob.runs.draft("study")) == ({"seeds": 5, "split": "time"}, {})


def test_a_training_that_a_student_s_deletion_stops_is_still_reported(workspace, monkeypatch):
    monkeypatch.setattr(jobs, "_worker", Mock())
    stopped, gateway = record(workspace, jobs.TRAIN, who="ann", model="dkt"), now(workspace)
    record(workspace, jobs.PLAN, students=gateway.roster["key"].tolist())
    gateway.students.delete(gateway.roster["key"][0])
    assert [(job.key, job.status) for job in seen_by(workspace, "ann").jobs.to_report()] == [
        (stopped.key, jobs.CANCELLED)
    ]
