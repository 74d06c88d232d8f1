"""Millions of written times name only thousands of hours, which are quick to read in any spelling."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text
from ktmodels.data.parallel import by_chunk
from ktmodels.data.readers.cells import text_bytes, text_column, with_bytes

_ZERO = np.uint8(ord("0"))
_TENS, _DIGIT, _COLON, _MARK = (
    np.isin(np.arange(256), list(allowed)) for allowed in (b"012345", b"0123456789", b":", b".,")
)
# After the hour, as in ":59:59.999999": the bytes that each place may hold, and its digit's microseconds.
_PLACES = (
    *((_TENS, 600_000_000), (_DIGIT, 60_000_000), (_COLON, 0)),
    *((_TENS, 10_000_000), (_DIGIT, 1_000_000), (_MARK, 0)),
    *((_DIGIT, 10**power) for power in reversed(range(6))),
    (_DIGIT, 0),
)


def on_the_hour(cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The cells with "10:31:05" as "10:00:00", and the time that each has lost."""
    chunks, lost = zip(*by_chunk(_on_the_hour, arrow_text(cells.fillna(""))), strict=True)
    return text_column(chunks, like=cells), np.concatenate(lost).view("timedelta64[us]")


def _on_the_hour(chunk: pa.Array) -> tuple[pa.Array, np.ndarray]:
    written, bounds = text_bytes(chunk)
    content, lost = np.append(written, np.zeros(len(_PLACES) + 1, np.uint8)), np.zeros(len(chunk), np.int64)
    found = pc.find_substring(chunk, ":").to_numpy()
    starts = bounds[:-1] + found + 1
    room, fits = bounds[1:] - starts, found >= 0
    for place, (allowed, worth) in enumerate(_PLACES):
        own = content[place:].take(starts)
        fits &= (room > place) & allowed.take(own)
        if not fits.any():
            return with_bytes(content, bounds), lost
        if worth:
            content[place:][starts if fits.all() else starts[fits]] = _ZERO
            lost += (own - _ZERO) * fits * np.int64(worth)
    # A finer fraction is rounded together with the rest of its time.
    return chunk, np.zeros_like(lost)
