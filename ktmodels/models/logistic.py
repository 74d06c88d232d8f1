"""Logistic regression that takes partial credit as a target, and results that are all alike."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ktmodels.errors import TrainingError

_MOST_STEPS = 50
_STEP_LENGTHS = 0.5 ** np.arange(20)
# How much of its slope an inexact Newton step may leave.
_SLOPE_LEFT = 0.1


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logit)


def log_losses(logit: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))) - target * logit


def fit_logistic(
    design: Any,
    target: np.ndarray,
    penalty: np.ndarray | float,
    offset: np.ndarray | float = 0.0,
    on_iteration: Callable[[int], None] = lambda iteration: None,
    *,
    within: float = 1e-8,
) -> np.ndarray:
    """The weights that minimise the log loss of `offset + design @ weights`, plus `penalty * weights² / 2`.

    `design` is a sparse matrix, or a dense one with few columns. Newton's steps end when one gains less than
    `within` for each row.
    """
    weights, logit = np.zeros(design.shape[1]), np.zeros(len(target)) + offset
    penalties = np.broadcast_to(penalty, weights.shape)
    solve = (_dense_solver if isinstance(design, np.ndarray) else _sparse_solver)(design, penalties)

    def cost(weights: np.ndarray, logit: np.ndarray) -> float:
        return log_losses(logit, target).sum() + penalties @ weights**2 / 2

    least = cost(weights, logit)
    for iteration in range(1, _MOST_STEPS + 1):
        chance = sigmoid(logit)
        downhill = design.T @ (target - chance).astype(design.dtype) - penalties * weights
        step = solve((chance * (1 - chance)).astype(design.dtype), downhill)
        change = design @ step.astype(design.dtype)
        for length in _STEP_LENGTHS:
            gain = least - cost(weights + length * step, logit + length * change)
            if gain >= 0:
                weights, logit, least = weights + length * step, logit + length * change, least - gain
                break
        on_iteration(iteration)
        if not gain > within * len(target):
            break
    return weights


# Takes each row's variance and the slope downhill, and gives Newton's step.
_Solver = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _dense_solver(design: np.ndarray, penalties: np.ndarray) -> _Solver:
    def solve(variance: np.ndarray, downhill: np.ndarray) -> np.ndarray:
        weighed = design * np.sqrt(variance)[:, None]
        return np.linalg.lstsq(weighed.T @ weighed + np.diag(penalties), downhill)[0]

    return solve


def _sparse_solver(design: Any, penalties: np.ndarray) -> _Solver:
    from scipy.sparse.linalg import LinearOperator, cg  # Slow to import, and browsing never fits.

    design = design.tocsr()
    turned, squares = design.T, type(design)((design.data**2, design.indices, design.indptr), design.shape).T

    def solve(variance: np.ndarray, downhill: np.ndarray) -> np.ndarray:
        # Common and rare columns differ in curvature a millionfold; rescaled, they converge together.
        scale = 1 / np.sqrt(squares @ variance + penalties)

        def curved(scaled: np.ndarray) -> np.ndarray:
            step = scale * scaled
            return scale * (turned @ (variance * (design @ step.astype(design.dtype))) + penalties * step)

        curvature = LinearOperator((len(scale), len(scale)), curved, dtype=float)
        return scale * cg(curvature, scale * downhill, rtol=_SLOPE_LEFT)[0]

    return solve


def finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise TrainingError(
            "Training gave a loss that is not a number (NaN). Lower learning_rate, or try the defaults."
        )
    return loss
