"""Rows that are no students, whatever they are called, because they are unlike the students' rows in several ways.

The students stand together. What describes the questions is above them, and what sums up the class is below.
"""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from ktmodels.data.readers.formats.people import is_summary
from ktmodels.data.readers.formats.teacher.columns import SAMPLE, numbered_columns
from ktmodels.data.readers.formats.teacher.layout import Layout, block
from ktmodels.data.readers.formats.teacher.words import could_be_name, without_remark
from ktmodels.data.readers.parts import CLASS, IDENTITY, KEY, LEFT_OUT, MAXIMA, QUESTION, STUDENT, TOPIC

_LEAST_ROWS = 5
_ENOUGH = 3
_MOST_ABOVE, _MOST_BELOW = 4, 25
_ONE_MAY_DIFFER = 8
_UNLIKE = "It is unlike the students' rows."


def find_above(layout: Layout) -> None:
    """Move the first rows into the `layout`'s top, where they are unlike the students'."""
    signs = _signs(layout)[:_MOST_ABOVE]
    # A row with a usual label may follow others without one.
    labelled = layout.rows_of(KEY, MAXIMA, TOPIC).intersection(
        layout.rows.index[: len(layout.top) + _MOST_ABOVE + 1]
    )
    is_out = (
        signs["count"] + 2 * (signs.index < max(labelled, default=0)) * (signs["count"] > 0)
        >= signs["needed"]
    )
    if lines := signs.index[is_out.cummin()].tolist():
        layout.top = layout.rows.index[layout.rows.index <= lines[-1]]
        layout.take(lines, LEFT_OUT, _UNLIKE)


def find_below(layout: Layout) -> None:
    """Leave out the other rows that are unlike the students'. At the end, under a summary, that takes less."""
    signs = _signs(layout)
    layout.take(signs.index[signs["count"] >= signs["needed"]].tolist(), LEFT_OUT, _UNLIKE)
    last = list(takewhile(lambda line: signs.at[line, "count"] > 0, signs.index[::-1][:_MOST_BELOW]))
    for line in last[::-1]:
        above = layout.rows.loc[: line - 1]
        is_under_summary = len(above) and above.iloc[-1] != STUDENT
        is_under_gap = line - 1 not in signs.index
        if signs.at[line, "count"] + (2 if is_under_summary else is_under_gap) >= signs.at[line, "needed"]:
            layout.take([line], LEFT_OUT, _UNLIKE)
    # Among the summaries, a figure under the totals is no student's total.
    after = layout.rows.loc[max(layout.answering(), default=layout.rows.index[-1]) + 1 :]
    layout.set_rows(after.index[(after != STUDENT).cummax() & (after == STUDENT)], LEFT_OUT, _UNLIKE)


def _signs(layout: Layout) -> pd.DataFrame:
    """For each row with answers: the `count` of signs that it is no student's, and how many are `needed`."""
    cells, lines, questions = layout.cells, layout.answering(), layout.columns_of(QUESTION)
    if len(lines) < _LEAST_ROWS:
        return pd.DataFrame({"count": 0, "needed": _ENOUGH}, lines)
    start, end = min(_MOST_ABOVE, len(lines) // 4), max(len(lines) // 2 + 2, len(lines) - _MOST_BELOW)
    usual = lines[start:end][:SAMPLE]
    lines = lines[: start + SAMPLE].union(lines[-_MOST_BELOW - 1 :])
    is_usual = lines.isin(usual)

    def all_have(flags: np.ndarray) -> np.ndarray:
        return flags[:, _nearly_all(flags[is_usual])]

    before = cells.text.columns[cells.text.columns < questions[0]].union(layout.columns_of(*IDENTITY, CLASS))
    text = block(cells.text, lines, before)
    digits = all_have(np.vectorize(lambda cell: any(map(str.isdecimal, cell)), [bool])(text))
    numbers = all_have(~np.isnan(block(cells.number, lines, before)))
    lacks_detail = ~np.hstack([all_have(text != ""), digits, numbers]).all(axis=1)
    has_id = (digits.shape[1] > 0) & ~lacks_detail & block(cells.worded, lines, before).any(axis=1)
    has_id &= len(before) > 1
    # A total with an unknown heading is still among the questions.
    numbered = numbered_columns(layout, questions)
    questions = questions[questions <= numbered[-1]] if 2 * len(numbered) > len(questions) else questions
    after = block(
        cells.number, lines, cells.text.columns[cells.text.columns > questions[-1]].difference(before)
    )
    totals = all_have(~np.isnan(after))
    lacks_total = (totals.shape[1] > 0) & ~totals.any(axis=1)

    answers = (~block(cells.blank, lines, questions)).sum(axis=1)
    is_sparse = 2 * answers < answers[is_usual].min()
    worded = layout.columns_of(*IDENTITY).intersection(cells.columns_of(cells.worded, usual))
    labels = [without_remark(" ".join(row).strip()) for row in block(cells.text, lines, worded)]
    is_named, is_misnamed = _named_alike(labels, is_usual)
    is_statistic = np.array([any(map(is_summary, label.split())) for label in labels])
    misfits = _misfits(layout, lines, is_usual)
    signs = (*[misfits] * _ENOUGH, lacks_detail, lacks_total, is_sparse, is_misnamed, is_statistic)
    # Someone who joined late may have neither a class nor a surname here, but has a total.
    sums = cells.number.loc[lines, questions].sum(axis="columns").to_numpy()
    adds_up = (after == sums[:, None]).any(axis=1) & ~misfits
    count = np.sum(signs, axis=0) - 2 * (has_id | adds_up)
    count[lines.isin(list(layout.given_rows))] = 0
    return pd.DataFrame({"count": count, "needed": _ENOUGH + is_named}, lines)


def _nearly_all(flags: np.ndarray) -> np.ndarray:
    return (~flags).sum(axis=0) <= max(len(flags) // 20, int(len(flags) >= _ONE_MAY_DIFFER))


def _misfits(layout: Layout, lines: pd.Index, is_usual: np.ndarray) -> np.ndarray:
    """Whether half of a row's numbers are ones that no student could have scored."""
    questions = layout.columns_of(QUESTION)
    numbers = block(layout.cells.number, lines, questions)
    own, maxima = numbers[is_usual], layout.maxima()[questions].to_numpy()
    is_binary = (own > 1).any(axis=1).sum() <= 1
    highest = np.where(np.isnan(maxima), 1 if is_binary else 2 * np.fmax.reduce(own).clip(min=1) + 1, maxima)
    unlike = (numbers > highest) & ((own > highest).mean() < 0.15)
    if not (own % 0.25 > 0).any():
        thirds = abs(numbers - (3 * numbers).round() / 3) < 0.005
        unlike |= (numbers % 0.25 > 0) & ~thirds
    if not (own < 0).any():
        unlike |= numbers < 0
    # An answer that is a number may be any number.
    count = (unlike & (layout.row(KEY)[questions].to_numpy() == "")).sum(axis=1)
    return (count >= 2) & (2 * count >= (~np.isnan(numbers)).sum(axis=1))


def _named_alike(labels: list[str], is_usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row has a full name as the students do, and whether its label is plainly none of theirs."""
    several_words = np.array([" " in label for label in labels])
    capitals = [not label[:1].islower() and not label.rpartition(" ")[2].islower() for label in labels]
    letters = [not re.search("[0-9%:#=<>]", label) for label in labels]
    traits = np.column_stack([several_words, capitals, letters])
    is_alike = traits[:, _nearly_all(traits[is_usual])].all(axis=1)
    is_named = np.array(list(map(could_be_name, labels))) & _nearly_all(several_words[is_usual])
    return is_named, ~is_alike & ~is_named
