"""The CPU under another name, cpu:0, stands in for a GPU that works, and the meta device for one that does not."""

import logging

import pytest
import torch
from numpy.testing import assert_array_equal

from ktmodels.models.registry import model_class
from ktmodels.training.checks.courses import course
from ktmodels.training.trainer import train
from ktmodels.training.trial_prediction import require_same_predictions

pytestmark = pytest.mark.slow
DKT, GPU, LOG = model_class("dkt"), "cpu:0", course(40)


@pytest.fixture(autouse=True)
def _any_device_is_present(monkeypatch):
    monkeypatch.setattr("ktmodels.models.contract.choose_device", lambda requested: requested)


@pytest.fixture(scope="module")
def run():
    return train(LOG, DKT, device="cpu", settings=DKT.quick_settings)


def spoil(monkeypatch, method, fault):
    usual = getattr(DKT, method)

    def spoiled(self, *given):
        return (fault if self.device == GPU else lambda found: found)(usual(self, *given))

    monkeypatch.setattr(DKT, method, spoiled)


def out_of_memory(_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")


def test_a_sound_device_is_kept_without_a_word(run, caplog):
    assert run.on(GPU).model.device == GPU
    assert not caplog.messages


@pytest.mark.parametrize(
    ("method", "fault", "words"),
    [
        ("predict", lambda chance: chance + 0.01, "differ from the CPU's by up to 0.010"),
        ("predict", lambda chance: chance * torch.nan, "are not numbers"),
        ("mastery", lambda table: table.assign(mastery=torch.nan), "differ from the CPU's"),
        ("mastery", out_of_memory, "CUDA out of memory"),
    ],
)
def test_a_run_stays_on_the_cpu_if_the_device_differs(run, method, fault, words, monkeypatch, caplog):
    spoil(monkeypatch, method, fault)
    with caplog.at_level(logging.WARNING):
        assert run.on(GPU).model.device == "cpu"
    assert words in caplog.text
    assert "So it predicts on the CPU" in caplog.text


def test_a_device_on_which_the_network_fails_gives_the_cpu_s_chances(run, caplog):
    assert_array_equal(run.on("meta").predict(LOG)["p"], run.predict(LOG)["p"])
    assert "A trial prediction failed on meta" in caplog.text


def test_a_device_that_trains_well_but_predicts_wrongly_gives_no_score(run, monkeypatch):
    spoil(monkeypatch, "predict", lambda chance: 1 - chance)
    trained = train(LOG, DKT, device=GPU, settings=DKT.quick_settings)
    assert (trained.report.device, trained.report.scores) == ("cpu", run.report.scores)
    assert "predictions differ" in trained.report.notes[-1]


def test_an_own_network_that_needs_another_column_is_not_tried():
    class Gaze(DKT):
        def inputs(self, log, histories, rate):
            assert "signal_gaze" in log.answers
            return super().inputs(log, histories, rate)

    log = course(8)
    log.answers["signal_gaze"] = 1.0
    assert require_same_predictions(Gaze(DKT.Settings(epochs=1), device=GPU).fit(log, log)) is None
