"""A job's progress, kept live."""

from contextlib import suppress

import streamlit as st

from components import run_figures
from components.attempts import when_pressed
from components.figure import show
from components.text import plain, show_error
from ktmodels.errors import UserError
from ktmodels.store import jobs
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.research import may_discard
from ktmodels.wording import duration

_TO_CANCEL = {jobs.PROPOSE: Right.CURATE, jobs.PLAN: Right.STUDENTS}


@st.fragment(run_every=1)
def watch(gateway: Gateway, job: jobs.Job, title: str, *, detailed: bool = False, key: str = "") -> None:
    """Redraws the whole page when the job ends. `detailed` adds what it is doing, and its learning curves."""
    running = {}
    # A fragment runs outside the page's handling of errors. The whole page then shows this one.
    with suppress(UserError):
        listed = jobs.list_jobs(gateway.permit(Right.GRAPH)[0], job.course, job.kind)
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
        right = Right.MANAGE if job.is_refresh else _TO_CANCEL.get(job.kind, Right.RESEARCH)
        is_chosen = job.kind in (jobs.TRAIN, jobs.STUDY) and not job.is_refresh
        if may_discard(gateway, job.author) if is_chosen else gateway.may(right):
            cancel = when_pressed(lambda: jobs.cancel_job(gateway.permit(right)[0], job))
            st.button("Cancel", key=f"cancel_{job.key}_{key}", on_click=cancel)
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
