"""Best-LR (Gervet, Koedinger, Schneider and Mitchell, 2020): logistic regression on counts of practice.

logit = intercept + question + Σ over its concepts (concept + a·φ(its answers) + b·φ(its right answers))
        + the same two counts over the question and over everything, where φ(n) = log(1 + n).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.contract import Experiments, Learned, Model, TracesMastery
from ktmodels.models.curriculum import Curriculum, padded
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.logistic import Design, fit_logistic, sigmoid
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table
from ktmodels.models.resuming import Forecasts
from ktmodels.models.settings import setting
from ktmodels.progress import Progress, Step, silent

# The intercept, then answers and right answers over everything, then the same over the question.
_SHARED_COLUMNS = 5
# Just enough to keep the intercept finite when every answer is right.
_INTERCEPT_PENALTY = 0.01
_USUAL_ITERATIONS = 5


@dataclass(frozen=True)
class BestLRSettings:
    penalty: float = setting(1.0, "How strongly each weight is pulled toward zero.", min=1e-3, max=1e3)


class _Counts(NamedTuple):
    answers: np.ndarray
    right: np.ndarray


class BestLR(Model, TracesMastery, Forecasts):
    name = "best-lr"
    uses_device = False
    summary = (
        "A strong simple baseline: logistic regression on the question and on counts of earlier answers."
    )
    Settings = BestLRSettings
    experiments = Experiments(search={"penalty": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)})

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        self.curriculum = Curriculum.of(log)
        histories = Histories.of(log, self.curriculum)
        share = 0.5 if histories.has_partial_credit else 1.0

        def weights_for(result: np.ndarray, start: float) -> np.ndarray:
            def report(iteration: int) -> None:
                progress(Step(start + share * np.tanh(iteration / _USUAL_ITERATIONS), "Fitting the weights"))

            design = _design(histories, result)
            penalty = np.r_[_INTERCEPT_PENALTY, np.full(design.shape[1] - 1, self.settings.penalty)]
            return fit_logistic(Design(sparse=design), result, penalty, on_iteration=report)

        self.weights = self.credit_weights = weights_for(histories.correct, 0.0)
        if histories.has_partial_credit:
            self.credit_weights = weights_for(histories.credit, share)
        return self

    def predict(self, log: Log) -> np.ndarray:
        histories = Histories.of(log, self.curriculum)
        return sigmoid(_design(histories, histories.correct) @ self.weights)

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        histories = Histories.of(log, self.curriculum).until(day_of(at))
        credit = np.bincount(histories.student, histories.credit, histories.students)
        overall = _Counts(np.diff(histories.starts)[:, None], credit[:, None])
        mastery = self._read(
            histories, overall, _Counts(histories.totals(), histories.totals(histories.credit))
        )
        no_interval = np.full_like(mastery, np.nan)
        return mastery_table(log, histories, mastery, no_interval, no_interval)

    def history(self, log: Log) -> pd.DataFrame:
        histories = Histories.of(log, self.curriculum)
        rows, concepts = histories.tagged
        credit = histories.credit[rows]
        overall = _Counts(*(count[rows] for count in _earlier(histories.credit, histories.student)))
        own = _earlier(credit, histories.student[rows], concepts)
        before = self._read(histories, overall, own, concepts)
        overall, own = (_Counts(counts.answers + 1, counts.right + credit) for counts in (overall, own))
        return history_table(log, histories, before, self._read(histories, overall, own, concepts))

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        histories = Histories.of(log, self.curriculum)
        asked = np.zeros((len(histories), len(histories.curriculum.concepts)))
        asked[histories.tagged] = 1
        credit = histories.credit[:, None]
        overall = _Counts(histories.step[:, None] + 1, credit.cumsum(0))
        own = _Counts(asked.cumsum(0), (asked * credit).cumsum(0))
        return timeline_table(log, histories, self._read(histories, overall, own))

    def learned(self) -> Learned:
        arrays = {"weights": self.weights, "credit_weights": self.credit_weights}
        return Learned({"curriculum": self.curriculum.to_facts()}, arrays)

    def restore(self, learned: Learned) -> Self:
        self.curriculum = Curriculum.from_facts(learned.facts["curriculum"])
        size = _SHARED_COLUMNS + self.curriculum.trained_questions + 3 * self.curriculum.trained_concepts
        self.weights = learned.array("weights", size)
        self.credit_weights = learned.array("credit_weights", size)
        return self

    def _read(
        self, histories: Histories, overall: _Counts, own: _Counts, concepts: Any = slice(None)
    ) -> np.ndarray:
        """The prediction for an unseen question on one concept, as easy as that concept's average one."""
        curriculum = histories.curriculum
        ends = [_SHARED_COLUMNS, _SHARED_COLUMNS + curriculum.trained_questions]
        shared, by_question, by_concept = np.split(self.credit_weights, ends)
        easiness, per_answer, per_right = (
            padded(w, len(curriculum.concepts)) for w in by_concept.reshape(3, -1)
        )
        questions = padded(by_question, len(curriculum.questions))
        questions += curriculum.question_means(easiness) * np.diff(curriculum.tag_starts)
        return sigmoid(
            shared[0]
            + curriculum.concept_means(questions, 0.0)[concepts]
            + shared[1] * np.log1p(overall.answers)
            + shared[2] * np.log1p(overall.right)
            + per_answer[concepts] * np.log1p(own.answers)
            + per_right[concepts] * np.log1p(own.right)
        )


def _earlier(result: np.ndarray, *keys: np.ndarray) -> _Counts:
    """Counts over the earlier rows with the same keys. An open row, whose result is NaN, counts for nothing."""
    own = pd.DataFrame({"answers": 1 - np.isnan(result), "right": np.nan_to_num(result)})
    earlier = own.groupby(list(keys), sort=False).cumsum() - own
    return _Counts(earlier["answers"].to_numpy(), earlier["right"].to_numpy())


def _design(histories: Histories, result: np.ndarray) -> Any:
    from scipy import sparse  # Slow to import, and browsing never predicts.

    def block(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, trained: int) -> Any:
        known = columns < trained
        return sparse.csr_array((values[known], (rows[known], columns[known])), (len(histories), trained))

    curriculum, student, question = histories.curriculum, histories.student, histories.question
    rows, concepts = histories.tagged
    ones = np.ones(len(histories))
    counts = np.log1p([*_earlier(result, student), *_earlier(result, student, question)])
    by_concept = [ones[rows], *np.log1p(_earlier(result[rows], student[rows], concepts))]
    blocks = [
        sparse.csr_array(np.column_stack([ones, *counts])),
        block(ones, np.arange(len(histories)), question, curriculum.trained_questions),
        *(block(values, rows, concepts, curriculum.trained_concepts) for values in by_concept),
    ]
    return sparse.hstack(blocks, format="csr")
