"""The additions that the papers' models share: their switches, and a model that has nothing else."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ktmodels.data.log import Log
from ktmodels.models.histories import Histories
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.rates import QuestionRates
from ktmodels.models.residuals import residual_features
from ktmodels.models.settings import setting

if TYPE_CHECKING:
    from torch import nn

ADDITIONS_ALONE = "additions"
# With no success rates to start from, a model is still improving when the default's epochs run out.
MORE_EPOCHS = {"epochs": 30}


def success_rates_setting() -> Any:
    return setting(True, "Added: start from the question's success rate, and set each result against it.")


def residuals_setting() -> Any:
    return setting(True, "Added: read the sums of earlier residuals that lens reads.")


def expected(rate: np.ndarray, rates: QuestionRates, *, by_question: bool) -> np.ndarray:
    """Each answer's success `rate`, or else the course's for them all, which tells no question from another."""
    return rate if by_question else np.full_like(rate, rates.overall)


@dataclass(frozen=True)
class AdditionsSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 20)
    patience: int = loop_setting("patience", 2)
    learning_rate: float = loop_setting("learning_rate", 5e-3)
    width: int = setting(48, "The size of the hidden layer.", min=2, max=1024)


class Additions(NeuralModel):
    """A paper's design is worth what its model scores above this one."""

    name = ADDITIONS_ALONE
    summary = "Only what is added to the papers' models: the question's success rate and earlier residuals."
    Settings = AdditionsSettings

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        return Inputs(histories, {"rate": rate, "residuals": residual_features(histories, rate)})

    def build(self) -> "nn.Module":
        from ktmodels.models.additions.network import Network

        return Network(self.settings.width)
