"""A group's briefing, kept between clicks and pages."""

import pandas as pd
import streamlit as st

from components import destinations, level_setting
from ktmodels.insights.overview import untagged_questions
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.insights.teaching.rounds import with_uploads_as_quizzes
from ktmodels.models.contract import TracesMastery
from ktmodels.store.access import Right
from ktmodels.store.caches import kept
from ktmodels.store.gateway import Gateway
from ktmodels.store.groups import course_groups
from ktmodels.store.runs import StoredRun
from ktmodels.wording import counted

GROUPS_KEPT = 32


def briefing_of(
    gateway: Gateway, run: StoredRun, students: pd.DataFrame, at: pd.Timestamp | None = None
) -> Briefing:
    """For the groups of these rows of `Groups.students`. Ends the page if they had no answers by `at`."""
    work, tracer = classwork_of(gateway, students, at), gateway.model(run, TracesMastery)
    return _briefing(work, tracer, level_setting.saved(gateway), at or gateway.now)


def classwork_of(gateway: Gateway, students: pd.DataFrame, at: pd.Timestamp | None) -> Classwork:
    work = _classwork(gateway, frozenset(students["group"].unique()), at)
    if work.answers.empty:
        st.info("This class had given no answers by that day. Pick a later one.")
        st.stop()
    return work


def offer_tagging(gateway: Gateway) -> None:
    if untagged := untagged_questions(gateway.syllabus):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"{counted(untagged, 'question')} still to tag with a concept, to count toward mastery.")
            if gateway.may(Right.MANAGE) and st.button("Tag the questions", type="primary"):
                st.session_state["came_to_tag"] = True
                st.switch_page(destinations.DATA)


@kept(GROUPS_KEPT)
def _classwork(gateway: Gateway, groups: frozenset[str], at: pd.Timestamp | None) -> Classwork:
    roster = course_groups(gateway).roster
    members = roster[roster["group"].isin(groups)]
    log = gateway.log_for(members["student"])
    log = with_uploads_as_quizzes(log, gateway.upload_numbers(log))
    return Classwork.of(log if at is None else log.until(at), members.set_index("student")["class"])


@kept(GROUPS_KEPT)
def _briefing(
    work: Classwork, tracer: TracesMastery, thresholds: Thresholds, at: pd.Timestamp | None
) -> Briefing:
    return Briefing(work, tracer, thresholds, at)
