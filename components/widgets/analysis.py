"""Research pages: choosing a run that offers something, and waiting for its stored analysis."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import pandas as pd
import streamlit as st

from components.shell import bar, selection
from components.shell.text import plain
from components.widgets import endings, progress, subject
from components.widgets.editing import when_pressed
from ktmodels.access.roles import Right
from ktmodels.errors import UserError
from ktmodels.insights.research.runs import device_note
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import DONE, RUNNING, TRAIN, Job, StoredRun


def pick_run(
    gateway: Gateway, ability: type, *, model: str, choice: str = selection.RESEARCH_RUN
) -> StoredRun | None:
    """A select box of the runs that offer this. Without one, a button that trains `model`."""
    gateway.require(Right.RESEARCH)
    endings.move_to_awaited_run(gateway, choice)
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
    warn_if_behind(gateway, run, choice)
    return run


def warn_if_behind(gateway: Gateway, run: StoredRun, choice: str) -> None:
    """`choice` names the selection that moves to the new run."""
    if changes := run.changes_since(gateway.course):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"The course's {' and '.join(changes)} changed after this run was trained.")
            offer_training_again(gateway, run, choice)


def offer_training_again(gateway: Gateway, run: StoredRun, choice: str) -> None:
    """A button that repeats the `run`'s training, or the progress of that. The `choice` then moves to the new run."""
    latest, title = gateway.runs.training_again(run), f"Training {run.report.model}"
    if latest and latest.status == RUNNING:
        endings.await_run(latest, choice)
        progress.watch(gateway, latest, title, key=f"again_{choice}")
        return
    current = [
        each.key
        for each in gateway.runs.all()
        if not (each.changes_since(gateway.course) or each.code_warning)
    ]
    if latest and latest.outcome in current:
        st.button(
            "Show the newer run", f"newer_{choice}", on_click=selection.choose, args=(choice, latest.outcome)
        )
        return

    def train() -> None:
        # A colleague may have pressed it first.
        job = gateway.runs.training_again(run)
        endings.await_run(job if job and job.status == RUNNING else gateway.runs.train_again(run), choice)

    about = "With the same seed, settings and device. This run stays."
    st.button("Train it again", f"again_{choice}", about, when_pressed(train), type="primary")


def offer_training(gateway: Gateway, model: str, *, label: str = "") -> None:
    """A button that trains the `model` with its defaults, or the progress of any training of it."""
    gateway.require(Right.RESEARCH)
    # The queue is read first: a job that leaves it in between is then found among the others.
    waiting = [job for job in gateway.jobs.waiting() if job.kind == TRAIN and job.model == model]
    if running := _training(gateway, model):
        progress.watch(gateway, running, f"Training {model}", key=f"offer_{label}")
        return
    if waiting:
        st.info(f"This needs a run of {model}, which is trained in the background once other work has ended.")
        _await_turn(gateway, waiting[0])
    elif not label:
        st.info(f"This needs a run of {model}, and the course has none yet.")
    train = when_pressed(lambda: _training(gateway, model) or gateway.runs.train(model, {}))
    st.button(
        label or f"Train {model}" + " now" * bool(waiting),
        f"train_{model}_{label}",
        on_click=train,
        type="primary",
    )


def _training(gateway: Gateway, model: str) -> Job | None:
    return next(
        (job for job in gateway.jobs.all(TRAIN) if job.model == model and job.status == RUNNING), None
    )


@st.fragment(run_every=2)
def _await_turn(gateway: Gateway, job: Job) -> None:
    # A fragment runs outside the page's handling of errors. The whole page then shows this one.
    with suppress(UserError):
        if job in gateway.jobs.waiting():
            return
    st.rerun()


def show_device_note(tables: Mapping[str, pd.DataFrame]) -> None:
    if note := device_note(tables):
        st.warning(plain(note))


def results(
    gateway: Gateway,
    run: StoredRun,
    analysis: str,
    title: str,
    students: Iterable[str] | None = None,
    *,
    is_current: Callable[[dict[str, pd.DataFrame]], bool] = bool,
    for_teachers: bool = False,
) -> dict[str, pd.DataFrame]:
    """As `Gateway.results`. While they are missing or not current, its job is started and its progress is shown.

    Unless the page is `for_teachers`, it says if they were made on the CPU in place of the GPU.
    """
    # The job is read first: one that ends in between then has its tables found.
    job = gateway.runs.analysis_job(run, analysis)
    if is_current(tables := gateway.results(run, analysis, students)):
        if not for_teachers:
            show_device_note(tables)
        return tables
    if job and job.status not in (RUNNING, DONE):
        progress.show_ending(job, title)
        if not st.button("Try again", key=f"retry_{analysis}_{run.key}"):
            return {}
    if job is None or job.status != RUNNING:
        job = gateway.runs.analyse(run, analysis)
    progress.watch(gateway, job, title)
    return {}
