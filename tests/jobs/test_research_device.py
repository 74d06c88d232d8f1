"""Analyses and studies run where the course says. Here cpu:0 is a GPU that works, and meta one that fails."""

import pandas as pd
import pytest

from harness.quizzes import add, now, quiz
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
    ("wanted", "gpu", "used"), [(False, "cpu:0", "cpu"), (True, "cpu:0", "cpu:0"), (True, "meta", "cpu")]
)
def test_a_loaded_run_is_analysed_there(gateway, monkeypatch, wanted, gpu, used):
    monkeypatch.setattr("ktmodels.models.contract.choose_device", {"auto": gpu, "cpu": "cpu"}.get)
    monkeypatch.setattr(analyses, "ANALYSES", {"where": analyses.Analysis(f"{__name__}:where_it_is", None)})
    trained = gateway.runs.train_now(model="dkt", device="cpu", settings={"epochs": 1, "width": 8})
    content = gateway.runs.download(trained)
    gateway.runs.delete(trained)
    run = gateway.runs.upload(content)
    gateway.runs.research_on_gpu(wanted)
    gateway.runs.analyse_now(run, "where")
    assert gateway.results(run, "where")["where"]["device"][0] == used


@pytest.mark.parametrize("wanted", [False, True])
def test_a_study_from_a_page_tries_the_gpu(workspace, gateway, monkeypatch, wanted):
    monkeypatch.setattr(jobs, "_worker", lambda job: job)
    gateway.runs.research_on_gpu(wanted)
    stored = gateway.studies.start(
        comparison(["dkt"], settings={"epochs": 1}, split="folds", folds=2, seeds=(0,))
    )
    worker.work(workspace, gateway.studies.latest_job(stored).key)
    notes = gateway.studies.results(gateway.studies.all()[0]).notes
    assert any("A trial step failed on meta" in note for note in notes) == wanted
