"""Each entry's figures on a set of answers, and their paired differences from one entry's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ktmodels.training.studies import results
from ktmodels.training.studies.results import HIGHER_IS_BETTER, METRICS
from ktmodels.training.studies.uncertainty import Estimate, Interval, Sample

COLUMNS = (
    *("metric", "label", "value", "low", "high", "seed_sd"),
    *("versus", "difference", "difference_low", "difference_high", "p", "verdict", "answers", "students"),
)


def comparisons(entries: int, has_reference: bool) -> int:
    """The best is only known afterwards, so then every pair could have been the one shown."""
    return max(entries - 1 if has_reference else entries * (entries - 1) // 2, 1)


@dataclass(frozen=True, eq=False)
class Contest:
    """`chances` are by label, (seeds, answers); `estimates` are by label and metric."""

    sample: Sample
    chances: Mapping[str, np.ndarray]
    estimates: Mapping[str, Mapping[str, Estimate]]

    @classmethod
    def of(cls, sample: Sample, chances: Mapping[str, np.ndarray]) -> Self:
        return cls(sample, chances, {label: sample.estimates(each) for label, each in chances.items()})

    def best(self, metric: str) -> str:
        return max(self.estimates, key=lambda label: _sign(metric) * self.estimates[label][metric].value)

    def rows(self, versus: Mapping[str, str], role: str, corrected_for: int) -> list[dict[str, Any]]:
        """`versus` gives each metric the label to compare with, and `role` is that label's own verdict."""
        return [
            self._row(metric, label, versus[metric], role, corrected_for)
            for metric in METRICS
            for label in self.estimates
        ]

    def _row(self, metric: str, label: str, other: str, role: str, corrected_for: int) -> dict[str, Any]:
        estimate = self.estimates[label][metric]
        own, gap = estimate.interval(), (estimate - self.estimates[other][metric]).interval(corrected_for)
        if label == other:
            gap, verdict = Interval(np.nan, np.nan, np.nan, np.nan), role
        elif np.array_equal(self.chances[label], self.chances[other]):
            verdict = results.IDENTICAL
        else:
            verdict = _verdict(gap, metric)
        low, high = np.clip([own.low, own.high], 0, None if metric == "log_loss" else 1)
        spread = estimate.by_seed.std(ddof=1) if len(estimate.by_seed) > 1 else np.nan
        sizes = len(self.sample.correct), self.sample.students
        return dict(
            zip(
                COLUMNS,
                (metric, label, own.value, low, high, spread, other, *gap, verdict, *sizes),
                strict=True,
            )
        )


def _sign(metric: str) -> int:
    return 1 if metric in HIGHER_IS_BETTER else -1


def _verdict(gap: Interval, metric: str) -> str:
    if np.isnan(gap.low):
        return results.TOO_FEW
    if gap.low <= 0 <= gap.high:
        return results.UNCLEAR
    return results.BETTER if _sign(metric) * gap.value > 0 else results.WORSE
