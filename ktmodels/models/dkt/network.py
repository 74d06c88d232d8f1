"""DKT's network: an LSTM over what was answered and how, with a linear read-out for each skill."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ktmodels.models.dkt.probing import ProbedNetwork, Reader, result_layer, results_of
from ktmodels.models.dkt.settings import DKTSettings
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding


class _SkillVectors(nn.Module):
    """The paper's one-hot skill times a matrix. A question has its concepts' mean, plus its group's own."""

    def __init__(self, concepts: int, groups: int, width: int, scale: float) -> None:
        super().__init__()
        self.concepts = KnownEmbedding(concepts, width, scale)
        self.groups = KnownEmbedding(groups, width, scale)

    def forward(self, tables: Mapping[str, Tensor], question: Tensor) -> Tensor:
        return self.concepts.mean(tables["tags"][question]) + self.groups(tables["groups"][question])


class DKTNetwork(ProbedNetwork):
    """h_t = LSTM(h_t-1, x_t) and y_t = σ(W h_t + b), of which only the row that is asked next is computed."""

    def __init__(self, concepts: int, groups: int, partial_credit: bool, settings: DKTSettings) -> None:
        super().__init__(partial_credit)
        width = settings.width
        self.answered = _SkillVectors(concepts, groups, 2 * width, 0.3)
        self.result = result_layer(width)
        self.memory = nn.LSTM(width, width, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.asked = _SkillVectors(concepts, groups, self.targets * (width + 1), 0.03)
        # All rows share this one, which is all that a new concept has.
        self.usual = nn.Parameter(torch.zeros(self.targets * (width + 1)))

    def describe(self, tables: Mapping[str, Tensor], question: Tensor, rate: Tensor) -> Tensor:
        return self.usual + self.asked(tables, question)

    def logits(self, batch: Batch) -> Tensor:
        questions, each = batch["question"].unique(return_inverse=True)
        asked = nn.functional.embedding(each, self.usual + self.asked(batch.tables, questions))
        return self._read(self.dropout(self._states(batch)[:, :-1]), asked)

    def reader(self, batch: Batch) -> Reader:
        states = self._states(batch)
        return lambda student, answered, asked: self._read(states[student, answered, None], asked)

    def _states(self, batch: Batch) -> Tensor:
        """(students, steps + 1, width): before the first answer, and after each."""
        results = results_of(batch)
        # A batch holds far fewer distinct questions than steps, so each is embedded once.
        questions, each = batch["question"].unique(return_inverse=True)
        either, by_result = nn.functional.embedding(each, self.answered(batch.tables, questions)).chunk(2, -1)
        states, _ = self.memory(torch.addcmul(either + self.result(results), by_result, results[..., :1]))
        return nn.functional.pad(states, (0, 0, 1, 0))

    def _read(self, states: Tensor, asked: Tensor) -> Tensor:
        weights, bias = asked.unflatten(-1, (self.targets, -1)).split([states.shape[-1], 1], dim=-1)
        return (weights * states.unsqueeze(-2)).sum(-1) + bias.squeeze(-1)
