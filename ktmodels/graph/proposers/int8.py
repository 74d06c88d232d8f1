"""Linear layers in 8-bit integers, which a CPU with VNNI multiplies about four times as fast as floats."""

import torch
from scipy.linalg import hadamard

BLOCK = 64
_ROTATION = torch.tensor(hadamard(BLOCK), dtype=torch.float32) / BLOCK**0.5


class Int8Linear(torch.nn.Module):
    """Each row of the input and of the weights has its own scale, so no token affects another.

    A language model has a few huge activations, which would leave no precision for the rest. Rotating both
    factors spreads those over a block of channels, and leaves the product as it was.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weights, self._scales = _quantised(linear.weight.detach().float())
        self._bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows, scales = _quantised(inputs.flatten(end_dim=-2))
        product = torch._int_mm(rows, self._weights.T).float().mul_(scales).mul_(self._scales.T)
        if self._bias is not None:
            product += self._bias
        return product.unflatten(0, inputs.shape[:-1])


def quantise(network: torch.nn.Module) -> None:
    """Replace the network's linear layers in place, one at a time to keep memory low."""
    for name, child in network.named_children():
        if isinstance(child, torch.nn.Linear) and child.in_features % BLOCK == 0:
            setattr(network, name, Int8Linear(child))
        else:
            quantise(child)


def _quantised(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rotated = (matrix.reshape(-1, BLOCK) @ _ROTATION).view(matrix.shape)
    scales = rotated.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    return rotated.div_(scales).round_().to(torch.int8), scales
