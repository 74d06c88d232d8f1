import pandas as pd
import pytest

from ktmodels.errors import UserError
from ktmodels.insights.teaching.levels import NEEDS_HELP, SECURE, SHAKY, Thresholds, level_counts
from tests.insights.teaching.classes import levels_of, log_of, quiz


def test_a_level_follows_the_percentage_that_is_shown():
    mastery = pd.Series([0.394, 0.396, 0.894, 0.896])
    assert Thresholds(40, 90).level(mastery).tolist() == [NEEDS_HELP, SHAKY, SHAKY, SECURE]


@pytest.mark.parametrize("pair", [(70, 70), (80, 60), (0, 50), (50, 100)])
def test_thresholds_out_of_order_are_refused(pair):
    with pytest.raises(UserError, match="Move them apart"):
        Thresholds(*pair)


def test_too_few_answers_give_no_level_and_are_not_counted():
    table = levels_of(log_of(quiz(0, lambda s, q: None if s == 0 and q > 1 else s > 1, students=5)))
    assert table["level"].tolist() == ["", NEEDS_HELP, SECURE, SECURE, SECURE]
    assert level_counts(table).loc[0, [NEEDS_HELP, SHAKY, SECURE, "students"]].tolist() == [1, 0, 3, 4]
