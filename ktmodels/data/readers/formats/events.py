"""Logs of events, in which only some rows are answers."""

from collections.abc import Sequence

import pandas as pd


def since_last_answer(events: pd.Series, answers: pd.Series, groups: Sequence[pd.Series]) -> pd.Series:
    """On each answer's row, how many of `events` its group has had since its last answer, this row included.

    `events` and `answers` flag rows, which are in order of time.
    """
    running = events.astype(float).groupby(list(groups), sort=False).cumsum()[answers]
    return running - running.groupby([group[answers] for group in groups], sort=False).shift(fill_value=0)
