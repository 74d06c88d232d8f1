"""Research pages: choosing a run that offers something, and waiting for its stored analysis."""

from collections.abc import Callable, Iterable

import pandas as pd
import streamlit as st

from components.shell import bar, selection
from components.widgets import progress, subject
from ktmodels.access.roles import Right
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import DONE, RUNNING, TRAIN, StoredRun


def pick_run(
    gateway: Gateway, ability: type, *, model: str, choice: str = selection.RESEARCH_RUN
) -> StoredRun | None:
    """A select box of the runs that offer this. Without one, a button that trains `model`."""
    gateway.require(Right.RESEARCH)
    runs = {run.key: run for run in gateway.runs.all(ability)}
    if not runs:
        offer_training(gateway, model)
        return None
    # Someone else's new run must not take the place of the one on show, unless that one is out of date.
    shown = runs.get(st.session_state.get(f"pick_{choice}", ""))
    stays = shown.key if shown and not shown.changes_since(gateway.course) else None
    from_models = selection.chosen("run") if selection.chosen("run") in runs else None
    labels = {key: run.label for key, run in runs.items()}
    # A second run belongs to one section of its page.
    with bar.row() if choice == selection.RESEARCH_RUN else st.container():
        run = runs[selection.pick(choice, "Run", labels, from_models or stays)]
    subject.note_run(run)
    warn_if_behind(gateway, run)
    return run


def warn_if_behind(gateway: Gateway, run: StoredRun) -> None:
    if changes := run.changes_since(gateway.course):
        st.warning(f"The course's {' and '.join(changes)} changed after this run was trained.")
        offer_training(gateway, run.report.model, label="Train it again", **run.report.settings)


def offer_training(gateway: Gateway, model: str, *, label: str = "", **settings: object) -> None:
    """A button that trains the model with these settings, or the progress of that training."""
    gateway.require(Right.RESEARCH)
    trainings = gateway.jobs.all(TRAIN)
    latest = next((job for job in trainings if job.trains(model, settings)), None)
    if latest and latest.status == RUNNING:
        progress.watch(gateway, latest, f"Training {model}", key=f"offer_{label}")
        return
    if latest:
        progress.show_ending(latest, f"Training {model}")
    if not label:
        st.info(f"This needs a run of {model}, and the course has none yet.")
    if st.button(label or f"Train {model}", type="primary", key=f"train_{model}_{label}"):
        gateway.runs.train(model, settings)
        st.rerun()


def results(
    gateway: Gateway,
    run: StoredRun,
    analysis: str,
    title: str,
    students: Iterable[str] | None = None,
    *,
    is_current: Callable[[dict[str, pd.DataFrame]], bool] = bool,
) -> dict[str, pd.DataFrame]:
    """As `Gateway.results`. While they are missing or not current, its job is started and its progress is shown."""
    # The job is read first: one that ends in between then has its tables found.
    job = gateway.runs.analysis_job(run, analysis)
    if is_current(tables := gateway.results(run, analysis, students)):
        return tables
    if job and job.status not in (RUNNING, DONE):
        progress.show_ending(job, title)
        if not st.button("Try again", key=f"retry_{analysis}_{run.key}"):
            return {}
    if job is None or job.status != RUNNING:
        job = gateway.runs.analyse(run, analysis)
    progress.watch(gateway, job, title)
    return {}
