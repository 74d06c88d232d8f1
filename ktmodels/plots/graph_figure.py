"""The picture of a concept graph as a figure for a paper: laid out again for a page, with whole names and a key."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.data.form import STANDING
from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.plots import palette
from ktmodels.plots.captions import Mark, area, captioned, dot, line
from ktmodels.plots.graph import (
    FONT_SIZE,
    MASTERY,
    Line,
    Picture,
    concept_nodes,
    domain_colours,
    edge_lines,
)
from ktmodels.plots.mastery import COLOUR_AXIS
from ktmodels.plots.paper.lettering import FONT, Words, lettering
from ktmodels.plots.strokes import STROKES, Stroke, statuses_among
from ktmodels.plots.text import in_figure
from ktmodels.wording import counted

_PAGE = (936, 1100)  # pixels
_MARGIN, _PADDING = 4, 10
_GAP = np.full((1, 2), np.nan)


def concept_graph(log: Log, mastery: pd.Series | None = None) -> go.Figure:
    """Draw the concepts of `log` with its edges that are not rejected, by domain or by their `mastery`, by name."""
    if log.concepts.empty:
        raise UserError("This log has no concepts to draw. Give `read_log` its questions or concepts.")
    concepts, edges = log.concepts.assign(key=log.concepts["concept"]), log.edges
    edges = edges[edges["status"].isin(STANDING)].assign(
        disputed=False, key=lambda rows: rows.index.astype(str)
    )
    colours = domain_colours(concepts)
    nodes = concept_nodes(concepts, colours, mastery)
    return graph_figure(Picture.of(nodes, edge_lines(concepts, edges), colours if mastery is None else {}))


def graph_figure(picture: Picture, title: str = "Concept graph") -> go.Figure:
    """Draw all of `picture` but its quiet lines, under this `title`."""
    nodes, lines = (
        [node.whole() for node in picture.nodes],
        [each for each in picture.lines if not each.quiet],
    )
    with lettering("".join(each.label for node in nodes for each in (node, *node.questions))):
        page = Picture.of(
            nodes,
            lines,
            picture.colours,
            together=picture.together,
            frame=_PAGE,
            measure=lambda label: Words(label, FONT_SIZE).width + _PADDING,
        )
    boxes, routes = page.boxes(), [np.array(page.layout.routes[each.link.key]) for each in lines]
    corners = np.vstack([(0, 0), page.layout.size, *routes])
    (left, top), (right, bottom) = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    shapes, headings = [], []
    for heading, colour, box in page.regions(whole=True):
        shapes += [_rectangle(box, colour, colour, opacity=0.16), _rectangle(box, None, colour)]
        place = {"x": box.x + 8, "y": box.y + 12, "xanchor": "left", "align": "left", "width": box.width - 12}
        headings += [place | {"text": f"<b>{in_figure(heading)}</b>", "showarrow": False}] * bool(heading)
    shapes += [
        _rectangle(
            box, node.fill, palette.SELECTED if node.marked else palette.NEUTRAL, 3 if node.marked else 1
        )
        for node, box in boxes
    ]
    x, y = np.transpose([box.centre for _, box in boxes])
    names = go.Scatter(
        x=x,
        y=y,
        mode="text",
        text=[in_figure(node.label).replace("\n", "<br>") for node, _ in boxes],
        textfont={"size": FONT_SIZE, "color": [node.ink for node, _ in boxes]},
    )
    figure = go.Figure([*_edges(lines, routes), names]).update_traces(hoverinfo="skip")
    if any(node.meaning == MASTERY for node in nodes):
        figure.add_scatter(
            x=[None], y=[None], mode="markers", marker={"color": [0.0], "coloraxis": "coloraxis"}
        )
    figure.update_layout(
        shapes=shapes,
        annotations=headings,
        xaxis={"visible": False, "range": [left, right]},
        yaxis={"visible": False, "range": [bottom, top]},
        width=math.ceil(right - left),
        height=math.ceil(bottom - top),
        margin=dict.fromkeys("lrtb", 0),
        font={"family": f"{FONT}, sans-serif", "size": FONT_SIZE},
        plot_bgcolor="white",
        coloraxis=COLOUR_AXIS,
        showlegend=False,
        meta={"to_scale": True},
    )
    if quiet := len(picture.lines) - len(lines):
        title += f", without {counted(quiet, 'further edge')}"
    return captioned(figure, title, _key(page), of=picture.subject)


def _rectangle(
    box: Sequence[float], fill: str | None, edge: str, width: float = 1, **looks: Any
) -> dict[str, Any]:
    x, y, across, down = box
    corners = {"x0": x, "y0": y, "x1": x + across, "y1": y + down}
    return (
        {"type": "rect", "layer": "below", "fillcolor": fill, "line": {"color": edge, "width": width}}
        | corners
        | looks
    )


def _edges(lines: Sequence[Line], routes: Sequence[np.ndarray]) -> list[go.Scatter]:
    """For each kind of stroke: its lines, its arrowheads, and the dots at the ends of correlations."""
    traces = []
    for stroke in dict.fromkeys(each.stroke for each in lines):
        own = [
            (each.directed, route) for each, route in zip(lines, routes, strict=True) if each.stroke == stroke
        ]
        head = {**area(stroke.colour), "mode": "none"}
        for parts, mark in (
            ([route for _, route in own], _line(stroke)),
            ([_arrowhead(route, stroke.width) for directed, route in own if directed], head),
            ([route[[0, -1]] for directed, route in own if not directed], dot(stroke.colour, size=7)),
        ):
            if parts:
                x, y = np.vstack([points for part in parts for points in (part, _GAP)]).T
                traces.append(go.Scatter(x=x, y=y, **mark))
    return traces


def _line(stroke: Stroke) -> Mark:
    return {"mode": "lines", "line": stroke.line(stroke.width)}


def _arrowhead(route: np.ndarray, width: float) -> np.ndarray:
    tip = route[-1]
    back = next((point for point in route[::-1] if math.dist(point, tip) > 8), route[0]) - tip
    back = back * (7 + 2 * width) / np.hypot(*back)
    side = back[::-1] * (0.35, -0.35)
    return np.array([tip, tip + back + side, tip + back - side])


def _key(picture: Picture) -> dict[str, Mark]:
    strokes, directions = {each.stroke for each in picture.lines}, {each.directed for each in picture.lines}
    ends = {
        True: ("Prerequisite, from what comes first", dot(palette.NEUTRAL, "triangle-right")),
        False: ("Correlation, with a dot at each end", dot(palette.NEUTRAL)),
    }
    key = dict(mark for directed, mark in ends.items() if directed in directions)
    key |= {status.capitalize(): _line(stroke) for status, stroke in statuses_among(strokes).items()}
    if not strokes <= set(STROKES.values()):
        key["The wider, the more such prerequisites between two topics"] = line(palette.NEUTRAL, 3)
    for node, _ in picture.boxes():
        if node.meaning not in ("", MASTERY):
            key[node.meaning] = area(node.fill, palette.NEUTRAL)
        if node.marked:
            key["On the path"] = area("white", palette.SELECTED)
    return key
