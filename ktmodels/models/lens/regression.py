"""A logistic regression that corrects the filter's logit.

Beside the features it has a weight for each pair of questions that students meet close together, on the
earlier one's residual. That finds what tags miss, such as two steps of one problem.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ktmodels.models.contract import Learned
from ktmodels.models.lens.features import FEATURES, Evidence
from ktmodels.models.logistic import fit_logistic, log_losses

_FEATURE_PENALTY = 200.0
# Validation chooses among these. Without it, the first is taken.
_PAIR_PENALTIES = (6.0, 2.5, 15.0)
_REACH, _FADING = 20, 0.92
_LEAST_MEETINGS = 2
# Each answer has `_REACH` pairs, so this bounds the memory.
_MOST_ANSWERS = 400_000


@dataclass(frozen=True, eq=False)
class Regression:
    feature_weights: np.ndarray
    pairs: np.ndarray  # sorted
    pair_weights: np.ndarray

    @classmethod
    def fit(cls, training: Evidence, validation: Evidence | None, seed: int) -> "Regression":
        from scipy import sparse  # Slow to import, and browsing never fits.

        training = training.where(training.histories.sample(_MOST_ANSWERS, seed))
        correct = training.histories.correct
        feature_weights = fit_logistic(training.features, correct, _FEATURE_PENALTY, training.logit)
        offset = training.logit + training.features @ feature_weights

        rows, met, values = map(np.concatenate, zip(*_meetings(training), strict=True))
        pairs, columns, counts = np.unique(met, return_inverse=True, return_counts=True)
        kept = counts >= _LEAST_MEETINGS
        design = sparse.csr_array((values, (rows, columns)), (len(correct), len(pairs)))[:, kept]

        def with_penalty(penalty: float) -> "Regression":
            weights = fit_logistic(design, correct, penalty, offset) if kept.any() else np.empty(0)
            return cls(feature_weights, pairs[kept], weights.astype(np.float32))

        if validation is None:
            return with_penalty(_PAIR_PENALTIES[0])
        return min(map(with_penalty, _PAIR_PENALTIES), key=lambda fitted: fitted._loss(validation))

    def correction(self, evidence: Evidence) -> np.ndarray:
        total = evidence.features @ self.feature_weights
        if self.pairs.size:
            for rows, met, values in _meetings(evidence):
                places = np.searchsorted(self.pairs, met).clip(max=len(self.pairs) - 1)
                total[rows] += (self.pairs[places] == met) * self.pair_weights[places] * values
        return total

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def restore(cls, learned: Learned) -> Self:
        size = len(learned.arrays["pairs"])
        return cls(
            learned.array("feature_weights", FEATURES),
            learned.array("pairs", size),
            learned.array("pair_weights", size),
        )

    def _loss(self, evidence: Evidence) -> float:
        return log_losses(evidence.logit + self.correction(evidence), evidence.histories.correct).sum()


def _meetings(evidence: Evidence) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each distance back: the rows, a number for each one's unordered pair, and the faded residual."""
    question, step = evidence.histories.question, evidence.histories.step
    for back in range(1, _REACH + 1):
        rows = np.flatnonzero(step >= back)
        asked, earlier = question[rows], question[rows - back]
        high, low = np.maximum(asked, earlier), np.minimum(asked, earlier)
        yield rows, high * (high + 1) // 2 + low, _FADING ** (back - 1) * evidence.residual[rows - back]
