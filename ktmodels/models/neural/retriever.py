"""The Transformer of simpleKT, on which promptKT and TransKT both build: questions attend to earlier answers."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ktmodels.models.neural.layers import answers_before
from ktmodels.models.neural.model import LoopSettings
from ktmodels.models.neural.open_rows import blocks
from ktmodels.models.settings import setting

# Steps are scored this many at a time, against only the steps that they can see.
_BLOCK = 128


@dataclass(frozen=True)
class RetrieverSettings(LoopSettings):
    width: int = setting(32, "The size of every embedding and state.", min=2, max=1024)
    blocks: int = setting(1, "Layers of attention.", min=1, max=8)
    heads: int = setting(2, "Attention heads.", min=1, max=16)
    window: int = setting(200, "Answers that a layer spans, its own included.", min=2, max=1000)
    dropout: float = setting(0.1, "The share of units dropped in each layer.", min=0.0, max=0.9)


def positions(steps: int, width: int, device: torch.device) -> Tensor:
    """(steps, width): the sine and cosine of each step at ever lower frequencies, in turn."""
    frequency = 10_000 ** -(torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(steps, device=device)[:, None] * frequency
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


def attend_to_earlier(key: Tensor, value: Tensor, window: int, group: Tensor | None = None) -> Tensor:
    """Keys serve as queries too. They, the values and the result are (students, heads, steps, head width).

    A step sees the `window` - 1 before it, or only those in its `group`. With none to see, it gets zeros.
    """
    attended = []
    for block, visible, back in blocks(key[:, 0], _BLOCK, window - 1):
        seen = (back > 0) & (back < window)
        if group is not None:
            seen = seen & (group[:, None, block, None] == group[:, None, None, visible])
        anything = seen.any(-1, keepdim=True)
        parts = key[:, :, block], key[:, :, visible], value[:, :, visible]
        # Some kernels give NaN for a row that is wholly hidden.
        attended.append(scaled_dot_product_attention(*parts, seen | ~anything) * anything)
    return torch.cat(attended, dim=2)


class Block(nn.Module):
    """Attention and a feed-forward layer, each with a residual and a layer norm.

    Torch's own block has one input, and separate projections for queries and keys.
    """

    def __init__(self, settings: RetrieverSettings, joining: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        width, self.heads, self.window = settings.width, settings.heads, settings.window
        inner = -(-width // self.heads) * self.heads
        self.key, self.value, self.join = (
            nn.Linear(width, inner),
            nn.Linear(width, inner),
            joining(inner, width),
        )
        for layer in (self.key, self.value):
            nn.init.xavier_uniform_(layer.weight)
        self.dropout = nn.Dropout(settings.dropout)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), self.dropout, nn.Linear(width, width)
        )
        self.norm, self.last_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, state: Tensor, answered: Tensor, group: Tensor | None, *for_join: Tensor) -> Tensor:
        key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.key(state), self.value(answered))
        )
        attended = attend_to_earlier(key, value, self.window, group).transpose(1, 2).flatten(2)
        state = self.norm(state + self.dropout(self.join(attended, *for_join)))
        return self.last_norm(state + self.dropout(self.feed_forward(state)))


class Retriever(nn.Module):
    """`joining` makes the layer that joins a block's heads. That layer is also given `for_join`."""

    def __init__(
        self, settings: RetrieverSettings, joining: Callable[[int, int], nn.Module] = nn.Linear
    ) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(settings, joining) for _ in range(settings.blocks))

    def forward(
        self, asked: Tensor, answered: Tensor, *for_join: Tensor, group: Tensor | None = None
    ) -> Tensor:
        """The knowledge state before each answer. It and both inputs are (students, steps, width)."""
        position = positions(asked.shape[1], asked.shape[2], asked.device)[answers_before(asked)]
        state, answered = asked + position, answered + position
        for block in self.blocks:
            state = block(state, answered, group, *for_join)
        return state
