"""Mastery for a network that has none of its own: it is asked about a typical question."""

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.contract import TracesMastery
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.logistic import sigmoid
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table
from ktmodels.models.neural.model import Inputs, NeuralModel
from ktmodels.models.resuming import with_open_rows_last


class ProbedModel(NeuralModel, TracesMastery):
    """A model whose network holds no mastery, so it is asked what it would predict for a typical question.

    `build` gives a `ProbedNetwork`, and `inputs` includes the column `credit`.
    """

    def prepare(self, log: Log, histories: Histories) -> None:
        self.facts["partial_credit"] = histories.has_partial_credit

    def forecast(self, log: Log) -> np.ndarray:
        """Each row's question is a probe, after the answers before it."""
        from ktmodels.models.neural.probing import Probes, probe

        rows = Histories.of(log, self.curriculum)
        probes = Probes(rows.student, rows.step, rows.question[:, None], of_questions=True)
        inputs = self.inputs_of(with_open_rows_last(log, rows)[0])
        rates = self.rates.by_question(rows.curriculum)
        return sigmoid(probe(self.network, inputs, probes, rates, self.settings.batch_answers)[:, 0])

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        inputs = self.inputs_of(log)
        earlier = inputs.histories.until(day_of(at))
        mastery = self._probe(inputs, np.arange(earlier.students), np.diff(earlier.starts))
        no_interval = np.full_like(mastery, np.nan)
        return mastery_table(log, earlier, mastery, no_interval, no_interval)

    def history(self, log: Log) -> pd.DataFrame:
        inputs = self.inputs_of(log)
        histories = inputs.histories
        tags = histories.curriculum.tag_table[histories.question]
        # Each answer is two moments: just before it, and just after.
        answered = (histories.step[:, None] + [0, 1]).ravel()
        both = self._probe(inputs, histories.student.repeat(2), answered, tags.clip(min=0).repeat(2, axis=0))
        return history_table(log, histories, both[0::2][tags >= 0], both[1::2][tags >= 0])

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        inputs = self.inputs_of(log)
        histories = inputs.histories
        return timeline_table(log, histories, self._probe(inputs, histories.student, histories.step + 1))

    def _probe(
        self, inputs: Inputs, student: np.ndarray, answered: np.ndarray, concepts: np.ndarray | None = None
    ) -> np.ndarray:
        """By default, of every concept."""
        from ktmodels.models.neural.probing import Probes, probe

        curriculum = inputs.histories.curriculum
        if concepts is None:
            every = np.arange(len(curriculum.concepts))
            concepts = np.broadcast_to(every, (len(student), len(every)))
        probes, rates = Probes(student, answered, concepts), self.rates.by_question(curriculum)
        return sigmoid(probe(self.network, inputs, probes, rates, self.settings.batch_answers))
