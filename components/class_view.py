"""A group's heat map with its key and pages. A click opens the student."""

import math

import pandas as pd
import streamlit as st

from components import destinations, figure, selection
from components.class_heatmap import class_heatmap
from components.mastery_marks import legend_html
from ktmodels.insights.class_mastery import concept_averages
from ktmodels.insights.evidence import ENOUGH, ENOUGH_ANSWERS
from ktmodels.store.gateway import Gateway

STUDENTS_A_PAGE = 40
CONCEPTS_A_PAGE = 120


def show_class(gateway: Gateway, table: pd.DataFrame, students: list[str]) -> None:
    if not (table["evidence"] == ENOUGH).any():
        st.info(
            f"No student has {ENOUGH_ANSWERS} answers on any of these concepts yet, which is too few to say. "
            "If your questions have no concepts, tag them on the Data page."
        )
    averages = concept_averages(table)
    st.html(legend_html())
    students = students[_page_of(len(students), STUDENTS_A_PAGE, "Students")]
    averages = averages.iloc[_page_of(len(averages), CONCEPTS_A_PAGE, "Concepts")]
    shown = table[table["concept"].isin(averages["concept"])]
    clicked = figure.show(class_heatmap(shown, averages, students), key="class_heatmap", clickable=True)
    if clicked is not None:
        row, column = clicked
        selection.choose("student", gateway.students.set_index("student")["key"][students[row]])
        st.session_state["clicked_concept"] = averages["concept"].iloc[column]
        st.switch_page(destinations.STUDENT)
    figure.download(table, gateway.course, "class mastery")


def _page_of(count: int, size: int, noun: str) -> slice:
    if count <= size:
        return slice(count)
    with st.container(horizontal=True, vertical_alignment="center"):
        page = st.pagination(math.ceil(count / size), key=f"page_{noun}_{count}")
        start = (page - 1) * size
        st.caption(f"{noun} {start + 1:,} to {min(start + size, count):,} of {count:,}")
    return slice(start, start + size)
