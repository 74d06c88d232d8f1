"""AKT's settings."""

from dataclasses import dataclass

from ktmodels.models.neural.settings import LoopSettings, loop_setting
from ktmodels.models.settings import setting


@dataclass(frozen=True)
class AKTSettings(LoopSettings):
    patience: int = loop_setting("patience", 2)
    weight_decay: float = loop_setting("weight_decay", 0.1)
    batch_answers: int = loop_setting("batch_answers", 1024)
    width: int = setting(32, "The size of every embedding and state.", min=2, max=1024)
    blocks: int = setting(1, "Layers in each of the two encoders and in the retriever.", min=1, max=8)
    heads: int = setting(2, "Attention heads, each with its own rate of decay.", min=1, max=16)
    window: int = setting(200, "Answers that each layer spans, its own included.", min=2, max=1000)
    expansion: int = setting(2, "A feed-forward layer's inner width, in widths.", min=1, max=8)
    head_width: int = setting(64, "The first hidden layer of the head. The second is half.", min=2, max=1024)
    dropout: float = setting(0.1, "The share of units dropped in each layer.", min=0.0, max=0.9)
    success_rates: bool = setting(True, "Start each question's difficulty from its success rate, not zero.")
