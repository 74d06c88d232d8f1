"""Each entry's figures on a set of answers, their paired differences from one entry's, and how sure both are.

The variance of a figure is that over resampled students plus that over seeds.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ktmodels.models import metrics
from ktmodels.training.studies.results import (
    BETTER,
    HIGHER_IS_BETTER,
    IDENTICAL,
    LEAST_SEEDS,
    METRICS,
    TOO_FEW,
    TOO_FEW_SEEDS,
    UNCLEAR,
    WORSE,
)

_ERROR_RATE = 0.05

COLUMNS = (
    *("metric", "label", "value", "low", "high", "seed_sd"),
    *("versus", "difference", "difference_low", "difference_high", "p", "verdict", "answers", "students"),
)


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # of a value this far from 0, were the truth 0


@dataclass(frozen=True, eq=False)
class Estimate:
    """One metric of one entry: for each seed, and the seeds' mean on each resample of the students."""

    by_seed: np.ndarray
    resampled: np.ndarray
    students: int
    unpaired: tuple[np.ndarray, ...] = ()  # to be added, each by seeds of its own

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired: both sides have the same resamples, and the same seeds unless one was imported with more or fewer."""
        resampled = self.resampled - other.resampled
        if len(self.by_seed) != len(other.by_seed):
            return Estimate(self.by_seed, resampled, self.students, (-other.by_seed,))
        return Estimate(self.by_seed - other.by_seed, resampled, self.students)

    @property
    def value(self) -> float:
        return float(sum(each.mean() for each in (self.by_seed, *self.unpaired)))

    def interval(self, corrected_for: int = 1) -> Interval:
        """95% for all the comparisons at once (Bonferroni), from t with Welch's degrees of freedom."""
        resampled, students = self.resampled[np.isfinite(self.resampled)], self.students
        if students < metrics.LEAST_STUDENTS_TO_RESAMPLE or len(resampled) < 2:
            return Interval(self.value, np.nan, np.nan, np.nan)
        by_seeds = [each for each in (self.by_seed, *self.unpaired) if len(each) > 1]
        parts = [
            (resampled.var() * students / (students - 1), students - 1),
            *((each.var(ddof=1) / len(each), len(each) - 1) for each in by_seeds),
        ]
        if not (variance := sum(part for part, _ in parts)):
            return Interval(self.value, self.value, self.value, float(self.value == 0))
        shares = sum((part / variance) ** 2 / freedom for part, freedom in parts)
        error = np.sqrt(variance)
        reach = -stdtrit(1 / shares, _ERROR_RATE / 2 / corrected_for) * error
        p = min(2 * corrected_for * stdtr(1 / shares, -abs(self.value) / error), 1.0)
        return Interval(self.value, self.value - reach, self.value + reach, p)


class Sample:
    """Scored answers, with one set of resamples of their students for every entry."""

    def __init__(self, correct: np.ndarray, students: np.ndarray, folds: np.ndarray) -> None:
        self.correct, self.student, self.folds = correct, pd.factorize(students)[0], folds
        self.students = int(self.student.max()) + 1
        self.draws = metrics.draws(self.students, len(correct), seed=0)

    def estimates(self, chances: Iterable[np.ndarray]) -> dict[str, Estimate]:
        """`chances` has each seed's, for every answer."""
        scores, resampled = [], []
        for chance in chances:
            scores.append(metrics.score(self.correct, chance, self.folds))
            resampled.append(self._resampled(chance))
        by_seed = pd.DataFrame(scores, dtype=float)
        return {
            name: Estimate(
                by_seed[name].to_numpy(), np.mean([each[name] for each in resampled], axis=0), self.students
            )
            for name in METRICS
        }

    def _resampled(self, chance: np.ndarray) -> dict[str, np.ndarray]:
        correct, student = self.correct, self.student
        answers = self.draws @ np.bincount(student)

        def mean(values: np.ndarray) -> np.ndarray:
            return self.draws @ np.bincount(student, values) / answers

        # The bins stay those of the whole sample, with equal predictions in one.
        bins = np.searchsorted(np.sort(chance), chance) * metrics.CALIBRATION_BINS // len(chance)
        return {
            "auc": metrics.aucs_of_draws(correct, chance, student, self.draws, self.folds),
            "accuracy": mean((chance >= 0.5) == (correct == 1)),
            "rmse": np.sqrt(mean((correct - chance) ** 2)),
            "log_loss": mean(metrics.surprises(correct, chance)),
            "calibration_error": np.sum(
                [abs(mean((correct - chance) * (bins == each))) for each in np.unique(bins)], axis=0
            ),
        }


@dataclass(frozen=True, eq=False)
class Comparison:
    """`chances` are by label and seed, and `estimates` by label and metric.

    The sample has the `chosen` answers of each of `chances`. Those are picked out one seed at a time, to save memory.
    """

    sample: Sample
    chances: Mapping[str, Collection[np.ndarray]]
    chosen: np.ndarray | slice
    estimates: Mapping[str, Mapping[str, Estimate]]

    @classmethod
    def of(
        cls,
        sample: Sample,
        chances: Mapping[str, Collection[np.ndarray]],
        chosen: np.ndarray | slice = np.s_[:],
    ) -> Self:
        estimates = {label: sample.estimates(each[chosen] for each in own) for label, own in chances.items()}
        return cls(sample, chances, chosen, estimates)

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
        has_seeds = min(len(self.chances[label]), len(self.chances[other])) >= LEAST_SEEDS
        gap = gap if has_seeds else gap._replace(p=np.nan)
        if label == other:
            gap, verdict = Interval(np.nan, np.nan, np.nan, np.nan), role
        elif self._are_identical(self.chances[label], self.chances[other]):
            verdict = IDENTICAL
        else:
            verdict = verdict_of(gap, metric, has_seeds)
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

    def _are_identical(self, own: Collection[np.ndarray], others: Collection[np.ndarray]) -> bool:
        return len(own) == len(others) and all(
            np.array_equal(a[self.chosen], b[self.chosen]) for a, b in zip(own, others, strict=True)
        )


def _sign(metric: str) -> int:
    return 1 if metric in HIGHER_IS_BETTER else -1


def verdict_of(gap: Interval, metric: str, has_seeds: bool) -> str:
    if np.isnan(gap.low):
        return TOO_FEW
    if gap.low <= 0 <= gap.high:
        return UNCLEAR
    if not has_seeds:
        return TOO_FEW_SEEDS
    return BETTER if _sign(metric) * gap.value > 0 else WORSE
