"""DKT's settings."""

from dataclasses import dataclass

from ktmodels.models.neural.settings import LoopSettings, loop_setting
from ktmodels.models.settings import setting


@dataclass(frozen=True)
class DKTSettings(LoopSettings):
    learning_rate: float = loop_setting("learning_rate", 5e-3)
    weight_decay: float = loop_setting("weight_decay", 0.1)
    batch_answers: int = loop_setting("batch_answers", 6400)
    width: int = setting(64, "The size of the LSTM's input and memory.", min=2, max=1024)
    dropout: float = setting(0.2, "The share of the memory dropped before each prediction.", min=0.0, max=0.9)
    questions: bool = setting(True, "Tell apart questions that have the same concepts.")
