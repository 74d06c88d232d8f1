"""Recurrent layers with torch's weights: compiled on a CPU, and torch's own elsewhere.

They stay in float32. Rounding would build up along a history, and cuDNN's autocast can pick float16 even when
asked for bfloat16, with nothing to scale its gradients.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from ktmodels.models.neural.batches import send
from ktmodels.models.neural.chains import Chains, compiled_chains
from ktmodels.models.neural.precision import in_float32


class LSTM(nn.LSTM):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    @in_float32
    def forward(self, inputs: Tensor, mask: Tensor | None = None, reads: Tensor | None = None) -> Tensor:  # type: ignore[override]
        """(students, steps, inputs) -> (students, steps, width). States outside `mask` mean nothing.

        With `reads`, (students, steps), `inputs` is a table and each step reads that row of it.
        """
        if inputs.is_cpu:
            return _histories(self, inputs, mask, reads, None)
        return super().forward(inputs if reads is None else nn.functional.embedding(reads, inputs))[0]


class GRU(nn.GRU):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    @in_float32
    def forward(self, inputs: Tensor, initial: Tensor | None = None) -> Tensor:  # type: ignore[override]
        """(students, steps, inputs) -> (students, steps, width), from `initial`, (students, width), or zeros."""
        if inputs.is_cpu:
            return _histories(self, inputs, None, None, initial)
        return super().forward(inputs, None if initial is None else initial[None].contiguous())[0]

    @in_float32
    def chains(self, inputs: Tensor, reads: np.ndarray, lengths: np.ndarray, initial: Tensor) -> Tensor:
        """(updates, width): one chain's states after another's. Update u reads row `reads[u]` of `inputs`."""
        chains = Chains(lengths.cumsum() - lengths, lengths, reads)
        return (compiled_chains if inputs.is_cpu else packed_chains)(self, inputs, chains, initial)


def packed_chains(gru: nn.GRU, inputs: Tensor, chains: Chains, initial: Tensor) -> Tensor:
    """As `compiled_chains`, for chains with no gaps between them, in one fused call."""
    chain = np.arange(len(chains.lengths)).repeat(chains.lengths)
    step = np.arange(len(chain)) - chains.starts[chain]
    # Packed order: every chain's first update, the longest chain leading, then every second update.
    longest_first, running = np.argsort(-chains.lengths, kind="stable"), np.bincount(step)
    packed_row = (running.cumsum() - running)[step] + longest_first.argsort()[chain]

    def rows(values: Tensor, numbers: np.ndarray) -> Tensor:
        return values.index_select(0, send(torch.from_numpy(numbers), values.device))

    packed = PackedSequence(rows(inputs, chains.reads[packed_row.argsort()]), torch.from_numpy(running))
    return rows(nn.GRU.forward(gru, packed, rows(initial, longest_first)[None])[0].data, packed_row)


def _histories(
    layer: nn.RNNBase, inputs: Tensor, mask: Tensor | None, reads: Tensor | None, initial: Tensor | None
) -> Tensor:
    students, steps = inputs.shape[:2] if reads is None else reads.shape
    chains = Chains(
        np.arange(students) * steps,
        np.full(students, steps) if mask is None else mask.sum(1).numpy(),
        np.arange(students * steps) if reads is None else reads.flatten().numpy(),
    )
    initial = inputs.new_zeros(students, layer.hidden_size) if initial is None else initial
    return compiled_chains(layer, inputs.flatten(0, -2), chains, initial).unflatten(0, (students, steps))
