"""Networks whose corrections are averaged. Torch loads when they are first trained or run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np

from ktmodels.models.contract import Learned, prefixed
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.lens.features import Evidence
from ktmodels.models.lens.settings import LensSettings
from ktmodels.models.neural.inputs import Inputs
from ktmodels.progress import Progress
from ktmodels.training.pacing import stage, without_curve

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, eq=False)
class Ensemble:
    curriculum: Curriculum
    settings: LensSettings
    weights: tuple[Mapping[str, np.ndarray], ...] = ()

    def trained(
        self, training: Evidence, validation: Evidence | None, *, seed: int, device: str, progress: Progress
    ) -> Self:
        """The learning curve is the first network's."""
        from ktmodels.models.neural.loop import train_network

        count = self.settings.networks
        weights = []
        for number, own_seed in enumerate(np.random.SeedSequence(seed).generate_state(count).tolist()):
            share = stage(
                without_curve(progress) if number else progress, number / count, (number + 1) / count
            )
            trained = train_network(
                partial(self._build, self.settings.question_penalty / len(training.logit)),
                _inputs(training),
                None if validation is None else _inputs(validation),
                self.settings,
                seed=own_seed,
                device=device,
                progress=share,
            )
            weights.append(trained.weights)
        return replace(self, weights=tuple(weights))

    def correction(self, evidence: Evidence) -> np.ndarray:
        if not self.weights:
            return np.zeros(len(evidence.logit))
        from ktmodels.models.neural.outputs import outputs

        inputs, size = _inputs(evidence), self.settings.batch_answers
        found = [outputs(network, inputs, ["correction"], size)["correction"] for network in self._networks]
        return np.mean(found, axis=0, dtype=float)

    def arrays(self) -> dict[str, np.ndarray]:
        named = (prefixed(f"{number}.", weights) for number, weights in enumerate(self.weights))
        return {name: values for arrays in named for name, values in arrays.items()}

    def restored(self, learned: Learned) -> Self:
        count = self.settings.networks if learned.arrays else 0
        return replace(self, weights=tuple(learned.part(f"{number}.").arrays for number in range(count)))

    @cached_property
    def _networks(self) -> list["nn.Module"]:
        from ktmodels.models.neural.weights import with_weights

        return [with_weights(self._build, weights) for weights in self.weights]

    def _build(self, penalty: float = 0.0) -> "nn.Module":
        from ktmodels.models.lens.network import Network

        return Network(self.curriculum, self.settings.width, penalty)


def _inputs(evidence: Evidence) -> Inputs:
    return Inputs(evidence.histories, {"features": evidence.features, "logit": evidence.logit})
