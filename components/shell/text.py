"""Users' text, kept as text wherever Streamlit would read markup."""

import re

import streamlit as st

from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.errors import UserError

_WORD_JOINER = "\u2060"
_COURSE_NAME = "shown_course_name"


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


def show_course_as(stored: str, shown: str) -> None:
    """The store's refusals quote a course's `stored` name, which may have a student's in it."""
    st.session_state[_COURSE_NAME] = Aliases({stored: shown} if shown != stored else {})


def show_error(error: UserError | str) -> None:
    aliases = st.session_state.get(_COURSE_NAME, NO_ALIASES)
    st.error(plain(aliases.in_sentence(str(error))), icon=":material/error:")
