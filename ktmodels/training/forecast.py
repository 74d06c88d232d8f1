"""Predictions for a log in which some questions have not been answered yet."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.completion import is_built_in
from ktmodels.models.contract import Model
from ktmodels.models.resuming import Forecasts, Resumes

_ROWS_AT_ONCE = 200_000


def forecast(model: Model, log: Log) -> np.ndarray:
    """`model.predict`, where `correct` may have gaps. An open row gets a chance, and changes no other."""
    is_open = log.answers["correct"].isna().to_numpy()
    if not is_open.any():
        return model.predict(log.answered())  # Its `correct` is a plain column, as in training.
    if isinstance(model, Resumes) and model.resumes:
        return model.predict(log)
    # A researcher's subclass may have a `predict` of its own.
    if isinstance(model, Forecasts) and is_built_in(type(model)):
        return model.forecast(log)
    chance = np.empty(len(is_open))
    if not is_open.all():
        chance[~is_open] = model.predict(log.answered())
    chance[is_open] = _replayed(model, log, is_open)
    return chance


def _replayed(model: Model, log: Log, is_open: np.ndarray) -> np.ndarray:
    """Each open row ends a copy of the answers before it, as another student's. No chance sees its stand-in result."""
    student = pd.factorize(log.answers["student"])[0]
    asked, answered = np.flatnonzero(is_open), np.flatnonzero(~is_open)
    first = np.searchsorted(student[answered], student[asked])
    lengths = np.searchsorted(answered, asked) - first + 1
    answers = log.answers.fillna({"correct": 0}).astype({"correct": "int8"})

    found, batch = [], (lengths.cumsum() - lengths) // _ROWS_AT_ONCE
    for copies in np.split(np.arange(len(asked)), np.flatnonzero(np.diff(batch)) + 1):
        rows = np.concatenate(
            [np.r_[answered[first[c] : first[c] + lengths[c] - 1], asked[c]] for c in copies]
        )
        names = pd.array(copies.astype(str), dtype="str").repeat(lengths[copies])
        copied = answers.take(rows).reset_index(drop=True).assign(student=names)
        found.append(model.predict(replace(log, answers=copied, roster=None))[lengths[copies].cumsum() - 1])
    return np.concatenate(found)
