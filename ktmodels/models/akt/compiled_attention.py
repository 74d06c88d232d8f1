"""Monotonic attention on a CPU, a block of queries at a time, with the values and gradients of the plain version.

A block's scores never leave the CPU's cache, and the backward pass works them out again, so none are kept.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from ktmodels.models.akt.block import Block, slopes, weigh
from ktmodels.models.compiled import compiled
from ktmodels.models.neural.loop_cache import renewed_with
from ktmodels.models.neural.precision import in_float32
from ktmodels.models.neural.products import COLUMNS, multiply, panels_of, room_for_product


@in_float32
def compiled_attention(key: Tensor, value: Tensor, decay: Tensor, nearest: int, window: int) -> Tensor:
    """(students, heads, steps, head width), like `key` and `value`. `decay` is (heads,)."""
    students, heads, steps, _ = key.shape
    key, value = (nn.functional.pad(part, (0, 0, 0, -steps % COLUMNS)).flatten(0, 1) for part in (key, value))
    attended = _Attention.apply(key.contiguous(), value.contiguous(), decay.repeat(students), nearest, window)
    return attended.unflatten(0, (students, heads))[:, :, :steps]


class _Attention(torch.autograd.Function):
    """Tensors are (histories, steps, head width), with a history for each student and head."""

    @staticmethod
    def forward(context: Any, key: Tensor, value: Tensor, decay: Tensor, nearest: int, window: int) -> Tensor:
        context.save_for_backward(key, value, decay)
        context.span = nearest, window
        turned = torch.empty(_blocks(key).mT.shape)
        arrays = (part.detach().numpy() for part in (key, value, decay, _room(window), turned))
        _forward(nearest, window, panels_of(_blocks(key).mT), *arrays)
        return turned.mT.flatten(1, 2)

    @staticmethod
    def backward(context: Any, by_attended: Tensor) -> tuple[Tensor | None, ...]:
        key, value, decay = context.saved_tensors
        by_attended = by_attended.contiguous()
        found = [torch.zeros_like(part) for part in (key, value, decay)]
        panels = (
            panels_of(part) for whole in (key, by_attended) for part in (_blocks(whole).mT, _blocks(whole))
        )
        arrays = (part.detach().numpy() for part in (key, value, decay, _room(context.span[1]), *found))
        _backward(*context.span, *panels, *arrays)
        return *found, None, None


def _blocks(values: Tensor) -> Tensor:
    return values.unflatten(1, (-1, COLUMNS))


def _room(window: int) -> Tensor:
    """For a `Block`, and the slope by its weights."""
    return torch.empty(len(Block._fields) + 1, window + COLUMNS, COLUMNS)


@njit
def _weighed(
    nearest: int,
    window: int,
    start: int,
    queries: np.ndarray,
    key: np.ndarray,
    decay: np.float32,
    room: np.ndarray,
) -> tuple[Block, int, int]:
    """The block of queries from step `start`, and the first key that it sees and one past the last."""
    block, first, end = Block(room[0], room[1], room[2], room[3]), max(start - window + 1, 0), start + COLUMNS
    multiply(key[first:end], end - first, queries, block.scores)
    weigh(block, end - first, start - first, nearest, window, decay)
    return block, first, end


@compiled()
@renewed_with(weigh, multiply)
def _forward(
    nearest: int,
    window: int,
    queries_turned: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    decay: np.ndarray,
    room: np.ndarray,
    attended_turned: np.ndarray,
) -> None:
    """Turned arrays have a block's steps as their columns."""
    for history, number in np.ndindex(queries_turned.shape[:2]):
        queries, at = queries_turned[history, number], number * COLUMNS
        block, first, end = _weighed(nearest, window, at, queries, key[history], decay[history], room)
        weights = _as_panel(block.weights, end - first)
        multiply(value[history][first:end].T, value.shape[2], weights, attended_turned[history, number])


@compiled()
@renewed_with(weigh, multiply)
def _backward(
    nearest: int,
    window: int,
    queries_turned: np.ndarray,
    queries: np.ndarray,
    by_attended_turned: np.ndarray,
    by_attended: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    decay: np.ndarray,
    room: np.ndarray,
    by_key: np.ndarray,
    by_value: np.ndarray,
    by_decay: np.ndarray,
) -> None:
    """Adds to the last three. A key is its step's query too, so it gets both slopes."""
    width, by_score = key.shape[2], room[4]
    product, by_query = room_for_product(len(by_score), queries[0, 0]), np.empty((width, COLUMNS), np.float32)
    for history, number in np.ndindex(queries.shape[:2]):
        here, at = (history, number), number * COLUMNS
        block, first, end = _weighed(
            nearest, window, at, queries_turned[here], key[history], decay[history], room
        )
        keys = end - first
        multiply(block.weights, keys, by_attended[here], product)
        _add(product, by_value[history][first:end])
        multiply(value[history][first:end], keys, by_attended_turned[here], by_score)
        by_decay[history] += slopes(block, keys, by_score)
        multiply(by_score, keys, queries[here], product)
        _add(product, by_key[history][first:end])
        multiply(key[history][first:end].T, width, _as_panel(by_score, keys), by_query)
        _add(by_query.T, by_key[history][at:end])


@njit
def _as_panel(values: np.ndarray, rows: int) -> np.ndarray:
    return values[:rows].reshape(1, rows, COLUMNS)


@njit
def _add(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] += source[row, column]
