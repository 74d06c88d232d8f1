"""One update of an LSTM or a GRU, and its slopes, compiled. Gates are in torch's order.

`given` is input @ weight + bias, and `held` is the same of the state. `kept` has a row for each thing that the
backward pass needs. Each loop touches few arrays and calls no library, so that it runs on vectors.
"""

from math import factorial

import numpy as np
from numba import njit

KEPT = 5
_compiled = njit(error_model="numpy", fastmath={"contract"})

# tanh x = odd part / even part of the Padé polynomial for exp 2x. Its error is below float32's rounding.
_ORDER, _SATURATED = 13, np.float32(8)
_TERMS = [
    2**power * factorial(2 * _ORDER - power) / (factorial(power) * factorial(_ORDER - power))
    for power in range(_ORDER, -1, -1)
]
_ODD, _EVEN = (tuple(np.float32(term / _TERMS[-1]) for term in _TERMS[start::2]) for start in (0, 1))
_HALF, _ONE = np.float32(0.5), np.float32(1)


@_compiled
def tanh(value: np.float32) -> np.float32:
    # Not min and max, which would hide a NaN.
    value = _SATURATED if value > _SATURATED else value
    value = -_SATURATED if value < -_SATURATED else value
    square, odd, even = value * value, _ODD[0], _EVEN[0]
    for term in range(1, len(_ODD)):
        odd, even = odd * square + _ODD[term], even * square + _EVEN[term]
    return value * odd / even


@_compiled
def _sigmoid(value: np.float32) -> np.float32:
    return _HALF + _HALF * tanh(_HALF * value)


@_compiled
def lstm_update(
    given: np.ndarray, held: np.ndarray, kept: np.ndarray, state: np.ndarray, cell: np.ndarray
) -> None:
    for gate in (0, 1, 3):
        for unit in range(len(state)):
            kept[gate, unit] = _sigmoid(given[gate, unit] + held[gate, unit])
    for unit in range(len(state)):
        kept[2, unit] = tanh(given[2, unit] + held[2, unit])
    for unit in range(len(state)):
        kept[4, unit] = cell[unit]
    for unit in range(len(state)):
        cell[unit] = kept[1, unit] * cell[unit] + kept[0, unit] * kept[2, unit]
    for unit in range(len(state)):
        state[unit] = kept[3, unit] * tanh(cell[unit])


@_compiled
def lstm_slopes(
    by_state: np.ndarray, kept: np.ndarray, by_cell: np.ndarray, by_given: np.ndarray, by_held: np.ndarray
) -> None:
    """Leaves in `by_state` and `by_cell` the slopes by those before the update, apart from through `held`."""
    for unit in range(len(by_state)):
        shown, squashed = kept[3, unit], tanh(kept[1, unit] * kept[4, unit] + kept[0, unit] * kept[2, unit])
        by_cell[unit] += by_state[unit] * shown * (_ONE - squashed * squashed)
        by_held[3, unit] = by_state[unit] * squashed * shown * (_ONE - shown)
    for unit in range(len(by_state)):
        let_in, new = kept[0, unit], kept[2, unit]
        by_held[0, unit] = by_cell[unit] * new * let_in * (_ONE - let_in)
        by_held[2, unit] = by_cell[unit] * let_in * (_ONE - new * new)
    for unit in range(len(by_state)):
        by_cell[unit] *= kept[1, unit]
        by_held[1, unit] = by_cell[unit] * kept[4, unit] * (_ONE - kept[1, unit])
    by_state[:] = 0
    for gate in range(4):
        for unit in range(len(by_state)):
            by_given[gate, unit] += by_held[gate, unit]


@_compiled
def gru_update(given: np.ndarray, held: np.ndarray, kept: np.ndarray, state: np.ndarray) -> None:
    for gate in range(2):
        for unit in range(len(state)):
            kept[gate, unit] = _sigmoid(given[gate, unit] + held[gate, unit])
    for unit in range(len(state)):
        kept[2, unit] = tanh(given[2, unit] + kept[0, unit] * held[2, unit])
    for unit in range(len(state)):
        kept[3, unit], kept[4, unit] = held[2, unit], state[unit]
    for unit in range(len(state)):
        state[unit] = kept[2, unit] + kept[1, unit] * (state[unit] - kept[2, unit])


@_compiled
def gru_slopes(by_state: np.ndarray, kept: np.ndarray, by_given: np.ndarray, by_held: np.ndarray) -> None:
    """Leaves in `by_state` the slope by the state before the update, apart from through `held`."""
    for unit in range(len(by_state)):
        keep, new = kept[1, unit], kept[2, unit]
        by_held[1, unit] = by_state[unit] * (kept[4, unit] - new) * keep * (_ONE - keep)
        by_held[2, unit] = by_state[unit] * (_ONE - keep) * (_ONE - new * new)
    for unit in range(len(by_state)):
        by_held[0, unit] = by_held[2, unit] * kept[3, unit] * kept[0, unit] * (_ONE - kept[0, unit])
    for gate in range(3):
        for unit in range(len(by_state)):
            by_given[gate, unit] += by_held[gate, unit]
    for unit in range(len(by_state)):
        by_held[2, unit] *= kept[0, unit]
        by_state[unit] *= kept[1, unit]
