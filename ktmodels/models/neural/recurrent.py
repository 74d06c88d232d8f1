"""Torch's recurrent layers, as the networks use them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from ktmodels.models.neural.batches import LOOPS_OVER_STEPS, send
from ktmodels.models.neural.layers import previous
from ktmodels.models.neural.open_rows import branching, moments
from ktmodels.models.neural.precision import in_float32

# In training, a GRU's gradients flow back this many steps.
SPAN = 32


class LSTM(nn.LSTM):
    """Torch's LSTM, which returns only the states and stays in float32.

    Rounding would build up along a history, and cuDNN's autocast can pick float16 even when asked for
    bfloat16, with nothing to scale its gradients.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    @in_float32
    def forward(self, inputs: Tensor) -> Tensor:  # type: ignore[override]
        """(students, steps, inputs) -> (students, steps, width)"""
        if moments() is None:
            return super().forward(inputs)[0]
        return branching(self._from, inputs.new_zeros(len(inputs), 2, self.hidden_size), inputs)

    def _from(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """`state` is h and c: (students, 2, width). Torch returns c for the last step only."""
        hidden, cell = state.transpose(0, 1).contiguous().split(1)
        states, last = super().forward(inputs, (hidden, cell))
        return states, torch.cat(last).transpose(0, 1)


class GRU(nn.GRU):
    """Torch's GRU, which like `LSTM` returns only the states and stays in float32.

    A state always carries its whole history, but in training gradients flow back only `SPAN` steps. A quick
    pass finds the state at the start of each span, and all spans then learn side by side. A CPU has no fused
    GRU, so this saves most of the time on long histories.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    @in_float32
    def forward(self, inputs: Tensor) -> Tensor:  # type: ignore[override]
        """(students, steps, inputs) -> (students, steps, width)"""
        students, steps, _ = inputs.shape
        LOOPS_OVER_STEPS.set(True)
        if moments() is not None:  # Every step is taken again, from the state of its moment.
            before = previous(super().forward(inputs)[0]).flatten(0, 1)
            return super().forward(inputs.flatten(0, 1)[:, None], before[None])[0].view(students, steps, -1)
        if not self.training or steps <= SPAN:
            return super().forward(inputs)[0]
        with torch.no_grad():
            starts = previous(super().forward(inputs)[0])[:, ::SPAN].flatten(0, 1)
        spans = nn.functional.pad(inputs, (0, 0, 0, -steps % SPAN)).reshape(len(starts), SPAN, -1)
        states = super().forward(spans, starts[None].contiguous())[0]
        return states.reshape(students, -1, self.hidden_size)[:, :steps]

    @in_float32
    def chains(self, inputs: Tensor, lengths: np.ndarray, initial: Tensor) -> Tensor:
        """Run chains of unequal `lengths` without padding, each from its row of `initial`.

        `inputs` and the result have a row for each update, one chain after another.
        """
        if not self.training or lengths.max() <= SPAN:
            return self._packed(inputs, lengths, initial)
        with torch.no_grad():
            states = self._packed(inputs, lengths, initial)
        chain, step = _places(lengths)
        firsts = np.flatnonzero(step % SPAN == 0)
        before = np.where(step[firsts] == 0, chain[firsts], len(initial) + firsts - 1)
        starts = _rows(torch.cat([initial, states]), before)
        return self._packed(inputs, np.diff(firsts, append=len(step)), starts)

    def _packed(self, inputs: Tensor, lengths: np.ndarray, initial: Tensor) -> Tensor:
        chain, step = _places(lengths)
        # Packed order: every chain's first update, the longest chain leading, then every second update.
        longest_first, running = np.argsort(-lengths, kind="stable"), np.bincount(step)
        packed_row = (running.cumsum() - running)[step] + longest_first.argsort()[chain]
        packed = PackedSequence(_rows(inputs, packed_row.argsort()), torch.from_numpy(running))
        return _rows(super().forward(packed, _rows(initial, longest_first)[None])[0].data, packed_row)


def _places(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each update's chain, and its step in that chain."""
    chain = np.arange(len(lengths)).repeat(lengths)
    return chain, np.arange(len(chain)) - (lengths.cumsum() - lengths)[chain]


def _rows(values: Tensor, numbers: np.ndarray) -> Tensor:
    return values.index_select(0, send(torch.from_numpy(numbers), values.device))
