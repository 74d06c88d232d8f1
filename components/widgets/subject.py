"""What the page has picked so far, in words, for the files of the figures that follow."""

from collections.abc import Collection
from typing import NamedTuple

import streamlit as st

from ktmodels.plots.captions import RUN
from ktmodels.services.values import Course, StoredRun

_PICKED = "picked_subject"


class Fact(NamedTuple):
    """Its words under a figure, and in the name of the figure's file."""

    words: str
    in_name: str


def start(course: Course) -> None:
    """Picking the course does this, so nothing stays from another page or from before names were hidden."""
    st.session_state[_PICKED] = course, {}


def note(kind: str, words: str, in_name: str | None = None) -> None:
    """`kind` is one of those in `ktmodels.plots.captions`."""
    if picked := st.session_state.get(_PICKED):
        picked[1][kind] = Fact(words, words if in_name is None else in_name)


def note_run(run: StoredRun) -> None:
    note(RUN, f"Run: {run.label}", run.report.model)


def picked(kinds: Collection[str]) -> tuple[Course | None, list[Fact]]:
    """A view that is drawn by itself has no course."""
    course, facts = st.session_state.get(_PICKED, (None, {}))
    return course, [facts[kind] for kind in kinds if kind in facts]
