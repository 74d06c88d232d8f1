"""A run's concepts on the Poincaré disk."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.data.form import ACCEPTED, PROPOSED
from ktmodels.graph.rules import DISPUTED, prerequisite_graph, shown_statuses
from ktmodels.plots import palette
from ktmodels.plots.captions import captioned
from ktmodels.plots.strokes import STROKES
from ktmodels.plots.text import in_figure

_SYMBOLS = ("circle", "square", "diamond", "triangle-up")
_POINTS_ON_A_LINE = 12
_EDGE_NAMES = {ACCEPTED: "Accepted prerequisite", PROPOSED: "Proposed, unreviewed", DISPUTED: "In dispute"}


def disk_figure(
    places: pd.DataFrame, edges: pd.DataFrame, *, curved: bool = True, names: bool = True
) -> go.Figure:
    """Draw the `places` of a model's `hierarchy()`, joined by the prerequisites among `edges`, each by its status.

    `curved` says whether the model's space is hyperbolic, and `names` whether to label the concepts.
    """
    point = dict(zip(places["concept"], places["x"] + 1j * places["y"], strict=True))
    edges = edges[edges["source"].isin(point) & edges["target"].isin(point)]
    drawn = go.Figure()
    for status, name in _EDGE_NAMES.items():
        pairs = prerequisite_graph(edges[shown_statuses(edges) == status]).edges
        lines = [
            [*shortest_line(point[a], point[b], curved=curved), complex(np.nan, np.nan)] for a, b in pairs
        ]
        if (path := np.ravel(lines)).size:
            line = STROKES[status].line(0.8, scale=0.6)
            drawn.add_scatter(x=path.real, y=path.imag, mode="lines", line=line, name=name, hoverinfo="skip")
    for level, rows in places.groupby("level"):
        drawn.add_scatter(
            x=rows["x"],
            y=rows["y"],
            name=f"Level {level}",
            mode="markers+text" if names else "markers",
            marker={"size": 10, "color": palette.SERIES[level - 1], "symbol": _SYMBOLS[level - 1]},
            text=[in_figure(name, 24) for name in rows["concept"]],
            textposition="top center",
            hovertext=[_about(row) for row in rows.itertuples()],
            hoverinfo="text",
        )
    drawn.add_shape(type="circle", name="Edge of the disk", x0=-1, y0=-1, x1=1, y1=1, line_color=palette.RULE)
    axis = {"visible": False, "range": [-1.03, 1.03]}
    margin = {"l": 0, "r": 0, "t": 10, "b": 0}
    drawn.update_layout(xaxis=axis, yaxis=axis | {"scaleanchor": "x"}, height=500, margin=margin)
    return captioned(drawn, "Hierarchy of concepts on " + ("the Poincaré disk" if curved else "a flat disk"))


def shortest_line(start: complex, end: complex, *, curved: bool) -> np.ndarray:
    """Give points along the geodesic from `start` to `end`, which is straight unless the disk is `curved`."""
    # A line through the centre is straight, so move `start` there and back.
    shares, mirror = np.linspace(0, 1, _POINTS_ON_A_LINE), start.conjugate() * curved
    straight = shares * (end - start) / (1 - mirror * end)
    return (straight + start) / (1 + mirror * straight)


def _about(place: pd.Series) -> str:
    return (
        f"{in_figure(place.concept)}<br>Level {place.level}{'' if place.given else ', from its depth'}"
        f"<br>{place.distance:.2f} from the centre"
        + ("" if place.trained else "<br>No answers: placed by its level and neighbours")
    )
