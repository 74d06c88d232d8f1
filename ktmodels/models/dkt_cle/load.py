"""What surrounds the load stream: the cues that it reads, the scale that it learns, and calibration.

Ratings of any range become one ordinal scale of nine grades, three to a level, with a cut between each two.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.signals import (
    AFFECT,
    BEHAVIOUR,
    OPTIONAL_MODALITIES,
    SignalScale,
    modality_columns,
    sensor_columns,
)
from ktmodels.errors import TrainingError
from ktmodels.models.abilities.load import QUESTION, RESULTS, SITTING, SWITCHES, level_of
from ktmodels.models.compiled import compiled
from ktmodels.models.histories import Histories
from ktmodels.models.logistic import log_losses
from ktmodels.models.residuals import pauses

# A longer pause, in seconds, starts a new sitting.
_LONGEST_PAUSE = 30 * 60
_DERIVED_DRIVERS = {
    "difficulty": QUESTION,
    "concept_count": QUESTION,
    "credit": RESULTS,
    "switch": SWITCHES,
    "in_sitting": SITTING,
}


@dataclass(frozen=True, eq=False)
class Cues:
    """What the load stream reads of a finished answer. A cue is 0 where it is typical or missing.

    Only the cues that varied in training are read.
    """

    scale: SignalScale

    @classmethod
    def fit(cls, log: Log, histories: Histories, rate: np.ndarray, *, derived: bool = True) -> Self:
        """Without the `derived` cues, only the answer's credit and its recorded signals are read."""
        # A rating is what the stream learns to estimate, and is never shown to it.
        names = [name for name in _signal_drivers(log.answers) if name != "reported_load"]
        scale = SignalScale.fit(
            _with_derived(log, histories, rate), [*(_DERIVED_DRIVERS if derived else ["credit"]), *names]
        )
        if not scale.columns:
            raise TrainingError(
                "These answers are all alike, so there is no load to learn. Import more first."
            )
        return cls(scale)

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Self:
        return cls(SignalScale.from_facts(facts))

    def of(self, log: Log, histories: Histories, rate: np.ndarray) -> np.ndarray:
        """(answers, cues)"""
        return self.scale.of(_with_derived(log, histories, rate))[0]

    @property
    def drivers(self) -> list[str]:
        """The driver that each cue counts toward."""
        named = _DERIVED_DRIVERS | _signal_drivers(pd.DataFrame(columns=list(self.scale.columns)))
        return [named[column] for column in self.scale.columns]

    @property
    def modalities(self) -> list[list[int]]:
        """The places of the cues in each of the paper's modalities that has any."""
        columns = pd.DataFrame(columns=list(self.scale.columns))
        bodily = (*modality_columns(columns)[AFFECT], *sensor_columns(columns))
        kinds = dict.fromkeys(_DERIVED_DRIVERS, "performance") | dict.fromkeys(bodily, "physiological")
        places = pd.Series(range(columns.shape[1])).groupby(
            [kinds.get(name, "behavioural") for name in columns]
        )
        return places.agg(list).tolist()


def _signal_drivers(answers: pd.DataFrame) -> dict[str, str]:
    """The columns of a modality move together and are one driver. Those of behaviour each stand alone."""
    columns = modality_columns(answers)
    return {
        name: name if modality == BEHAVIOUR else modality
        for modality in OPTIONAL_MODALITIES
        for name in columns[modality]
    }


def _with_derived(log: Log, histories: Histories, rate: np.ndarray) -> pd.DataFrame:
    curriculum = histories.curriculum
    domain = curriculum.concept_domains[curriculum.tag_table[histories.question, 0]]
    starts_sitting = (histories.step == 0) | (pauses(histories) > np.log1p(_LONGEST_PAUSE))
    in_sitting = histories.since_latest(starts_sitting)
    return log.answers.assign(
        difficulty=np.log((1 - rate) / rate),
        concept_count=np.log(np.diff(curriculum.tag_starts))[histories.question],
        credit=histories.credit,
        switch=(domain != histories.before("domain", domain, 1)[:, 0]) & ~starts_sitting,
        in_sitting=np.where(np.isnan(histories.day), np.nan, np.log1p(in_sitting)),
    )


CUTS = 8
# Under is all below the first of these cuts, and over is all above the second.
UNDER_CUT, OVER_CUT = 2, 5
LEAST_RATINGS = 30


def rating_scale(answers: pd.DataFrame, lowest: float, highest: float) -> tuple[float, float] | None:
    """The given ends, or those seen if both are 0. None where the ratings are too few, or all alike."""
    ratings = _ratings(answers).dropna()
    if lowest == highest == 0:
        lowest, highest = float(ratings.min()), float(ratings.max())
    elif lowest >= highest:
        raise TrainingError(
            f"A scale can't run from {lowest:g} to {highest:g}. Put highest_rating above lowest_rating."
        )
    ratings = ratings[ratings.between(lowest, highest)]
    return (lowest, highest) if len(ratings) >= LEAST_RATINGS and ratings.nunique() > 1 else None


def rating_grades(answers: pd.DataFrame, lowest: float, highest: float) -> np.ndarray:
    """From 0 to `CUTS`. NaN where there is no rating, or one off the scale, such as 99 for "won't say"."""
    ratings = _ratings(answers)
    place = (ratings.where(ratings.between(lowest, highest)) - lowest) / (highest - lowest)
    return np.round(CUTS * place.to_numpy())


def exceeded(grades: np.ndarray) -> np.ndarray:
    """(answers, CUTS): the cuts that lie below each grade. NaN exceeds none."""
    return grades[:, None] > np.arange(CUTS)


def levels_of(grades: np.ndarray) -> np.ndarray:
    """The level of each grade, or "" for NaN."""
    return np.where(np.isnan(grades), "", level_of(grades <= UNDER_CUT, grades > OVER_CUT))


def _ratings(answers: pd.DataFrame) -> pd.Series:
    return answers.reindex(columns=["reported_load"])["reported_load"].astype(float)


_FIRST_GUESS = (1.0, 0.3, 0.5, 0.8, 0.1)
_BOUNDS = ((0, 10), (0, 2), (0, 10), (0, 0.999), (0, 2))
_MOST_ITERATIONS = 30
_MOST_RATINGS = 30_000  # Five numbers need no more.


class Calibration(NamedTuple):
    """Calibration to each student: after each of their ratings, a gradient step on the ordinal loss.

    The step moves two offsets to the load's logits: a habit, which settles, and a mood, which fades. Both are
    worked out afresh from the rows given, so a saved run holds nothing of any student. The defaults change nothing.
    """

    habit_rate: float = 0.0  # the size of the first step
    habit_settling: float = 0.0  # after n ratings, a step is 1 + n × this times smaller
    mood_rate: float = 0.0
    mood_persistence: float = 0.0  # the share that is left after each answer
    sharpening: float = 0.0  # once the offsets are known less is in doubt, so logits grow by this share

    @classmethod
    def fit(cls, logits: np.ndarray, grades: np.ndarray, starts: np.ndarray) -> Self:
        """The rates with the least ordinal loss, each rating predicted from that student's earlier ones."""
        from scipy.optimize import minimize  # Slow to import, and browsing never fits.

        rated = np.flatnonzero(~np.isnan(grades))[:_MOST_RATINGS]
        end = rated[-1] + 1
        logits, grades, starts = logits[:end], grades[:end], starts.clip(max=end)
        uncalibrated, target = logits[rated], exceeded(grades[rated])

        def loss(rates: np.ndarray) -> float:
            stretch, offset = _follow(logits, grades, starts, *rates)
            return log_losses(stretch[rated, None] * uncalibrated + offset[rated, None], target).mean()

        best = minimize(
            loss, _FIRST_GUESS, bounds=_BOUNDS, options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-6}
        )
        return cls(*best.x.tolist())

    def applied(self, logits: np.ndarray, grades: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """(answers, cuts). Student s has the rows `starts[s] : starts[s + 1]`."""
        stretch, offset = _follow(logits, grades, starts, *map(float, self))
        return stretch[:, None] * logits + offset[:, None]


@compiled()
def _follow(
    logits: np.ndarray,
    grades: np.ndarray,
    starts: np.ndarray,
    habit_rate: float,
    habit_settling: float,
    mood_rate: float,
    mood_persistence: float,
    sharpening: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's stretch and offset, before its own rating is read."""
    stretch, offset, cuts = np.ones(len(grades)), np.zeros(len(grades)), logits.shape[1]
    for student in range(len(starts) - 1):
        habit, mood, ratings = 0.0, 0.0, 0
        for row in range(starts[student], starts[student + 1]):
            stretch[row], offset[row] = 1 + sharpening * ratings / (ratings + 1), habit + mood
            mood *= mood_persistence
            if not np.isnan(grades[row]):
                # The mean log loss over the cuts falls this fast as the offset rises.
                downhill = grades[row] / cuts
                for cut in range(cuts):
                    downhill -= 1 / (1 + np.exp(-stretch[row] * logits[row, cut] - offset[row])) / cuts
                habit += habit_rate / (1 + habit_settling * ratings) * downhill
                mood += mood_rate * downhill
                ratings += 1
    return stretch, offset
