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
from ktmodels.store.gateway import Gateway
from ktmodels.store.runs import StoredRun
from ktmodels.wording import counted

# A deletion clears these caches with all of Streamlit's.
kept = st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Classwork: lambda work: work.key.hex})


def briefing_of(
    gateway: Gateway, run: StoredRun, students: pd.DataFrame, at: pd.Timestamp | None = None
) -> Briefing:
    """For the classes of these rows of `gateway.students`. Ends the page if they had no answers by `at`."""
    work = classwork_of(gateway, students, at)
    return _briefing(work, run.key, level_setting.saved(gateway), at or gateway.log.now, gateway, run)


def classwork_of(gateway: Gateway, students: pd.DataFrame, at: pd.Timestamp | None) -> Classwork:
    course = gateway.course
    classes = tuple(sorted(students["class"].unique()))
    work = _classwork((course.key, course.revision, gateway.naming), classes, at, gateway)
    if work.answers.empty:
        st.info("This class had given no answers by that day. Pick a later one.")
        st.stop()
    return work


def offer_tagging(gateway: Gateway) -> None:
    if untagged := untagged_questions(gateway.log):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"{counted(untagged, 'question')} still to tag with a concept, to count toward mastery.")
            if st.button("Tag the questions", type="primary"):
                st.session_state["came_to_tag"] = True
                st.switch_page(destinations.DATA)


@kept
def _classwork(
    state: tuple, classes: tuple[str, ...], at: pd.Timestamp | None, _gateway: Gateway
) -> Classwork:
    log = with_uploads_as_quizzes(_gateway.log, _gateway.upload_numbers)
    members = _gateway.roster[_gateway.roster["class"].isin(classes)]
    return Classwork.of(log if at is None else log.until(at), members.set_index("student")["class"])


@kept
def _briefing(
    work: Classwork,
    run_key: str,
    thresholds: Thresholds,
    at: pd.Timestamp | None,
    _gateway: Gateway,
    _run: StoredRun,
) -> Briefing:
    return Briefing(work, _gateway.model(_run, TracesMastery), thresholds, at)
