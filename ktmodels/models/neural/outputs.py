"""Running a network over whole logs, and saving and loading its weights.

A network takes a `Batch` and returns a dict. `logit` is (students, steps). `extra_loss`, if there, is one
number that training adds to the log loss. Anything else is (students, steps, ...).
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ktmodels.errors import UnusableFileError
from ktmodels.models.neural.batches import LOOPS_OVER_STEPS, Batch, Batches, BatchLimit, enough_memory
from ktmodels.models.neural.model import Inputs
from ktmodels.models.neural.open_rows import at_their_moments, behind_the_answers

LOGIT, EXTRA_LOSS = "logit", "extra_loss"
# Without gradients, a batch needs a small part of the memory that it did in training.
_STUDENTS_ABREAST = 16


def outputs(
    network: nn.Module, inputs: Inputs, names: Collection[str], batch_answers: int
) -> dict[str, np.ndarray]:
    """The named outputs with a row for each answer, computed wherever the network is."""
    if inputs.histories.is_open.any():
        moved, order = behind_the_answers(inputs)
        found = outputs(network, moved, names, batch_answers)
        return {name: values[order.argsort()] for name, values in found.items()}
    with enough_memory():
        batches = Batches(inputs, next(network.parameters()).device)
        return outputs_of(
            network, batches, batches.students, names, BatchLimit.for_reading(batch_answers, batches)
        )


@torch.no_grad()
def outputs_of(
    network: nn.Module, batches: Batches, students: np.ndarray, names: Collection[str], limit: BatchLimit
) -> dict[str, np.ndarray]:
    """The same for some of the students, in the order of their rows. They leave the device once, at the end."""
    network.eval()
    if not len(students):
        return {name: np.empty(0, np.float32) for name in names}
    spare, gathered = int(batches.lengths.sum()), {}

    def gather(_: np.ndarray, batch: Batch) -> None:
        with at_their_moments(batch):
            found = network(batch)
        rows = torch.where(batch.mask, batch.rows, spare).flatten()
        for name in names:
            if name not in gathered:
                gathered[name] = found[name].new_empty(spare + 1, *found[name].shape[2:])
            gathered[name].index_copy_(0, rows, found[name].flatten(0, 1))

    are_long = batches.lengths[students].max() * min(len(students), _STUDENTS_ABREAST) > limit.answers
    if are_long and batches.device.type == "cpu" and _loops_over_steps(network, batches):
        limit = replace(limit, abreast=_STUDENTS_ABREAST)
    limit.work_through(batches, batches.groups(students, limit.answers, abreast=limit.abreast), gather)
    wanted = slice(None) if len(students) == len(batches.students) else batches.rows_of(students)
    return {name: values[:spare].cpu().numpy()[wanted] for name, values in gathered.items()}


def _loops_over_steps(network: nn.Module, batches: Batches) -> bool:
    """Tried on one answer. With fewer students in a batch as histories grow, its time would grow with their square."""
    LOOPS_OVER_STEPS.set(False)
    network(Batch(batches.columns, batches.tables, torch.zeros(1, 1).long(), torch.ones(1, 1).bool()))
    return LOOPS_OVER_STEPS.get()


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """Return a copy of the weights of `network`, as NumPy arrays."""
    return {name: np.atleast_1d(value.cpu().numpy()).copy() for name, value in network.state_dict().items()}


def with_weights(build: Callable[[], nn.Module], weights: Mapping[str, np.ndarray]) -> nn.Module:
    """Return the network that `build` makes, with these `weights`, on the CPU and ready to predict."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    try:
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError as error:
        raise UnusableFileError("This run's weights don't fit its model. Train a new run.") from error
    return network.eval()
