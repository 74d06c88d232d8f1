"""The tangent-space GRU, and the prediction that is read from its state."""

import torch
from torch import Tensor, nn

from ktmodels.models.l_hakt.ball import Ball
from ktmodels.models.l_hakt.settings import LHaktSettings
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import previous
from ktmodels.models.neural.recurrent import GRU
from ktmodels.models.residuals import RESIDUAL_FEATURES

# Gradients flow back this many steps. The state itself always carries the whole history.
SPAN = 32
# Brings a surprise times an embedding near the size of the other inputs.
_SURPRISE_SCALE = 6.0
_FEATURES = RESIDUAL_FEATURES + 1


class Tracer(nn.Module):
    """hₜ = exp₀(GRU(log₀ xₜ, log₀ hₜ₋₁)). Between steps the maps cancel, so only the read-out uses exp₀.

    The logit adds to the question's own how far the state and the question share their way from the origin,
    (|h| + |q| − d(h, q)) / 2, which in a tree is the depth of their last common ancestor.
    """

    def __init__(self, settings: LHaktSettings) -> None:
        super().__init__()
        width, dimensions = settings.width, settings.dimensions
        self.entry = nn.Linear(_FEATURES + 2 * dimensions, width)
        self.memory = GRU(width, width)
        self.dropout = nn.Dropout(settings.dropout)
        self.place = nn.Linear(width, dimensions, bias=False)
        self.hidden = nn.Linear(2 * width, width)
        self.head = nn.Linear(width + _FEATURES, 1)
        nn.init.normal_(self.place.weight, std=0.02)
        for weights in self.head.parameters():
            nn.init.zeros_(weights)

    def forward(self, batch: Batch, questions: Tensor, ball: Ball) -> Tensor:
        """questions: (questions, dimensions), on `ball`. Returns (students, steps)."""
        easiness = batch["rate"].logit()
        features = torch.cat([batch["residuals"], easiness.unsqueeze(-1) / 2], -1)
        point, asked = (
            nn.functional.embedding(batch["question"], q) for q in (questions, ball.log(questions))
        )
        surprise = (batch["correct"] - batch["rate"]).unsqueeze(-1)
        entry = self.entry(torch.cat([features, asked, previous(_SURPRISE_SCALE * surprise * asked)], -1))
        state = self.dropout(self.states(entry))  # (students, steps, width)
        student = ball.exp(self.place(state))
        shared = (ball.radius(student) + ball.radius(point) - ball.distance(student, point)) / 2
        hidden = self.hidden(torch.cat([state, entry], -1)).relu()
        return easiness + shared + self.head(torch.cat([hidden, features], -1)).squeeze(-1)

    def states(self, entry: Tensor) -> Tensor:
        """In training, a quick pass finds where each span starts, and all spans then run side by side."""
        students, steps, width = entry.shape
        if not self.training or steps <= SPAN:
            return self.memory(entry)
        with torch.no_grad():
            starts = previous(self.memory(entry))[:, ::SPAN].reshape(-1, width)
        spans = nn.functional.pad(entry, (0, 0, 0, -steps % SPAN)).reshape(-1, SPAN, width)
        return self.memory(spans, starts).reshape(students, -1, width)[:, :steps]
