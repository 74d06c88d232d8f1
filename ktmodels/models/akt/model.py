"""AKT under the model contract."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ktmodels.data.log import Log
from ktmodels.models.akt.settings import AKTSettings
from ktmodels.models.contract import Experiments
from ktmodels.models.histories import Histories
from ktmodels.models.neural.inputs import Inputs
from ktmodels.models.neural.probed import ProbedModel

if TYPE_CHECKING:
    from torch import nn


class AKT(ProbedModel):
    name = "akt"
    summary = "A strong deep baseline: attention to earlier answers on like questions, fading with distance."
    Settings = AKTSettings
    experiments = Experiments(
        ablations={"difficulty from zero": {"success_rates": False}},
        search={
            "learning_rate": (1e-3, 3e-3, 6e-3),
            "width": (32, 64, 128),
            "blocks": (1, 2),
            "heads": (2, 4, 8),
            "dropout": (0.05, 0.1, 0.3),
        },
    )
    quick_settings: ClassVar[Mapping[str, object]] = {"epochs": 1, "width": 8, "window": 8, "head_width": 16}

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        return Inputs(histories, {"credit": histories.credit, "rate": rate})

    def build(self) -> "nn.Module":
        from ktmodels.models.akt.network import AKTNetwork

        known = self.curriculum
        return AKTNetwork(
            known.trained_questions, known.trained_concepts, self.facts["partial_credit"], self.settings
        )
