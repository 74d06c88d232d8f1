"""Starting a run: by training, or from a file."""

from collections.abc import Sequence
from dataclasses import Field, fields

import streamlit as st

from components import selection
from components.text import show_error
from ktmodels.errors import UserError
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.models.settings import MAX_SEED, parse_settings
from ktmodels.store import jobs, research
from ktmodels.store.gateway import Gateway

_DEVICES = {"auto": "Best available", "cuda": "NVIDIA GPU (CUDA)", "mps": "Apple GPU (MPS)", "cpu": "CPU"}


def training_form(gateway: Gateway, running: Sequence[jobs.Job]) -> None:
    model_column, seed_column, device_column = st.columns(3)
    model = model_class(model_column.selectbox("Model", MODEL_NAMES))
    seed = seed_column.number_input("Seed", 0, MAX_SEED, help="The same seed gives the same run on a CPU.")
    device = device_column.selectbox(
        "Device",
        list(_DEVICES),
        format_func=_DEVICES.__getitem__,
        help="Best available takes CUDA, then Apple's MPS, then the CPU. The run says which it got.",
    )
    st.caption(model.summary)
    with st.expander("Settings"):
        columns = st.columns(3)
        settings = {}
        for place, field in enumerate(fields(model.Settings)):
            with columns[place % len(columns)]:
                settings[field.name] = _setting(field, key=f"setting_{model.name}_{field.name}")
    busy = any(job.model == model.name for job in running)
    if st.button("Train", type="primary", disabled=busy):
        try:
            parse_settings(model, settings)
            started = research.train(gateway, model.name, settings, seed=seed, device=device)
        except UserError as error:
            show_error(error)
            return
        st.session_state["awaited_job"] = started.key
        st.rerun()


def loading_form(gateway: Gateway) -> None:
    upload = st.file_uploader("A run downloaded from this page, in any workspace", key="run_file")
    if st.button("Load run", disabled=upload is None) and upload:
        try:
            run = research.load(gateway, upload.getvalue())
        except UserError as error:
            show_error(error)
            return
        selection.choose("run", run.key)
        st.rerun()


def _setting(field: Field, key: str) -> object:
    about = {"key": key, "help": field.metadata["help"]}
    if isinstance(field.default, bool):
        return st.toggle(field.name, field.default, **about)
    if choices := field.metadata.get("choices"):
        return st.selectbox(field.name, choices, choices.index(field.default), **about)
    return st.text_input(field.name, str(field.default), **about)
