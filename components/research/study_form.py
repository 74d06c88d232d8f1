"""Starting a study, and following it: whether it is under way, was cut short, or is of data that has changed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from components.research import devices, forms
from components.research.forms import Draft
from components.shell import selection
from components.shell.text import plain, show_error
from components.widgets import progress
from components.widgets.editing import attempt, edits_saved, saving
from ktmodels.data.readers import Source
from ktmodels.errors import UserError
from ktmodels.models.registry import (
    DEFAULT_MODEL,
    described,
    imports_torch,
    in_brief,
    model_class,
    model_names,
)
from ktmodels.models.settings import presets_of
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import DONE, RUNNING, StoredStudy
from ktmodels.training.studies import designs
from ktmodels.training.studies import study as limits
from ktmodels.training.studies.results import LEAST_SEEDS
from ktmodels.training.studies.study import FOLDS, STUDENTS, TIME, Study
from ktmodels.training.studies.study_file import parse_study

RESULTS, NEW_STUDY = "Results", "New study"
_BASELINE = "best-lr"
_SPLITS = {STUDENTS: "Held-out students", FOLDS: "k folds of students", TIME: "In time"}
_GRAPHS = "No graph, the graph before review, its accepted edges, and those edges shuffled."
_ADDITIONS = "The model with our additions, the paper's as printed, and the additions alone."


def study_form(gateway: Gateway) -> None:
    draft = Draft(gateway, "study")
    protocol = _protocol(gateway, draft)
    devices.research_device(gateway)
    devices.show_gpu_problem(gateway)
    titles = ["Several models", "Variants of one model", "From a file"]
    models_tab, variants_tab, file_tab = st.tabs(titles, key="kind_of_study", on_change="rerun")
    if models_tab.open:
        with models_tab:
            _comparison(gateway, draft, protocol)
    if variants_tab.open:
        with variants_tab:
            _experiments(gateway, draft, protocol)
    with file_tab:
        upload = st.file_uploader("A study file, in TOML or JSON. Its own seeds and split apply.")
        if st.button("Run this file", f"run_file_{gateway.course.key}", disabled=upload is None) and upload:
            start(gateway, lambda: parse_study(upload.getvalue()))
    draft.reset_button()


def start(gateway: Gateway, plan: Callable[[], Study]) -> None:
    with attempt():
        selection.choose("study", gateway.studies.start(plan()).key)
        forms.open_tab("compare", RESULTS)


def _protocol(gateway: Gateway, draft: Draft) -> dict[str, Any]:
    span = gateway.days
    kinds = [kind for kind in _SPLITS if kind != TIME or span]
    with st.container(horizontal=True):
        split = st.selectbox(
            "Split",
            kinds,
            format_func=_SPLITS.__getitem__,
            width=220,
            help="Held-out students: the data's own split, or else 20% at random. Folds score every student, "
            "which suits a small course. In time: learn up to a day, and predict the answers after it.",
            **draft.field("split", STUDENTS, kinds),
        )
        protocol: dict[str, Any] = {"split": split}
        if split == FOLDS:
            protocol["folds"] = st.number_input(
                "Folds", 2, limits.MOST_FOLDS, width=140, **draft.field("folds", Study.folds)
            )
        if split == TIME and span:
            day = st.date_input(
                "Learn up to",
                None,
                span[0],
                span[1],
                format="YYYY-MM-DD",
                width=160,
                help="The end of this day. Left empty, the cut falls after 80% of the answers.",
                **draft.day_field("cut", *span),
            )
            protocol["cut"] = gateway.syllabus.end_of(day).isoformat() if day else ""
        seeds = st.number_input(
            "Seeds",
            1,
            limits.MOST_SEEDS,
            width=140,
            help="Each model is trained this many times on the same split. The intervals allow for it, and a "
            f"verdict of better or worse takes {LEAST_SEEDS}.",
            **draft.field("seeds", LEAST_SEEDS),
        )
        if split != FOLDS and not protocol.get("cut"):
            protocol["shares"] = st.text_input(
                "Shares",
                placeholder="such as 8:1:1",
                width=150,
                help="Of training, validation and test. They replace the data's own split.",
                **draft.field("shares", ""),
            )
        ahead = st.number_input(
            "Steps ahead",
            1,
            limits.MOST_AHEAD,
            width=140,
            help="At 5, a prediction does not see the student's last four answers before it.",
            **draft.field("ahead", 1),
        )
    return protocol | {"seeds": tuple(range(seeds)), "ahead": ahead} | _kept_out(gateway, draft)


def _kept_out(gateway: Gateway, draft: Draft) -> dict[str, Any]:
    syllabus = gateway.syllabus
    concepts = sorted(syllabus.tags["concept"].unique(), key=str.casefold)
    domains = sorted(set(syllabus.concepts["domain"]) - {""}, key=str.casefold)
    with st.container(horizontal=True):
        named = st.multiselect(
            "Concepts to hide",
            concepts,
            placeholder="None",
            help="No model learns from answers on these, which makes the slice of unseen concepts.",
            **draft.field("hidden", [], concepts),
        )
        share = st.number_input(
            "Or at random (%)",
            0,
            round(100 * limits.MOST_HIDDEN),
            step=10,
            width=140,
            disabled=bool(named),
            **draft.field("hidden share", 0),
        )
        protocol: dict[str, Any] = {"hide_concepts": named or share / 100}
        if len(domains) > 1:
            protocol["train_domains"] = st.multiselect(
                "Train on domains",
                domains,
                placeholder="All but those to test on",
                **draft.field("train domains", [], domains),
            )
            protocol["test_domains"] = st.multiselect(
                "Test on domains",
                domains,
                placeholder="All but those to train on",
                help="Only answers in these are scored. With both boxes empty, every domain is learned and scored.",
                **draft.field("test domains", [], domains),
            )
    return protocol


def _comparison(gateway: Gateway, draft: Draft, protocol: dict[str, Any]) -> None:
    names = model_names()
    chosen = draft.field("models", [DEFAULT_MODEL, _BASELINE], names)
    models = st.multiselect("Models", names, format_func=in_brief, select_all=False, **chosen)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        trials = st.number_input(
            "Search trials",
            0,
            limits.MOST_TRIALS,
            step=10,
            width=160,
            help="Above 0, Optuna first tries this many settings of each model, on validation students only.",
            **draft.field("trials", 0),
        )
        printed = _has_printed(models) and st.checkbox(
            "Also as printed",
            help="Each paper's model gets a second row, with none of our additions. "
            "The model called additions has those alone.",
            **draft.field("printed", False),
        )
        pressed = st.button("Compare", f"compare_{gateway.course.key}", type="primary", disabled=not models)
    try:
        st.caption("  \n".join(plain(f"{model}: {described(model)}") for model in models))
    except UserError as error:
        show_error(error)
    forms.offer_encoder(gateway, models)
    if pressed:
        start(gateway, partial(designs.comparison, models, trials=trials, printed=printed, **protocol))


def _has_printed(models: Sequence[str]) -> bool:
    """A model that can't be loaded says so below the choice."""
    try:
        return any(designs.has_printed(model) for model in models if not imports_torch(model))
    except UserError:
        return False


def _experiments(gateway: Gateway, draft: Draft, protocol: dict[str, Any]) -> None:
    choices, names = st.container(horizontal=True), model_names()
    model = choices.selectbox(
        "Model", names, format_func=in_brief, width=380, **draft.field("varied", DEFAULT_MODEL, names)
    )
    try:
        st.caption(plain(described(model)))
        kind = None if imports_torch(model) else model_class(model)
    except UserError as error:
        show_error(error)
        return
    forms.offer_encoder(gateway, [model])
    settings = {}
    if presets := list(presets_of(kind)) if kind else []:
        preset = choices.selectbox(
            "Preset",
            presets,
            None,
            placeholder="The defaults",
            width=220,
            **draft.field(f"preset {model}", None, presets),
        )
        settings = {"preset": preset} if preset else {}
    # What a published baseline declares is found at the click, since reading it takes seconds.
    ablations = grids = "Whichever the model declares."
    if kind:
        ablations = "; ".join(kind.experiments.ablations)
        grids = "; ".join(
            f"{name} at {', '.join(map(str, values))}"
            for name, values in kind.experiments.sensitivity.items()
        )
    graphs = "" if gateway.syllabus.edges.empty else _GRAPHS
    additions = _ADDITIONS if _has_printed([model]) else ""
    offers = (
        ("Ablations", designs.ablations, ablations, f"{model} declares no ablations."),
        ("Sensitivity", designs.sensitivity, grids, f"{model} declares no values to go over."),
        ("The graph's worth", designs.graph_worth, graphs, "The course has no edges."),
        ("Our additions", designs.additions_worth, additions, f"{model} has no preset as printed."),
    )
    for label, design, tries, lack in offers:
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button(label, f"{label}_{gateway.course.key}", disabled=not tries, width=170)
            st.caption(plain(tries or lack))
        if pressed:
            start(gateway, partial(design, model, settings, **protocol))


def show(gateway: Gateway, stored: StoredStudy) -> None:
    job = gateway.studies.latest_job(stored)
    if job and job.status == RUNNING:
        progress.watch(gateway, job, "Running the study", detailed=True)
        st.caption("You can close this tab: the study goes on.")
    elif changes := stored.changes_since(gateway.course):
        st.warning(
            f"The course's {' and '.join(changes)} changed after this study began. "
            "Its figures can't be ranked with those of a later one."
        )
        _start_button(gateway, stored, "Run it on the present data")
    elif not stored.finished:
        if stored not in gateway.studies.all():
            st.rerun()  # It ended after the page had listed it.
        if job:
            progress.show_ending(job, "The study")
        st.caption("Runs that it finished are kept, and are not trained again.")
        _start_button(gateway, stored, "Resume")
    elif job and job.status != DONE and "refit" in job.arguments:
        progress.show_ending(job, "The change to the imported predictions")
        if gateway.may_discard(stored.author):
            st.button("Update the table", on_click=saving(lambda: gateway.studies.update_tables(stored)))


def imported_predictions(gateway: Gateway, stored: StoredStudy) -> None:
    if not gateway.may_discard(stored.author) or stored.changes_since(gateway.course):
        return
    st.subheader("Predictions made elsewhere", anchor=False)
    st.caption(
        "To put another program's model in the table, give pyKT's `test_window_predictions.txt` for this split, or "
        "a table of `student,step,question,p` with the rows of Every prediction. Give a file for each seed and fold."
    )
    keys = [f"{name}_{stored.key}_{edits_saved()}" for name in ("imported_label", "imported_files")]

    def add(label: str, uploads: Sequence[Any] | None) -> None:
        files = [Source(upload.name, upload.getvalue()) for upload in uploads or ()]
        gateway.studies.import_predictions(stored, label, files)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        uploads = st.file_uploader("One model's predictions", key=keys[1], accept_multiple_files=True)
        st.text_input("Its label", key=keys[0], placeholder="such as pyKT's AKT", width=220)
        adding = saving(add, *keys, done="Added. The table above is being made again.")
        st.button("Add to the table", disabled=not uploads, on_click=adding)
    for label in gateway.studies.imported(stored):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(label)
            removing = saving(partial(gateway.studies.remove_predictions, stored, label))
            st.button("Remove", f"remove_{stored.key}_{label}", on_click=removing)


def _start_button(gateway: Gateway, stored: StoredStudy, label: str) -> None:
    starting = saving(lambda: selection.choose("study", gateway.studies.start(stored.study).key))
    st.button(label, type="primary", on_click=starting)
