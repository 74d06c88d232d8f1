"""A job's live progress, and the next step that a page offers when it has nothing to show yet or is behind."""

from contextlib import suppress
from typing import NoReturn

import streamlit as st

from components.shell import navigation, viewing
from components.shell.text import plain
from components.widgets import endings
from components.widgets.editing import when_pressed
from components.widgets.figure import show
from ktmodels.access.roles import Right
from ktmodels.errors import UserError
from ktmodels.plots import runs
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import RUNNING, TRAIN, Job, StoredRun
from ktmodels.wording import duration

WORKING = "Working out mastery"


@st.fragment(run_every=1)
def watch(gateway: Gateway, job: Job, title: str, *, detailed: bool = False, key: str = "") -> None:
    """Redraws the whole page when the job ends. `detailed` adds what it is doing, and its learning curves."""
    running = {}
    # A fragment runs outside the page's handling of errors. The whole page then shows this one.
    with suppress(UserError):
        listed = gateway.jobs.all(job.kind)
        running = {other.key: other for other in listed if other.status == RUNNING}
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
        if gateway.may_cancel(job):
            cancel = when_pressed(lambda: gateway.jobs.cancel(job))
            st.button("Cancel", key=f"cancel_{job.key}_{key}", on_click=cancel)
    if detailed and job.curve:
        show(runs.learning_curves(job.curve), key=f"curve_{job.key}", files=False)


def show_ending(job: Job, title: str) -> None:
    """Say why a job that did not finish came to an end."""
    endings.show(job, title)


def stop_for_upload(message: str, action: str) -> NoReturn:
    st.info(message)
    if viewing.viewer().could(Right.MANAGE) and st.button(action, type="primary"):
        st.switch_page(navigation.DATA)
    st.stop()


def stop_for_first_run(gateway: Gateway) -> NoReturn:
    latest = latest_refresh(gateway)
    if latest and latest.status == RUNNING:
        st.info("Mastery is being worked out from the answers. It will appear here by itself.")
        watch(gateway, latest, WORKING)
    else:
        if latest:
            show_ending(latest, WORKING)
        st.info("The answers are in. One step is left: working out mastery from them.")
        _refresh_button(gateway, "Work out mastery")
    st.stop()


def offer_refresh(gateway: Gateway, run: StoredRun) -> None:
    chosen = gateway.course.published_run
    if chosen not in (None, run.key) and chosen in [each.key for each in gateway.runs.damaged()]:
        st.warning(
            "The run that was published is damaged, so this is the default run's mastery, which is not being "
            "updated. An owner can delete the damaged run on the Models page."
        )
        return
    if not gateway.course.published_run and gateway.runs.damage(run):
        changed = "The file that holds this mastery is damaged. Your answers are safe, so it can be worked out again."
    elif changes := run.changes_since(gateway.course):
        changed = f"The course's {' and '.join(changes)} changed after mastery was last worked out."
    elif run.is_old and not gateway.course.published_run:
        changed = (
            "An earlier release worked out this mastery, so it does not yet follow changes in the class."
        )
    else:
        return
    latest = latest_refresh(gateway)
    if gateway.course.published_run:
        st.warning(f"{changed} Teachers stay on the run that was published on the Models page.")
    elif latest and latest.status == RUNNING:
        watch(gateway, latest, "Updating mastery")
    else:
        if latest and latest.started > run.created:
            show_ending(latest, "Updating mastery")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(changed)
            _refresh_button(gateway, "Update mastery")


def latest_refresh(gateway: Gateway) -> Job | None:
    trainings = gateway.jobs.all(TRAIN)
    return next((job for job in trainings if job.is_refresh), None)


def _refresh_button(gateway: Gateway, label: str) -> None:
    if st.button(label, type="primary"):
        gateway.runs.refresh()
        st.rerun()
