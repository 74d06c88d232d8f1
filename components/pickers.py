"""Choosing what a page shows. A picker that finds nothing to choose draws the next step and ends the page."""

import hashlib
from datetime import time

import pandas as pd
import streamlit as st

from components import destinations, next_steps, selection
from components.analysis import runs_offering
from components.text import plain
from ktmodels.insights.class_mastery import sorted_names
from ktmodels.insights.student_mastery import weakest_concept
from ktmodels.models.contract import TracesMastery
from ktmodels.store.courses import list_courses
from ktmodels.store.gateway import HIDDEN, NAMES, Gateway
from ktmodels.store.runs import StoredRun, published_run
from ktmodels.store.sample import install_sample_once
from ktmodels.store.workspace import Workspace

_ALL_CLASSES = "all"


@st.cache_resource(show_spinner="Opening your courses…")
def workspace() -> Workspace:
    opened = Workspace.open()
    install_sample_once(opened)
    return opened


def course_if_any() -> Gateway | None:
    courses = {course.key: course for course in list_courses(workspace())}
    if not courses:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        names = {key: course.name for key, course in courses.items()}
        course = courses[selection.pick("course", "Course", names, label_visibility="collapsed", width=280)]
        # In the URL, so that reloading the page in front of a class shows no names.
        st.session_state["hide_names"] = selection.chosen("names") == HIDDEN
        hidden = st.toggle(
            "Hide names",
            key="hide_names",
            on_change=lambda: selection.choose("names", HIDDEN if st.session_state["hide_names"] else None),
            help="For showing the screen to a class: students become numbers, in downloads too.",
        )
        if course.simulated:
            st.badge(
                "Simulated course: these are not real students", icon=":material/science:", color="violet"
            )
    if course.credit:
        st.caption(plain(course.credit))
    selection.choose("course", course.key)
    return Gateway(workspace(), course, HIDDEN if hidden else NAMES)


def course_with_answers() -> Gateway:
    gateway = course_if_any()
    if gateway is None or gateway.students.empty:
        next_steps.stop("There are no answers here yet.", destinations.DATA, "Upload answers")
    return gateway


def mastery_run(gateway: Gateway) -> StoredRun:
    """The published run, unless a researcher has picked another that gives mastery."""
    published = published_run(gateway.workspace, gateway.course)
    runs = {run.key: run for run in runs_offering(gateway, TracesMastery)}
    picked = runs.get(selection.chosen("run") or "")
    if picked and picked != published:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"Showing the run picked on the Models page ({picked.label}), not what teachers see.")
            st.button("Show what teachers see", on_click=selection.choose, args=("run", None))
        return picked
    if published is None:
        next_steps.stop_for_first_run(gateway)
    next_steps.offer_refresh(gateway, published)
    return published


def students_of_class(gateway: Gateway, *, start_with_all: bool = False) -> pd.DataFrame:
    """The rows of `gateway.students` in the chosen class."""
    students = gateway.students
    names = {_class_key(gateway, name): name for name in sorted_names(students["class"])}
    if len(names) == 1:
        return students
    labels = {key: name or "No class" for key, name in names.items()} | {_ALL_CLASSES: "All classes"}
    key = selection.pick("class", "Class", labels, _ALL_CLASSES if start_with_all else None, width=220)
    selection.choose("class", key)
    return students if key == _ALL_CLASSES else students[students["class"] == names[key]]


def student(students: pd.DataFrame) -> str:
    keys = students.set_index("student")["key"]
    names = {keys[name]: name for name in sorted_names(students["student"])}
    key = selection.pick("student", "Student", names)
    selection.choose("student", key)
    return names[key]


def concept_of(mastery: pd.DataFrame, student: str) -> str:
    """Starts on the cell that was clicked in the class heat map, else on the student's weakest concept."""
    widget, concepts = f"concept_of_{student}", mastery["concept"].tolist()
    if (clicked := st.session_state.pop("clicked_concept", None)) in concepts:
        st.session_state[widget] = clicked
    elif st.session_state.get(widget) not in concepts:
        st.session_state[widget] = weakest_concept(mastery)
    return st.selectbox("Concept", concepts, key=widget)


def moment(gateway: Gateway) -> pd.Timestamp | None:
    """The end of the chosen day. None stands for now: the time of the course's latest answer."""
    now = gateway.log.now
    if now is None:
        return None
    day = st.date_input(
        "As of",
        value=now.date(),
        key=f"as_of_{gateway.course.key}_{gateway.course.data_version}",
        persist_state="session",
        width=150,
        min_value=gateway.log.times.min().date(),
        max_value=now.date(),
        format="YYYY-MM-DD",
        help="Pick an earlier day to see how things stood at its end. Days are in UTC.",
    )
    return None if day in (None, now.date()) else pd.Timestamp.combine(day, time.max).tz_localize("UTC")


def _class_key(gateway: Gateway, name: str) -> str:
    return hashlib.sha256(f"{gateway.course.key}{name}".encode()).hexdigest()[:16]
