"""AT-DKT: DKT with two auxiliary tasks (Liu et al., WWW 2023).

It needs only questions, their concepts and results. docs/models/published-baselines.md lists its departures.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad, softplus

from ktmodels.data.log import Log
from ktmodels.errors import TrainingError
from ktmodels.models.contract import Experiments
from ktmodels.models.histories import Histories
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, previous
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.neural.outputs import EXTRA_LOSS, LOGIT
from ktmodels.models.neural.recurrent import LSTM
from ktmodels.models.neural.unrolled import in_pieces, joined
from ktmodels.models.settings import setting

# Past this many concepts, the tagging loss is estimated from a sample of this size, so a batch's cost stops growing.
MOST_SCORED_CONCEPTS = 256


@dataclass(frozen=True)
class ATDKTSettings(LoopSettings):
    learning_rate: float = loop_setting("learning_rate", 5e-3)
    width: int = setting(64, "The size of every embedding and state.", min=2, max=1024)
    blocks: int = setting(1, "Layers of the Transformer that encodes the questions.", min=1, max=8)
    heads: int = setting(4, "Its attention heads, which must divide the width.", min=1, max=16)
    piece: int = setting(200, "It reads a history in pieces of this many answers.", min=2, max=1000)
    dropout: float = setting(0.1, "The share of units dropped.", min=0.0, max=0.9)
    tagging: float = setting(0.5, "The weight of predicting a question's concepts.", min=0.0, max=10.0)
    prior: float = setting(0.5, "The weight of predicting the share right so far.", min=0.0, max=10.0)
    prior_after: int = setting(10, "Answers before that share is predicted.", min=0, max=10_000)
    questions: bool = setting(False, "Let a prediction see which question is asked. The paper's does not.")


def _head(inputs: int, width: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, outputs))


def _factors(head: nn.Sequential, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """A `head`'s output for one concept is the first, (..., width + 1), times that concept's row of the second."""
    last = head[-1]
    assert isinstance(last, nn.Linear)
    return pad(head[:-1](inputs), (0, 1), value=1), torch.column_stack([last.weight, last.bias])


def _summed(rows: Tensor, tags: Tensor) -> Tensor:
    """(..., tags) -> (..., width + 1): the sum of the `rows` of a question's concepts, which are padded with -1."""
    return (embedding(tags.clamp(min=0), rows) * (tags >= 0).unsqueeze(-1)).sum(-2)


class ATDKTNetwork(nn.Module):
    def __init__(self, questions: int, concepts: int, settings: ATDKTSettings) -> None:
        super().__init__()
        self.settings, self.concepts = settings, concepts
        width, dropout = settings.width, settings.dropout
        self.question = KnownEmbedding(questions, width, scale=1)
        self.concept = KnownEmbedding(concepts, width, scale=1)
        self.answer = KnownEmbedding(2 * concepts, width, scale=1)
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(width, settings.heads, 2 * width, dropout, batch_first=True)
            for _ in range(settings.blocks)
        )
        self.relation = _head(width, width // 2, concepts, dropout)
        self.memory, self.dropout = LSTM(width, width), nn.Dropout(dropout)
        self.read = _head(width * (1 + settings.questions), width // 2, concepts, dropout)
        self.prior_knowledge = _head(width, width // 2, 1, dropout)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        concepts = batch.concepts
        tags = concepts.where(concepts < self.concepts, -1)  # those that training had
        question, concept = self.question(batch["question"]), self.concept.mean(concepts)  # q_t, c_t
        encoded = self.encode(question + concept)  # z_t: (students, steps, width)
        # x_t has a vector for each concept and result. Padding stays negative.
        answer = self.answer.mean(2 * concepts + batch["correct"].long().unsqueeze(-1))
        states = self.memory(encoded + concept + answer)  # h_t

        before = previous(self.dropout(states))
        if self.settings.questions:
            before = torch.cat([before, question], dim=-1)
        hidden, rows = _factors(self.read, before)
        count = (tags >= 0).sum(-1, keepdim=True)
        # r̂_t is read only for the concepts that are asked. A new one takes the mean of all.
        asked = torch.where(count > 0, _summed(rows, tags) / count.clamp(min=1), rows.mean(0))
        logit = (hidden * asked).sum(-1)
        if not self.training:
            return {LOGIT: logit}
        return {LOGIT: logit, EXTRA_LOSS: self.auxiliary_loss(batch, encoded, tags, states)}

    def encode(self, questions: Tensor) -> Tensor:
        """Each question attends to those before it in its piece."""
        students, steps, _ = questions.shape
        size = min(steps, self.settings.piece)
        later = nn.Transformer.generate_square_subsequent_mask(size, questions.device)
        pieces = in_pieces(questions, size)
        for block in self.encoder:
            pieces = block(pieces, later, is_causal=True)
        return joined(pieces, students, steps)

    def auxiliary_loss(self, batch: Batch, encoded: Tensor, tags: Tensor, states: Tensor) -> Tensor:
        """β1 L_QT + β2 L_IK: the question's concepts from z_t, and the share right so far from h_t."""
        tagging = self.tagging_loss(encoded, tags)
        answered = torch.arange(1, states.shape[1] + 1, device=states.device)
        gap = (
            self.prior_knowledge(states).squeeze(-1).float().sigmoid() - batch["correct"].cumsum(1) / answered
        )
        prior = gap.square() * (answered > self.settings.prior_after)
        return batch.mean(self.settings.tagging * tagging + self.settings.prior * prior)

    def tagging_loss(self, encoded: Tensor, tags: Tensor) -> Tensor:
        """The mean log loss over concepts: softplus(z) for each logit z, less z for the question's own."""
        hidden, rows = _factors(self.relation, encoded)
        own = (hidden * _summed(rows, tags)).sum(-1) / self.concepts
        if self.concepts > MOST_SCORED_CONCEPTS:
            rows = embedding(torch.randint(self.concepts, (MOST_SCORED_CONCEPTS,), device=rows.device), rows)
        return softplus((hidden @ rows.T).float()).mean(-1) - own


class ATDKT(NeuralModel):
    name = "at-dkt"
    summary = "A published baseline: DKT that also learns questions' concepts and a student's share right."
    Settings = ATDKTSettings
    experiments = Experiments(
        ablations={"no question tagging": {"tagging": 0.0}, "no prior knowledge": {"prior": 0.0}},
        search={
            "learning_rate": (1e-3, 2e-3, 5e-3, 1e-2),
            "width": (32, 64, 128),
            "dropout": (0.05, 0.1, 0.3),
            "tagging": (0.01, 0.1, 0.5, 1.0),
            "prior": (0.01, 0.1, 0.5, 1.0),
        },
    )
    quick_settings: ClassVar[Mapping[str, object]] = {
        "epochs": 1,
        "learning_rate": 0.03,
        "width": 16,
        "piece": 8,
    }

    def prepare(self, log: Log, histories: Histories) -> None:
        if self.settings.width % self.settings.heads:
            raise TrainingError("at-dkt shares its width among its heads. Make width a multiple of heads.")

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        return Inputs(histories)

    def build(self) -> nn.Module:
        known = self.curriculum
        return ATDKTNetwork(known.trained_questions, known.trained_concepts, self.settings)
