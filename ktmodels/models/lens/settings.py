"""The settings of `lens`."""

from dataclasses import dataclass

from ktmodels.models.neural.settings import LoopSettings, loop_setting
from ktmodels.models.settings import setting

AUTO, FILTER, REGRESSION, NETWORK = PREDICTORS = ("auto", "filter", "regression", "network")


@dataclass(frozen=True)
class LensSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 4)
    patience: int = loop_setting("patience", 4)
    learning_rate: float = loop_setting("learning_rate", 0.016)
    weight_decay: float = loop_setting("weight_decay", 1.0)
    width: int = setting(64, "The size of the network's memory.", min=2, max=1024)
    networks: int = setting(1, "How many networks to train and average.", min=1, max=20)
    question_penalty: float = setting(
        2.0, "How strongly the network treats a question like its concepts' others.", min=0.0, max=1e3
    )
    predictor: str = setting(
        AUTO,
        "Predict with the filter alone, add the regression, or add the network too. "
        "auto adds the network where there are enough students. Mastery always comes from the filter.",
        choices=PREDICTORS,
    )
    forgetting: bool = setting(True, "Let mastery of a concept fade while it is not practised.")
    transfer: bool = setting(
        True, "Let an answer also move the concepts that accepted edges join to its own."
    )
