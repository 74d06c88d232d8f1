"""`lens`: its settings, and how its parts are fitted and joined."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.contract import Learned, Model, TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.lens.filter import Filter
from ktmodels.models.lens.filter_fit import fit_filter
from ktmodels.models.logistic import sigmoid
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table
from ktmodels.models.settings import setting
from ktmodels.progress import Progress, silent


@dataclass(frozen=True)
class LensSettings:
    forgetting: bool = setting(True, "Let mastery of a concept fade while it is not practised.")
    transfer: bool = setting(
        True, "Let an answer also move the concepts that accepted edges join to its own."
    )


class Lens(Model, TracesMastery):
    name = "lens"
    summary = "The default: mastery with an interval that always moves with the answer, even on one class."
    Settings = LensSettings

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        self.curriculum = Curriculum.of(log)
        histories = Histories.of(log, self.curriculum)
        self.filter, _ = fit_filter(
            histories, histories.credit, switched_off=(), seed=self.seed, progress=progress
        )
        return self

    def predict(self, log: Log) -> np.ndarray:
        histories = Histories.of(log, self.curriculum)
        return sigmoid(self.filter.ahead(histories, histories.credit)[0])

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        day = day_of(log.now if at is None else at)
        histories = Histories.of(log, self.curriculum).until(day)
        return mastery_table(log, histories, *self.filter.mastery(histories, day))

    def history(self, log: Log) -> pd.DataFrame:
        histories = Histories.of(log, self.curriculum)
        return history_table(log, histories, *self.filter.moves(histories))

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        histories = Histories.of(log, self.curriculum)
        return timeline_table(log, histories, self.filter.steps(histories))

    def learned(self) -> Learned:
        return Learned({"curriculum": self.curriculum.to_facts()}, self.filter.arrays("filter."))

    def restore(self, learned: Learned) -> Self:
        self.curriculum = Curriculum.from_facts(learned.facts["curriculum"])
        self.filter = Filter.restore(learned, "filter.", self.curriculum)
        return self
