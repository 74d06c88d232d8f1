"""Dropout, a look-up and a dot product in one pass. Apart, they cost a CPU a sixth of a step of training."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ktmodels.models.compiled import compiled


def read_out(states: Tensor, dropout: nn.Dropout, weights: Tensor, reads: Tensor) -> Tensor:
    """(..., targets): each of `states`, (..., width), after dropout, times its row of (rows, targets, width)."""
    if not states.is_cpu:
        return plain_read_out(dropout(states), weights, reads)
    dropped = dropout.p * dropout.training
    # Four units share one random number, since torch's are slow. A unit is kept if its 16 bits reach `least`.
    numbers = torch.zeros(-(-states.numel() // 4), dtype=torch.int64)
    luck = (numbers.random_(-(2**63), None) if dropped else numbers).view(torch.int16)[: states.numel()]
    flat, least = states.flatten(0, -2), np.int16(round(dropped * 2**16) - 2**15)
    found = _ReadOut.apply(flat, weights, reads.flatten().numpy(), luck.view(flat.shape).numpy(), least)
    return found.unflatten(0, reads.shape) / (1 - dropped)


def plain_read_out(states: Tensor, weights: Tensor, reads: Tensor) -> Tensor:
    rows = nn.functional.embedding(reads, weights.flatten(1)).unflatten(-1, weights.shape[1:])
    return (rows * states.unsqueeze(-2)).sum(-1)


class _ReadOut(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weights: Tensor, *choices: Any) -> Tensor:
        context.given = *(part.detach().contiguous().numpy() for part in (states, weights)), *choices
        return torch.from_numpy(_forward(*context.given))

    @staticmethod
    def backward(context: Any, by_found: Tensor) -> tuple[Tensor | None, ...]:
        slopes = _backward(by_found.contiguous().numpy(), *context.given)
        return *map(torch.from_numpy, slopes), None, None, None


@compiled(fastmath={"reassoc", "contract"})
def _forward(
    states: np.ndarray, weights: np.ndarray, reads: np.ndarray, luck: np.ndarray, least: np.int16
) -> np.ndarray:
    found = np.empty((len(states), weights.shape[1]), np.float32)
    for row, target in np.ndindex(found.shape):
        weight, total = weights[reads[row], target], np.float32(0)
        for unit in range(len(weight)):
            total += states[row, unit] * weight[unit] * np.float32(luck[row, unit] >= least)
        found[row, target] = total
    return found


@compiled(fastmath={"contract"})
def _backward(
    by_found: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
    reads: np.ndarray,
    luck: np.ndarray,
    least: np.int16,
) -> tuple[np.ndarray, np.ndarray]:
    by_states, by_weights = np.zeros_like(states), np.zeros_like(weights)
    for row, target in np.ndindex(by_found.shape):
        weight, by_weight, slope = (
            weights[reads[row], target],
            by_weights[reads[row], target],
            by_found[row, target],
        )
        for unit in range(len(weight)):
            by_states[row, unit] += slope * weight[unit] * np.float32(luck[row, unit] >= least)
        for unit in range(len(weight)):
            by_weight[unit] += slope * states[row, unit] * np.float32(luck[row, unit] >= least)
    return by_states, by_weights
