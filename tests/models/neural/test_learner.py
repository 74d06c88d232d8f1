"""A training step as a GPU takes it. The tests that need a real one skip where there is none."""

from copy import deepcopy
from unittest.mock import patch

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ktmodels.models.dkt.model import DKT
from ktmodels.models.neural.batches import Batches
from ktmodels.models.neural.learner import Learner
from ktmodels.models.neural.precision import training_precision
from tests.models.neural.neural_models import every_neural_model, networks_of

pytestmark = pytest.mark.slow

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="this computer has no CUDA device")
either_half = pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16], ids=str)


def learners(kind, device, precision=torch.float32):
    for network, inputs, settings in networks_of(kind):
        for layer in network.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = 0  # Which units it drops may depend on the precision.
        with patch("ktmodels.models.neural.learner.training_precision", return_value=precision):
            learner = Learner(deepcopy(network).to(device), settings, len(inputs.histories), steps=1)
        yield learner, Batches(inputs, device)


def take_steps(learner, batches, count):
    for batch in batches.of([batches.students] * count):
        learner.learn(batch)
    return learner.log_loss


class StaysOnDevice(TorchDispatchMode):
    """Refuses to mix devices. The meta device holds no values, so it refuses by itself whatever would wait."""

    def __torch_dispatch__(self, function, types, given=(), named=None):
        tensors = [leaf for leaf in tree_leaves((given, named)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors if tensor.dim() or tensor.is_meta}) <= 1, function
        if function is torch.ops.aten.logspace.default:
            assert named["device"].type == "cpu", "Apple's GPUs lack it"
        if function in (torch.ops.aten.index.Tensor, torch.ops.aten.index_put_.default) and given[0].is_meta:
            assert torch.bool not in [index.dtype for index in given[1] if index is not None]
        return function(*given, **(named or {}))


def step_on_meta(learner, batches):
    with patch("torch.optim.adam._device_dtype_check_for_fused"), StaysOnDevice():
        return take_steps(learner, batches, 1)


@every_neural_model
def test_a_step_reads_nothing_back_from_its_device(kind):
    for learner, batches in learners(kind, "meta"):
        assert step_on_meta(learner, batches).is_meta
        assert any(weights.grad is not None for weights in learner.network.parameters())


FAULTS = {
    "a value": lambda batch: batch["correct"].sum().item(),
    "a mask": lambda batch: batch["correct"][batch.mask].sum(),
    "distinct values": lambda batch: batch["question"].unique().sum(),
    "a CPU tensor": lambda batch: (batch["correct"] * torch.rand(batch.mask.shape)).sum(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_step_that_would_wait_is_caught(fault):
    class Faulty(nn.Linear):
        def forward(self, batch):
            return {"logit": self.bias.expand(batch.mask.shape) + FAULTS[fault](batch)}

    _, inputs, settings = networks_of(DKT)[0]
    with pytest.raises((RuntimeError, NotImplementedError, AssertionError)):
        step_on_meta(Learner(Faulty(1, 1).to("meta"), settings, 1, 1), Batches(inputs, "meta"))


@every_neural_model
@either_half
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_half_precision_learns_as_float32_does(kind, device, precision):
    if device == "cuda" and precision == torch.bfloat16 != training_precision(torch.device(device)):
        pytest.skip("this GPU has no bfloat16")
    for half, full in zip(learners(kind, device, precision), learners(kind, device), strict=True):
        before, losses = deepcopy(list(half[0].network.parameters())), []
        for learner, batches in (half, full):
            torch.manual_seed(0)
            losses.append(take_steps(learner, batches, 1).clone())
        assert_close(*losses, rtol=0.02, atol=0)
        take_steps(*half, 5)  # The scaler may skip the first few.
        after = list(half[0].averaged.parameters())
        assert all(weights.isfinite().all() and weights.dtype == torch.float32 for weights in after)
        assert not all(map(torch.equal, before, after))


@needs_cuda
@every_neural_model
@pytest.mark.filterwarnings("ignore:Synchronization debug mode is a prototype")
@pytest.mark.parametrize("scaled", [False, True])
def test_a_step_on_cuda_never_waits(kind, scaled):
    precision = torch.float16 if scaled else training_precision(torch.device("cuda"))
    for learner, batches in learners(kind, "cuda", precision):
        take_steps(learner, batches, 1)  # Libraries start up.
        torch.cuda.set_sync_debug_mode("error")
        try:
            loss = take_steps(learner, batches, 3)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert loss.isfinite()
