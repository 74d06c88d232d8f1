"""One step of training: AdamW on the log loss, in the device's precision, with averaged weights."""

from copy import deepcopy

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from ktmodels.models.neural.batches import Batch, enough_memory
from ktmodels.models.neural.model import LoopSettings
from ktmodels.models.neural.outputs import EXTRA_LOSS, LOGIT
from ktmodels.models.neural.precision import training_precision

_LARGEST_GRADIENT = 1.0
# Not cuDNN's, which plans anew for each shape of batch, and so takes many times as long.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Learner:
    """A network, its optimiser, and `averaged`: its weights averaged over about the last epoch.

    A step reads no value back from the device, so a GPU never waits.
    """

    def __init__(self, network: nn.Module, settings: LoopSettings, answers: int, steps: int) -> None:
        """An epoch has this many `answers` and `steps`."""
        self.network, self._weights = network.train(), list(network.parameters())
        self._device, self._usual_answers = self._weights[0].device, answers / steps
        self._optimiser = torch.optim.AdamW(
            self._weights, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self._precision = training_precision(self._device)
        self._scaler = torch.GradScaler(self._device.type, enabled=self._precision == torch.float16)
        # `to` packs a copied recurrent layer's weights, as cuDNN wants. AveragedModel would read its count back.
        self.averaged = deepcopy(network).to(self._device)
        self._means, self._decay, self._started = list(self.averaged.parameters()), 1 - 1 / steps, False
        self.log_loss = torch.zeros((), device=self._device)

    def learn(self, batch: Batch) -> None:
        """Adds to `log_loss`. Every answer weighs the same, whatever the size of its batch."""
        self._optimiser.zero_grad()
        found, answers = self._forward(batch), batch.mask.sum()
        log_loss = batch.log_loss(found[LOGIT], "correct")
        self._scaler.scale((log_loss + found.get(EXTRA_LOSS, 0.0)) * answers / self._usual_answers).backward()
        with enough_memory():  # A smaller batch would not help here, and a half-made step can't be repeated.
            self._step()
        self.log_loss += log_loss.detach() * answers

    def _step(self) -> None:
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        get_ema_multi_avg_fn(self._decay * self._started)(self._means, self._weights, None)
        for copy, buffer in zip(self.averaged.buffers(), self.network.buffers(), strict=True):
            copy.copy_(buffer)
        self._started = True

    def _forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        if self._precision == torch.float32:
            return self.network(batch)
        with torch.autocast(self._device.type, self._precision), sdpa_kernel(_ATTENTION_KERNELS):
            return self.network(batch)
