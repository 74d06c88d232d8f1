"""Choosing where networks run, and saying why a GPU that is there can't be used."""

from typing import Any

import streamlit as st

from components.research.forms import Draft
from components.shell.text import plain
from components.widgets.editing import saving
from ktmodels.devices import gpu_problem, likely_devices
from ktmodels.services.gateway import Gateway
from ktmodels.torch_builds import BEFORE_A_COMMAND

_DEVICES = {"auto": "Best available", "cuda": "NVIDIA GPU (CUDA)", "mps": "Apple GPU (MPS)", "cpu": "CPU"}


def training_device(draft: Draft, row: Any) -> None:
    offered = likely_devices()
    row.selectbox(
        "Device",
        offered,
        format_func=_DEVICES.__getitem__,
        width=200,
        help="Best available takes CUDA, then Apple's MPS, then the CPU. The run says which it got.",
        **draft.field("device", "auto", offered),
    )


def research_device(gateway: Gateway) -> None:
    """The course's one choice, which its background work follows too."""
    key = f"research_on_gpu_{gateway.course.key}"
    st.session_state[key] = gateway.runs.research_device() != "cpu"
    st.toggle(
        "Run this course's analyses and studies on the GPU",
        key=key,
        on_change=saving(gateway.runs.research_on_gpu, key),
        help="Maps, gates and cases of any run, a loaded one too, and every network of a study. Without a GPU, or "
        "if it fails a trial against the CPU, they run on the CPU. Only on a CPU does a seed give the same study to "
        "the last digit.",
    )


def show_gpu_problem(gateway: Gateway) -> None:
    cause, _, command = gpu_problem().partition(BEFORE_A_COMMAND)
    if not cause:
        return
    # The command names a folder of the server.
    is_owner = gateway.viewer.is_owner
    cure = BEFORE_A_COMMAND if is_owner else "An owner of this server sees the cure here."
    st.warning(plain(cause + cure if command else cause))
    if command and is_owner:
        st.code(command, language=None, wrap_lines=True)
