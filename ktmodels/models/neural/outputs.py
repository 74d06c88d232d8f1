"""Running a network over whole logs.

A network takes a `Batch` and returns a dict. `logit` is (students, steps). `extra_loss`, if there, is one
number that training adds to the log loss. Anything else is (students, steps, ...).
"""

from collections.abc import Collection

import numpy as np
import torch
from torch import nn

from ktmodels.models.neural.batches import Batches
from ktmodels.models.neural.inputs import Inputs

LOGIT, EXTRA_LOSS = "logit", "extra_loss"


def outputs(
    network: nn.Module, inputs: Inputs, names: Collection[str], batch_answers: int
) -> dict[str, np.ndarray]:
    """The named outputs with a row for each answer, computed wherever the network is."""
    batches = Batches(inputs, str(next(network.parameters()).device))
    return outputs_of(network, batches, batches.students, names, batch_answers)


@torch.no_grad()
def outputs_of(
    network: nn.Module, batches: Batches, students: np.ndarray, names: Collection[str], batch_answers: int
) -> dict[str, np.ndarray]:
    """The same for some of the students, in the order of their rows."""
    network.eval()
    if not len(students):
        return {name: np.empty(0, np.float32) for name in names}
    rows = []
    parts: dict[str, list[torch.Tensor]] = {name: [] for name in names}
    for batch in batches.of(batches.groups(students, batch_answers)):
        found = network(batch)
        rows.append(batch.rows[batch.mask])
        for name in names:
            parts[name].append(found[name][batch.mask].cpu())
    order = torch.cat(rows).argsort().cpu()
    return {name: torch.cat(values)[order].numpy() for name, values in parts.items()}
