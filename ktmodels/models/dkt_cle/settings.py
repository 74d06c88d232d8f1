"""The settings of `dkt-cle`."""

from dataclasses import dataclass

from ktmodels.models.neural.settings import LoopSettings, loop_setting
from ktmodels.models.settings import setting


@dataclass(frozen=True)
class DktCleSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 12)
    patience: int = loop_setting("patience", 2)
    learning_rate: float = loop_setting("learning_rate", 5e-3)
    width: int = setting(48, "The size of the knowledge stream's state.", min=4, max=1024)
    load_width: int = setting(16, "The size of the load stream's state.", min=4, max=1024)
    window: int = setting(3, "Answers that each of the two convolutions spans.", min=1, max=64)
    dropout: float = setting(0.2, "The share of a state's units hidden in training.", min=0.0, max=0.9)
    load_weight: float = setting(
        1.0, "The weight of the load loss; that of the knowledge loss is 1.", min=0.01, max=100.0
    )
    graph: bool = setting(True, "Let each concept attend to its neighbours in the graph.")
    exchange: bool = setting(True, "Let the two streams attend to each other.")
    use_ratings: bool = setting(True, "Learn load from ratings if there are enough, not from the load index.")
    lowest_rating: float = setting(0.0, "The bottom of the rating scale.", min=-1000.0, max=1000.0)
    highest_rating: float = setting(
        0.0,
        "The top of the rating scale. With both ends at 0, the ratings seen set them.",
        min=-1000.0,
        max=1000.0,
    )
