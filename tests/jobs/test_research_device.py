"""Analyses and studies run where the course says. Here cpu:0 is a GPU that works, and meta one that fails."""

import re

import pandas as pd
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.insights.research.runs import device_note
from ktmodels.jobs import analyses, starting, worker
from ktmodels.store import jobs
from ktmodels.training.studies.designs import comparison

pytestmark = pytest.mark.slow


@pytest.fixture
def gateway(workspace, monkeypatch):
    add(workspace, quiz())
    monkeypatch.setattr("ktmodels.models.contract.choose_device", {"auto": "meta", "cpu": "cpu"}.get)
    monkeypatch.setattr(starting, "_launch", lambda _, db, *job: jobs.record_job(db, *job[:4], 1, job[4]))
    return now(workspace)


def where_it_is(model, *_):
    return {"where": pd.DataFrame({"device": [model.device]})}


@pytest.mark.parametrize(
    ("wanted", "gpu", "used", "note"),
    [
        (False, "cpu:0", "cpu", "^$"),
        (True, "cpu:0", "cpu:0", "^$"),
        (True, "meta", "cpu", "^A trial prediction failed on meta .* So this was worked out on the CPU"),
        (True, "cpu", "cpu", "^This was worked out on the CPU. It is busy.$"),
    ],
)
def test_a_loaded_run_is_analysed_there(gateway, monkeypatch, wanted, gpu, used, note):
    monkeypatch.setattr(analyses, "why_no_gpu", lambda: "It is busy.")
    monkeypatch.setattr("ktmodels.models.contract.choose_device", {"auto": gpu, "cpu": "cpu"}.get)
    monkeypatch.setattr(analyses, "ANALYSES", {"where": analyses.Analysis(f"{__name__}:where_it_is", None)})
    trained = gateway.runs.train_now(model="dkt", device="cpu", settings={"epochs": 1, "width": 8})
    content = gateway.runs.download(trained)
    gateway.runs.delete(trained)
    run = gateway.runs.upload(content)
    gateway.runs.research_on_gpu(wanted)
    gateway.runs.analyse_now(run, "where")
    assert gateway.results(run, "where")["where"]["device"][0] == used
    assert re.search(note, device_note(gateway.results(run, "where")))


@pytest.mark.parametrize(("wanted", "gpu"), [(False, "meta"), (True, "meta"), (True, "cpu")])
def test_a_study_from_a_page_tries_the_gpu(workspace, gateway, monkeypatch, wanted, gpu):
    monkeypatch.setattr("ktmodels.models.contract.choose_device", {"auto": gpu, "cpu": "cpu"}.get)
    monkeypatch.setattr(jobs, "_worker", lambda job: job)
    gateway.runs.research_on_gpu(wanted)
    stored = gateway.studies.start(
        comparison(["dkt"], settings={"epochs": 1}, split="folds", folds=2, seeds=(0,))
    )
    worker.work(workspace, gateway.studies.latest_job(stored).key)
    notes = gateway.studies.results(gateway.studies.all()[0]).notes
    assert any("A trial step failed on meta" in note for note in notes) == (wanted and gpu == "meta")
    assert any("trained on the CPU" in note for note in notes) == wanted
