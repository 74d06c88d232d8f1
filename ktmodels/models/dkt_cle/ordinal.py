"""One ordinal scale for ratings of any range: nine grades, three to a level, with a cut between each two."""

import numpy as np
import pandas as pd

from ktmodels.errors import TrainingError
from ktmodels.models.abilities.load import level_of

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
