"""Asking a language model for proposals: which model, what it will be sent, and how it is going."""

import os

import streamlit as st

from components import job_progress
from components.paging import page_of
from components.text import plain, show_error
from ktmodels.errors import UserError
from ktmodels.graph.downloads import size_in_words
from ktmodels.graph.levels.choice import teacher_for
from ktmodels.graph.proposers import Proposer, Syllabus, choose_proposer
from ktmodels.graph.proposers.endpoint_settings import KEY_VARIABLE, MODEL_VARIABLE, URL_VARIABLE
from ktmodels.store import jobs
from ktmodels.store.gateway import Gateway
from ktmodels.store.proposing import Replies
from ktmodels.wording import counted

_BUILT_IN, _ENDPOINT = (
    "The built-in model, on this computer",
    "A model server (Ollama, llama.cpp, vLLM, OpenAI)",
)
_NO_SERVER = (
    "No model server yet? Install Ollama, run `ollama pull qwen2.5:7b`, and enter `http://localhost:11434/v1` "
    "and `qwen2.5:7b` here. You can also draw and import edges without any model."
)
_WORKING = "Proposing"


def proposal_form(gateway: Gateway, *, tags_only: bool = False, levels: bool = False) -> None:
    workspace, course = gateway.workspace, gateway.course.key
    latest = next(iter(jobs.list_jobs(workspace, course, jobs.PROPOSE)), None)
    if latest and latest.status == jobs.RUNNING:
        job_progress.watch(workspace, latest, _WORKING, detailed=True, key=f"tags_{tags_only}")
        st.caption("Proposals are kept as they come. You can review them meanwhile, or close this tab.")
        return
    if latest and latest.status == jobs.DONE:
        st.success(plain(latest.outcome))
    elif latest:
        job_progress.show_ending(latest, _WORKING)

    key = f"proposer_{tags_only}"
    try:
        address = _choose_address(key)
        if address is None:
            return
        download = _show_estimate(gateway, choose_proposer(*address), tags_only, levels)
    except UserError as error:
        show_error(error)
        return
    agreed = bool(download) and st.checkbox(
        f"Download the model from Hugging Face: {size_in_words(download)}, once", key=f"{key}_agreed"
    )
    if st.button("Propose", type="primary", disabled=bool(download) and not agreed, key=f"{key}_start"):
        url, model = address
        wanted = {"levels": True} if levels else {"tags_only": tags_only}
        jobs.start_job(workspace, course, jobs.PROPOSE, url=url, model=model, allow_download=agreed, **wanted)
        st.rerun()


def _choose_address(key: str) -> tuple[str, str] | None:
    """The URL and model's name; both empty for the built-in model."""
    # Reading the secrets puts their top-level values into the environment, which a job inherits.
    st.secrets.load_if_toml_exists()
    usual_url, usual_model = os.environ.get(URL_VARIABLE, ""), os.environ.get(MODEL_VARIABLE, "")
    if st.radio("Ask", (_BUILT_IN, _ENDPOINT), int(bool(usual_url)), key=f"{key}_kind") == _BUILT_IN:
        return "", ""
    with st.container(horizontal=True):
        url = st.text_input(
            "Address", usual_url, placeholder="http://localhost:11434/v1", key=f"{key}_url"
        ).strip()
        model = st.text_input("Model", usual_model, placeholder="qwen2.5:7b", key=f"{key}_model").strip()
    st.caption(
        f"If the server needs a key, set `{KEY_VARIABLE}` and `{URL_VARIABLE}` in the environment or in "
        "Streamlit's secrets. The key goes only to that address, and is never stored."
    )
    if url and model:
        return url, model
    st.info(_NO_SERVER)
    return None


def _show_estimate(gateway: Gateway, proposer: Proposer, tags_only: bool, levels: bool) -> int:
    """Returns the bytes that must be downloaded first."""
    cache = Replies(gateway.workspace, gateway.course.key)
    syllabus = Syllabus.of(gateway.log)
    estimate = (
        teacher_for(proposer).estimate(syllabus, cache)
        if levels
        else proposer.estimate(syllabus, cache, tags_only=tags_only)
    )
    st.markdown(
        f"- **Where:** {plain(estimate.destination)}\n- **What is sent:** {plain(estimate.sent)}\n"
        f"- **How much:** {counted(estimate.calls, 'call')}"
        + (f"; {estimate.cached:,} more were answered before" if estimate.cached else "")
    )
    if estimate.example:
        with st.popover("See one request"):
            st.text(estimate.example)
    if estimate.images and st.toggle("See the images that are sent"):
        st.image(list(estimate.images[page_of(len(estimate.images), 12, "Images")]), width=200)
    return estimate.download_bytes
