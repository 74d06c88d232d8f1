"""Alerts as lines: the kind, who or what, why, and how sure."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components.shell import navigation, viewing
from components.shell.text import plain
from components.widgets import figure
from components.widgets.paging import page_of
from ktmodels.data.lookups import among
from ktmodels.insights.teaching import alerts
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.certainty import FACT, SOME, STRONG
from ktmodels.plots.text import PHONE_WIDTH
from ktmodels.services.gateway import Gateway

_IN_VIEW, _IN_VIEW_ON_PHONE, _A_PAGE = 3, 1, 20
_SHORT_LIST_HEIGHT = 115
_ICONS = {
    alerts.CHECK_KEY: "key",
    alerts.RETEACH: "school",
    alerts.WRONG_ANSWER: "lightbulb",
    alerts.SLIPPING: "trending_down",
    alerts.STUCK: "block",
    alerts.HELD_BACK: "account_tree",
    alerts.INACTIVE: "event_busy",
}


def room_for_short_list() -> DeltaGenerator:
    """Of the list's usual height, so that what is drawn under it hardly moves when it comes."""
    return st.skeleton(height=_SHORT_LIST_HEIGHT)


def show_short_list(gateway: Gateway, briefing: Briefing, room: DeltaGenerator) -> None:
    """The first few, which leave the heat map its room on the first screen."""
    found, most = briefing.alerts, _IN_VIEW_ON_PHONE if viewing.on_phone() else _IN_VIEW
    with room.container(gap="xxsmall"):
        if found.empty:
            st.markdown(
                "**No alerts yet.** Who is slipping or stuck shows from the second quiz on."
                if len(briefing.work.rounds.names) == 1
                else "**No alerts.** Nothing is far enough out of the ordinary to single out."
            )
            return
        more = f" :gray[· {most} of {len(found):,}; the rest are under All alerts]" * (len(found) > most)
        st.markdown(f":small[**Needs attention**{more}]")
        show_lines(gateway, found.head(most))


def show_all(gateway: Gateway, found: pd.DataFrame) -> None:
    counts = found["kind"].value_counts()
    kinds = [kind for kind in alerts.KINDS if kind in counts]
    if len(kinds) > 1 and (
        kind := st.pills("Show only", kinds, format_func=lambda kind: f"{kind} ({counts[kind]:,})")
    ):
        found = found[found["kind"] == kind]
    show_lines(gateway, found.iloc[page_of(len(found), _A_PAGE, "Alerts")])
    st.markdown("**What the alerts mean**")
    st.caption("  \n".join(f"**{kind}**: {meaning}" for kind, meaning in alerts.MEANINGS.items()))
    st.caption(
        f"**{STRONG}** is seldom bad luck. **{SOME}** can be one bad day: ask the student before you act. "
        f"**{FACT}** is a plain count."
    )
    figure.download(found, gateway.course, "alerts")


def show_lines(gateway: Gateway, found: pd.DataFrame, *, named: bool = True) -> None:
    students, questions = gateway.active_students, gateway.syllabus.questions
    keys = students[among(students["student"], found["student"])].set_index("student")["key"]
    texts = questions[among(questions["question"], found["question"])].set_index("question")["text"]
    on_phone = viewing.on_phone()
    with st.container(gap="small" if on_phone else "xxsmall"):
        for alert in found.itertuples():
            with st.container(horizontal=True, vertical_alignment="center", wrap=on_phone, gap="xxsmall"):
                st.markdown(f":gray-badge[:material/{_ICONS[alert.kind]}: {alert.kind}]", width=120)
                reason = f"{plain(alert.reason)} :gray[*{alert.how_sure}.*]"
                if named and alert.student in keys:
                    link = {"student": keys[alert.student]}
                    st.page_link(
                        navigation.STUDENT, label=f":primary[**{plain(alert.student)}**]", query_params=link
                    )
                elif alert.question:
                    st.page_link(
                        navigation.QUESTIONS, label=f":primary[**{plain(alert.concept or 'Question')}**]"
                    )
                elif named:
                    reason = f"{'' if on_phone else '&ensp;'}**{plain(alert.student or alert.concept)}** &ensp;{reason}"
                more = [texts.get(alert.question), alert.students and f"Given by {alert.students}"]
                tip = "\n\n".join(map(plain, filter(None, more)))
                st.markdown(
                    f":small[{reason}]", width=PHONE_WIDTH if on_phone else "stretch", help=tip or None
                )
