"""Making a change from a page: it is saved and the page is drawn afresh, or the refusal is shown in place."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from components.text import show_error
from ktmodels.errors import UserError


@contextmanager
def attempt(done: str = "") -> Iterator[None]:
    try:
        yield
    except UserError as error:
        show_error(error)
    else:
        st.session_state["edits_saved"] = edits_saved() + 1
        if done:
            st.toast(done, icon=":material/check:")
        st.rerun()


def when_pressed(change: Callable[[], object]) -> Callable[[], None]:
    """For a widget's callback, which runs before the page and outside its handling of errors."""

    def callback() -> None:
        try:
            change()
        except UserError as error:
            show_error(error)

    return callback


def edits_saved() -> int:
    """For the key of a widget that should start afresh after each save."""
    return st.session_state.get("edits_saved", 0)
