"""The concepts' points, flattened onto the unit disk."""

import numpy as np
import torch

from ktmodels.models.l_hakt.ball import REACH
from ktmodels.models.l_hakt.network import Network
from ktmodels.models.neural.batches import Batches
from ktmodels.models.neural.inputs import Inputs


@torch.no_grad()
def disk_of(network: Network, inputs: Inputs, device: str) -> tuple[np.ndarray, list[float]]:
    """(concepts, 3): distance from the origin, x and y. Then both curvatures, and the spread kept."""
    ball = network.real.ball
    with torch.jit.optimized_execution(False):
        tangent = ball.log(network.real(Batches(inputs, device).tables, network.layers)[0])
    curvature = float(ball.curvature)
    places, kept = flattened(tangent.cpu().numpy().astype(float), curvature)
    return places, [curvature, float(network.synthetic.ball.curvature), kept]


def flattened(tangent: np.ndarray, curvature: float) -> tuple[np.ndarray, float]:
    """Each point keeps its distance from the origin, and its angle on the directions' two main axes."""
    length = np.linalg.norm(tangent, axis=1)
    directions = tangent / length.clip(1e-9)[:, None]
    directions -= directions.mean(0)
    spreads, axes = np.linalg.eigh(directions.T @ directions)
    angle = np.arctan2(*(directions @ axes[:, -2:]).T)
    radius = np.tanh(np.sqrt(-curvature) * length) if curvature else length / REACH
    kept = spreads[-2:].sum() / spreads.sum() if spreads.sum() > 0 else 1.0
    return np.stack([2 * length, radius * np.cos(angle), radius * np.sin(angle)], axis=1), float(kept)
