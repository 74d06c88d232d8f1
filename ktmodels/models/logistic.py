"""Logistic regression that takes partial credit as a target, and results that are all alike."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

_MOST_ITERATIONS = 500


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
) -> np.ndarray:
    """The weights that minimise the log loss of `offset + design @ weights`, plus `penalty * weights² / 2`.

    `design` is a dense or a sparse matrix.
    """
    from scipy.optimize import minimize  # Slow to import, and browsing never fits.

    # Common and rare columns differ in curvature a millionfold; rescaled, they converge together.
    squares = (
        np.einsum("ij,ij->j", design, design) if isinstance(design, np.ndarray) else design.power(2).sum(0)
    )
    scale = 1 / np.sqrt(squares / 4 + penalty)

    def loss_and_slope(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled * scale
        logit = offset + design @ weights.astype(design.dtype)
        slope = design.T @ (sigmoid(logit) - target).astype(design.dtype) + penalty * weights
        return log_losses(logit, target).sum() + (penalty * weights**2).sum() / 2, slope * scale

    iterations = count(1)
    best = minimize(
        loss_and_slope,
        np.zeros(design.shape[1]),
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: on_iteration(next(iterations)),
        options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-8},
    )
    return best.x * scale
