"""How sure a piece of advice is, and the ranges that go with a share or a mean."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy import special

from ktmodels.models.contract import INTERVAL

STRONG, SOME, FACT = "Strong evidence", "Some evidence", "On record"
HALF_WIDTH = NormalDist().inv_cdf(0.5 + INTERVAL / 2)


def strong_where(condition: pd.Series) -> np.ndarray:
    return np.where(condition, STRONG, SOME)


def share_range(share: pd.Series, count: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Wilson's interval. Partial credit varies less than right or wrong, so there it is on the wide side."""
    pull = HALF_WIDTH**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return (centre - margin).clip(0, share), (centre + margin).clip(share, 1)


def mean_margin(deviation: pd.Series, count: pd.Series, level: float) -> pd.Series:
    """Half the width of Student's interval."""
    return special.stdtrit(count - 1, 0.5 + level / 2) * deviation / np.sqrt(count)
