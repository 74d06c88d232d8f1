"""A group's heat map with its key and its pages. A click opens the student."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components.shell import navigation, selection, viewing
from components.teach.briefings import explained
from components.widgets import figure
from components.widgets.paging import page_of
from ktmodels.data.lookups import among
from ktmodels.insights.teaching.answer_counts import ENOUGH, ENOUGH_ANSWERS
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.class_mastery import (
    BY_NAME,
    LOWEST_FIRST,
    ORDERS,
    concept_averages,
    latest_marks,
    order_by,
    order_students,
)
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.differences import with_reasons
from ktmodels.insights.teaching.levels import level_grid
from ktmodels.plots.classes import class_heatmap, columns_on_phone, marks_heatmap
from ktmodels.plots.mastery import legend_html, marks_legend_html
from ktmodels.services.gateway import Gateway
from ktmodels.wording import counted

STUDENTS_A_PAGE = 40
COLUMNS_A_PAGE = 120
MASTERY, LEVELS, MARKS = _VIEWS = ("Mastery", "Levels", "Marks")
_MEANINGS = {
    MASTERY: "Mastery is the share of marks to expect on a typical question of the concept.",
    LEVELS: "A level comes from the share of marks to expect on a typical question of the concept.",
    MARKS: "The marks that each student earned on each question, at their latest try.",
}


def show_class(gateway: Gateway, briefing: Briefing, *, with_choices: bool = True) -> None:
    table, unmet = _without_unmet_concepts(_without_loose_questions(briefing))
    order, concept = LOWEST_FIRST, None
    view = MASTERY if (table["evidence"] == ENOUGH).any() else MARKS
    if view == MARKS and not _has_enough_answers(briefing.work):
        st.caption(f"Mastery takes {ENOUGH_ANSWERS} answers on a concept, and nobody has that many yet.")
    with st.container(gap="xsmall"):
        if with_choices:
            view, table, order, concept = _choices(table, view)
        if view == MARKS:
            _show_marks(gateway, latest_marks(briefing.work.log), order)
        else:
            _show_mastery(
                gateway, briefing, table, order_students(table, order, concept), by_level=view == LEVELS
            )
    st.caption(f"{_MEANINGS[view]} Point at a cell for more; click it to open the student.")
    if unmet:
        st.caption(f"Not shown: {counted(unmet, 'concept')} that nobody here has answered on yet.")


def _has_enough_answers(work: Classwork) -> bool:
    """By the present tags, which the run may not know yet."""
    return bool(
        (work.answers.merge(work.tags).groupby(["student", "concept"]).size() >= ENOUGH_ANSWERS).any()
    )


def _without_loose_questions(briefing: Briefing) -> pd.DataFrame:
    """Beside real concepts, an untagged question with one answer each would only be a column of grey."""
    table = briefing.mastery
    telling = pd.concat([briefing.work.concepts, table.loc[table["evidence"] == ENOUGH, "concept"]])
    return table[among(table["concept"], telling)] if len(telling) else table


def _without_unmet_concepts(table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """And how many those are."""
    concepts, met = table["concept"].nunique(), table.loc[table["answers"] > 0, "concept"].unique()
    if len(met) in (0, concepts):
        return table, 0
    return table[table["concept"].isin(met)], concepts - len(met)


def _choices(table: pd.DataFrame, start: str) -> tuple[str, pd.DataFrame, str, str | None]:
    quiet: dict[str, Any] = {"label_visibility": "collapsed", "width": 210}
    row = st.container(horizontal=True, vertical_alignment="center")
    view = row.segmented_control("Show", _VIEWS, default=start, required=True, label_visibility="collapsed")
    with row.popover("Sort") if viewing.on_phone() else row:
        order = st.selectbox("Sort students", ORDERS, **quiet)
        if view == MARKS:
            return view, table, order, None
        concept_place, domains = st.container(width="content"), table["domain"].unique()
        if len(domains) > 1 and (
            domain := st.selectbox("Domain", domains, None, placeholder="All domains", **quiet)
        ):
            table = table[table["domain"] == domain]
        concept = concept_place.selectbox(
            "Sort on",
            table["concept"].unique(),
            None,
            placeholder="Sort on one concept",
            disabled=order == BY_NAME,
            **quiet,
        )
    return view, table, order, concept


def _show_mastery(
    gateway: Gateway, briefing: Briefing, table: pd.DataFrame, students: list[str], *, by_level: bool
) -> None:
    averages = concept_averages(table)
    rows, columns = _pages(students, len(averages), "Concepts")
    students, averages = students[rows], averages.iloc[columns]
    shown = explained(briefing, tuple(students))
    shown = shown[shown["concept"].isin(averages["concept"])]
    heatmap = class_heatmap(
        shown, averages, students, briefing.thresholds if by_level else None, narrow=viewing.on_phone()
    )
    legend = legend_html(thresholds=briefing.thresholds, by_level=by_level)
    _show(gateway, heatmap, legend, students, averages["concept"].tolist())
    with st.container(horizontal=True):
        figure.download(lambda: with_reasons(briefing, table), gateway.course, "class mastery")
        figure.download(
            lambda: level_grid(briefing.mastery, gateway.roster),
            gateway.course,
            "levels",
            "Download levels for a gradebook",
        )


def _show_marks(gateway: Gateway, marks: pd.DataFrame, order: str) -> None:
    students = order_by(marks["student"], marks.groupby("student")["marks"].mean(), order)
    questions = marks["question"].unique()
    rows, columns = _pages(students, len(questions), "Questions")
    students, questions = students[rows], questions[columns]
    _show(
        gateway,
        marks_heatmap(marks[marks["question"].isin(questions)], students, narrow=viewing.on_phone()),
        marks_legend_html(),
        students,
        [None] * len(questions),
    )
    figure.download(marks, gateway.course, "class marks")


def _pages(students: list[str], columns: int, noun: str) -> tuple[slice, slice]:
    """A phone gets the columns that fit, since scrolling sideways would take the students' names out of view."""
    across = columns_on_phone(students) if viewing.on_phone() else COLUMNS_A_PAGE
    with st.container(horizontal=True, gap="xsmall"):
        return page_of(len(students), STUDENTS_A_PAGE, "Students"), page_of(columns, across, noun)


def _show(
    gateway: Gateway, heatmap: go.Figure, legend: str, students: list[str], concepts: Sequence[str | None]
) -> None:
    # On a phone each cell has its number, and the key would take a tenth of the first screen.
    if not viewing.on_phone():
        st.html(legend)
    if (clicked := figure.show(heatmap, key="class_heatmap", clickable=True)) is not None:
        row, column = divmod(int(clicked), len(concepts))
        selection.choose("student", gateway.active_students.set_index("student")["key"][students[row]])
        st.session_state["clicked_concept"] = concepts[column]
        st.switch_page(navigation.STUDENT)
    if viewing.on_phone():
        st.html(legend)
