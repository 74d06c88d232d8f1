import math

import pandas as pd
import pytest

from ktmodels.graph.evidence import AGAINST, NOT_ENOUGH_DATA, NOT_SUPPORTED, SUPPORTED, describe
from ktmodels.graph.evidence.verdicts import verdict


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1, 60, SUPPORTED),
        (-60, -1, AGAINST),
        (-5, 10, NOT_SUPPORTED),
        (-5, 40, NOT_ENOUGH_DATA),
        (math.nan, math.nan, NOT_ENOUGH_DATA),
    ],
)
def test_the_interval_decides_the_verdict(low, high, expected):
    assert verdict(low, high) == expected


def test_a_description_gives_the_figures_and_calls_them_an_association():
    text = describe(pd.Series({"effect": -8.0, "low": -12.5, "high": -3.5, "students": 1200}))
    for part in ("go against", "1,200 students", "8.0 points worse", "-12.5 to -3.5", "association"):
        assert part in text


def test_a_correlation_is_described_without_an_order():
    rows = pd.DataFrame([{"effect": 8, "low": 3, "high": 13, "students": 90, "kind": "correlation"}])
    assert "either concept did 8.0 points better" in describe(next(rows.itertuples()))


def test_without_figures_a_description_says_what_it_would_take():
    text = describe(pd.Series({"effect": math.nan, "low": math.nan, "high": math.nan, "students": 4}))
    assert "not enough data" in text
    assert "nan" not in text
