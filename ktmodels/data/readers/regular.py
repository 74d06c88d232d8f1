"""Arrow's reading of a whole column that a program wrote, many times faster than that of any spelling."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text
from ktmodels.data.parallel import by_chunk
from ktmodels.data.readers.cells import GAP_WORDS, text_bytes

_GAPS = pa.array(GAP_WORDS, pa.large_string())
_LONGEST_GAP = max(len(word.encode()) for word in GAP_WORDS)
_TRIAL_ROWS = 100


def cast_whole(cells: pd.Series, kind: pa.DataType) -> pd.Series | None:
    """None unless every cell is of that kind, or a word for a gap."""
    text = arrow_text(cells)
    try:
        _cast(text[:_TRIAL_ROWS].combine_chunks(), kind)  # Failing on a whole column is slow.
        values = np.concatenate(by_chunk(lambda chunk: _cast(chunk, kind), text))
    except pa.ArrowInvalid:
        return None
    return pd.Series(values, index=cells.index, copy=False)


def _is_digits(chunk: pa.Array) -> bool:
    """Or the point and the slash, which stand just before them in ASCII."""
    content, _ = text_bytes(chunk)
    return bool(content.min(initial=ord("0")) >= ord(".") and content.max(initial=ord("0")) <= ord("9"))


def _cast(chunk: pa.Array, kind: pa.DataType) -> np.ndarray:
    shortest = np.diff(text_bytes(chunk)[1]).min(initial=_LONGEST_GAP + 1)
    # Every word for a gap is short, and none is of digits alone.
    if not shortest or (shortest <= _LONGEST_GAP and not _is_digits(chunk)):
        chunk = pc.if_else(pc.is_in(pc.ascii_lower(chunk), _GAPS), pa.scalar(None, chunk.type), chunk)
    values = chunk.cast(kind)
    if pa.types.is_floating(kind) and not pc.all(pc.is_finite(values), min_count=0).as_py():
        raise pa.ArrowInvalid("Not a finite number.")
    return values.to_numpy(zero_copy_only=False)
