"""The base class of neural models, with its settings and inputs. Torch loads when one first fits or predicts."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ktmodels.data.log import Log
from ktmodels.models.contract import Learned, Model, prefixed
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories
from ktmodels.models.logistic import sigmoid
from ktmodels.models.rates import QuestionRates
from ktmodels.models.resuming import Forecasts
from ktmodels.models.settings import setting
from ktmodels.progress import Progress, silent

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class LoopSettings:
    """The settings of the shared training loop."""

    epochs: int = setting(30, "The most passes over the training answers.", min=1, max=1000)
    patience: int = setting(3, "Stop after this many passes with no gain on validation.", min=1, max=1000)
    learning_rate: float = setting(3e-3, "The size of AdamW's steps.", min=1e-6, max=1.0)
    weight_decay: float = setting(0.01, "How strongly weights are pulled toward zero.", min=0.0, max=10.0)
    batch_answers: int = setting(
        2048,
        "Answers in a batch, which always holds whole students. A GPU enlarges the default.",
        min=16,
        max=1_000_000,
    )


def loop_setting(name: str, default: float) -> Any:
    """Declare the loop's setting `name` with another `default`: `epochs: int = loop_setting("epochs", 10)`."""
    return setting(default, **{entry.name: entry.metadata for entry in fields(LoopSettings)}[name])


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a network reads, as NumPy arrays.

    `columns` have a row for each answer. `tables` are anything else, such as the graph's edges. The columns
    `question` and `correct`, and the table `tags` (`Curriculum.tag_table`), are always added.
    """

    histories: Histories
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    tables: Mapping[str, np.ndarray] = field(default_factory=dict)


class NeuralModel(Model, Forecasts):
    """A subclass gives `inputs` and `build`, and its `Settings` inherit `LoopSettings`.

    `curriculum`, `rates`, `facts` and `statistics` come from the training students, and are saved.
    A built-in one is also given open rows, so it looks back only as `Histories` and `open_rows.py` allow.
    """

    Settings: ClassVar[type[Any]] = LoopSettings
    quick_settings: ClassVar[Mapping[str, object]] = {"epochs": 2}
    facts: dict[str, Any]
    statistics: dict[str, np.ndarray]

    def prepare(self, log: Log, histories: Histories) -> None:
        """Before training, put what `inputs` and `build` need in `facts` (JSON) and `statistics` (arrays)."""

    @abstractmethod
    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        """Return what the network reads of `log`, whose answers `histories` holds as arrays.

        `rate` is the success rate of each answer's question; in training, without that student.
        """

    @abstractmethod
    def build(self) -> "nn.Module":
        """Return an untrained network, as `ktmodels.models.neural.outputs` describes. Import torch in here."""

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        self.curriculum = Curriculum.of(log)
        histories = Histories.of(log, self.curriculum)
        self.rates = QuestionRates.fit(histories)
        self.facts, self.statistics, self.notes = {}, {}, ()
        self.prepare(log, histories)
        training = self.inputs(log, histories, self.rates.without_own(histories))
        return self._train(self.build, training, validation, progress)

    def _train(
        self, build: Callable[[], "nn.Module"], training: Inputs, validation: Log | None, progress: Progress
    ) -> Self:
        """Run the loop, and keep its weights. A model that learns in stages calls this again."""
        from ktmodels.models.neural.loop import train_network

        trained = train_network(
            build,
            training,
            None if validation is None else self.inputs_of(validation),
            self.settings,
            seed=self.seed,
            device=self.device,
            progress=progress,
        )
        self.device_used, self.notes = self.device, tuple(dict.fromkeys((*self.notes, *trained.notes)))
        return self._with_weights(trained.weights)

    def predict(self, log: Log) -> np.ndarray:
        return sigmoid(self.outputs(self.inputs_of(log), "logit")["logit"].astype(float))

    def inputs_of(self, log: Log) -> Inputs:
        """Return what the fitted network reads of `log`."""
        histories = Histories.of(log, self.curriculum)
        return self.inputs(log, histories, self.rates.of(histories))

    def outputs(self, inputs: Inputs, *names: str) -> dict[str, np.ndarray]:
        """Run the network on `inputs`, and return the outputs with these `names`, each with a row an answer."""
        from ktmodels.models.neural.outputs import outputs

        return outputs(self.network, inputs, names, self.settings.batch_answers)

    @cached_property
    def network(self) -> "nn.Module":
        from ktmodels.models.neural.outputs import with_weights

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
