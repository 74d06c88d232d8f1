"""The relative load of each answer, as a strip under a student's heat map."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components import figure
from components.load_figures import load_bars
from ktmodels.store.gateway import Gateway
from ktmodels.store.load import course_load

_STRIP_HEIGHT, _GAP = 80, 40


def show_under(heatmap: go.Figure, gateway: Gateway, student: str, *, key: str) -> None:
    """`heatmap` has a column for each answer. The two are one figure, so that their columns line up."""
    load = course_load(gateway, [student])
    load = load[load["step"].between(*heatmap.layout.xaxis.range)]
    figure.show(with_strip(heatmap, load), key=key)
    st.caption(
        "Relative load compares each answer with the others in this course: how hard its question is, how "
        "often the student had lately switched between domains (subjects), and whether it spans several. "
        "A tall bar does not mean that the student was overloaded."
    )
    figure.download(load, gateway.course, "relative load", "Download the load")


def with_strip(heatmap: go.Figure, load: pd.DataFrame) -> go.Figure:
    height = heatmap.layout.height + _STRIP_HEIGHT + _GAP
    plotted = height - 100  # less the margins and the axis
    strip_top = _STRIP_HEIGHT / plotted
    combined = go.Figure(heatmap).update_traces(showlegend=False).add_traces(load_bars(load, yaxis="y2"))
    return combined.update_layout(
        height=height,
        barmode="stack",
        bargap=0.1 if len(load) <= 80 else 0,
        xaxis={"anchor": "y2"},
        yaxis={"domain": [(_STRIP_HEIGHT + _GAP) / plotted, 1]},
        yaxis2={
            "domain": [0, strip_top],
            "range": [0, 3],
            "tickvals": [0, 1.5, 3],
            "ticktext": ["0", "<b>Relative load</b>", "3"],
            "showgrid": False,
            "fixedrange": True,
        },
        showlegend=True,
        legend={"orientation": "h", "y": strip_top, "yanchor": "bottom", "traceorder": "normal"},
    )
