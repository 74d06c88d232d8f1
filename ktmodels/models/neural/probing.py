"""Asking a network about questions that were never set, at any point in a history."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from ktmodels.models.curriculum import Curriculum
from ktmodels.models.neural.batches import LOOPS_OVER_STEPS, Batch, Batches, BatchLimit, enough_memory
from ktmodels.models.neural.model import Inputs
from ktmodels.models.neural.outputs import EXTRA_LOSS, LOGIT

# Takes each moment's student in the batch, the answers given by then, and (moments, probes, width) questions.
# Gives (moments, probes, targets) logits.
Reader = Callable[[Tensor, Tensor, Tensor], Tensor]

_MOST_MOMENTS, _MOST_PROBES = 256, 2048


class Probes(NamedTuple):
    """A row a moment, in the order of the students."""

    student: np.ndarray
    answered: np.ndarray
    asked: np.ndarray  # (moments, probes): concepts, or questions if `of_questions`
    of_questions: bool = False


class ProbedNetwork(nn.Module, ABC):
    """The first target is full credit. A course with partial credit has a second, the share of credit."""

    def __init__(self, partial_credit: bool) -> None:
        super().__init__()
        self.targets = 1 + partial_credit

    @abstractmethod
    def describe(self, tables: Mapping[str, Tensor], question: Tensor, rate: Tensor) -> Tensor:
        """(...) -> (..., width): all that a prediction reads of the question that is asked."""

    @abstractmethod
    def logits(self, batch: Batch) -> Tensor:
        """(students, steps, targets)"""

    @abstractmethod
    def reader(self, batch: Batch) -> Reader:
        """Read the histories once, to answer any number of probes."""

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        LOOPS_OVER_STEPS.set(True)  # Each one has a recurrence, or attends a block at a time.
        logits = self.logits(batch)
        if self.targets == 1:
            return {LOGIT: logits[..., 0]}
        return {LOGIT: logits[..., 0], EXTRA_LOSS: batch.log_loss(logits[..., 1], "credit")}


def results_of(credit: Tensor, correct: Tensor) -> Tensor:
    """(..., 2): credit from -1 to 1, and whether it is partial."""
    return torch.stack([2 * credit - 1, (credit != correct).float()], dim=-1)


def result_layer(width: int) -> nn.Linear:
    """Embeds `results_of`. If training has no partial credit, any that comes lies between right and wrong."""
    layer = nn.Linear(2, width)
    nn.init.zeros_(layer.weight[:, 1])
    return layer


@torch.no_grad()
@enough_memory()
def probe(
    module: nn.Module, inputs: Inputs, probes: Probes, rates: np.ndarray, batch_answers: int
) -> np.ndarray:
    """(moments, probes): the logit of the credit expected on each concept's typical question.

    For probes of questions, it is the logit of full credit.
    """
    network, device = cast(ProbedNetwork, module), next(module.parameters()).device
    batches = Batches(inputs, device)
    rate = torch.tensor(rates, dtype=torch.float32, device=device)
    questions = network.describe(batches.tables, torch.arange(len(rate), device=device), rate)
    vectors = questions if probes.of_questions else _typical(questions, inputs.histories.curriculum)
    target = 0 if probes.of_questions else -1

    logits = np.empty(probes.asked.shape)
    firsts = np.searchsorted(probes.student, np.arange(inputs.histories.students + 1))
    size = int(np.clip(_MOST_PROBES // probes.asked.shape[1], 1, _MOST_MOMENTS))

    def ask(group: np.ndarray, batch: Batch) -> None:
        read = network.reader(batch)
        moments = np.concatenate([np.arange(int(firsts[s]), int(firsts[s + 1])) for s in group.tolist()])
        places = np.arange(len(group)).repeat(np.diff(firsts)[group])
        for start in range(0, len(moments), size):
            some = moments[start : start + size]
            parts = (places[start : start + size], probes.answered[some], probes.asked[some])
            place, answered, asked = (torch.tensor(part, device=device) for part in parts)
            logits[some] = read(place, answered, vectors[asked])[..., target].cpu().numpy()

    limit = BatchLimit.for_reading(batch_answers, batches)
    limit.work_through(batches, batches.groups(batches.students, limit.answers), ask)
    return logits


def _typical(questions: Tensor, curriculum: Curriculum) -> Tensor:
    """(concepts, width): the mean of each concept's trained questions, or of its others if it has none."""
    question, concept = torch.tensor(curriculum.typical_tags, device=questions.device).T
    size = len(curriculum.concepts)
    sums = questions.new_zeros(size, questions.shape[1]).index_add(0, concept, questions[question])
    return sums / concept.bincount(minlength=size).clamp(min=1)[:, None]
