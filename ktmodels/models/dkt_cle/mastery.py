"""Mastery, by asking each concept's head about a typical question."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.dkt_cle.evidence import Evidence
from ktmodels.models.histories import Histories
from ktmodels.models.logistic import sigmoid
from ktmodels.models.mastery_tables import history_table, mastery_table, timeline_table


@dataclass(frozen=True, eq=False)
class Readout:
    """Mastery of concept j is σ(w_j · h + b_j + a × evidence). b_j includes a typical question's logit."""

    histories: Histories
    states: np.ndarray  # (answers, width), just after each. Before a student's first, the state is zero.
    weights: np.ndarray  # (concepts, width)
    biases: np.ndarray
    evidence_weight: float
    evidence: Evidence

    def mastery(self, log: Log) -> pd.DataFrame:
        starts = self.histories.starts
        answered = np.diff(starts) > 0
        latest = np.zeros((len(answered), self.weights.shape[1]))
        latest[answered] = self.states[starts[1:][answered] - 1]
        mastery = self._of_every_concept(latest, self.evidence.latest(self.histories))
        no_interval = np.full_like(mastery, np.nan)
        return mastery_table(log, self.histories, mastery, no_interval, no_interval)

    def history(self, log: Log) -> pd.DataFrame:
        rows, concepts = self.histories.tagged

        def read(at: np.ndarray) -> np.ndarray:
            return np.einsum("ij,ij->i", self.states[at], self.weights[concepts])

        earlier = read(rows - 1) * (self.histories.step[rows] > 0)
        before, after = (
            sigmoid(state + self.biases[concepts] + self.evidence_weight * evidence)
            for state, evidence in ((earlier, self.evidence.before), (read(rows), self.evidence.after))
        )
        return history_table(log, self.histories, before, after)

    def timeline(self, log: Log) -> pd.DataFrame:
        changes = np.zeros((len(self.states), len(self.weights)))
        changes[self.histories.tagged] = self.evidence.after - self.evidence.before
        return timeline_table(log, self.histories, self._of_every_concept(self.states, changes.cumsum(0)))

    def _of_every_concept(self, states: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        return sigmoid(states @ self.weights.T + self.biases + self.evidence_weight * evidence)
