"""What students chose or typed for each question, with what a teacher can do about it."""

import textwrap
from typing import Any

import pandas as pd
import streamlit as st

from components.shell.text import plain
from components.teach import mark_changes, misconceptions
from components.teach.question_view import narrowed, question_table
from components.widgets import figure
from components.widgets.paging import page_of
from ktmodels.caches import cached
from ktmodels.insights.teaching import questions, wrong_answers
from ktmodels.insights.teaching.certainty import SOME, STRONG
from ktmodels.insights.teaching.choices import commonest
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.plots.questions import option_bars
from ktmodels.services.gateway import Gateway
from ktmodels.services.teaching import GROUPS_CACHED
from ktmodels.wording import listed, quoted

_A_PAGE, _MOST_OPTIONS, _MOST_NAMES = 5, 6, 40


def show_options(gateway: Gateway, work: Classwork) -> None:
    options, popular = work.choices.options, _popular(work)
    with st.container(horizontal=True, vertical_alignment="center"):
        every = narrowed(question_table(work))
        table = every[every["question"].isin(options["question"])]
        # Doubtful keys first, and then popular wrong answers in their own order.
        place = pd.Series(pd.Index(popular["question"].unique()).get_indexer(table["question"]), table.index)
        place = place.mask(place < 0, len(popular)).mask(table["verdict"] == questions.CHECK_KEY, -1)
        shown = table.loc[place.sort_values(kind="stable").index].iloc[
            page_of(len(table), _A_PAGE, "Questions")
        ]
    for question in shown.itertuples():
        own = options[options["question"] == question.question]
        with st.container(border=True, gap="xsmall"):
            _show_question(gateway, work, question, own, popular[popular["question"] == question.question])
    if len(table) < len(every):
        st.caption(f"For {len(every) - len(table):,} more, only the marks are known: see **Each question**.")
    if sentence := questions.keys_sentence(every):
        st.caption(plain(sentence))
    st.caption("These are first tries. The stronger half are those who did better on the other questions.")
    with st.container(horizontal=True):
        figure.download(options[options["question"].isin(table["question"])], gateway.course, "options")
        tries = work.choices.tries[["question", "option", "student"]]
        figure.download(
            lambda: tries[tries["question"].isin(table["question"])],
            gateway.course,
            "who gave what",
            "Download who gave what",
        )


def _show_question(
    gateway: Gateway, work: Classwork, question: Any, options: pd.DataFrame, popular: pd.DataFrame
) -> None:
    st.markdown(f"**{plain(textwrap.shorten(question.label, 400, placeholder='…'))}**")
    left, right = st.columns(2)
    with left:
        figure.show(
            option_bars(commonest(options, _MOST_OPTIONS), question.label), key=f"options_{question.Index}"
        )
    with right.container(gap="xsmall"):
        if question.verdict == questions.CHECK_KEY:
            st.warning(
                f"**Check the key.** {plain(question.guidance)} *{question.how_sure}.*", icon=":material/key:"
            )
            mark_changes.offer_likely_key(gateway, question)
        for row in popular[popular["option"] != question.likely_key].itertuples():
            st.info(
                f"**Popular wrong answer.** {plain(wrong_answers.popular_sentence(work, row))} "
                f"*{STRONG if row.strong else SOME}.*  \n:small[{plain(listed(row.chose, _MOST_NAMES))}]",
                icon=":material/lightbulb:",
            )
        for row in options[
            (options["misconception"] != "") & ~options["option"].isin(popular["option"])
        ].itertuples():
            st.caption(plain(f"{quoted(row.wording)} shows {quoted(row.misconception)}."))
        if options["varies"].any():
            st.caption(
                "The same answer was marked right for some and wrong for others. If students had different "
                "versions of this question, these shares say little."
            )
        with st.container(horizontal=True, gap="xsmall"):
            _offer_names(work, question.question, options)
            misconceptions.offer_naming(gateway, work, question.question, options)
            mark_changes.offer_any_key(gateway, question.question, options)


def _offer_names(work: Classwork, question: str, options: pd.DataFrame) -> None:
    popover = st.popover("Who gave what", icon=":material/group:", key=f"who_{question}", on_change="rerun")
    if popover.open:
        gave = wrong_answers.who_gave(work.choices, [question])
        lines = [
            f"**{'✓ ' * row.correct}{plain(quoted(row.wording))}** &ensp;"
            f":small[{plain(listed(gave[question, row.option], _MOST_NAMES))}]"
            for row in options[options["students"] > 0].head(_MOST_NAMES).itertuples()
        ]
        popover.markdown("  \n".join(lines), width=600)


@cached(GROUPS_CACHED)
def _popular(work: Classwork) -> pd.DataFrame:
    return wrong_answers.popular_wrong_answers(work)
