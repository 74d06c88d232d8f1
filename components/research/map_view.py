"""One map of load on the page, and the answers inside a loop that is drawn on it.

The loop stands in the URL as its corners on one layout, which say nothing of any student.
"""

import base64
import hashlib
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components.research import case_view
from components.shell import bar, navigation, selection, viewing
from components.widgets import figure, tables
from ktmodels.insights.research.maps import answers_inside
from ktmodels.insights.research.replays import View
from ktmodels.models.contract import TracesMastery
from ktmodels.plots.load import COLOURINGS, add_loop
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredRun
from ktmodels.wording import counted

SMALL_MAPS = (
    "The small maps shade the densest 50% and 80% of each load group. Draw a loop to list its answers."
)
_PHONE_HEIGHT = 420
_MOST_CORNERS = 48
_STEPS = 10_000  # across a map
_TOOLBAR = {"displaylogo": False, "modeBarButtons": [["lasso2d", "zoom2d", "resetScale2d"]]}


class Loop(NamedTuple):
    layout: str
    corners: np.ndarray

    def __str__(self) -> str:
        count = min(len(self.corners), _MOST_CORNERS)
        kept = self.corners[np.linspace(0, len(self.corners) - 1, count).astype(int)]
        steps = (kept.clip(-1, 2) * _STEPS).round().astype("<i2")
        return f"{self.layout}.{base64.urlsafe_b64encode(steps.tobytes()).decode()}"

    @classmethod
    def on(cls, points: pd.DataFrame) -> "Loop | None":
        """The selected loop, if it was drawn on these points. A link that was cut short has none."""
        layout, _, packed = (selection.chosen("loop") or "").partition(".")
        try:
            corners = np.frombuffer(base64.urlsafe_b64decode(packed), "<i2").reshape(-1, 2) / _STEPS
        except ValueError:
            return None
        return (
            cls(layout, corners) if 3 <= len(corners) <= _MOST_CORNERS and layout == _layout(points) else None
        )


def pick_colouring(default: str, cluster: str = "Cluster") -> str:
    labels = COLOURINGS | {"cluster": cluster}
    with bar.row():
        return selection.pick("colour", "Colour by", labels, default, width=140)


def draw(drawn: go.Figure, points: pd.DataFrame, key: str) -> None:
    """`drawn` is the figure of these `points`, which are one map's."""
    if loop := Loop.on(points):
        add_loop(drawn, loop.corners)
    # A new widget for each loop, so that the browser's own selection never outlives the one in the URL.
    widget = f"{key}_{hashlib.sha256(str(loop).encode()).hexdigest()[:8]}"

    def keep_loop() -> None:
        for lasso in st.session_state[widget].selection.lasso:
            selection.choose("loop", str(Loop(_layout(points), np.column_stack([lasso["x"], lasso["y"]]))))

    shown = drawn.update_layout(dragmode="lasso")
    if viewing.on_phone():
        shown = go.Figure(drawn).update_layout(height=_PHONE_HEIGHT)
        shown.update_traces(marker_size=3, selector={"mode": "markers"})
        # A chart that takes selections takes every drag, and the page could not be scrolled across it.
        if not st.toggle("Draw a loop", key=f"draws_on_{key}"):
            st.plotly_chart(shown.update_layout(dragmode=False), key=key, config={"displayModeBar": False})
            return
    st.plotly_chart(shown, key=widget, config=_TOOLBAR, on_select=keep_loop, selection_mode="lasso")


def show_looped(gateway: Gateway, run: StoredRun | None, points: pd.DataFrame) -> None:
    """The answers in the loop, if it is on the map of these `points`. A case study opens with `run`, if it can."""
    if not (loop := Loop.on(points)):
        return
    answers = answers_inside(points, loop.corners)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**In the loop:** {counted(len(answers), 'answer')} of "
                f"{counted(answers['student'].nunique(), 'student')}, {answers['correct'].mean():.0%} right."
                if len(answers)
                else "**In the loop:** no answers."
            )
            st.button("Clear the loop", on_click=selection.choose, args=("loop", None))
        if answers.empty:
            return
        shown = answers.astype({"correct": bool}).round({"load": 2})
        tables.show(shown.rename(columns={"step": "Answer", "group": "Load group"}), height=240)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if run and run.offers(TracesMastery):
                labels = answers["student"] + ", answer " + answers["step"].astype("str")
                row = answers.loc[
                    st.selectbox("Answer to open", labels.index, format_func=labels.to_dict().get)
                ]
                if st.button("Open as a case study"):
                    case_view.open_case(gateway, run.key, row["student"], View.around(int(row["step"])))
                    st.switch_page(navigation.CASE_STUDY)
            figure.download(answers, gateway.course, "lassoed answers")


def _layout(points: pd.DataFrame) -> str:
    """The same whatever the order of the points, which hiding names changes."""
    return hashlib.sha256(np.sort(points["x"].to_numpy()).tobytes()).hexdigest()[:8]
