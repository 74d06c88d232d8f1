"""An effect and its interval in plain words."""

import math
from typing import Any

from ktmodels.data.form import CORRELATION
from ktmodels.graph.evidence.effect import MIN_STUDENTS

SUPPORTED, NOT_SUPPORTED, AGAINST, NOT_ENOUGH_DATA = VERDICTS = (
    "supported",
    "not supported",
    "against",
    "not enough data",
)
WIDEST_USEFUL_INTERVAL = 30  # points: a wider one around zero leaves room for a strong prerequisite

_CONCLUSIONS = {
    SUPPORTED: "The answers support this edge.",
    NOT_SUPPORTED: "The answers show no clear link, which does not make the edge wrong.",
    AGAINST: "The answers go against this edge.",
    NOT_ENOUGH_DATA: "There is not enough data to tell.",
}


def verdict(low: float, high: float) -> str:
    if low > 0:
        return SUPPORTED
    if high < 0:
        return AGAINST
    return NOT_SUPPORTED if high - low <= WIDEST_USEFUL_INTERVAL else NOT_ENOUGH_DATA


def describe(row: Any) -> str:
    """For a row of `edge_evidence` or `suggest_edges`. Join the edge's `kind` to it to word a correlation."""
    if math.isnan(row.effect):
        return (
            f"{_CONCLUSIONS[NOT_ENOUGH_DATA]} Measuring an association takes {MIN_STUDENTS} or more students "
            "who answered on both concepts and on others, some strong and some weak."
        )
    known, tried = "the first concept", "the second"
    if getattr(row, "kind", None) == CORRELATION:
        known, tried = "either concept", "the other"
    return (
        f"{_CONCLUSIONS[verdict(row.low, row.high)]} Among {row.students:,.0f} students, those who had "
        f"mastered {known} did {abs(row.effect):.1f} points {'worse' if row.effect < 0 else 'better'} on "
        f"first tries at {tried} than others of the same overall ability "
        f"(95% interval {row.low:+.1f} to {row.high:+.1f}). This is an association, not proof of a cause."
    )
