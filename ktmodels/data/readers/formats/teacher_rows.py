"""The rows of a teacher's own sheet that are not students: maxima, the key, topics and summaries."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ktmodels.data.readers.cells import keyword
from ktmodels.data.readers.formats.summaries import is_summary

MAXIMA, KEY, TOPICS, SUMMARY = "maxima", "key", "topics", "summary"

_UNIT = r"(?:marks?|points?|pts|scores?)"
_LABELS = {
    MAXIMA: re.compile(
        rf"maximum|maxima|(?:max\.?|maximum|full|possible|available) ?(?:possible )?{_UNIT}"
        r"(?: possible| available| (?:per|for each) (?:question|item))?"
        rf"|(?:total )?{_UNIT} (?:possible|available|value|per question)|(?:marks? )?out of"
        r"|(?:max |total )?possible|marks|points|pts|worth|barème|(?:note|points) max(?:imale|imum|\.)?"
        r"|(?:max\.? ?|maximale? ?|mögliche |erreichbare |höchst)?punkt(?:e|zahl)"
        r"|(?:puntos|puntuación|puntaje|pontuação|punteggio|punten)(?: m[aá](?:x|ss)im[oa]s?)?"
    ),
    KEY: re.compile(
        r"(?:answer )?key|(?:correct|right) answers?|answers?|solutions?|mark scheme|corrigé|lösung"
    ),
    TOPICS: re.compile(r"(?:concept|topic|skill|standard|objective|strand)s?|categor(?:y|ies)"),
}
# Also people's names, so the row's numbers must agree.
_STATISTIC_OR_NAME: dict[str, Callable[..., np.ndarray]] = {
    "max": np.nanmax,
    "high": np.nanmax,
    "min": np.nanmin,
    "low": np.nanmin,
    "sum": np.nansum,
}


def role_of(label: str) -> str:
    """What a row with this label holds, or "" for a student."""
    text = keyword(label).strip(" :()[]*")
    if role := next((role for role, pattern in _LABELS.items() if pattern.fullmatch(text)), ""):
        return role
    return SUMMARY if is_summary(text) else ""


def labels_in(cells: pd.DataFrame) -> pd.Series:
    """By line. A label is all that a row has in the columns that name students, so "Key, Sam" is no key."""
    return pd.Series([" ".join(filter(None, row)) for row in cells.to_numpy()], cells.index, dtype="str")


def has_scheme(cells: pd.DataFrame) -> bool:
    return any(role_of(label) in (MAXIMA, KEY) for label in labels_in(cells))


def computed_roles(labels: pd.Series, marks: pd.DataFrame, *, has_maxima: bool) -> dict[int, str]:
    """Line -> role, for rows at either end whose label could be a name but whose numbers are a statistic.

    labels: "" for a row with an id or a class, which only a student has.
    """
    roles: dict[int, str] = {}
    marks = marks.dropna(how="all")
    while len(marks) > 2:
        line, others = marks.index[-1], marks.iloc[:-1]
        if not labels[line] or not _is_statistic(keyword(labels[line]), marks.loc[line], others):
            break
        roles[line], marks = SUMMARY, others
    if len(marks) > 1 and not has_maxima and _heads_with_max(labels, marks):
        roles[marks.index[0]] = MAXIMA
    return roles


def _heads_with_max(labels: pd.Series, marks: pd.DataFrame) -> bool:
    return keyword(labels[marks.index[0]]) == "max" and could_be_maxima(marks.iloc[0], marks.iloc[1:])


def could_be_maxima(row: pd.Series, others: pd.DataFrame) -> bool:
    return bool(((row >= others.max().fillna(0)) & (row > 0)).all())


def _is_statistic(label: str, row: pd.Series, others: pd.DataFrame) -> bool:
    known = row.notna() & others.notna().any()
    if not known.any():
        return False
    values, table = row[known].to_numpy(), others.loc[:, known].to_numpy()
    if label in _STATISTIC_OR_NAME:
        return bool(np.allclose(values, _STATISTIC_OR_NAME[label](table, axis=0)))
    # Under any label, means that no student could have scored and sums that none reached give a row away.
    unscored = (values % 0.25 != 0) & (values != table).all(axis=0)
    is_mean = np.allclose(values, np.nanmean(table, axis=0), atol=0.051) and unscored.any()
    is_sum = np.allclose(values, np.nansum(table, axis=0)) and (values > 2 * np.nanmax(table, axis=0)).any()
    return bool((is_mean or is_sum) and len(values) > 1)
