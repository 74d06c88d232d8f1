"""A job's progress, kept live."""

import streamlit as st

from components import run_figures
from components.figure import show
from components.text import plain, show_error
from ktmodels.store import jobs
from ktmodels.store.workspace import Workspace
from ktmodels.wording import duration


@st.fragment(run_every=1)
def watch(workspace: Workspace, job: jobs.Job, title: str, *, detailed: bool = False, key: str = "") -> None:
    """Redraws the whole page when the job ends. `detailed` adds what it is doing, and its learning curves."""
    listed = jobs.list_jobs(workspace, job.course, job.kind)
    running = {other.key: other for other in listed if other.status == jobs.RUNNING}
    if job.key not in running:
        st.rerun()
    job = running[job.key]
    left = job.seconds_left
    parts = [
        title,
        *([plain(job.activity)] if detailed else []),
        "estimating the time left" if left is None else f"about {duration(left)} left",
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(job.done, 1.0), " · ".join(parts))
        st.button("Cancel", key=f"cancel_{job.key}_{key}", on_click=jobs.cancel_job, args=(workspace, job))
    if detailed and job.curve:
        show(run_figures.learning_curves(job.curve), key=f"curve_{job.key}")


def show_ending(job: jobs.Job, title: str) -> None:
    """Say why a job that did not finish came to an end."""
    if job.status == jobs.FAILED:
        show_error(f"{title} failed. {job.outcome}")
    elif job.status == jobs.INTERRUPTED:
        st.warning(f"{title} was interrupted before it finished. Nothing stored was harmed; start it again.")
    elif job.status == jobs.CANCELLED:
        st.info(f"{title} was cancelled.")
