"""The interactive graph: pyvis's own copy of vis-network, so that nothing is fetched from outside."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st
from pyvis.network import Network

_HTML = """<div class="frame"><div class="canvas"></div><div class="buttons">
    <button name="in" aria-label="Zoom in">+</button><button name="out" aria-label="Zoom out">−</button>
    <button name="fit">Show all</button><button name="tidy">Tidy</button></div></div>"""


def show_canvas(
    network: Network,
    *,
    key: str,
    view: str,
    height: int = 620,
    selected: str | None = None,
    search: str | None = None,
    drawing: bool = False,
    on_click: Callable[[str], None] = lambda _: None,
    on_draw: Callable[[str, str], None] = lambda *_: None,
) -> None:
    """The picture keeps its place until `view` changes. The callbacks get ids, before the page is redrawn."""

    def clicked() -> None:
        if item := st.session_state[key].get("clicked"):
            on_click(item)

    def drawn() -> None:
        if ends := st.session_state[key].get("drawn"):
            on_draw(*ends)

    data: dict[str, Any] = {"nodes": network.nodes, "edges": network.edges, "view": view, "height": height}
    data |= {"selected": selected, "search": search, "drawing": drawing}
    component = st.components.v2.component("graph_canvas", html=_HTML, **_assets())
    component(key=key, data=data, on_clicked_change=clicked, on_drawn_change=drawn)


@cache
def _assets() -> dict[str, Any]:
    library = files("pyvis").joinpath("templates/lib/vis-9.1.2/vis-network.min.js").read_text("utf-8")
    own = {kind: Path(__file__).with_suffix(f".{kind}").read_text("utf-8") for kind in ("js", "css")}
    return {"js": f"{library}\n{own['js']}", "css": own["css"]}
