"""A model whose predictions come from one network. Torch loads when it first fits or predicts."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ktmodels.data.log import Log
from ktmodels.models.contract import Learned, Model, prefixed
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories
from ktmodels.models.logistic import sigmoid
from ktmodels.models.neural.inputs import Inputs
from ktmodels.models.rates import QuestionRates
from ktmodels.progress import Progress, silent

if TYPE_CHECKING:
    from torch import nn


class NeuralModel(Model):
    """A subclass gives `inputs` and `build`, and its `Settings` inherit `LoopSettings`.

    `curriculum`, `rates`, `facts` and `statistics` come from the training students, and are saved.
    """

    quick_settings: ClassVar[Mapping[str, object]] = {"epochs": 2}
    facts: dict[str, Any]
    statistics: dict[str, np.ndarray]

    def prepare(self, log: Log, histories: Histories) -> None:
        """Before training, put what `inputs` and `build` need in `facts` (JSON) and `statistics` (arrays)."""

    @abstractmethod
    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        """`rate` is each answer's question's success rate; in training, without that student."""

    @abstractmethod
    def build(self) -> "nn.Module":
        """An untrained network, as `ktmodels.models.neural.outputs` describes. Import torch in here."""

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        from ktmodels.models.neural.loop import train_network

        self.curriculum = Curriculum.of(log)
        histories = Histories.of(log, self.curriculum)
        self.rates = QuestionRates.fit(histories)
        self.facts, self.statistics, self.notes = {}, {}, ()
        self.prepare(log, histories)
        trained = train_network(
            self.build,
            self.inputs(log, histories, self.rates.without_own(histories)),
            None if validation is None else self.inputs_of(validation),
            self.settings,
            seed=self.seed,
            device=self.device,
            progress=progress,
        )
        self.device_used, self.notes = self.device, (*self.notes, *trained.notes)
        return self._with_weights(trained.weights)

    def predict(self, log: Log) -> np.ndarray:
        return sigmoid(self.outputs(self.inputs_of(log), "logit")["logit"].astype(float))

    def inputs_of(self, log: Log) -> Inputs:
        histories = Histories.of(log, self.curriculum)
        return self.inputs(log, histories, self.rates.of(histories))

    def outputs(self, inputs: Inputs, *names: str) -> dict[str, np.ndarray]:
        """The network's named outputs, with a row for each answer."""
        from ktmodels.models.neural.outputs import outputs

        return outputs(self.network, inputs, names, self.settings.batch_answers)

    @cached_property
    def network(self) -> "nn.Module":
        from ktmodels.models.neural.weights import with_weights

        return with_weights(self.build, self.weights).to(self.device)

    def learned(self) -> Learned:
        return Learned(
            {"curriculum": self.curriculum.to_facts(), "own": self.facts},
            {
                **prefixed("rates.", self.rates.arrays()),
                **prefixed("statistics.", self.statistics),
                **prefixed("network.", self.weights),
            },
        )

    def restore(self, learned: Learned) -> Self:
        self.curriculum = Curriculum.from_facts(learned.facts["curriculum"])
        self.rates = QuestionRates.restore(learned.part("rates."), self.curriculum)
        self.facts = dict(learned.facts["own"])
        self.statistics = dict(learned.part("statistics.").arrays)
        return self._with_weights(learned.part("network.").arrays)

    def _with_weights(self, weights: Mapping[str, np.ndarray]) -> Self:
        self.weights = weights
        vars(self).pop("network", None)
        return self
