"""One GRU over many chains of unequal length (Eq. 12 to 15).

Both functions take `inputs` (updates, width), one chain's after another's, with the chains' `lengths` and
`initial` states, and return the state after each update. They give the same values and gradients.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


def packed_chains(gru: nn.GRU, inputs: Tensor, lengths: Tensor, initial: Tensor) -> Tensor:
    """For a GPU, where a packed sequence is one fused call."""
    chain = torch.repeat_interleave(lengths)
    place = torch.arange(len(chain), device=chain.device) - (lengths.cumsum(0) - lengths)[chain]
    # Packed order: every chain's first update, the longest chain leading, then every second update.
    longest_first, running = lengths.argsort(descending=True, stable=True), place.bincount()
    packed_row = (running.cumsum(0) - running)[place] + longest_first.argsort()[chain]
    packed = PackedSequence(inputs[packed_row.argsort()], running.cpu())
    return gru(packed, initial[longest_first][None])[0].data[packed_row]


def compiled_chains(gru: nn.GRU, inputs: Tensor, lengths: Tensor, initial: Tensor) -> Tensor:
    """For a CPU, where the backward pass of a packed sequence costs its size times its longest chain."""
    input_weight, state_weight, input_bias, state_bias = gru.parameters()
    projected = nn.functional.linear(inputs, input_weight, input_bias)
    return _Recurrence.apply(projected, initial, state_weight, state_bias, lengths.numpy())


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, projected: Tensor, initial: Tensor, weight: Tensor, bias: Tensor, lengths: np.ndarray
    ) -> Tensor:
        states, context.before, context.gates = _forward(
            _array(projected), _array(initial), _array(weight.T), _array(bias), lengths
        )
        context.lengths = lengths
        context.save_for_backward(weight)
        return torch.from_numpy(states)

    @staticmethod
    def backward(context: Any, by_state: Tensor) -> tuple[Tensor | None, ...]:
        weight = _array(context.saved_tensors[0])
        slopes = _backward(_array(by_state), context.before, context.gates, weight, context.lengths)
        by_projected, by_initial, by_recurrent = map(torch.from_numpy, slopes)
        by_weight = by_recurrent.T @ torch.from_numpy(context.before)
        return by_projected, by_initial, by_weight, by_recurrent.sum(0), None


def _array(values: Tensor) -> np.ndarray:
    return values.detach().contiguous().numpy()


@njit(cache=True)
def _forward(
    projected: np.ndarray, initial: np.ndarray, weight: np.ndarray, bias: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states after and before each update, and the gates, which the backward pass needs."""
    width, one = initial.shape[1], np.float32(1)
    after = np.empty((len(projected), width), projected.dtype)
    before, gates = np.empty_like(after), np.empty((len(projected), width, 4), projected.dtype)
    row = 0
    for chain in range(len(lengths)):
        state = initial[chain]
        for _ in range(lengths[chain]):
            recurrent = np.dot(state, weight) + bias
            for unit in range(width):
                reset = one / (one + np.exp(-projected[row, unit] - recurrent[unit]))
                keep = one / (one + np.exp(-projected[row, width + unit] - recurrent[width + unit]))
                recalled = recurrent[2 * width + unit]
                total = projected[row, 2 * width + unit] + reset * recalled
                new = (one + one) / (one + np.exp(-total - total)) - one  # tanh, which is slower
                before[row, unit], after[row, unit] = state[unit], new + keep * (state[unit] - new)
                gates[row, unit] = reset, keep, new, recalled
            state, row = after[row], row + 1
    return after, before, gates


@njit(cache=True)
def _backward(
    by_state: np.ndarray, before: np.ndarray, gates: np.ndarray, weight: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The loss's slope by the projected inputs, by the initial states, and by `state @ weight + bias`."""
    width = before.shape[1]
    by_projected = np.empty((len(before), 3 * width), before.dtype)
    by_recurrent, by_initial = np.empty_like(by_projected), np.zeros((len(lengths), width), before.dtype)
    row = len(before)
    for chain in range(len(lengths) - 1, -1, -1):
        carried = by_initial[chain]
        for _ in range(lengths[chain]):
            row -= 1
            for unit in range(width):
                reset, keep = gates[row, unit, 0], gates[row, unit, 1]
                new, recalled = gates[row, unit, 2], gates[row, unit, 3]
                slope = carried[unit] + by_state[row, unit]
                by_new = slope * (1 - keep) * (1 - new * new)
                by_reset = by_new * recalled * reset * (1 - reset)
                by_keep = slope * (before[row, unit] - new) * keep * (1 - keep)
                by_projected[row, unit] = by_recurrent[row, unit] = by_reset
                by_projected[row, width + unit] = by_recurrent[row, width + unit] = by_keep
                by_projected[row, 2 * width + unit] = by_new
                by_recurrent[row, 2 * width + unit] = by_new * reset
                carried[unit] = slope * keep
            carried += np.dot(by_recurrent[row], weight)
    return by_projected, by_initial, by_recurrent
