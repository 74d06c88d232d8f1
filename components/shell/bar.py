"""The bar under a page's title, which holds its pickers wherever in the script they are called."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

_BAR = "page_bar"


def start(key: str = "bar") -> DeltaGenerator:
    """Picking the course does this, as every page of a course begins with it.

    A section whose pickers don't concern the rest of its page starts another, under a `key` of its own.
    """
    st.session_state[_BAR] = bar = st.container(key=key, horizontal=True, vertical_alignment="bottom")
    return bar


def row() -> DeltaGenerator:
    """Use it in a `with` to add to the bar. A view that is drawn by itself has none, and keeps its pickers."""
    return st.session_state.get(_BAR) or st.container()
