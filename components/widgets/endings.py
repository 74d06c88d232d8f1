"""How jobs ended. Whichever page is open says so, and a failure stays at its foot until it is dismissed."""

from functools import partial

import streamlit as st

from components.shell import selection
from components.shell.text import plain, show_error
from components.widgets.editing import confirm, when_pressed
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import (
    CANCELLED,
    DONE,
    FAILED,
    INTERRUPTED,
    PLAN,
    PROPOSE,
    RUNNING,
    STUDY,
    TRAIN,
    Job,
)

_MOST_AT_THE_FOOT = 2
_UNDER_WAY, _NOTICES, _TOLD, _AWAITED = "jobs_under_way", "job_notices", "jobs_told", "awaited_trainings"


def report(gateway: Gateway) -> None:
    """Once for each drawing of a page."""
    gateway.jobs.waiting()  # It moves the queue on, if the job before has died.
    jobs = gateway.jobs.to_report()
    under_way, told = (st.session_state.setdefault(name, set()) for name in (_UNDER_WAY, _TOLD))
    for job in jobs:
        if job.status == RUNNING:
            under_way.add(job.key)
        elif job.key in under_way:
            under_way.remove(job.key)
            if job.status == DONE and _was_asked_for(job):
                confirm(f"{job.title} has finished.")
    # Work that starts by itself is also cancelled by itself, when newer data overtakes it.
    cut_short = [
        job
        for job in jobs
        if job.key not in told
        and (job.status in (FAILED, INTERRUPTED) or (job.status == CANCELLED and _was_asked_for(job)))
    ]
    st.session_state[_NOTICES] = notices = {
        job.key: st.bottom.empty() for job in cut_short[:_MOST_AT_THE_FOOT]
    }
    for job in cut_short[:_MOST_AT_THE_FOOT]:
        with notices[job.key].container(horizontal=True, vertical_alignment="center"):
            _say(job, job.title)
            st.button(
                "Dismiss", f"dismiss_{job.key}", on_click=when_pressed(partial(gateway.jobs.dismiss, job))
            )


def show(job: Job, title: str) -> None:
    """Say in place why a job that did not finish came to an end. The foot of the page then need not."""
    if job.status not in (RUNNING, DONE):
        st.session_state.setdefault(_TOLD, set()).add(job.key)
        if notice := st.session_state.get(_NOTICES, {}).pop(job.key, None):
            notice.empty()
    _say(job, title)


def await_run(job: Job, choice: str) -> None:
    """The run that this training `job` makes is to become the selection with the name `choice`."""
    st.session_state.setdefault(_AWAITED, {})[choice] = job.key


def move_to_awaited_run(gateway: Gateway, choice: str) -> bool:
    """Call it before the picker of this `choice`. Returns whether the run has just arrived."""
    awaited = st.session_state.get(_AWAITED, {})
    for job in gateway.jobs.all(TRAIN) if choice in awaited else ():
        if job.key == awaited[choice] and job.status == DONE:
            del awaited[choice]
            selection.choose(choice, job.outcome)
            return True
    return False


def _was_asked_for(job: Job) -> bool:
    return job.kind in (TRAIN, STUDY, PROPOSE, PLAN) and not job.is_refresh


def _say(job: Job, title: str) -> None:
    if job.status == FAILED:
        show_error(f"{title} failed. {job.outcome}")
    elif job.status == INTERRUPTED:
        st.warning(
            f"{plain(title)} was interrupted before it finished. Nothing stored was harmed; start it again."
        )
    elif job.status == CANCELLED:
        st.info(f"{plain(title)} was cancelled.")
