"""`monotonic_weights` of one block of queries, and its slopes, compiled.

Arrays are (keys, queries), oldest key first, so that every loop runs on a vector of queries. Query q comes
`newest + q - k` steps after key k, and sees it if that is in `range(nearest, window)`.
"""

from math import factorial, log
from typing import NamedTuple

import numpy as np
from numba import njit

# Beyond this, exp would lead to subnormal numbers, which are slow.
LEAST_EXPONENT = -20.0
_compiled = njit(error_model="numpy", fastmath={"contract"})
_TERMS = tuple(np.float32(1 / factorial(power)) for power in range(6, -1, -1))
_ZERO, _HALF, _LN2, _PER_LN2, _NOTHING, _HIDDEN = map(np.float32, (0, 0.5, log(2), 1 / log(2), -40, -1e9))


class Block(NamedTuple):
    scores: np.ndarray
    weights: np.ndarray
    fade: np.ndarray  # exp(−θ · distance)
    minus_distance: np.ndarray


@_compiled
def exp(power: np.float32) -> np.float32:
    """For powers up to 0, as 2ⁿ times a Taylor series: the library's exp does not run on vectors."""
    doublings = np.floor((power if power > _NOTHING else _NOTHING) * _PER_LN2 + _HALF)
    rest, series = power - doublings * _LN2, _ZERO
    for term in _TERMS:
        series = series * rest + term
    return (
        _ZERO if power < _NOTHING else series * np.int32((np.int32(doublings) + 127) << 23).view(np.float32)
    )


@_compiled
def weigh(block: Block, keys: int, newest: int, nearest: int, window: int, decay: np.float32) -> None:
    """Fills the rest of `block` from its scores. A query that sees nothing gets weights of zero."""
    weights, minus_distance, queries = block.weights, block.minus_distance, block.scores.shape[1]
    ahead, later = np.arange(queries).astype(np.float32), np.zeros(queries, np.float32)
    flat_scores, flat_weights, flat_fade, flat_distance = _flat(block, keys)
    for place in range(len(flat_scores)):
        flat_weights[place] = flat_scores[place]
    _softmax(weights, keys, newest, nearest, window)
    for key in range(keys - 1, -1, -1):
        back, row, mass = np.float32(newest - key), minus_distance[key], weights[key]
        for query in range(queries):
            row[query] = -later[query] * (ahead[query] + back)
        for query in range(queries):
            later[query] += mass[query]
    least = np.float32(LEAST_EXPONENT) / decay
    for place in range(len(flat_scores)):
        flat_distance[place] = least if flat_distance[place] < least else flat_distance[place]
        flat_fade[place] = exp(decay * flat_distance[place])
        flat_weights[place] = flat_scores[place] * flat_fade[place]
    _softmax(weights, keys, newest, nearest, window)


@njit(error_model="numpy", fastmath={"contract", "reassoc"})
def slopes(block: Block, keys: int, by_weight: np.ndarray) -> np.float32:
    """Turns `by_weight` into the slope by the scores, and returns that by θ."""
    mean, weights = np.zeros(by_weight.shape[1], np.float32), block.weights
    for key in range(keys):
        for query in range(len(mean)):
            mean[query] += weights[key, query] * by_weight[key, query]
    for key in range(keys):
        for query in range(len(mean)):
            by_weight[key, query] -= mean[query]
    scores, flat_weights, fade, minus_distance = _flat(block, keys)
    by_score, by_decay = by_weight.reshape(-1), _ZERO
    for place in range(len(scores)):
        by_score[place] *= flat_weights[place] * fade[place]
        by_decay += by_score[place] * scores[place] * minus_distance[place]
    return by_decay


@_compiled
def _flat(block: Block, keys: int) -> tuple[np.ndarray, ...]:
    return block[0][:keys].ravel(), block[1][:keys].ravel(), block[2][:keys].ravel(), block[3][:keys].ravel()


@_compiled
def _softmax(values: np.ndarray, keys: int, newest: int, nearest: int, window: int) -> None:
    """Over the keys that each query sees, in place. Zeros where it sees none."""
    queries = values.shape[1]
    for key in range(keys):
        values[key, : max(nearest - newest + key, 0)] = _HIDDEN
        values[key, max(window - newest + key, 0) :] = _HIDDEN
    most, total = np.full(queries, _HALF * _HIDDEN, np.float32), np.full(queries, 1e-30, np.float32)
    for key in range(keys):
        for query in range(queries):
            most[query] = values[key, query] if values[key, query] > most[query] else most[query]
    for key in range(keys):
        for query in range(queries):
            values[key, query] = exp(values[key, query] - most[query])
            total[query] += values[key, query]
    share = np.float32(1) / total
    for key in range(keys):
        for query in range(queries):
            values[key, query] *= share[query]
