"""An LSTM or a GRU over chains of unequal length, compiled for a CPU.

Against torch's own, it skips padding, projects an input once however often it recurs, and has no cost for each
step's call. The values and gradients are the same.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from ktmodels.models.compiled import compiled
from ktmodels.models.neural.cells import KEPT, gru_slopes, gru_update, lstm_slopes, lstm_update
from ktmodels.models.neural.loop_cache import renewed_with
from ktmodels.models.neural.products import multiply, panels_of, room_for_product

_LSTM_GATES = 4


class Chains(NamedTuple):
    """Chain c is the updates from `starts[c]`, `lengths[c]` of them. Update u reads row `reads[u]` of the inputs."""

    starts: np.ndarray
    lengths: np.ndarray
    reads: np.ndarray


def compiled_chains(layer: nn.RNNBase, inputs: Tensor, chains: Chains, initial: Tensor) -> Tensor:
    """(updates, width): the state after each update, and zeros for any in no chain. An LSTM's cell starts at 0."""
    input_weight, state_weight, input_bias, state_bias = layer.parameters()
    given = nn.functional.linear(inputs, input_weight, input_bias).unflatten(1, (-1, layer.hidden_size))
    longest_first = np.argsort(-chains.lengths, kind="stable")
    running = np.bincount(chains.lengths)[:0:-1].cumsum()[::-1].copy()
    order = _Order(chains.starts[longest_first], running, np.ascontiguousarray(chains.reads))
    initial = initial.index_select(0, torch.from_numpy(longest_first))
    return _Recurrence.apply(given, initial, state_weight, state_bias, order, torch.is_grad_enabled())


class _Order(NamedTuple):
    starts: np.ndarray  # the longest chain first
    running: np.ndarray  # chains that reach each step
    reads: np.ndarray


class _Recurrence(torch.autograd.Function):
    """Large arrays are torch's, which aligns them for vectors."""

    @staticmethod
    def forward(
        context: Any,
        given: Tensor,
        initial: Tensor,
        weight: Tensor,
        bias: Tensor,
        order: _Order,
        learning: bool,
    ) -> Tensor:
        width, updates = initial.shape[1], int(order.running.sum()) if learning else 1
        after = torch.zeros(len(order.reads), width)
        before, kept = torch.empty(updates, width), torch.empty(updates, KEPT, width)
        _forward(*order, panels_of(weight.T), *map(_array, (given, initial, bias, before, after, kept)))
        context.order, context.shape = order, given.shape
        context.save_for_backward(weight, before, kept)
        return after

    @staticmethod
    def backward(context: Any, by_after: Tensor) -> tuple[Tensor | None, ...]:
        (weight, before, kept), order = context.saved_tensors, context.order
        by_given, by_initial = torch.zeros(context.shape), torch.zeros(len(order.starts), before.shape[1])
        by_bias = torch.zeros(len(weight))
        arrays = map(_array, (by_after, kept, by_given, by_initial, by_bias))
        _backward(order.starts, order.running, order.reads, panels_of(weight), *arrays)
        torch.autograd.graph.increment_version(kept)  # So that a second backward pass is refused.
        by_held = kept.flatten(1)[:, : len(weight)]
        return by_given, by_initial, (before.T @ by_held).T, by_bias, None, None


def _array(values: Tensor) -> np.ndarray:
    return values.detach().contiguous().numpy()


@compiled()
@renewed_with(lstm_update, multiply)
def _forward(
    starts: np.ndarray,
    running: np.ndarray,
    reads: np.ndarray,
    panels: np.ndarray,
    given: np.ndarray,
    initial: np.ndarray,
    bias: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    kept: np.ndarray,
) -> None:
    """`before` and `kept` are filled in the order of the work. With one row, only the last update's stay."""
    states, cells, held = initial.copy(), np.zeros_like(initial), np.empty_like(given[0])
    products = room_for_product(len(starts), panels)
    flat, done = held.reshape(-1), 0
    for step in range(len(running)):
        multiply(states, running[step], panels, products)
        for chain in range(running[step]):
            update, state = starts[chain] + step, states[chain]
            for unit in range(len(flat)):
                flat[unit] = products[chain, unit] + bias[unit]
            _copy(state, before[done])
            if len(held) == _LSTM_GATES:
                lstm_update(given[reads[update]], held, kept[done], state, cells[chain])
            else:
                gru_update(given[reads[update]], held, kept[done], state)
            _copy(state, after[update])
            done = min(done + 1, len(kept) - 1)


@compiled()
@renewed_with(lstm_update, multiply)
def _backward(
    starts: np.ndarray,
    running: np.ndarray,
    reads: np.ndarray,
    panels: np.ndarray,
    by_after: np.ndarray,
    kept: np.ndarray,
    by_given: np.ndarray,
    by_states: np.ndarray,
    by_bias: np.ndarray,
) -> None:
    """Fills the last three. `by_states` ends as the slope by the initial states, and `kept` as that by `held`."""
    by_held = np.empty((len(starts), by_given.shape[1], by_given.shape[2]), np.float32)
    flat, flat_kept = by_held.reshape(len(starts), -1), kept.reshape(len(kept), -1)
    by_cells, products, first = np.zeros_like(by_states), room_for_product(len(starts), panels), len(kept)
    for step in range(len(running) - 1, -1, -1):
        first -= running[step]
        for chain in range(running[step]):
            update, done, by_state = starts[chain] + step, first + chain, by_states[chain]
            _add(by_after[update], by_state)
            if by_held.shape[1] == _LSTM_GATES:
                lstm_slopes(by_state, kept[done], by_cells[chain], by_given[reads[update]], by_held[chain])
            else:
                gru_slopes(by_state, kept[done], by_given[reads[update]], by_held[chain])
            _add(flat[chain], by_bias)
            _copy(flat[chain], flat_kept[done])
        multiply(flat, running[step], panels, products)
        for chain in range(running[step]):
            _add(products[chain], by_states[chain])


@njit
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Several times faster than numba's assignment to a slice."""
    for unit in range(len(source)):
        target[unit] = source[unit]


@njit
def _add(source: np.ndarray, target: np.ndarray) -> None:
    for unit in range(len(target)):
        target[unit] += source[unit]
