"""The cognitive load stream: causal convolutions, a GRU with attention, and the ordinal head."""

import torch
from torch import Tensor, nn

from ktmodels.models.neural.layers import KnownEmbedding
from ktmodels.models.neural.precision import in_float32
from ktmodels.models.neural.recurrent import GRU

# Bounded scores keep the running sums of their exponentials precise in float32.
_LARGEST_SCORE = 4.0
# Adam moves each weight at about the same pace. With this gain the direct path leads, and is learned in the
# few steps that one class gives.
_DIRECT_GAIN = 3.0


class CausalConvolution(nn.Conv1d):
    """(students, steps, width), each step from itself and those before."""

    def forward(self, values: Tensor) -> Tensor:
        padded = nn.functional.pad(values.transpose(1, 2), (self.kernel_size[0] - 1, 0))
        return super().forward(padded).transpose(1, 2)


class RunningAttention(nn.Module):
    """c_t = Σ α_i h_i over i ≤ t, with α = softmax(w · tanh(W h + b)). The paper sums over all steps."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))

    @in_float32
    def forward(self, states: Tensor) -> Tensor:
        weights = self.score(states).clamp(-_LARGEST_SCORE, _LARGEST_SCORE).exp()
        return (weights * states).cumsum(1) / weights.cumsum(1)


class LoadEncoder(nn.Module):
    """(students, steps, cues) -> (students, steps, width)"""

    def __init__(self, cues: int, width: int, window: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            CausalConvolution(cues, width, window),
            nn.ReLU(),
            CausalConvolution(width, width, window),
            nn.ReLU(),
        )
        self.memory = GRU(cues + width, width)
        self.attention = RunningAttention(width)
        self.merge = nn.Linear(2 * width, width)

    def forward(self, cues: Tensor) -> Tensor:
        states = self.memory(torch.cat([cues, self.convolutions(cues)], -1))
        # The moment, beside what has been sustained.
        return self.merge(torch.cat([states, self.attention(states)], -1)).tanh()


class OrdinalHead(nn.Module):
    """P(load > cut j) = σ(score + b_j). All cuts share the score, so their chances can't cross."""

    def __init__(self, width: int, cues: int, questions: int, base_logits: Tensor) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1, bias=False)
        self.direct = nn.Parameter(torch.zeros(cues))
        self.questions = KnownEmbedding(questions, 1, scale=0.0)
        self.cuts = nn.Parameter(base_logits / _DIRECT_GAIN)

    def forward(self, state: Tensor, cues: Tensor, question: Tensor) -> Tensor:
        """(students, steps, cuts) logits."""
        direct = (cues @ self.direct).unsqueeze(-1) + self.questions(question)
        return self.score(state) + _DIRECT_GAIN * (direct + self.cuts.sort(descending=True).values)

    def question_offsets(self) -> Tensor:
        return _DIRECT_GAIN * self.questions.weight
