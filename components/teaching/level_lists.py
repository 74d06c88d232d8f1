"""One student's four lists, side by side."""

import pandas as pd
import streamlit as st

from components import figure
from components.mastery_marks import LEVEL_COLOURS
from components.palette import SELECTED
from components.text import plain
from ktmodels.insights.evidence import ENOUGH_ANSWERS
from ktmodels.insights.teaching.levels import NEEDS_HELP, SECURE, SHAKY, Thresholds
from ktmodels.insights.teaching.prerequisites import accepted_prerequisites
from ktmodels.insights.teaching.student_lists import READY, list_meanings, student_lists
from ktmodels.store.gateway import Gateway
from ktmodels.wording import percent

_IN_VIEW = 5


def show_lists(gateway: Gateway, current: pd.DataFrame, thresholds: Thresholds) -> None:
    lists, meanings = student_lists(current, gateway.syllabus), list_meanings(thresholds)
    if lists.empty:
        st.caption(
            f"What is secure or shaky shows here once there are {ENOUGH_ANSWERS} answers on a concept."
        )
        return
    for column, (name, meaning) in zip(st.columns(len(meanings), border=True), meanings.items(), strict=True):
        rows = lists[lists["list"] == name]
        lines = [_line(row.concept, row.mastery, row.note) for row in rows.itertuples()]
        lines = lines[::-1] if name == SECURE else lines
        with column.container(gap="xxsmall"):
            colour = LEVEL_COLOURS.get(name, SELECTED)
            st.html(f'<div style="border-bottom: 4px solid {colour}"><b>{name}</b> · {len(rows):,}</div>')
            st.caption(
                meaning
                + (", in the order to work on" if name in (NEEDS_HELP, SHAKY) and len(rows) > 1 else "")
            )
            st.markdown("  \n".join(lines[:_IN_VIEW]) or f":small[{_why_none(gateway, name)}]")
            if len(lines) > _IN_VIEW:
                label, key = f"{len(lines) - _IN_VIEW:,} more", f"more_{name}"
                if (more := st.expander(label, type="compact", key=key, on_change="rerun")).open:
                    more.markdown("  \n".join(lines[_IN_VIEW:]))
    figure.download(lists, gateway.course, "student levels", "Download these lists")


def _line(concept: str, mastery: float, note: str) -> str:
    details = ", ".join(filter(None, ["" if pd.isna(mastery) else percent(mastery), note]))
    return f"{plain(concept)} :small[:gray[{plain(details)}]]"


def _why_none(gateway: Gateway, name: str) -> str:
    if name == READY and accepted_prerequisites(gateway.syllabus).empty:
        return "To see this, say on the Graph page which concepts come before which."
    return "None."
