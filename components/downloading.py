"""Every download button. A file is made when it is asked for, and only if the viewer's role still holds."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from components import viewing
from ktmodels.store.grants import confirm


def button(label: str, content: Callable[[], str | bytes], file_name: str, **looks: Any) -> None:
    workspace, viewer = viewing.workspace(), viewing.viewer()

    def if_still_allowed() -> str | bytes:
        with workspace.reading() as db:
            confirm(db, viewer)
        return content()

    looks = {"icon": ":material/download:", "type": "tertiary"} | looks
    st.download_button(label, if_still_allowed, file_name, on_click="ignore", **looks)
