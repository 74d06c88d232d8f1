"""Who is reviewing. The name is kept with each decision."""

import streamlit as st

from components import viewing
from components.text import plain
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.grants import signed_name
from ktmodels.store.workspace import Workspace


def name() -> str:
    """The signed-in name; without sign-in, the one that was typed."""
    person = viewing.viewer().person
    return signed_name(viewing.workspace(), person) if person else st.session_state.get("reviewer", "")


def acting(gateway: Gateway) -> tuple[Workspace, str, str]:
    """The first arguments of every change to the curriculum."""
    return *gateway.permit(Right.CURATE), name()


def ask_name() -> None:
    def remember() -> None:
        st.session_state["reviewer"] = " ".join(st.session_state["reviewer_box"].split())

    if viewing.viewer().person:
        st.caption(f"Your decisions are kept under **{plain(name())}**.", width=260)
        return
    st.text_input(
        "Your name",
        name(),
        key="reviewer_box",
        on_change=remember,
        max_chars=80,
        width=260,
        placeholder="Needed to decide on edges",
        help="Each reviewer has one vote on an edge, kept with their name and the time.",
    )
