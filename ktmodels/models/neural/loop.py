"""The one training loop: epochs of steps, with early stopping."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ktmodels.models.logistic import finite, log_losses
from ktmodels.models.metrics import auc
from ktmodels.models.neural.batches import Batch, Batches, BatchLimit, enough_memory
from ktmodels.models.neural.learner import Learner
from ktmodels.models.neural.model import Inputs, LoopSettings
from ktmodels.models.neural.outputs import LOGIT, outputs_of, weights_of
from ktmodels.models.neural.trial_step import require_same_step
from ktmodels.progress import Progress, Step, silent, stage

# With no validation students, one in this many chooses the number of epochs in a trial.
_TRIAL_ONE_IN = 5
# Smaller batches on a small course, so that an epoch is worth scoring.
_LEAST_BATCHES = 16
_TIMES_A_CPU_S_BATCH = {"cuda": 4, "mps": 2}
_LEAST_GAIN = 2e-5  # in log loss


class Trained(NamedTuple):
    weights: dict[str, np.ndarray]
    epochs: int
    validation_loss: float | None
    notes: tuple[str, ...] = ()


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
    """Train what `build` makes on `training`, and return the averaged weights of the best epoch.

    That is the epoch with the least loss on `validation`. With no validation students, a trial holds out some
    training students to find it, and the network is then trained on everyone for as long.

    It raises `DeviceError` for a GPU that does not take a step as the CPU does.
    """
    with enough_memory():
        batches = Batches(training, device)
    if batches.device.type != "cpu":
        require_same_step(build, training, batches, settings)
    # The batch limit's notes go into the progress and the result.
    limit = BatchLimit(_batch_answers(settings, batches.device), announce=lambda _: None)
    # Torch also counts cards that it can't start, as under an old driver, so a CPU run must not ask.
    cards = range(torch.cuda.device_count() if torch.device(device).type == "cuda" else 0)
    # Dropout draws from torch's global generator, which belongs to the caller.
    with enough_memory(), torch.random.fork_rng(devices=cards):
        loop = _Loop(build, batches, settings, seed, limit)
        return loop.train(validation, progress)._replace(notes=limit.notes)


def _batch_answers(settings: LoopSettings, device: torch.device) -> int:
    """A model's default suits a CPU. Any other size is someone's choice."""
    is_default = settings.batch_answers == type(settings).batch_answers
    return settings.batch_answers * (_TIMES_A_CPU_S_BATCH.get(device.type, 1) if is_default else 1)


@dataclass(frozen=True, eq=False)
class _Loop:
    build: Callable[[], nn.Module]
    batches: Batches
    settings: LoopSettings
    seed: int
    limit: BatchLimit

    def train(self, validation: Inputs | None, progress: Progress) -> Trained:
        everyone = self.batches.students
        if validation is not None:
            held_out = Batches(validation, self.batches.device)
            return self.until_no_gain(everyone, held_out, held_out.students, progress)
        if len(everyone) == 1:
            # A second epoch would start to learn one student by heart, and nobody is left to show it.
            return Trained(self.for_epochs(everyone, 1, progress), 1, None)
        spared = np.sort(np.random.default_rng(self.seed).permutation(everyone)[::_TRIAL_ONE_IN])
        others = np.setdiff1d(everyone, spared)
        trial = self.until_no_gain(others, self.batches, spared, stage(progress, 0, 0.55))
        return trial._replace(weights=self.for_epochs(everyone, trial.epochs, stage(progress, 0.55, 1)))

    def until_no_gain(
        self, students: np.ndarray, held_out: Batches, scored: np.ndarray, progress: Progress
    ) -> Trained:
        settings = self.settings
        correct = held_out.columns["correct"].cpu().numpy()[held_out.rows_of(scored)].astype(float)
        best, least = Trained({}, 0, None), math.inf
        limit = replace(
            BatchLimit.for_reading(settings.batch_answers, held_out), announce=self.limit.announce
        )
        for epoch, (network, train_loss) in enumerate(self._epochs(students, settings.epochs, progress), 1):
            logit = outputs_of(network, held_out, scored, [LOGIT], limit)[LOGIT]
            loss = finite(float(log_losses(logit.astype(float), correct).mean()))
            point = {"epoch": epoch, "train_loss": train_loss, "validation_loss": loss}
            if (area := auc(correct, logit)) is not None:
                point["validation_auc"] = area
            progress(Step(epoch / settings.epochs, self._activity(epoch), point))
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
        batches, random = self.batches, np.random.default_rng(self.seed)
        torch.manual_seed(self.seed)
        answers = int(batches.lengths[students].sum())
        size = min(self.limit.answers, answers // _LEAST_BATCHES)
        steps = len(batches.groups(students, size))
        learner, learned = Learner(self.build().to(batches.device), self.settings, answers, steps), 0

        def learn(group: np.ndarray, batch: Batch) -> None:
            nonlocal learned
            progress(Step(learned / (answers * epochs), self._activity(learned // answers + 1)))
            learner.learn(batch)
            learned += int(batches.lengths[group].sum())

        for _ in range(epochs):
            learner.log_loss.zero_()
            self.limit.work_through(batches, batches.groups(students, size, random), learn)
            yield learner.averaged, finite(learner.log_loss.item() / answers)

    def _activity(self, epoch: int) -> str:
        return ". ".join([f"Training the network: epoch {epoch}", *self.limit.notes])
