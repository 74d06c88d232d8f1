"""Finding texts, such as a class's questions, in long tables.

pandas' `isin` makes a Python object of each text, and `merge` numbers both tables' texts afresh. Arrow does neither.
"""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text


def places_in(texts: pd.Series, names: pd.Series) -> np.ndarray:
    """The first place of each of `texts` in `names`, or -1."""
    return pc.index_in(arrow_text(texts), arrow_text(names)).fill_null(-1).to_numpy()


def among(texts: pd.Series, names: pd.Series) -> np.ndarray:
    return places_in(texts, names) >= 0


def rows_in(table: pd.DataFrame, other: pd.DataFrame, on: list[str]) -> np.ndarray:
    """For each row of `table`, the place of the one row of `other` with the same two texts, or -1."""

    def keys(rows: pd.DataFrame) -> np.ndarray:
        first, second = (places_in(rows[name], other[name]).astype(np.int64) for name in on)
        return np.where((first < 0) | (second < 0), -1, first * len(other) + second)

    return pd.Index(keys(other)).get_indexer(keys(table))
