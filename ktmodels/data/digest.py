"""Knowing a file of answers again. Digests are stored, so the formula must not change."""

import hashlib
from collections.abc import Callable

import numpy as np
import pandas as pd

from ktmodels.data.parallel import by_stretch

_OF_A_GAP = np.iinfo(np.uint64).max


def digest_of(answers: pd.DataFrame, *others: pd.DataFrame | None) -> str:
    """Of its coded answers, and of the other tables that it gave."""
    digest = hashlib.sha256()
    for table in (answers, *others):
        if table is not None:
            digest.update(_row_hashes(table).data)
    digest.update(repr(list(answers)).encode())
    return digest.hexdigest()


def _row_hashes(table: pd.DataFrame) -> np.ndarray:
    """Those of `pandas.util.hash_pandas_object`, a stretch at a time, which is four times as fast."""
    columns, hashes = [_hasher(column) for _, column in table.items()], np.empty(len(table), np.uint64)

    def fill(rows: slice) -> None:
        # CPython's hash of a tuple, as it was before 3.8.
        own, factor = hashes[rows], 1_000_003
        own[:] = 0x345678
        for place, column in enumerate(columns):
            own ^= column(rows)
            own *= np.uint64(factor)
            factor += 82_520 + 2 * (len(columns) - place)
        own += np.uint64(97_531)

    by_stretch(fill, len(table))
    return hashes


def _hasher(column: pd.Series) -> Callable[[slice], np.ndarray]:
    values = column.array
    if isinstance(values, pd.Categorical):
        known = np.append(
            pd.util.hash_array(values.categories.to_numpy(object), categorize=False), np.uint64(_OF_A_GAP)
        )
        return lambda rows: known.take(values.codes[rows])
    plain = column.to_numpy() if isinstance(column.dtype, np.dtype) else values
    return lambda rows: pd.util.hash_array(plain[rows])
