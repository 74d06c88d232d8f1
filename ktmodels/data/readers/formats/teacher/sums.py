"""Which columns follow from the questions: totals, subtotals, percentages, counts and ranks, by their values."""

import math

import numpy as np
import pandas as pd

from ktmodels.data.readers.formats.teacher.columns import SAMPLE, numbered_columns
from ktmodels.data.readers.formats.teacher.layout import Layout
from ktmodels.data.readers.formats.teacher.marking import marks_of
from ktmodels.data.readers.formats.teacher.words import first_number
from ktmodels.data.readers.formats.totals import (
    Change,
    Marks,
    change_notes,
    compare,
    find_change,
    resembles_questions,
)
from ktmodels.data.readers.parts import KEY, LEFT_OUT, QUESTION, SUBTOTAL, TOTAL
from ktmodels.wording import listed

# How unlikely a match must be to have come by chance, before it takes a column away from the questions.
_UNLIKELY, _VERY_UNLIKELY = math.log(30), math.log(10_000)
_LEAST_STUDENTS, _SURELY_ALIKE = 3, 6
_SLIPS = 0.1


def find_twins(layout: Layout) -> None:
    """Where each question has a column for the answer and another for its mark, count it once."""
    questions, lines = layout.columns_of(QUESTION), layout.answering()[:SAMPLE]
    keyed = questions[(layout.row(KEY)[questions] != "").to_numpy(dtype=bool)]
    others = questions.difference(keyed)
    if len(keyed) < 2 or len(others) < len(keyed) or not len(lines):
        return
    earned = marks_of(layout, questions, lines).earned
    has_credit = earned > 0
    for start in range(len(others) - len(keyed) + 1):
        twins = others[start : start + len(keyed)]
        if (has_credit[keyed].to_numpy() == has_credit[twins].to_numpy()).mean() >= 1 - _SLIPS / 2:
            # The answers say more, unless the marks are weighted.
            layout.set_columns(
                twins if earned[twins].max().eq(earned[keyed].max()).all() else keyed, LEFT_OUT
            )
            return


def find_sums(layout: Layout) -> None:
    """Find the columns that are worked out from others, whatever their headings."""
    cells, lines = layout.cells, layout.answering()[:SAMPLE]
    if len(lines) < _LEAST_STUDENTS or layout.columns_of(QUESTION).empty:
        return
    numeric = cells.columns_of(cells.number.notna(), lines)
    pool = layout.columns_of(QUESTION).union(layout.columns_of("").intersection(numeric))
    marks = marks_of(layout, pool, lines)
    numbered = numbered_columns(layout, pool)
    # "Note" and "Grade" may head a total too.
    remarks = layout.columns_of(LEFT_OUT).intersection(numeric).difference(list(layout.given_columns))
    remarks = remarks[remarks > layout.columns_of(QUESTION)[-1]]
    earned = marks.earned.join(cells.number.loc[lines, remarks]).sort_index(axis="columns")
    runs = _runs(layout, earned.dropna(how="all", subset=pool), numeric, numbered)
    for place, run in runs.items():
        layout.set_columns([place], SUBTOTAL)
        layout.set_columns(run, QUESTION)
    for place in pool.intersection(numeric).difference(numbered).difference([*runs, *layout.given_columns]):
        if not any(place in run for run in runs.values()) and (part := _follows(layout, marks, place)):
            layout.set_columns([place], part)
    questions = set(layout.columns_of(QUESTION))
    layout.set_columns([place for place, run in runs.items() if questions <= set(run)], TOTAL)


def _runs(
    layout: Layout, earned: pd.DataFrame, numeric: pd.Index, numbered: pd.Index
) -> dict[int, list[int]]:
    """Column -> the neighbouring columns whose sum it is. Sums that follow their parts are looked for first."""
    runs: dict[int, list[int]] = {}
    table = dict(zip(earned.columns, np.nan_to_num(earned.to_numpy()).T, strict=True))
    highest = earned.max().fillna(0).to_dict()
    for places in (list(earned.columns), list(earned.columns[::-1])):
        parts: list[int] = []  # the nearest first
        for place in places:
            if place in runs:
                continue
            is_free = place in numeric and place not in layout.given_columns
            if is_free and len(parts) > 1 and highest[place] > highest[parts[0]]:
                sums = np.cumsum([table[part] for part in parts], axis=0)  # (lengths, students)
                matches = (abs(sums - table[place]) < 0.011).mean(axis=1)
                length = len(matches) - int(matches[::-1].argmax())
                run = parts[:length]
                # Q1 may well be the sum of Q1a and Q1b, but Q3 is that of Q1 and Q2 only by chance.
                numbers = set(layout.headings[[place, *run]].map(first_number))
                needed = _VERY_UNLIKELY if place in numbered and len(numbers) > 1 else 0
                is_above = highest[place] > max(highest[part] for part in run)
                if matches.max() >= 1 - _SLIPS and is_above and _surprise(earned[place]) > needed:
                    runs[place] = run
                    continue
            if layout.columns[place] != LEFT_OUT:
                parts.insert(0, place)
    return runs


def _surprise(column: pd.Series) -> float:
    """The logarithm of the odds against drawing just these values from among themselves."""
    return float(-np.log(column.map(column.value_counts(normalize=True))).sum())


def _follows(layout: Layout, marks: Marks, place: int) -> str:
    """The part of a column without a number, if the questions explain it."""
    own, questions = marks.earned[place], layout.columns_of(QUESTION).drop(place, errors="ignore")
    before = questions[questions < place]
    counted = before if 2 * len(before) >= len(questions) else questions
    if len(counted) < 2:
        return ""
    is_question = layout.columns[place] == QUESTION
    others = marks.take(counted)
    is_unlike = own.max() > others.earned.max().median() or (own % 0.25 > 0).any()
    if is_question and not is_unlike:
        return LEFT_OUT if _ranks_a_total(layout, place) else ""
    found = compare(others, own)
    is_telling = own.nunique() > 1 and (not is_question or (own.nunique() > 2 and _surprise(own) > _UNLIKELY))
    if found and is_telling and found.agrees.mean() >= 1 - _SLIPS and found.unit <= 2 * found.scale:
        return TOTAL if len(counted) == len(questions) or place > counted[-1] else ""
    answered = (~layout.cells.blank.loc[own.index, counted]).sum(axis="columns")
    wrong = answered - others.right.sum(axis=1)
    counts = (answered, wrong, len(counted) - others.right.sum(axis=1))
    is_count = (
        len(counted) > 2
        and own.max() > others.earned.max(axis=None)
        and any((own == n).all() for n in counts)
    )
    return LEFT_OUT if is_count or _ranks_a_total(layout, place) else ""


def _ranks_a_total(layout: Layout, place: int) -> bool:
    """Whether a column rises or falls with a sum that stands before it, as a grade or a rank does."""
    numbers = layout.cells.number.loc[layout.students[:SAMPLE]]
    sums = layout.columns_of(TOTAL, SUBTOTAL)
    for total in sums[sums < place][-1:]:
        pairs = numbers[[total, place]].dropna()
        for own in (pairs[place], -pairs[place]):
            ordered = own.groupby(pairs[total]).agg(["min", "max"]).to_numpy().ravel()
            if own.nunique() > 1 and (np.diff(ordered) >= 0).all() and _surprise(own) > _UNLIKELY:
                return True
    return False


def find_granted(layout: Layout) -> None:
    """Beside numbered questions, a mark that is the same for everyone says nothing about what they know."""
    questions, lines = layout.columns_of(QUESTION), layout.answering()
    numbered = numbered_columns(layout, questions)
    if 2 * len(numbered) <= len(questions) or len(lines) < _SURELY_ALIKE:
        return
    others = questions.difference(numbered).difference(list(layout.given_columns))
    numbers = layout.cells.number.loc[lines, others[(layout.row(KEY)[others] == "").to_numpy(dtype=bool)]]
    is_full = numbers.max() == layout.maxima()[numbers.columns].fillna(numbers.max())
    granted = numbers.columns[(numbers.nunique(dropna=False) == 1) & (numbers.max() > 0) & is_full]
    _count_only_in_totals(layout, granted, "marks that everyone was given")


def find_deductions(layout: Layout) -> None:
    """A column that only ever takes marks off, as for lateness, is no question."""
    questions = layout.columns_of(QUESTION)
    others = questions.difference(numbered_columns(layout, questions)).difference(list(layout.given_columns))
    numbers = layout.cells.number.loc[layout.answering(), questions]
    is_deduction = (numbers.max() <= 0) & (numbers.min() < 0) & (layout.row(KEY)[questions] == "")
    # Where wrong answers lose marks, it may be a question that nobody got right.
    if not (numbers.loc[:, ~is_deduction] < 0).any(axis=None) and not is_deduction.all():
        _count_only_in_totals(layout, others[is_deduction[others]], "marks that were taken off")


def _count_only_in_totals(layout: Layout, places: pd.Index, meaning: str) -> None:
    if len(places):
        layout.granted = layout.granted.union(places)
        layout.set_columns(places, LEFT_OUT)
        titles = listed(map(layout.title, places))
        layout.notes = [note for note in layout.notes if not note.startswith(f"Read {titles} too")]
        layout.notes.append(f"Took {titles} for {meaning}, and not for a question.")


def best_total(layout: Layout, marks: Marks) -> int | None:
    """Return the column of totals with which most students' `marks` agree, or the last of equally good ones."""
    totals = layout.columns_of(TOTAL)
    if len(totals) < 2:
        return next(iter(totals), None)
    found = {place: compare(marks, layout.cells.number[place]) for place in totals[::-1]}
    ranks = {
        place: (
            own.holds,
            own.holds and own.agrees.mean(),
            own.scale == 1,
            -(own.given - own.made).abs().mean().round(6),
        )
        for place, own in found.items()
        if own
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def follow_totals(layout: Layout, *, is_told_to: bool) -> None:
    """Take in the columns that the totals count, and drop those that they don't, unless these look like questions."""
    questions, lines = layout.columns_of(QUESTION), layout.students
    if questions.empty or layout.columns_of(TOTAL).empty:
        return
    marks = marks_of(layout, questions, lines)
    total = best_total(layout, marks)
    if total is None:
        return
    totals = layout.cells.number[total].rename(layout.title(total))
    if (found := compare(marks, totals)) is None or found.is_exact:
        return
    # The user's word to follow the totals outranks the parts that they gave before it.
    fixed = [] if is_told_to else list(layout.given_columns)
    spare = layout.columns_of("", LEFT_OUT).difference(fixed)
    mending = find_change(marks, marks_of(layout, spare, lines), totals)
    if mending is None or not set(fixed).isdisjoint(mending[0].extra):
        return
    lost, extra = ([int(place) for place in places] for places in mending[0])
    change = Change(*(tuple(map(layout.title, places)) for places in (lost, extra)))
    if is_told_to or not resembles_questions(change, map(layout.title, questions)):
        layout.given_columns = {
            place: part for place, part in layout.given_columns.items() if place not in (*lost, *extra)
        }
        layout.set_columns(lost, QUESTION)
        layout.set_columns(extra, LEFT_OUT)
        layout.notes.extend(change_notes(change, totals))
