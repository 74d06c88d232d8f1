"""The Models page: starting a run by training or from a file, and one run's scores, curves and actions."""

from collections.abc import Sequence
from dataclasses import Field, fields
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from components.shell import navigation, selection
from components.shell.text import plain, show_error
from components.widgets import downloads, figure, subject
from components.widgets.analysis import warn_if_behind
from components.widgets.editing import confirm, saving
from ktmodels.access.roles import Right
from ktmodels.errors import UserError
from ktmodels.insights.research.runs import METRICS, score_table
from ktmodels.models.contract import Model, TracesMastery
from ktmodels.models.registry import described, model_class, model_names
from ktmodels.models.settings import MAX_SEED, parse_settings, presets_of
from ktmodels.plots import runs
from ktmodels.services.account import Account
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import LOADED, RUNNING, TRAIN, Job, StoredRun
from ktmodels.wording import duration

_DEVICES = {"auto": "Best available", "cuda": "NVIDIA GPU (CUDA)", "mps": "Apple GPU (MPS)", "cpu": "CPU"}

_WIDEST_TELLING_INTERVAL = 0.15
_MEANINGS = {
    "auc": "How often a right answer was given a higher chance than a wrong one. 0.5 is guessing.",
    "accuracy": "Share of answers called correctly, with 50% as the cut. Higher is better.",
    "rmse": "Root mean squared error of the chances. Lower is better.",
    "f1": "F1 for right answers, with 50% as the cut. Higher is better.",
    "log_loss": "Mean negative log-likelihood. Lower is better.",
    "calibration_error": "Mean gap between predicted and observed, over ten equal-count bins. Lower is better.",
}


def training_form(gateway: Gateway, running: Sequence[Job]) -> None:
    model_column, seed_column, device_column = st.columns(3)
    try:
        model = model_class(model_column.selectbox("Model", model_names(), key="trained_model"))
    except UserError as error:
        show_error(error)
        return
    seed_column.number_input(
        "Seed", 0, MAX_SEED, key="seed", help="The same seed gives the same run on a CPU."
    )
    device_column.selectbox(
        "Device",
        list(_DEVICES),
        format_func=_DEVICES.__getitem__,
        key="device",
        help="Best available takes CUDA, then Apple's MPS, then the CPU. The run says which it got.",
    )
    st.caption(plain(described(model)))
    keys = _settings_form(model)

    def train(seed: int, device: str, *values: object) -> None:
        if any(job.model == model.name and job.status == RUNNING for job in gateway.jobs.all(TRAIN)):
            raise UserError(
                f"A training of {model.name} has just been started. Press Train when it has ended."
            )
        settings = dict(zip(keys, values, strict=True))
        parse_settings(model, settings)
        st.session_state["awaited_job"] = gateway.runs.train(
            model.name, settings, seed=seed, device=device
        ).key

    busy = any(job.model == model.name for job in running)
    training = saving(train, "seed", "device", *keys.values())
    st.button("Train", f"train_{model.name}", on_click=training, type="primary", disabled=busy)


def loading_form(gateway: Gateway) -> None:
    upload = st.file_uploader("A run downloaded from this page, in any workspace", key="run_file")

    def load() -> None:
        if upload:
            selection.choose("run", gateway.runs.upload(upload.getvalue()).key)

    st.button("Load run", disabled=upload is None, on_click=saving(load))


def own_models_form(account: Account) -> None:
    st.caption(
        "A class with `fit(log)` and `predict(log)` that inherits `ktmodels.Model` is a model. Once added, it can be "
        "trained and compared in every course, and edits to its file are taken up."
    )
    if not account.viewer.is_owner:
        st.info("Its code would run on this server, so only an owner can add one. Send them its file.")
        return

    def add(reference: str) -> None:
        name = account.add_model(reference.strip().strip('"'))
        st.session_state.update(trained_model=name, model_code="")
        confirm(f"Added {name}.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Its file on the computer that runs Mastery Lens, and its class",
            key="model_code",
            placeholder="/home/me/mine.py:MyModel",
            help="The code runs with this server's rights, and can read every course. Add only code that you "
            "trust, from a folder that only you can change.",
        )
        st.button("Add model", on_click=saving(add, "model_code"))
    for name, reference in account.added_models().items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{name}: {reference}")
            st.button("Remove", f"remove_{name}", on_click=saving(partial(account.remove_model, name)))


def _settings_form(model: type[Model]) -> dict[str, str]:
    """Each setting's key. A preset has widgets of its own, so choosing it shows its values."""
    declared, prefix = {field.name: field for field in fields(model.Settings)}, f"setting_{model.name}"
    keys, preset = {}, {}
    if presets := presets_of(model):
        field, keys["preset"] = declared.pop("preset"), f"{prefix}_preset"
        with st.columns(3)[0]:
            chosen = str(_setting(field, field.default, keys["preset"]))
        if chosen in presets:
            preset, prefix = dict(presets[chosen]), f"{prefix}_{chosen}"
    columns = st.expander("Settings").columns(3) if declared else []
    for place, (name, field) in enumerate(declared.items()):
        keys[name] = f"{prefix}_{name}"
        with columns[place % len(columns)]:
            _setting(field, preset.get(name, field.default), keys[name])
    return keys


def _setting(field: Field, default: Any, key: str) -> object:
    about: dict[str, Any] = {"key": key, "help": field.metadata.get("help")}
    if isinstance(default, bool):
        return st.toggle(field.name, default, **about)
    if choices := field.metadata.get("choices"):
        return st.selectbox(field.name, choices, choices.index(default), **about)
    return st.text_input(field.name, str(default), **about)


def show_run(gateway: Gateway, run: StoredRun, *, is_published: bool) -> None:
    report, course = run.report, gateway.course
    subject.note_run(run)
    _actions(gateway, run, is_published)
    warn_if_behind(gateway, run)
    if warning := run.code_warning:
        st.warning(plain(warning))
    if run.origin == LOADED:
        st.info("This run was loaded from a file. Its scores come from the course on which it was trained.")
    st.markdown(plain(report.protocol))
    if report.scores:
        scores = score_table(report)
        columns = {
            key: st.column_config.NumberColumn(name, format="%.4f", help=_MEANINGS[key])
            for key, name in METRICS.items()
        }
        st.dataframe(scores, hide_index=True, column_config={"predictor": "Predictor"} | columns)
        if report.auc_interval:
            low, high = report.auc_interval
            st.caption(f"95% interval of the run's AUC, from resampling students: {low:.4f} to {high:.4f}.")
            if high - low > _WIDEST_TELLING_INTERVAL:
                st.info(
                    "So few answers can't tell a good model from a poor one. Don't judge it by these scores."
                )
        figure.download(scores, course, "scores")
    for note in report.notes:
        st.caption(plain(note))

    calibration, curves = st.columns([2, 3], gap="large")
    if report.calibration:
        with calibration:
            st.markdown("**Calibration on held-out students**")
            bins = pd.DataFrame(report.calibration)
            figure.show(runs.calibration_plot(bins), key="calibration")
            figure.download(bins, course, "calibration")
    if report.curve:
        with curves:
            st.markdown("**Learning curves**")
            figure.show(runs.learning_curves(report.curve), key="curves")
            figure.download(pd.DataFrame(report.curve), course, "learning curves")
    settings = ", ".join(f"{name}={value}" for name, value in report.settings.items())
    st.caption(
        plain(f"Trained on {report.device} in {duration(report.seconds)}, seed {report.seed}. {settings}")
    )


def _actions(gateway: Gateway, run: StoredRun, is_published: bool) -> None:
    course = gateway.course
    with st.container(horizontal=True):
        if run.offers(TracesMastery) and st.button("See its mastery", icon=":material/grid_on:"):
            st.switch_page(navigation.CLASS)
        downloads.button(
            "Download run",
            lambda: gateway.runs.download(run),
            figure.file_name(course, f"{run.report.model} run", "zip"),
            help="One file that loads in any workspace. It holds no student's id or results.",
            type="secondary",
        )
        if not gateway.may(Right.PUBLISH):
            return
        if run.offers(TracesMastery) and not is_published:
            st.button(
                "Publish to teachers",
                help="Teachers then act on this run. The default model's mastery has "
                "intervals, and "
                "never moves against an answer; check that this one's does as well.",
                on_click=saving(lambda: gateway.runs.publish(run)),
            )
        if course.published_run:
            st.button(
                "Unpublish",
                help="Teachers go back to the latest run of the default model with default settings.",
                on_click=saving(lambda: gateway.runs.publish(None)),
            )
