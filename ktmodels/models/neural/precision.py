"""The precision in which networks train, and a way to keep some maths out of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor

_Given = ParamSpec("_Given")
_Found = TypeVar("_Found")


def training_precision(device: torch.device) -> torch.dtype:
    """Return the type that training computes in on `device`. Weights and predictions are always float32."""
    if device.type != "cuda":
        return torch.float32
    with torch.cuda.device(device):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


@contextmanager
def without_tf32() -> Iterator[None]:
    """cuDNN by default rounds float32 to three digits, so a prediction would depend on its batch."""
    layers: list[Any] = [torch.backends.cudnn.rnn, torch.backends.cudnn.conv]  # type: ignore[attr-defined]
    usual = [layer.fp32_precision for layer in layers]
    for layer in layers:
        layer.fp32_precision = "ieee"
    try:
        yield
    finally:
        for layer, precision in zip(layers, usual, strict=True):
            layer.fp32_precision = precision


def in_float32(function: Callable[_Given, _Found]) -> Callable[_Given, _Found]:
    """Make `function` run in float32 under mixed precision. One positional argument must be a tensor."""

    @wraps(function)
    def exactly(*given: Any, **named: Any) -> _Found:
        kind = next(value for value in given if isinstance(value, Tensor)).device.type
        if not (torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)):
            return function(*given, **named)
        with torch.autocast(kind, enabled=False):
            return function(*map(_widened, given), **named)

    return exactly


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
