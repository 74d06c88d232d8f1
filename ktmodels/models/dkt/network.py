"""DKT's network: an LSTM over what was answered and how, with a linear read-out for each skill."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ktmodels.models.dkt.read_out import read_out
from ktmodels.models.dkt.settings import DKTSettings
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, distinct, previous
from ktmodels.models.neural.probing import ProbedNetwork, Reader, result_layer, results_of
from ktmodels.models.neural.recurrent import LSTM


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
        self.memory = LSTM(width, width)
        self.dropout = nn.Dropout(settings.dropout)
        self.asked = _SkillVectors(concepts, groups, self.targets * (width + 1), 0.03)
        # All rows share this one, which is all that a new concept has.
        self.usual = nn.Parameter(torch.zeros(self.targets * (width + 1)))

    def describe(self, tables: Mapping[str, Tensor], question: Tensor, rate: Tensor) -> Tensor:
        return self.usual + self.asked(tables, question)

    def logits(self, batch: Batch) -> Tensor:
        states, question, each = self._states(batch)
        weights, bias = self._split(self.usual + self.asked(batch.tables, question))
        # Each state meets the next step's question. Shifting the small results is cheaper than shifting states.
        from_states = read_out(states, self.dropout, weights, each.roll(-1, 1))
        return previous(from_states) + nn.functional.embedding(each, bias)

    def reader(self, batch: Batch) -> Reader:
        states = nn.functional.pad(self._states(batch)[0], (0, 0, 1, 0))

        def read(student: Tensor, answered: Tensor, asked: Tensor) -> Tensor:
            weights, bias = self._split(asked)
            return (weights * states[student, answered, None, None]).sum(-1) + bias

        return read

    def _states(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """(students, steps, width) after each answer; the distinct answers' questions; each step's place in those.

        A batch holds far fewer distinct answers than steps, so each is embedded and projected once.
        """
        rows, each = distinct(batch["first_alike"])
        question, credit, correct = (batch.columns[name][rows] for name in ("question", "credit", "correct"))
        results = results_of(credit, correct)
        either, by_result = self.answered(batch.tables, question).chunk(2, -1)
        answers = torch.addcmul(either + self.result(results), by_result, results[..., :1])
        return self.memory(answers, batch.mask, each), question, each

    def _split(self, asked: Tensor) -> tuple[Tensor, Tensor]:
        """The read-out's weights, (..., targets, width), and biases, (..., targets)."""
        weights, bias = asked.unflatten(-1, (self.targets, -1)).split([self.memory.hidden_size, 1], dim=-1)
        return weights, bias.squeeze(-1)
