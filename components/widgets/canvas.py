"""The interactive graph: a picture as a pyvis network, and the canvas that draws it with its key.

The canvas uses pyvis's own copy of vis-network, so that nothing is fetched from outside.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st
from pyvis.edge import Edge
from pyvis.network import Network
from pyvis.node import Node

from ktmodels.plots import palette
from ktmodels.plots.graph import FONT, FONT_SIZE, QUESTION, Picture
from ktmodels.plots.strokes import statuses_among

_HTML = """<div class="frame"><div class="canvas"></div><div class="foot"><div class="key"></div>
    <span class="part">Only a part is in view</span>
    <button name="in" aria-label="Zoom in">+</button><button name="out" aria-label="Zoom out">−</button>
    <button name="fit">Show all</button><button name="tidy" title="Lay it out afresh">Tidy</button></div></div>"""
_PADDING = 2


def build_network(picture: Picture) -> Network:
    """Nodes and edges have their keys as ids. An edge's `route` is the path that the canvas makes it follow."""
    network = Network(directed=True, cdn_resources="remote")
    for node, box in picture.boxes():
        chosen = {"background": node.fill, "border": palette.SELECTED}
        border = palette.SELECTED if node.marked else palette.NEUTRAL
        looks = {
            "color": {"background": node.fill, "border": border, "highlight": chosen, "hover": chosen},
            "font": {"color": node.ink, "size": FONT_SIZE, "face": FONT},
            "borderWidth": 3 if node.marked else 1,
            "widthConstraint": {"minimum": box.width - 2 * _PADDING},
            "heightConstraint": {"minimum": box.height - 2 * _PADDING},
            "fixed": bool(node.questions) or node.key.startswith(QUESTION),
        }
        x, y = box.centre
        # `add_node` and `add_edge` search all nodes each time, which takes a second on a large graph.
        network.nodes.append(Node(node.key, "box", node.label, title=node.title, x=x, y=y, **looks).options)
    for line in picture.lines:
        (key, source, target, _), (colour, width, dashes) = line.link, line.stroke
        tip = {"enabled": True, "type": "arrow" if line.directed else "circle", "scaleFactor": 0.4}
        looks = {
            "color": dict.fromkeys(("color", "highlight", "hover"), colour),
            "width": width,
            "dashes": list(dashes) or False,
            "arrows": {"to": tip, "from": tip | {"enabled": not line.directed}},
            "route": picture.layout.routes[key],
        }
        network.edges.append(
            Edge(source, target, id=key, title=line.title, quiet=line.quiet, **looks).options
        )
    return network


def show_canvas(
    picture: Picture,
    *,
    key: str,
    view: str,
    height: int | None = None,
    selected: str | None = None,
    found: str | None = None,
    covered: int = 0,
    drawing: bool = False,
    on_click: Callable[[str | None, bool], None] = lambda *_: None,
    on_draw: Callable[[str, str], None] = lambda *_: None,
    on_tidy: Callable[[], None] = lambda: None,
) -> None:
    """Draw the `picture` down to the foot of the window, or at this `height`. It keeps its place within a `view`.

    A node that is newly `found` is centred, and a new view is fitted beside the pixels `covered` on the right.
    The callbacks run before the page. `on_click` gets a key, and whether the click was on the right half.
    """

    def reported() -> None:
        match st.session_state[key].get("event"):
            case ["click", clicked, is_right]:
                on_click(clicked, is_right)
            case ["draw", source, target]:
                on_draw(source, target)
            case ["tidy"]:
                on_tidy()

    network = build_network(picture)
    data: dict[str, Any] = {
        "nodes": network.nodes,
        "edges": network.edges,
        "regions": [(heading, colour, *box) for heading, colour, box in picture.regions()],
        "size": picture.layout.size,
        "key": _key(picture),
        "font": {"size": FONT_SIZE, "face": FONT},
    }
    data |= {"view": view, "height": height, "selected": selected, "found": found}
    data |= {"covered": covered, "drawing": drawing}
    component = st.components.v2.component("graph_canvas", html=_HTML, **_assets())
    component(key=key, data=data, on_event_change=reported)


def _key(picture: Picture) -> list[tuple[str, str]]:
    """The meaning of each kind of line that is in the `picture`, with a style for its sample."""
    strokes, directions = {line.stroke for line in picture.lines}, {line.directed for line in picture.lines}
    kinds = {True: "A → B: learn A first", False: "A ●—● B: correlated"}
    entries = [(meaning, "") for directed, meaning in kinds.items() if directed in directions]
    for standing, stroke in statuses_among(strokes).items():
        style = "solid" if not stroke.dashes else "dotted" if stroke.dashes[0] < 3 else "dashed"
        entries.append((standing.capitalize(), f"{stroke.width + 0.6}px {style} {stroke.colour}"))
    if quiet := sum(line.quiet for line in picture.lines):
        entries.append((f"{quiet:,} more on selection", ""))
    return entries


@cache
def _assets() -> dict[str, Any]:
    library = files("pyvis").joinpath("templates/lib/vis-9.1.2/vis-network.min.js").read_text("utf-8")
    own = {kind: Path(__file__).with_suffix(f".{kind}").read_text("utf-8") for kind in ("js", "css")}
    return {"js": f"{library}\n{own['js']}", "css": own["css"]}
