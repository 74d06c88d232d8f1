"""CAHF-LG's settings, and the paper's sizes as a preset."""

from dataclasses import dataclass

from ktmodels.models.neural.settings import LoopSettings, loop_setting
from ktmodels.models.settings import setting

PAPER_SIZES = {
    "width": 128,
    "fusion_heads": 4,
    "feature_window": 200,
    "layers": 4,
    "heads": 8,
    "window": 200,
    "expansion": 4,
}


@dataclass(frozen=True)
class CahfSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 15)
    patience: int = loop_setting("patience", 2)
    batch_answers: int = loop_setting("batch_answers", 1024)
    preset: str = setting(
        "laptop", "With paper, each size left at its default takes the paper's.", choices=("laptop", "paper")
    )
    width: int = setting(32, "The width of every modality, the context and the Transformer.", min=4, max=512)
    fusion_heads: int = setting(2, "Attention heads within and across modalities.", min=1, max=16)
    feature_window: int = setting(16, "Answers that attention within a modality spans.", min=1, max=1000)
    layers: int = setting(1, "Layers of the causal Transformer.", min=1, max=12)
    heads: int = setting(2, "Attention heads of the Transformer.", min=1, max=16)
    window: int = setting(32, "Answers that each layer of the Transformer spans.", min=1, max=1000)
    expansion: int = setting(1, "A feed-forward layer's inner width, in widths.", min=1, max=8)
    dropout: float = setting(0.1, "The share of units dropped in the gate and the head.", min=0.0, max=0.9)
    modality_dropout: float = setting(
        0.15, "How often training hides a modality from a student, or from an answer.", min=0.0, max=0.9
    )
    gate_balance: float = setting(
        0.001, "A pull toward equal weights, so that no gate shuts before it has learned.", min=0.0, max=1.0
    )

    def __post_init__(self) -> None:
        if self.preset == "paper":
            for name, size in PAPER_SIZES.items():
                if getattr(self, name) == getattr(CahfSettings, name):
                    object.__setattr__(self, name, size)
