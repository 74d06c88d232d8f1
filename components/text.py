"""Users' text, kept as text wherever Streamlit or Plotly would read markup."""

import html
import re
import textwrap
from collections.abc import Iterable
from unicodedata import east_asian_width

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


def in_figure(text: str, width: int | None = None) -> str:
    """For Plotly's labels and tooltips, cut to `width` characters."""
    return html.escape(text if width is None or len(text) <= width else text[: width - 1] + "…", quote=False)


def label_width(labels: Iterable[str], most: int) -> int:
    """The pixels that the widest takes on a figure's axis, at a generous guess, when cut to `most` characters."""

    def pixels(character: str) -> int:
        return (
            12
            if east_asian_width(character) in ("W", "F")
            else 8
            if character.isupper() or character in "mw"
            else 6
        )

    return max((sum(map(pixels, label[:most])) for label in labels), default=0)


def wrapped(text: str) -> str:
    return "<br>".join(map(in_figure, textwrap.wrap(text, 60, max_lines=4, placeholder="…")))


def heading(title: str, answers: str) -> None:
    st.title(title, anchor=False)
    st.markdown(answers)


def show_error(error: UserError | str) -> None:
    st.error(plain(error), icon=":material/error:")
