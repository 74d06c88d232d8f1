"""Planning for every student of the class, as a job, and the assignments that come of it."""

import pandas as pd
import streamlit as st

from components import figure, job_progress
from components.text import plain
from ktmodels.insights.class_mastery import sorted_names
from ktmodels.planning.path import BLOCKED, MET, NO_QUESTIONS, REACHED, UNFINISHED
from ktmodels.planning.request import Request
from ktmodels.store import jobs
from ktmodels.store.access import Right
from ktmodels.store.planning import CoursePlanner
from ktmodels.wording import counted, listed

_TITLE = "Planning for the class"
_OUTLOOKS = {
    MET: "Already secure",
    REACHED: "Should reach the goal",
    UNFINISHED: "Needs more steps",
    BLOCKED: "Can't reach it: see the note",
    NO_QUESTIONS: "The goal has no questions",
}


def show_class_plan(planning: CoursePlanner, students: pd.DataFrame, request: Request) -> None:
    """`students` are rows of `Gateway.students`."""
    gateway = planning.gateway
    workspace, course = gateway.workspace, gateway.course.key
    goal = plain(listed(request.goals, most=5)) if request.goals else "their own weakest concepts"
    st.caption(
        f"Each student gets a path of up to {counted(request.steps, 'step')} toward {goal}, "
        "with the questions pinned and excluded above."
    )
    arguments = planning.job_arguments(students["key"].tolist(), request)
    # The job is read first: one that ends in between then has its tables found.
    same = (
        job
        for job in jobs.list_jobs(workspace, course, jobs.PLAN)
        if job.arguments["name"] == arguments["name"]
    )
    job = next(same, None)
    if tables := gateway.results(planning.run, arguments["name"]):
        _show_assignments(planning, {name: _by_name(table) for name, table in tables.items()})
    elif job and job.status == jobs.RUNNING:
        job_progress.watch(gateway, job, _TITLE)
    else:
        if job:
            job_progress.show_ending(job, _TITLE)
        if st.button(f"Plan for {counted(len(students), 'student')}", type="primary"):
            jobs.start_job(*gateway.permit(Right.STUDENTS), jobs.PLAN, **arguments)
            st.rerun()


def _show_assignments(planning: CoursePlanner, tables: dict[str, pd.DataFrame]) -> None:
    course, summary = planning.gateway.course, tables["students"]
    with st.container(horizontal=True):
        figure.download(tables["steps"], course, "assignments", "Download the assignments")
        figure.download(summary, course, "class paths")
    titles = {"student": "Student", "goals": "Goal", "steps": "Steps", "ending": "Outlook", "notes": "Note"}
    st.dataframe(
        summary.assign(ending=summary["ending"].map(_OUTLOOKS)), hide_index=True, column_config=titles
    )


def _by_name(table: pd.DataFrame) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(sorted_names(table["student"]))}
    return table.sort_values("student", key=lambda names: names.map(places), kind="stable")
