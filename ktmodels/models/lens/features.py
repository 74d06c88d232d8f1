"""What is known just before each answer, as numbers for the regression and the network."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ktmodels.models.contract import Learned
from ktmodels.models.curriculum import Curriculum, padded
from ktmodels.models.histories import Histories
from ktmodels.models.residuals import RESIDUAL_FEATURES, earlier_sums, pauses, residual_features

FEATURES = RESIDUAL_FEATURES + 22

# The course's usual pause counts for as much as this many of a question's own.
_PAUSE_PRIOR = 3
_MOST_UNUSUAL = 2.0
# On the scale of `pauses`.
_NO_PAUSE, _NEW_SITTING = np.log1p(1.5), np.log1p(1800)


class Evidence(NamedTuple):
    """For each answer: the filter's logit, the features, and the result minus its question's rate."""

    histories: Histories
    logit: np.ndarray
    features: np.ndarray
    residual: np.ndarray

    def where(self, keep: np.ndarray) -> "Evidence":
        return Evidence(
            self.histories.where(keep), self.logit[keep], self.features[keep], self.residual[keep]
        )


@dataclass(frozen=True, eq=False)
class Pace:
    """The usual pause before each trained question, and last before any. Empty for an undated course."""

    usual: np.ndarray

    @classmethod
    def fit(cls, histories: Histories) -> Self:
        pause = pauses(histories)
        known = ~np.isnan(pause)
        if not known.any():
            return cls(np.empty(0))
        question, size = histories.question[known], histories.curriculum.trained_questions + 1
        total = np.bincount(question, pause[known], size) + _PAUSE_PRIOR * pause[known].mean()
        return cls(total / (np.bincount(question, minlength=size) + _PAUSE_PRIOR))

    @classmethod
    def restore(cls, learned: Learned, name: str, curriculum: Curriculum) -> Self:
        return cls(learned.array(name, curriculum.trained_questions + 1 if learned.arrays[name].size else 0))

    def unusual(self, histories: Histories) -> np.ndarray:
        """How much longer than usual each answer's pause was, or 0 where that is unknown."""
        if not self.usual.size:
            return np.zeros(len(histories))
        usual = padded(self.usual[:-1], len(histories.curriculum.questions), self.usual[-1])
        return np.nan_to_num(pauses(histories) - usual[histories.question]).clip(
            -_MOST_UNUSUAL, _MOST_UNUSUAL
        )


def evidence(histories: Histories, ahead: np.ndarray, rate: np.ndarray, pace: Pace) -> Evidence:
    """`ahead` is the filter's. Each feature is of about unit size."""
    if not pace.usual.size:
        # Weights that never met a time can make nothing of one.
        histories = replace(histories, day=np.full(len(histories), np.nan))
    logit, level, variance = ahead
    half, doubt = logit / 2, np.sqrt(variance)
    residuals = residual_features(histories, rate)
    pause, unusual = pauses(histories), pace.unusual(histories)
    hurried = np.minimum(unusual, 0)
    last_pause, _, recent_pauses, lasting_pauses, *_ = earlier_sums(histories, unusual)
    last, _, recent, lasting, *_ = earlier_sums(histories, histories.correct - rate)
    columns = [
        *(np.ones(len(histories)), half, np.abs(half), level, doubt, half * doubt),
        *(unusual, hurried, half * unusual, half * hurried, pause < _NO_PAUSE, pause > _NEW_SITTING),
        *(last_pause, recent_pauses / 5, lasting_pauses / 20),
        *(half * last, half * recent, half * lasting, last * (pause > _NEW_SITTING)),
        *(recent * (pause > _NEW_SITTING), last * hurried, recent * hurried),
    ]
    features = np.hstack([np.stack(columns, axis=1, dtype=np.float32), residuals])
    return Evidence(histories, logit, features, histories.correct - rate)
