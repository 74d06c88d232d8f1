"""What is known just before each answer, as numbers for the regression and the network."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ktmodels.models.histories import Histories
from ktmodels.models.lens.habits import SIGNS, Habits
from ktmodels.models.residuals import RESIDUAL_FEATURES, earlier_sums, pauses, residual_features

FEATURES = 19 + 3 * SIGNS + RESIDUAL_FEATURES

# On the scale of `pauses`.
_NO_PAUSE, _NEW_SITTING = np.log1p(1.5), np.log1p(1800)


class Evidence(NamedTuple):
    """For each answer: the filter's logit, the features, and the result minus its question's rate."""

    histories: Histories
    logit: np.ndarray
    features: np.ndarray
    residual: np.ndarray

    @classmethod
    def joined(cls, histories: Histories, parts: Iterable[tuple[slice, "Evidence"]]) -> "Evidence":
        size = len(histories)
        whole = cls(histories, np.empty(size), np.empty((size, FEATURES), np.float32), np.empty(size))
        for rows, part in parts:
            whole.logit[rows], whole.features[rows], whole.residual[rows] = part[1:]
        return whole

    def sample(self, answers: int, seed: int) -> "Evidence":
        """Of whole students at random, with about this many answers."""
        if len(self.logit) <= answers:
            return self
        keep = self.histories.sample(answers, seed)
        return Evidence(
            self.histories.where(keep), self.logit[keep], self.features[keep], self.residual[keep]
        )


def evidence(
    answers: pd.DataFrame, histories: Histories, ahead: np.ndarray, rate: np.ndarray, habits: Habits
) -> Evidence:
    """`ahead` is the filter's. Each feature is of about unit size."""
    if not habits.dated:
        # Weights that never met a time can make nothing of one.
        histories = replace(histories, day=np.full(len(histories), np.nan))
    logit, level, variance = ahead
    half, doubt, residual = logit / 2, np.sqrt(variance), histories.correct - rate
    pause, signs = pauses(histories), habits.unusual(answers, histories)
    slow, fresh = 1.5 * signs[0], pause > _NEW_SITTING
    hurried = np.minimum(slow, 0)
    last, _, recent, lasting, *_ = overall = earlier_sums(histories, residual)
    columns = [
        *(np.ones(len(histories)), half, np.abs(half), level, doubt, half * doubt),
        *(slow, hurried, half * slow, half * hurried, pause < _NO_PAUSE, fresh),
        *(half * last, half * recent, half * lasting, last * fresh, recent * fresh),
        *(last * hurried, recent * hurried),
    ]
    for sign in signs:
        sums = earlier_sums(histories, sign) if sign.any() else np.zeros_like(overall)
        last, _, recent, _, total, count, *_ = sums
        columns += [last, recent / 5, total / (count + 5)]
    features = np.hstack([np.array(columns, np.float32).T, residual_features(histories, rate)])
    features = np.ascontiguousarray(features)
    return Evidence(histories, logit, features, residual)
