"""What a figure needs once it leaves its page: a title, a key to its marks, and what it is about.

The page says these things in words around the figure. They travel in the figure's `meta`, which Plotly does not draw.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import plotly.graph_objects as go

RUN, CLASS, STUDENT, DAY = "run", "class", "student", "day"
_PARTS_LENGTH = 240  # bytes, of the 255 in a file's name

Mark = Mapping[str, Any]  # The properties of a Scatter that draws it.


class Caption(NamedTuple):
    title: str
    key: dict[str, Mark]
    of: tuple[str, ...]
    note: str = ""

    @classmethod
    def read(cls, figure: go.Figure) -> "Caption":
        """Give what `captioned` stored in `figure`. Any other figure is taken to be of a run."""
        meta = figure.layout.meta or {}
        of = tuple(meta.get("of", [RUN]))
        return cls(meta.get("title", ""), dict(meta.get("key", {})), of, meta.get("note", ""))


def captioned(
    figure: go.Figure, title: str, key: Mapping[str, Mark] | None = None, *, of: Collection[str] = (RUN,)
) -> go.Figure:
    """Give `figure` the `title` of its file, in plain text, and say what it is `of`: RUN, CLASS, STUDENT or DAY.

    The file's key has every trace and shape with a name, and every colour scale whose bar has a title, whether or
    not the page shows them. `key` adds the other marks, by their meaning. Call it last: setting `meta` undoes it.
    """
    figure.layout.meta = {
        **(figure.layout.meta or {}),
        "title": title,
        "key": dict(key or {}),
        "of": list(of),
    }
    return figure


def noted(figure: go.Figure, words: str) -> go.Figure:
    """Add `words`, in plain text, to what stands under the key in the file of `figure`: what a reader must be told."""
    note = f"{Caption.read(figure).note} {words}".strip()
    figure.layout.meta = {**(figure.layout.meta or {}), "note": note}
    return figure


def course_source(name: str, simulated: bool, credit: str) -> list[str]:
    """What stands under a figure of the course with this `name`: that it is `simulated`, and its data's `credit`."""
    return [name, "Simulated data" * simulated, credit]


def file_stem(*parts: str) -> str:
    """Join these `parts` into a file's name that any system, and LaTeX, takes. A long part loses its end."""
    words = (
        re.sub(r"[\W_]+", "-", part).strip("-").encode()[: _PARTS_LENGTH // max(len(parts), 3)]
        for part in parts
    )
    return "-".join(filter(None, (each.decode(errors="ignore").strip("-") for each in words))).lower()


def dot(colour: str, symbol: str = "circle", size: float = 9, **marker: Any) -> Mark:
    """A point for a key, with its `colour`, `symbol`, `size` and any other properties of a Plotly marker."""
    return {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": size, **marker}}


def line(colour: str, width: float = 2, dash: str = "solid") -> Mark:
    """A line for a key, with its `colour`, `width` and `dash`."""
    return {"mode": "lines", "line": {"color": colour, "width": width, "dash": dash}}


def area(colour: str, outline: str | None = None) -> Mark:
    """A cell, bar or band for a key, with its `colour` and any `outline`."""
    edge = {"color": outline, "width": 1 if outline else 0}
    return {"mode": "lines", "fill": "toself", "fillcolor": colour, "line": edge}
