"""Whether a study is under way, was cut short, or is of data that has changed."""

import streamlit as st

from components import job_progress
from components.attempts import when_pressed
from components.compare.form import start
from ktmodels.store import jobs, research
from ktmodels.store.gateway import Gateway
from ktmodels.store.studies import StoredStudy, latest_job, list_studies


def show(gateway: Gateway, stored: StoredStudy) -> None:
    job = latest_job(gateway.workspace, stored)
    if job and job.status == jobs.RUNNING:
        job_progress.watch(gateway, job, "Running the study", detailed=True)
        st.caption("You can close this tab: the study goes on.")
    elif changes := stored.changes_since(gateway.course):
        st.warning(
            f"The course's {' and '.join(changes)} changed after this study began. "
            "Its figures can't be ranked with those of a later one."
        )
        _start_button(gateway, stored, "Run it on the present data")
    elif not stored.finished:
        if stored not in list_studies(gateway.workspace, stored.course):
            st.rerun()  # It ended after the page had listed it.
        if job:
            job_progress.show_ending(job, "The study")
        st.caption("Runs that it finished are kept, and are not trained again.")
        _start_button(gateway, stored, "Resume")


def delete_button(gateway: Gateway, stored: StoredStudy) -> None:
    if research.may_discard(gateway, stored.author):
        with st.popover("Delete", icon=":material/delete:", key=f"delete_{stored.key}"):
            delete = when_pressed(lambda: research.discard_study(gateway, stored))
            st.button("Delete this study and its results", on_click=delete)


def _start_button(gateway: Gateway, stored: StoredStudy, label: str) -> None:
    if st.button(label, type="primary"):
        start(gateway, lambda: stored.study)
