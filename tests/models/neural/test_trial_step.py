"""The CPU stands in for a GPU here. `test_on_a_gpu.py` has the real thing."""

from copy import deepcopy
from functools import partial
from unittest.mock import patch

import pytest
import torch
from numpy.testing import assert_array_equal
from torch import nn

from ktmodels.errors import DeviceError
from ktmodels.models.neural import trial_step
from ktmodels.models.neural.batches import Batches
from ktmodels.models.neural.loop import _batch_answers
from ktmodels.models.neural.trial_step import require_same_step
from ktmodels.models.registry import model_class
from ktmodels.training.checks.courses import course
from ktmodels.training.trainer import train
from tests.models.neural.neural_models import every_neural_model, networks_of

pytestmark = pytest.mark.slow
DKT = model_class("dkt")


@pytest.fixture(autouse=True)
def _nothing_is_trusted_yet(monkeypatch):
    monkeypatch.setattr(trial_step, "_trusted", set())


@every_neural_model
def test_a_sound_device_passes_whatever_is_random_in_training(kind, monkeypatch):
    monkeypatch.setattr(trial_step, "_LARGEST_GAPS", {"losses": 1e-6, "gradients": 1e-6})
    for network, inputs, settings in networks_of(kind):
        require_same_step(partial(deepcopy, network), inputs, Batches(inputs, "cpu"), settings)
    assert trial_step._trusted


@every_neural_model
def test_half_precision_alone_is_no_fault(kind):
    for network, inputs, settings in networks_of(kind):
        on_the_cpu_and_the_gpu = [torch.float32, torch.float32, torch.bfloat16]
        with patch("ktmodels.models.neural.learner.training_precision", side_effect=on_the_cpu_and_the_gpu):
            require_same_step(partial(deepcopy, network), inputs, Batches(inputs, "cpu"), settings)
        assert (type(network), "cpu") in trial_step._trusted


def no_kernel(logit):
    raise NotImplementedError("The operator 'aten::cummax' is not currently implemented for the MPS device.")


FAULTS = {
    "aten::cummax": no_kernel,
    "losses differ": lambda logit: logit + 2,
    "gradients differ": lambda logit: 2 * logit.detach() - logit,
    "not numbers": lambda logit: logit * torch.nan,
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_device_that_fails_or_differs_is_caught(words):
    _, inputs, settings = networks_of(DKT)[0]
    on_device = Batches(inputs, "cpu")

    class Network(nn.Linear):
        def forward(self, batch):
            logit = super().forward(batch["question"][..., None] / 10)[..., 0]
            return {"logit": FAULTS[words](logit) if batch.columns is on_device.columns else logit}

    with pytest.raises(DeviceError, match=words):
        require_same_step(lambda: Network(1, 1), inputs, on_device, settings)
    assert not trial_step._trusted


def test_training_moves_to_the_cpu_and_says_so(monkeypatch):
    """The meta device holds no values, so no step on it can be read."""
    monkeypatch.setattr("ktmodels.models.contract.choose_device", lambda requested: requested)
    log = course(40)
    run, expected = (train(log, DKT, device=name, settings=DKT.quick_settings) for name in ("meta", "cpu"))
    assert run.report.device == "cpu"
    assert "A trial step failed on meta" in run.report.notes[-1]
    assert_array_equal(run.predict(log)["p"], expected.predict(log)["p"])


def test_a_gpu_enlarges_only_the_default_batch():
    default, chosen, cuda = DKT.Settings(), DKT.Settings(batch_answers=500), torch.device("cuda")
    assert (
        _batch_answers(default, cuda) > _batch_answers(default, torch.device("cpu")) == default.batch_answers
    )
    assert _batch_answers(chosen, cuda) == 500
