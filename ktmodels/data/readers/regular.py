"""Arrow's reading of a whole column that a program wrote, many times faster than that of any spelling."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text
from ktmodels.data.parallel import by_chunk
from ktmodels.data.readers.cells import GAP_WORDS, text_bytes, with_bytes

TRIAL_ROWS = 100

_GAPS = pa.array(GAP_WORDS, pa.large_string())
_LONGEST_GAP = max(len(word.encode()) for word in GAP_WORDS)


def cast_whole(cells: pd.Series, kind: pa.DataType, *, commas: bool = False) -> pd.Series | None:
    """None unless every cell is of that kind, or a word for a gap. `commas` stand for decimal points."""

    def cast(chunk: pa.Array) -> np.ndarray:
        return _cast(_with_points(chunk) if commas else chunk, kind)

    text = arrow_text(cells.fillna(""))
    try:
        cast(text[:TRIAL_ROWS].combine_chunks())  # Failing on a whole column is slow.
        values = np.concatenate(by_chunk(cast, text))
    except pa.ArrowInvalid:
        return None
    return pd.Series(values, index=cells.index, copy=False)


def _with_points(chunk: pa.Array) -> pa.Array:
    content, bounds = text_bytes(chunk)
    commas = content == ord(",")
    if (
        (content == ord(".")).any()
        or (commas[:-1] & (content[1:] > ord("9"))).any()
        or pc.any(pc.ends_with(chunk, ","), min_count=0).as_py()
    ):
        raise pa.ArrowInvalid("Not a number with a decimal comma.")
    return with_bytes(content + commas * np.uint8(ord(".") - ord(",")), bounds)


def _is_up_to_nine(content: np.ndarray, lowest: str) -> bool:
    """In ASCII, the point and the slash stand just before the digits."""
    return bool(content.min(initial=ord("0")) >= ord(lowest) and content.max(initial=ord("0")) <= ord("9"))


def _cast(chunk: pa.Array, kind: pa.DataType) -> np.ndarray:
    content, bounds = text_bytes(chunk)
    shortest = np.diff(bounds).min(initial=_LONGEST_GAP + 1)
    if (
        pa.types.is_floating(kind)
        and shortest
        and len(content) == len(chunk)
        and _is_up_to_nine(content, "0")
    ):
        return content - float(ord("0"))
    # Every word for a gap is short, and none is of digits alone.
    if not shortest or (shortest <= _LONGEST_GAP and not _is_up_to_nine(content, ".")):
        chunk = pc.if_else(pc.is_in(pc.ascii_lower(chunk), _GAPS), pa.scalar(None, chunk.type), chunk)
    values = chunk.cast(kind)
    if pa.types.is_floating(kind) and not pc.all(pc.is_finite(values), min_count=0).as_py():
        raise pa.ArrowInvalid("Not a finite number.")
    return values.to_numpy(zero_copy_only=False)
