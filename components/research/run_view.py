"""The Models page: starting a run by training or from a file, and one run's scores, curves and actions."""

from collections.abc import Sequence
from dataclasses import Field, fields
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from components.research import devices, forms
from components.research.forms import Draft
from components.shell import bar, navigation, selection
from components.shell.text import plain, show_error
from components.widgets import downloads, endings, figure, subject, tables
from components.widgets.analysis import offer_training_again, warn_if_behind
from components.widgets.editing import confirm, saving
from ktmodels.access.roles import Right
from ktmodels.errors import UserError
from ktmodels.insights.research.runs import METRICS, score_table
from ktmodels.models.contract import TracesMastery
from ktmodels.models.registry import (
    DEFAULT_MODEL,
    described,
    imports_torch,
    in_brief,
    model_class,
    model_names,
)
from ktmodels.models.settings import DOWNLOAD_ENCODER, MAX_SEED, parse_settings, presets_of, written_settings
from ktmodels.plots import runs
from ktmodels.plots.captions import noted
from ktmodels.services.account import Account
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import LOADED, RUNNING, TRAIN, Damaged, Job, StoredRun
from ktmodels.training.report import Report
from ktmodels.training.splits import with_pooling
from ktmodels.wording import counted, duration

SCORES, TRAINING = "Scores", "Train a model"
_FORM = "training"
_ELSEWHERE = "This run was loaded from a file. Its scores come from the course on which it was trained."
_FIGURE_HEIGHT = 290  # What a laptop's first screen has left.

_WIDEST_TELLING_INTERVAL = 0.15
_MEANINGS = {
    "auc": "How often a right answer was given a higher chance than a wrong one. 0.5 is guessing.",
    "accuracy": "Share of answers called correctly, with 50% as the cut. Higher is better.",
    "rmse": "Root mean squared error of the chances. Lower is better.",
    "f1": "F1 for right answers, with 50% as the cut. Higher is better.",
    "log_loss": "Mean negative log-likelihood. Lower is better.",
    "calibration_error": "Mean gap between predicted and observed, over ten equal-count bins. Lower is better.",
}


def pick_run(gateway: Gateway) -> tuple[StoredRun | None, bool]:
    """The chosen run, if the course has any, and whether teachers see it."""
    found, published = {run.key: run for run in gateway.runs.all()}, gateway.runs.published()
    if (chosen := selection.chosen("run")) and chosen not in found:
        st.bottom.warning("The run that was chosen has been deleted.")
        selection.choose("run", None)
    if not found:
        return None, False
    shown = published.key if published and published.key in found else None
    labels = {key: run.label + " · teachers see it" * (key == shown) for key, run in found.items()}
    with bar.row():
        key = selection.pick("run", "Run", labels, shown)
    subject.note_run(found[key])
    return found[key], key == shown


def show_damaged_runs(gateway: Gateway) -> None:
    forms.show_damaged(gateway, gateway.runs.damaged(), partial(_delete_button, gateway, is_published=False))


def training_form(gateway: Gateway, running: Sequence[Job]) -> None:
    draft, names = Draft(gateway, _FORM), model_names()
    choices = st.container(horizontal=True, vertical_alignment="bottom")
    model = choices.selectbox(
        "Model", names, format_func=in_brief, width=380, **draft.field("model", DEFAULT_MODEL, names)
    )
    choices.number_input(
        "Seed",
        0,
        MAX_SEED,
        width=140,
        help="The same seed gives the same run on a CPU.",
        **draft.field("seed", 0),
    )
    devices.training_device(draft, choices)
    try:
        st.caption(plain(described(model)))
        preset = _preset(draft, model, choices)
        prefix = f"setting {model} {preset.get('preset', '')} "
        forms.offer_encoder(gateway, [model], draft.edited(prefix).get("encoder"))
        _settings_form(draft, model, preset.get("preset", ""), prefix)
    except UserError as error:
        show_error(error)
        return

    def train() -> None:
        if any(job.model == model and job.status == RUNNING for job in gateway.jobs.all(TRAIN)):
            raise UserError(f"A training of {model} has just been started. Press Train when it has ended.")
        if settings := preset | draft.edited(prefix):
            parse_settings(model_class(model), settings)
        job = gateway.runs.train(model, settings, seed=draft.value("seed"), device=draft.value("device"))
        endings.await_run(job, "run")

    busy = any(job.model == model for job in running)
    choices.button("Train", f"train_{model}", on_click=saving(train), type="primary", disabled=busy)
    devices.research_device(gateway)


def loading_form(gateway: Gateway) -> None:
    upload = st.file_uploader("A run downloaded from this page, in any workspace", key="run_file")

    def load() -> None:
        if upload:
            known = [run.key for run in gateway.runs.all()]
            run = gateway.runs.upload(upload.getvalue())
            confirm("The course has this run already." if run.key in known else "Loaded.")
            selection.choose("run", run.key)
            forms.open_tab("models", SCORES)

    st.button("Load run", disabled=upload is None, on_click=saving(load))
    devices.research_device(gateway)


def own_models_form(gateway: Gateway, account: Account) -> None:
    st.caption(
        "A class with `fit(log)` and `predict(log)` that inherits `ktmodels.Model` is a model. Once added, it can be "
        "trained and compared in every course, and edits to its file are taken up."
    )
    if not account.viewer.is_owner:
        st.info("Its code would run on this server, so only an owner can add one. Send them its file.")
        return

    def add(reference: str) -> None:
        name = account.add_model(reference.strip().strip('"'))
        Draft(gateway, _FORM).set("model", name)
        st.session_state["model_code"] = ""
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


def _preset(draft: Draft, model: str, place: Any) -> dict[str, Any]:
    """The setting `preset`, if the `model` has presets and one is chosen."""
    if imports_torch(model) or not (presets := presets_of(model_class(model))):
        return {}
    (field,) = (field for field in fields(model_class(model).Settings) if field.name == "preset")
    options = field.metadata["choices"]
    chosen = place.selectbox(
        "Preset",
        options,
        help=field.metadata["help"],
        width=160,
        **draft.field(f"preset {model}", field.default, options),
    )
    return {"preset": chosen} if chosen in presets else {}


def _settings_form(draft: Draft, model: str, preset: str, prefix: str) -> None:
    """Each preset has fields of its own, so choosing it shows its values. Closed, this loads no model."""
    box = st.expander("Settings", key="model_settings", on_change="rerun")
    if box.open:
        with box, st.spinner("Loading the model…"):
            kind = model_class(model)
        declared = [
            field for field in fields(kind.Settings) if field.name not in ("preset", DOWNLOAD_ENCODER)
        ]
        usual = presets_of(kind).get(preset, {})
        with box, st.container(horizontal=True, vertical_alignment="bottom"):
            for field in declared:
                _setting(draft, field, usual.get(field.name, field.default), prefix + field.name)
            if not declared:
                st.caption("This model has none.")
    if edited := draft.edited(prefix):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(f"Changed: {written_settings(edited)}"), width="content")
            draft.reset_button(prefix)


def _setting(draft: Draft, field: Field, default: Any, name: str) -> None:
    about: dict[str, Any] = {"help": field.metadata.get("help"), "width": 240}
    if isinstance(default, bool):
        st.toggle(field.name, **about, **draft.field(name, default))
    elif choices := field.metadata.get("choices"):
        st.selectbox(field.name, choices, **about, **draft.field(name, default, choices))
    else:
        st.text_input(field.name, **about, **draft.field(name, str(default)))


def show_run(gateway: Gateway, run: StoredRun, *, is_published: bool) -> None:
    report, course = run.report, gateway.course
    with st.container():
        if damage := gateway.runs.damage(run):
            show_error(damage)
        warn_if_behind(gateway, run, "run")
        if warning := run.code_warning:
            st.warning(plain(warning))
            if not run.changes_since(course):
                offer_training_again(gateway, run, "run")
        if elsewhere := _ELSEWHERE * (run.origin == LOADED):
            st.info(elsewhere)
    st.markdown(_answer(report))
    if report.scores:
        columns = {
            key: st.column_config.NumberColumn(name, format="%.4f", help=_MEANINGS[key])
            for key, name in METRICS.items()
        }
        tables.show(score_table(report), columns)
    st.caption(plain(with_pooling(report.protocol)))
    _actions(gateway, run, is_published)

    calibration, curves = st.columns([2, 3], gap="large")
    if report.calibration:
        with calibration:
            st.markdown("**Calibration on held-out students**")
            bins = pd.DataFrame(report.calibration)
            drawn = runs.calibration_plot(bins).update_layout(height=_FIGURE_HEIGHT)
            figure.show(noted(drawn, elsewhere), key="calibration")
            figure.download(bins, course, "calibration")
    if report.curve:
        with curves:
            st.markdown("**Learning curves**")
            drawn = runs.learning_curves(report.curve).update_layout(height=_FIGURE_HEIGHT)
            figure.show(noted(drawn, elsewhere), key="curves")
            figure.download(pd.DataFrame(report.curve), course, "learning curves")
    for note in report.notes:
        st.caption(plain(str(note)))
    trained = f"Trained on {report.device} in {duration(report.seconds)}, seed {report.seed}."
    st.caption(plain(f"{trained} {written_settings(report.settings)}"))


def _answer(report: Report) -> str:
    auc, simple = ((scores or {}).get("auc") for scores in (report.scores, report.baseline))
    if auc is None or simple is None:
        return f"**{plain(report.model)} has no AUC:** that takes enough held-out answers, right and wrong."
    answer = f"**{plain(report.model)} has an AUC of {auc:.3f}**"
    doubt = ""
    if report.auc_interval:
        low, high = report.auc_interval
        answer += f" (95% interval, from resampling students: {low:.3f} to {high:.3f})"
        if high - low > _WIDEST_TELLING_INTERVAL:
            doubt = (
                " **So few answers can't tell a good model from a poor one.** Don't judge it by these scores."
            )
    return f"{answer}. Each question's success rate alone gives {simple:.3f}, and guessing 0.5.{doubt}"


def _actions(gateway: Gateway, run: StoredRun, is_published: bool) -> None:
    course = gateway.course
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.offers(TracesMastery) and st.button("See its mastery", icon=":material/grid_on:"):
            selection.choose("run", None if is_published else run.key)
            st.switch_page(navigation.CLASS)
        downloads.button(
            "Download run",
            lambda: gateway.runs.download(run),
            figure.file_name(course, f"{run.report.model} run {run.name or run.id}", "zip"),
            help="One file that loads in any workspace. It holds no student's id or results.",
            type="secondary",
            disabled=bool(gateway.runs.damage(run)),
        )
        if gateway.may(Right.PUBLISH) and run.offers(TracesMastery) and not is_published:
            st.button(
                "Publish to teachers",
                help="Teachers then act on this run. The default model's mastery has intervals, and "
                "never moves against an answer; check that this one's does as well.",
                on_click=saving(lambda: gateway.runs.publish(run)),
            )
        if gateway.may(Right.PUBLISH) and course.published_run:
            st.button(
                "Unpublish",
                help="Teachers go back to the latest run of the default model with default settings.",
                on_click=saving(lambda: gateway.runs.publish(None)),
            )
        if gateway.may_discard(run.author):
            forms.name_button(run, "run", partial(gateway.runs.rename, run))
            _delete_button(gateway, run, is_published)
        if run.report.scores:
            figure.download(score_table(run.report), course, "scores", "Download the scores")


def _delete_button(gateway: Gateway, run: StoredRun | Damaged, is_published: bool) -> None:
    if is_published:
        st.button("Delete", icon=":material/delete:", disabled=True, help="Teachers' pages show this run.")
        return
    cases, estimator = gateway.runs.saved_cases(run), gateway.planning.load_estimator()
    loses = "Its analyses go with it" + (
        f", and so do the notes of {counted(cases, 'saved case')}." if cases else "."
    )
    if estimator and estimator.key == run.key:
        loses += " Teachers' learning paths use its estimate of load, and may change."

    def delete() -> None:
        gateway.runs.delete(run, cases)
        selection.choose("run", None)

    forms.delete_button(run, "run", delete, loses)
