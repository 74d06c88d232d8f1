"""The Student page's parts: the lists by level, the answers behind a figure, and the strip of relative load."""

from html import escape
from itertools import groupby
from operator import attrgetter
from typing import Any

import pandas as pd
import streamlit as st

from components.shell import viewing
from components.shell.text import plain
from components.widgets import figure, tables
from components.widgets.paging import show_first
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS, beside_marks
from ktmodels.insights.teaching.differences import DIFFERS
from ktmodels.insights.teaching.levels import MOVE_ON, PRACTISE, READY, TEACH_AGAIN, Thresholds
from ktmodels.insights.teaching.next_steps import accepted_prerequisites, list_meanings, student_lists
from ktmodels.plots.load import with_strip
from ktmodels.plots.palette import SELECTED
from ktmodels.plots.students import history_heatmap
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import Course
from ktmodels.wording import counted, out_of, percent

_IN_VIEW, _REASONS_IN_VIEW, _ACROSS = 5, 2, 2
_TRAIL_WIDTHS = {"Date": 85, "Marks": 55, "Mastery": 90}


def show_lists(gateway: Gateway, current: pd.DataFrame, thresholds: Thresholds) -> None:
    lists, meanings = student_lists(current, gateway.syllabus, thresholds), list_meanings(thresholds)
    if lists.empty:
        st.caption(f"Levels show here once there are {ENOUGH_ANSWERS} answers on a concept.")
        return
    advice, colours = thresholds.advice(), thresholds.colours()
    for place, (name, meaning) in enumerate(meanings.items()):
        if place % _ACROSS == 0:
            columns = st.columns(min(_ACROSS, len(meanings) - place), border=True, gap="xsmall")
        rows = lists[lists["list"] == name]
        lines = [_line(row) for row in rows.itertuples()]
        lines = lines[::-1] if advice.get(name) == MOVE_ON else lines
        with columns[place % _ACROSS].container(gap="xxsmall"):
            colour = colours.get(name, SELECTED)
            st.html(
                f'<div style="border-bottom: 4px solid {colour}"><b>{escape(name)}</b> · {len(rows):,}</div>'
            )
            st.caption(
                meaning
                + (
                    ", in the order to work on"
                    if advice.get(name) in (TEACH_AGAIN, PRACTISE) and len(rows) > 1
                    else ""
                )
            )
            show_first(lines or [f":small[{_why_none(gateway, name)}]"], _IN_VIEW, key=f"list_{name}")
    if (differing := lists["why"] != "").any():
        _show_reasons(lists[differing])
    figure.download(lists, gateway.course, "student levels", "Download these lists")


def _show_reasons(rows: pd.DataFrame) -> None:
    with st.container(gap="xxsmall"):
        lines = [
            f":small[{DIFFERS} **{plain(row.concept)}** ({beside_marks(row)}). {plain(row.why)}]"
            for row in rows.itertuples()
        ]
        show_first(lines, _REASONS_IN_VIEW, key="reasons")


def _line(row: Any) -> str:
    figures = "" if pd.isna(row.mastery) else beside_marks(row) + DIFFERS * bool(row.why)
    return f"{plain(row.concept)} :small[:gray[{', '.join(filter(None, [figures, plain(row.note)]))}]]"


def _why_none(gateway: Gateway, name: str) -> str:
    if name == READY and accepted_prerequisites(gateway.syllabus).empty:
        return "To see this, say on the Graph page which concepts come before which."
    return "None."


def show_trail(behind: pd.DataFrame, course: Course) -> None:
    """From `answers_behind`."""
    st.caption("The latest first, with mastery before and after. A whole quiz is one step.")
    # Long questions would squeeze the figures.
    widths = {name: st.column_config.Column(width=width) for name, width in _TRAIL_WIDTHS.items()}
    tables.show(trail_rows(behind).dropna(axis="columns", how="all"), widths)
    figure.download(behind, course, "answers behind the number")


def trail_rows(behind: pd.DataFrame) -> pd.DataFrame:
    """A row for each sitting. Under that of a quiz come its answers."""
    rows: list[tuple[str | None, ...]] = []
    for _, sitting in groupby(
        behind.sort_values("sitting", ascending=False, kind="stable").itertuples(), attrgetter("sitting")
    ):
        answers = list(sitting)
        first = answers[0]
        day = None if pd.isna(first.time) else f"{first.time:%Y-%m-%d}"
        step = ("" if pd.isna(first.before) else f"{percent(first.before)} → ") + percent(first.after)
        marks = out_of(sum(answer.marks for answer in answers), sum(answer.out_of for answer in answers))
        if len(answers) == 1 and not first.quiz:
            rows.append((day, marks, step, first.text or first.question))
            continue
        rows.append((day, marks, step, first.quiz or counted(len(answers), "answer") + " together"))
        rows += [
            (None, out_of(answer.marks, answer.out_of), "", f"↳ {answer.text or answer.question}")
            for answer in answers
        ]
    return pd.DataFrame(rows, columns=["Date", "Marks", "Mastery", "Quiz or question"])


def show_history(cells: pd.DataFrame, gateway: Gateway, student: str) -> None:
    """From `mastery_over_time`, above the load. The two are one figure, so that their columns line up."""
    heatmap = history_heatmap(cells, narrow=viewing.on_phone())
    load = gateway.load.table([student])
    load = load[load["step"].between(*heatmap.layout.xaxis.range)]
    figure.show(
        with_strip(heatmap, load), key="history", wide=lambda: with_strip(history_heatmap(cells), load)
    )
    st.caption(
        "Relative load compares each answer with the others in this course: how hard its question is, how "
        "often the student had lately switched between domains (subjects), and whether it spans several. "
        "A tall bar does not mean that the student was overloaded."
    )
    figure.download(load, gateway.course, "relative load", "Download the load")
