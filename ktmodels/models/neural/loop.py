"""The one training loop: AdamW on the log loss, with averaged weights and early stopping."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ktmodels.errors import TrainingError
from ktmodels.models.logistic import log_losses
from ktmodels.models.neural.batches import Batch, Batches
from ktmodels.models.neural.inputs import Inputs
from ktmodels.models.neural.outputs import EXTRA_LOSS, LOGIT, outputs_of
from ktmodels.models.neural.settings import LoopSettings
from ktmodels.models.neural.weights import weights_of
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.metrics import auc
from ktmodels.training.pacing import stage

# With no validation students, one in this many chooses the number of epochs in a trial.
_TRIAL_ONE_IN = 5
_EPOCHS_WITHOUT_TRIAL = 5
# Smaller batches on a small course, so that an epoch is worth scoring.
_LEAST_BATCHES = 16
_LARGEST_GRADIENT = 1.0
_LEAST_GAIN = 2e-5  # in log loss


class Trained(NamedTuple):
    weights: dict[str, np.ndarray]
    epochs: int
    validation_loss: float | None


def train_network(
    build: Callable[[], nn.Module],
    training: Inputs,
    validation: Inputs | None,
    settings: LoopSettings,
    *,
    seed: int,
    device: str,
    progress: Progress = silent,
) -> Trained:
    """The averaged weights of the epoch with the least validation loss.

    With no validation students, a trial holds out some training students to find that epoch, and the network
    is then trained on everyone for as long.
    """
    batches = Batches(training, device)
    loop, everyone = _Loop(build, batches, settings, seed), batches.students
    # Dropout draws from torch's global generator, which belongs to the caller.
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        if validation is not None:
            held_out = Batches(validation, device)
            return loop.until_no_gain(everyone, held_out, held_out.students, progress)
        if len(everyone) < _TRIAL_ONE_IN:
            epochs = min(settings.epochs, _EPOCHS_WITHOUT_TRIAL)
            return Trained(loop.for_epochs(everyone, epochs, progress), epochs, None)
        spared = np.sort(np.random.default_rng(seed).permutation(everyone)[::_TRIAL_ONE_IN])
        trial = loop.until_no_gain(np.setdiff1d(everyone, spared), batches, spared, stage(progress, 0, 0.55))
        return trial._replace(weights=loop.for_epochs(everyone, trial.epochs, stage(progress, 0.55, 1)))


@dataclass(frozen=True, eq=False)
class _Loop:
    build: Callable[[], nn.Module]
    batches: Batches
    settings: LoopSettings
    seed: int

    def until_no_gain(
        self, students: np.ndarray, held_out: Batches, scored: np.ndarray, progress: Progress
    ) -> Trained:
        settings = self.settings
        is_scored = np.isin(np.arange(len(held_out.lengths)), scored).repeat(held_out.lengths)
        correct = held_out.columns["correct"].cpu().numpy()[is_scored].astype(float)
        best, least = Trained({}, 0, None), math.inf
        for epoch, (network, train_loss) in enumerate(self._epochs(students, settings.epochs, progress), 1):
            logit = outputs_of(network, held_out, scored, [LOGIT], settings.batch_answers)[LOGIT]
            loss = _finite(float(log_losses(logit.astype(float), correct).mean()))
            point = {"epoch": epoch, "train_loss": train_loss, "validation_loss": loss}
            if (area := auc(correct, logit)) is not None:
                point["validation_auc"] = area
            progress(Step(epoch / settings.epochs, f"Training the network: epoch {epoch}", point))
            if loss < least - _LEAST_GAIN:
                best, least = Trained(weights_of(network), epoch, loss), loss
            elif epoch - best.epochs >= settings.patience:
                break
        return best

    def for_epochs(self, students: np.ndarray, epochs: int, progress: Progress) -> dict[str, np.ndarray]:
        network, _ = next(islice(self._epochs(students, epochs, progress), epochs - 1, None))
        return weights_of(network)

    def _epochs(
        self, students: np.ndarray, epochs: int, progress: Progress
    ) -> Iterator[tuple[nn.Module, float]]:
        """After each epoch, the network averaged over about that epoch, and the training loss."""
        settings, batches, random = self.settings, self.batches, np.random.default_rng(self.seed)
        torch.manual_seed(self.seed)
        network = self.build().to(batches.device).train()
        optimiser = torch.optim.AdamW(
            network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        answers = int(batches.lengths[students].sum())
        size = min(settings.batch_answers, answers // _LEAST_BATCHES)
        steps = len(batches.groups(students, size))
        averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / steps))
        averaged.to(batches.device)  # Packs a copied recurrent layer's weights, as cuDNN wants.
        for epoch in range(epochs):
            groups = batches.groups(students, size, random)
            total = torch.zeros((), device=batches.device)
            for place, batch in enumerate(batches.of(groups)):
                done = (epoch + place / len(groups)) / epochs
                progress(Step(done, f"Training the network: epoch {epoch + 1}"))
                total += _step(network, optimiser, batch, answers / steps)
                averaged.update_parameters(network)
            yield averaged.module, _finite(total.item() / answers)


def _step(
    network: nn.Module, optimiser: torch.optim.Optimizer, batch: Batch, usual_answers: float
) -> torch.Tensor:
    """Returns the summed log loss. Every answer weighs the same, whatever the size of its batch."""
    found = network(batch)
    log_loss = nn.functional.binary_cross_entropy_with_logits(
        found[LOGIT][batch.mask], batch["correct"][batch.mask], reduction="sum"
    )
    optimiser.zero_grad()
    ((log_loss + found.get(EXTRA_LOSS, 0.0) * batch.mask.sum()) / usual_answers).backward()
    nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
    optimiser.step()
    return log_loss.detach()


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise TrainingError(
            "Training gave a loss that is not a number (NaN). Lower learning_rate, or try the defaults."
        )
    return loss
