"""A small step of training on a GPU and on the CPU, which shows whether that GPU can be trusted with a network."""

import math
from collections.abc import Callable
from copy import copy, deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ktmodels.devices import first_line
from ktmodels.errors import DeviceError
from ktmodels.models.neural.batches import Batch, Batches
from ktmodels.models.neural.learner import Learner
from ktmodels.models.neural.model import Inputs, LoopSettings

_STUDENTS, _STEPS = 8, 48
# The scaler of float16 halves its scale, and skips the step, until the gradients fit.
_MOST_SKIPS = 12
# Half precision alone gives under a quarter of these.
_LARGEST_GAPS = {"losses": 0.03, "gradients": 0.25}

_trusted: set[tuple[type, str]] = set()


class _Step(NamedTuple):
    losses: Tensor  # before the step, and after it
    gradients: Tensor


def require_same_step(
    build: Callable[[], nn.Module], inputs: Inputs, batches: Batches, settings: LoopSettings
) -> None:
    """Raise `DeviceError` unless the device of `batches` takes a step as the CPU does. A success is remembered."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = build()
        if (tried := (type(network), str(batches.device))) in _trusted:
            return
        on_cpu = _small_batch(Batches(inputs, "cpu"))
        # Layers that start at zero would hide the gradients of all before them.
        _learner(network, on_cpu, settings).learn(on_cpu)
        expected = _step(network, on_cpu, settings)
    try:
        found = _step(network, _small_batch(batches), settings)
    except Exception as error:  # The CPU has just done the same, so the fault is the device's.
        raise DeviceError(f"A trial step failed on {batches.device} ({first_line(error)}).") from error
    for name, largest in _LARGEST_GAPS.items():
        gap = _gap(getattr(found, name), getattr(expected, name))
        if not gap <= largest:
            by = f"by {gap:.0%}" if math.isfinite(gap) else "and are not numbers"
            raise DeviceError(f"In a trial step on {batches.device}, the {name} differ from the CPU's {by}.")
    _trusted.add(tried)


def _small_batch(batches: Batches) -> Batch:
    """The first answers of the longest histories."""
    cut = copy(batches)
    cut.lengths = np.minimum(batches.lengths, _STEPS)
    longest = batches.students[np.argsort(-batches.lengths[batches.students], kind="stable")]
    return next(cut.of([longest[:_STUDENTS]]))


def _learner(network: nn.Module, batch: Batch, settings: LoopSettings) -> Learner:
    return Learner(network.to(batch.mask.device), settings, int(batch.host.mask.sum()), steps=1)


def _step(network: nn.Module, batch: Batch, settings: LoopSettings) -> _Step:
    learner = _learner(deepcopy(network), batch, settings)
    # Devices drop different units, so nothing is dropped. cuDNN gives gradients only in training mode.
    for layer in learner.network.modules():
        layer.training = isinstance(layer, nn.RNNBase)

    def loss_of_a_step() -> Tensor:
        learner.log_loss.zero_()
        learner.learn(batch)
        return learner.log_loss.cpu().clone()

    for _ in range(_MOST_SKIPS):
        before = loss_of_a_step()
        found = [weights.grad for weights in learner.network.parameters() if weights.grad is not None]
        if (gradients := torch.cat([part.flatten() for part in found]).cpu()).isfinite().all():
            break
    after = loss_of_a_step()
    learner.network.train()
    # A step with dropout can't be compared, but it must run, and a NaN in it carries over.
    return _Step(torch.stack([before, after + 0 * loss_of_a_step()]), gradients)


def _gap(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).norm() / expected.norm().clamp(min=1e-6))
