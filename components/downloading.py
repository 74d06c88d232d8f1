"""Every download button. A file is made when it is asked for, and only if the viewer may still see it."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from components import viewing
from ktmodels.store.access import Right
from ktmodels.store.grants import confirm


def button(label: str, content: Callable[[], str | bytes], file_name: str, **looks: Any) -> None:
    workspace, viewer, gateway = viewing.workspace(), viewing.viewer(), viewing.shown_course()
    students = gateway.roster["key"] if gateway and gateway.may(Right.STUDENTS) else None

    def if_still_allowed() -> str | bytes:
        with workspace.reading() as db:
            confirm(db, viewer)
        if gateway and students is not None:
            gateway.confirm_sight_of(students)
        return content()

    looks = {"icon": ":material/download:", "type": "tertiary"} | looks
    st.download_button(label, if_still_allowed, file_name, on_click="ignore", **looks)
