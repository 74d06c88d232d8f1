"""A network's weights as NumPy arrays, and back."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import nn

from ktmodels.errors import UnusableFileError


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: np.atleast_1d(value.cpu().numpy()).copy() for name, value in network.state_dict().items()}


def with_weights(build: Callable[[], nn.Module], weights: Mapping[str, np.ndarray]) -> nn.Module:
    """A new network on the CPU, ready to predict."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    try:
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError as error:
        raise UnusableFileError("This run's weights don't fit its model. Train a new run.") from error
    return network.eval()
