"""A small LSTM that corrects the filter's logit. It starts at no correction."""

import torch
from torch import Tensor, nn

from ktmodels.models.curriculum import Curriculum
from ktmodels.models.lens.features import FEATURES
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, previous

_DROPOUT = 0.2
# Brings a surprise, which is mostly small, near the size of the other inputs.
_SURPRISE_SCALE = 3.0


class Network(nn.Module):
    """A question has two vectors, each its own plus its concepts': one when asked, and one when answered.

    `penalty` weighs the squares of the questions' own vectors against one answer's log loss.
    """

    def __init__(self, curriculum: Curriculum, width: int, penalty: float = 0.0) -> None:
        super().__init__()
        half = width // 2
        self.penalty = penalty
        self.questions = KnownEmbedding(curriculum.trained_questions, 2 * half)
        self.concepts = KnownEmbedding(curriculum.trained_concepts, 2 * half)
        self.entry = nn.Linear(FEATURES + 2 * half, width)
        self.memory = nn.LSTM(width, width, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.hidden = nn.Linear(2 * width, width)
        self.head = nn.Linear(width + FEATURES, 1)
        self.match = nn.Linear(width, half)
        for weights in (*self.head.parameters(), *self.match.parameters()):
            nn.init.zeros_(weights)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        features, logit = batch["features"], batch["logit"]
        distinct, places = batch["question"].unique(return_inverse=True)
        vectors = self.questions(distinct) + self.concepts.mean(batch.tables["tags"][distinct])
        asked, answered = nn.functional.embedding(places, vectors).chunk(2, -1)  # (students, steps, half)
        surprise = _SURPRISE_SCALE * (batch["correct"] - logit.sigmoid()).unsqueeze(-1)

        entry = self.entry(torch.cat([features, asked, previous(answered * surprise)], -1))
        state = self.dropout(self.memory(entry)[0])  # (students, steps, width)
        hidden = self.hidden(torch.cat([state, entry], -1)).relu()
        general = self.head(torch.cat([hidden, features], -1)).squeeze(-1)
        correction = general + (self.match(state) * asked).sum(-1)
        return {
            "logit": logit + correction,
            "correction": correction,
            "extra_loss": self.penalty * self.questions.weight.square().sum(),
        }
