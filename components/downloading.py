"""Every download button. A file is made when it is asked for, and only if the viewer may still see it."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from ktmodels.data.spreadsheet import to_csv

_CHECK = "download_check"


def check_with(check: Callable[[], object]) -> None:
    """What the rest of this page's downloads must pass. It runs at the click, which may be hours later."""
    st.session_state[_CHECK] = check


def button(label: str, content: Callable[[], str | bytes], file_name: str, **looks: Any) -> None:
    check = st.session_state[_CHECK]

    def if_still_allowed() -> str | bytes:
        check()
        return content()

    looks = {"icon": ":material/download:", "type": "tertiary"} | looks
    st.download_button(label, if_still_allowed, file_name, on_click="ignore", **looks)


def as_csv(table: pd.DataFrame) -> bytes:
    """The byte order mark tells Excel that names are in UTF-8."""
    return to_csv(table).encode("utf-8-sig")
