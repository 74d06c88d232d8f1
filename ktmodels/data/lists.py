"""Cells that list several names, such as a question's concepts or options, with a bar between them.

A bar belongs to a name where it is inside brackets, as in P(A|B), where it is one of a pair, as in |x - 3|, and
where a backslash comes before it.
"""

import re
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text

SEPARATOR = "|"
ESCAPED = "\\|"

_BRACKETS = r"\((?:[^()\n]|\([^()\n]*+\))*+\)|\[[^\[\]\n]*+\]|\{[^{}\n]*+\}"
# A long word between two bars is a name in a list that has bars at its ends.
_MODULUS = r"(?<![^\s|=<>+*/-])\|(?!\s)(?:(?![^\W\d]{4})[^|\n])++(?<![\s\\])\|(?!\w)"
_BAR = re.compile(rf"\\\||{_BRACKETS}|{_MODULUS}|(?P<separator>\|)")
# ASCII letters only: Arrow would take milliseconds to compile Unicode's, at every call.
_NEEDS_CARE = r"[(\[{].*\||(?:^|[^[:alnum:])])\||\|(?:$|[^[:alnum:]])"


def split_list(cell: str) -> list[str]:
    """Return the names in `cell`, without stray spaces, empty names and repeats."""
    cuts = [bar.start() for bar in _BAR.finditer(cell) if bar["separator"]] if SEPARATOR in cell else []
    names = (cell[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(cell)], strict=True))
    return list(dict.fromkeys(filter(None, (name.strip().replace(ESCAPED, SEPARATOR) for name in names))))


def join_list(names: Iterable[str]) -> str:
    """Return the plainest cell from which `split_list` gets these `names` back."""
    wanted = list(dict.fromkeys(filter(None, map(str.strip, names))))
    escaped = [name.replace(SEPARATOR, ESCAPED) for name in wanted]
    for cell in (SEPARATOR.join(wanted), SEPARATOR.join(escaped)):
        if split_list(cell) == wanted:
            return cell
    # One name opens a bracket that a later one closes. No bracket reaches past the end of a line.
    return f"\n{SEPARATOR}".join(escaped)


def split_lists(cells: pd.Series) -> pa.ChunkedArray:
    """Return `split_list` of each of many `cells` that `join_list` wrote."""
    if not pc.any(pc.match_substring_regex(arrow_text(cells), _NEEDS_CARE)).as_py():
        return pc.split_pattern(arrow_text(cells), SEPARATOR)
    places, distinct = pd.factorize(cells)
    lists = pa.array(map(split_list, distinct.tolist()), pa.list_(pa.large_string()))
    return pa.chunked_array([lists.take(places)])
