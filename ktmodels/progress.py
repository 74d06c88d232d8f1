"""How long work reports to whoever waits for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """`done` runs from 0 to 1 over the whole task, roughly in step with time, and never falls.

    `curve_point` is a finished epoch: `epoch`, `train_loss`, `validation_loss` and `validation_auc`.
    """

    done: float
    activity: str
    curve_point: Mapping[str, float] | None = None


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """Report to nobody."""
