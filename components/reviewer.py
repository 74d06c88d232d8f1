"""Who is reviewing. The name is kept with each decision."""

import streamlit as st


def name() -> str:
    return st.session_state.get("reviewer", "")


def ask_name() -> str:
    def remember() -> None:
        st.session_state["reviewer"] = " ".join(st.session_state["reviewer_box"].split())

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
    return name()
