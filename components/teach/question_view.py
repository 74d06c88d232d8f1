"""The Questions page's verdicts on each question, and its learning curves."""

import textwrap
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from components.shell import viewing
from components.shell.text import plain
from components.teach.mark_changes import offer_likely_key
from components.widgets import figure
from components.widgets.paging import page_of
from ktmodels.caches import cached
from ktmodels.data.log import split_tags
from ktmodels.insights.teaching import learning_curves, questions
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.choices import question_labels
from ktmodels.insights.teaching.class_mastery import sorted_names
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.plots.questions import curve_panels, question_intervals
from ktmodels.services.gateway import Gateway
from ktmodels.services.teaching import GROUPS_CACHED
from ktmodels.services.values import Course
from ktmodels.wording import points

_QUESTIONS_A_PAGE, _CURVES_A_PAGE, _MOST_WARNINGS = 20, 9, 4


def show_questions(gateway: Gateway, work: Classwork) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        table = narrowed(question_table(work))
        shown = table.iloc[page_of(len(table), _QUESTIONS_A_PAGE, "Questions")]
    doubtful = table[table["verdict"] == questions.CHECK_KEY].head(_MOST_WARNINGS)
    # One leaves the figure its room on the first screen, where the others are its first rows.
    _warn_of_keys(gateway, doubtful.iloc[:1])
    draw = partial(question_intervals, shown)
    figure.show(draw(narrow=viewing.on_phone()), key="questions", wide=draw)
    _warn_of_keys(gateway, doubtful.iloc[1:])
    if sentence := questions.keys_sentence(table):
        st.caption(plain(sentence))
    st.caption(
        "Each dot is an estimate from students' first tries, and its line the likely range. Questions to "
        "look at come first, as diamonds."
    )
    verdicts = shown["verdict"].unique()
    st.markdown("  \n".join(f":small[**{verdict}.** {questions.GUIDANCE[verdict]}]" for verdict in verdicts))
    figure.download(table.drop(columns="label"), gateway.course, "questions")


def _warn_of_keys(gateway: Gateway, doubtful: pd.DataFrame) -> None:
    for row in doubtful.itertuples():
        st.warning(
            f"**Check the key: {plain(textwrap.shorten(row.label, 120, placeholder='…'))}**  \n"
            f"{plain(row.guidance)} *{row.how_sure}.*",
            icon=":material/key:",
        )
        offer_likely_key(gateway, row)


def show_curves(course: Course, briefing: Briefing) -> None:
    curves = _curves(briefing)
    if curves.verdicts.empty:
        st.info("A learning curve belongs to a concept. Tag the questions, and the curves appear here.")
        return
    st.caption(
        "The share of marks that students earned on their first, second, third… answer on each concept. "
        "The grey band is the likely range. Concepts to look at come first."
    )
    shown = curves.verdicts.iloc[page_of(len(curves.verdicts), _CURVES_A_PAGE, "Concepts")]
    draw = partial(curve_panels, curves.points, shown)
    figure.show(draw(narrow=viewing.on_phone()), key="curves", wide=draw)
    lines = [
        f":small[**{plain(row.concept)}** &ensp;{plain(row.guidance)}"
        + ("" if pd.isna(row.change) else f" :gray[First to last: {points(row.change, row.low, row.high)}.]")
        + "]"
        for row in shown.itertuples()
    ]
    st.markdown("  \n".join(lines))
    with st.container(horizontal=True):
        figure.download(curves.points, course, "learning curves", "Download the curves")
        figure.download(curves.verdicts, course, "learning curve verdicts", "Download the verdicts")


def narrowed(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a question table for the quiz and the concept that the viewer picks."""
    looks: dict[str, Any] = {
        "index": None,
        "label_visibility": "collapsed",
        "width": 160 if viewing.on_phone() else 240,
    }
    with st.container(horizontal=True, width="content"):
        quizzes = table.loc[table["quiz"] != "", "quiz"]
        if quizzes.nunique() > 1 and (
            quiz := st.selectbox("Quiz", sorted_names(quizzes), placeholder="All quizzes", **looks)
        ):
            table = table[table["quiz"] == quiz]
        tags = split_tags(table)
        if len(tags) and (
            concept := st.selectbox(
                "Concept", sorted_names(tags["concept"]), placeholder="All concepts", **looks
            )
        ):
            table = table[table["question"].isin(tags.loc[tags["concept"] == concept, "question"])]
    return table


@cached(GROUPS_CACHED)
def question_table(work: Classwork) -> pd.DataFrame:
    return questions.question_table(work.choices).assign(label=question_labels)


@cached(GROUPS_CACHED)
def _curves(briefing: Briefing) -> learning_curves.Curves:
    return learning_curves.learning_curves(briefing.work.log, briefing.thresholds, briefing.trends)
