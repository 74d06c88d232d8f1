"""Self-attention over a history's recent steps, and among the modalities of one step."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ktmodels.models.neural.batches import send
from ktmodels.models.neural.layers import previous
from ktmodels.models.neural.open_rows import blocks, moments

# A head's score falls by its slope for each answer further back.
_STEEPEST, _FLATTEST = 0.3, 0.02
# With open rows, steps are scored this many at a time.
_BLOCK = 64


class _Heads(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        inner = heads * math.ceil(width / heads)
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * inner))
        self.join = nn.Linear(inner, width)

    def split(self, values: Tensor) -> tuple[Tensor, ...]:
        """(..., items, width) -> queries, keys and values, each (..., heads, items, head width)."""
        return self.project(values).unflatten(-1, (3, self.heads, -1)).transpose(-2, -4).unbind(-3)

    def joined(self, attended: Tensor) -> Tensor:
        return self.join(attended.transpose(-2, -3).flatten(-2))


class CausalLayer(_Heads):
    """A Transformer layer in which a step attends to itself and the `window` - 1 steps before it.

    Steps are cut into blocks of `window`, each of which sees itself and the block before, so time and memory
    grow in line with a history's length. With `recency`, slopes favour recent steps, as in ALiBi
    (Press et al. 2022).
    """

    def __init__(self, width: int, heads: int, window: int, expansion: int, *, recency: bool = True) -> None:
        super().__init__(width, heads)
        self.window, self.recency = window, recency
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, expansion * width),
            nn.GELU(),
            nn.Linear(expansion * width, width),
        )

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        """(students, steps, width). No other step attends to one that is not `present`."""
        attend = self._attend if moments() is None else self._attend_from_moments
        values = values + attend(values, present)
        return values + self.feed_forward(values)

    def _attend(self, values: Tensor, present: Tensor) -> Tensor:
        students, steps, width = values.shape
        size = min(self.window, steps)
        cut = functional.pad(values, (0, 0, 0, -steps % size)).view(students, -1, size, width)
        query, key, value = self.split(cut)  # (students, blocks, heads, size, head width)
        present = functional.pad(present, (0, -steps % size)).view(students, -1, 1, size, 1)
        places = torch.arange(2 * size, device=present.device)
        back = places[size:, None] - places
        bias = self._bias(_with_block_before(present).transpose(-1, -2), back, back == 0)
        parts = (query, _with_block_before(key), _with_block_before(value), bias)
        query, key, value, bias = (part.flatten(0, 1) for part in parts)
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        return self.joined(attended).view(students, -1, width)[:, :steps]

    def _attend_from_moments(self, values: Tensor, present: Tensor) -> Tensor:
        """An open row does not stand next to the answers that it sees, so a block's own keys follow theirs."""
        (query, key, value), attended = self.split(values), []  # (students, heads, steps, head width)
        for block, visible, back in blocks(values, _BLOCK, self.window - 1):
            size, earlier = back.shape[-2:]
            itself = functional.pad(torch.eye(size, dtype=torch.bool, device=back.device), (earlier, 0))
            shown, back = (
                functional.pad(part, (0, size)) for part in (present[:, None, None, visible], back)
            )
            keys, told = (torch.cat([part[:, :, visible], part[:, :, block]], 2) for part in (key, value))
            bias = self._bias(shown, back, itself)
            attended.append(functional.scaled_dot_product_attention(query[:, :, block], keys, told, bias))
        return self.joined(torch.cat(attended, 2))

    def _bias(self, present: Tensor, back: Tensor, itself: Tensor) -> Tensor:
        """(..., heads, queries, keys), for keys that are this many answers `back`."""
        # Apple's GPUs have no logspace.
        slopes = send(torch.logspace(math.log10(_STEEPEST), math.log10(_FLATTEST), self.heads), back.device)
        seen = (present & (back > 0) & (back < self.window)) | itself
        return torch.where(seen, -slopes[:, None, None] * back * self.recency, -math.inf)


def _with_block_before(blocks: Tensor) -> Tensor:
    return torch.cat([previous(blocks), blocks], dim=-2)


class CrossModalAttention(_Heads):
    """Each modality of an answer attends to those that are present, and to itself."""

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        """values: (students, steps, modalities, width); present: (students, steps, modalities)."""
        itself = torch.eye(present.shape[-1], dtype=torch.bool, device=present.device)
        seen = present.flatten(0, 1)[:, None, None] | itself
        query, key, value = self.split(values.flatten(0, 1))
        attended = functional.scaled_dot_product_attention(query, key, value, seen)
        return values + self.joined(attended).view_as(values)
