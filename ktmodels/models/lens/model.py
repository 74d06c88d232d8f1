"""`lens`: how its parts are fitted and joined."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from ktmodels.data.log import Log
from ktmodels.models.contract import Experiments, Learned, Model, prefixed
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.filter_mastery import FilterMastery
from ktmodels.models.histories import Histories
from ktmodels.models.lens.blend import Blend
from ktmodels.models.lens.ensemble import Ensemble
from ktmodels.models.lens.features import Evidence, evidence
from ktmodels.models.lens.filter import Filter
from ktmodels.models.lens.filter_fit import fit_filter
from ktmodels.models.lens.habits import Habits
from ktmodels.models.lens.regression import Regression
from ktmodels.models.lens.replay import Asked
from ktmodels.models.lens.settings import AUTO, FILTER, NETWORK, REGRESSION, LensSettings
from ktmodels.models.logistic import sigmoid
from ktmodels.models.rates import QuestionRates
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.pacing import stage

# Training students that a network needs. With no validation students it must spare some, and train twice.
_STUDENTS_FOR_NETWORK, _STUDENTS_WITHOUT_VALIDATION = 50, 100
_SWITCHES = {
    "forgetting": ("forgetting",),
    "transfer": ("transfer_forward", "transfer_back", "transfer_sideways"),
}


class Lens(Model, FilterMastery):
    """`filter` follows credit and gives mastery. `result_filter` follows full credit, for predictions.

    Without partial credit they are the same.
    """

    name = "lens"
    summary = "The default: mastery with an interval that always moves with the answer, even on one class."
    Settings = LensSettings
    experiments = Experiments(
        ablations={
            "no network": {"predictor": REGRESSION},
            "filter alone": {"predictor": FILTER},
            "no forgetting": {"forgetting": False},
            "no transfer": {"transfer": False},
        },
        search={
            "learning_rate": (1e-3, 2e-3, 4e-3, 8e-3),
            "weight_decay": (0.03, 0.1, 0.3, 1.0),
            "width": (32, 64, 128),
            "question_penalty": (0.1, 0.5, 2.0),
        },
    )
    quick_settings: ClassVar[Mapping[str, object]] = {"predictor": NETWORK, "epochs": 2, "width": 8}

    blend: Blend | None

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        self.curriculum = Curriculum.of(log)
        histories = Histories.of(log, self.curriculum)
        with_network = self._wants_network(histories, validation)
        filtered, regressed = (0.08, 0.15) if with_network else (0.6, 1.0)

        asked = self._fit_filters(histories, stage(progress, 0, filtered))
        self.rates, self.habits, self.blend = QuestionRates.fit(histories), Habits.fit(log, histories), None
        if self.settings.predictor == FILTER:
            return self

        progress(Step(filtered, "Fitting the regression"))
        ahead = self.result_filter.ahead(histories, histories.correct, asked)
        training = evidence(log, histories, ahead, self.rates.without_own(histories), self.habits)
        held_out = None if validation is None else self._evidence(validation)
        regression = Regression.fit(training, held_out, self.seed)
        ensemble = Ensemble(self.curriculum, self.settings)
        if with_network:
            ensemble = ensemble.trained(
                training, held_out, seed=self.seed, device=self.device, progress=stage(progress, regressed, 1)
            )
            self.device_used = self.device
        elif self.settings.predictor == AUTO:
            self.notes = (
                "There are too few students to train a network, so a regression sharpens predictions.",
            )
        self.blend = Blend.fit(regression, ensemble, held_out)
        return self

    def predict(self, log: Log) -> np.ndarray:
        found = self._evidence(log)
        return sigmoid(found.logit if self.blend is None else self.blend.logit(found))

    def learned(self) -> Learned:
        arrays = {
            **prefixed("filter.", self.filter.arrays()),
            **prefixed("result_filter.", self.result_filter.arrays()),
            **prefixed("rates.", self.rates.arrays()),
            **prefixed("blend.", {} if self.blend is None else self.blend.arrays()),
            **prefixed("habits.", self.habits.arrays()),
        }
        return Learned({"curriculum": self.curriculum.to_facts()}, arrays)

    def restore(self, learned: Learned) -> Self:
        self.curriculum = curriculum = Curriculum.from_facts(learned.facts["curriculum"])
        self.filter = Filter.restore(learned.part("filter."), curriculum)
        self.result_filter = Filter.restore(learned.part("result_filter."), curriculum)
        self.rates = QuestionRates.restore(learned.part("rates."), curriculum)
        self.habits = Habits.restore(learned.part("habits."), curriculum)
        self.blend = None
        if self.settings.predictor != FILTER:
            self.blend = Blend.restore(learned.part("blend."), Ensemble(curriculum, self.settings))
        return self

    def _wants_network(self, histories: Histories, validation: Log | None) -> bool:
        least = _STUDENTS_WITHOUT_VALIDATION if validation is None else _STUDENTS_FOR_NETWORK
        chosen = self.settings.predictor
        return chosen == NETWORK or (chosen == AUTO and histories.students >= least)

    def _fit_filters(self, histories: Histories, progress: Progress) -> Asked:
        """Returns each training answer's question as `result_filter` would see it without that student."""
        off = [
            name
            for switch, names in _SWITCHES.items()
            if not getattr(self.settings, switch)
            for name in names
        ]

        def fitted(result: np.ndarray, start: float, end: float) -> tuple[Filter, Asked]:
            share = stage(progress, start, end)
            return fit_filter(histories, result, switched_off=off, seed=self.seed, progress=share)

        middle = 0.5 if histories.has_partial_credit else 1.0
        self.result_filter, asked = fitted(histories.correct, 0, middle)
        self.filter = (
            fitted(histories.credit, middle, 1)[0] if histories.has_partial_credit else self.result_filter
        )
        return asked

    def _evidence(self, log: Log) -> Evidence:
        histories = Histories.of(log, self.curriculum)
        ahead = self.result_filter.ahead(histories, histories.correct)
        return evidence(log, histories, ahead, self.rates.of(histories), self.habits)
