"""Checksums don't tell that the numbers in a run's file make sense, so it is watched whenever it is put to work."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

from ktmodels.errors import UnusableFileError, UserError
from ktmodels.models.contract import Model

Figures = TypeVar("Figures", np.ndarray, pd.DataFrame)
_SHARES = ("mastery", "before", "after")
_ROUNDING = 1e-5


class UnsoundRunError(UnusableFileError):
    """A run that opens, and then fails or gives nonsense."""

    def __init__(self, fault: str) -> None:
        super().__init__(
            f"This run {fault} on these answers. Its file may have been edited. Download it again, or train a new run."
        )


def watched(model: Model, work: Callable[[], Figures], *, is_doubted: bool = True) -> Figures:
    """The chances, or the table of mastery, that `work` gets from a `model` that `is_doubted`."""
    if not is_doubted:
        return work()
    try:
        with np.errstate(all="ignore"):
            figures = work()
    except (UserError, MemoryError, ImportError, OSError):
        raise
    except Exception as error:
        if model.device != "cpu" and isinstance(error, RuntimeError):  # As torch reports a GPU's faults.
            raise
        raise UnsoundRunError(f"fails with {type(error).__name__}") from error
    if not all((np.abs(each - 0.5) <= 0.5 + _ROUNDING).all() for each in _shares(figures)):
        raise UnsoundRunError("gives figures that are no chances")
    return figures


def _shares(figures: np.ndarray | pd.DataFrame) -> list[np.ndarray]:
    if isinstance(figures, np.ndarray):
        return [figures]
    # Mastery may be empty where a concept was not met.
    met = figures["answers"].to_numpy() > 0 if "answers" in figures else slice(None)
    return [figures[name].to_numpy()[met] for name in _SHARES if name in figures]
