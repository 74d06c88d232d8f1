"""Users' text, kept as text wherever Streamlit would read markup."""

import re

import streamlit as st

from ktmodels.errors import UserError

_WORD_JOINER = "\u2060"


def plain(text: object) -> str:
    """For anything that takes Markdown: labels, alerts, captions and headings."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links, emoji, icons and arrows are found after escapes are undone, so their patterns must be broken.
    return re.sub(
        r"(\\[:@]|\\[<>-](?=\\[-=>])|www)(?=\S)", rf"\1{_WORD_JOINER}", escaped, flags=re.IGNORECASE
    )


def heading(title: str, answers: str) -> None:
    with st.container(key="heading", horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        st.markdown(answers)


def show_error(error: UserError | str) -> None:
    st.error(plain(error), icon=":material/error:")
