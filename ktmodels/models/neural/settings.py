"""The settings of the training loop, which a neural model's own settings inherit."""

from dataclasses import dataclass, fields
from typing import Any

from ktmodels.models.settings import setting


@dataclass(frozen=True)
class LoopSettings:
    epochs: int = setting(30, "The most passes over the training answers.", min=1, max=1000)
    patience: int = setting(3, "Stop after this many passes with no gain on validation.", min=1, max=1000)
    learning_rate: float = setting(3e-3, "The size of AdamW's steps.", min=1e-6, max=1.0)
    weight_decay: float = setting(0.01, "How strongly weights are pulled toward zero.", min=0.0, max=10.0)
    batch_answers: int = setting(
        2048, "Answers in a batch, which always holds whole students.", min=16, max=1_000_000
    )


def loop_setting(name: str, default: float) -> Any:
    """One of the loop's settings with another default: `epochs: int = loop_setting("epochs", 10)`."""
    return setting(default, **{entry.name: entry.metadata for entry in fields(LoopSettings)}[name])
