"""Putting a figure on the page, with its files for a paper and the table behind it."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components.widgets import downloads, subject
from ktmodels.plots.captions import Caption, course_source, file_stem
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import Course

if TYPE_CHECKING:
    from ktmodels.plots.graph import Picture

_LAPTOP_WIDTH = 1000  # pixels, beside the navigation
_ROWS_OF_A_SPREADSHEET = 2**20
# The toolbar's camera would save the page's picture: in its theme, with names cut and heat maps as bitmaps.
_TOOLBAR = {"displayModeBar": False}
_FILES = {"pdf": "application/pdf", "svg": "image/svg+xml"}


def show(
    figure: go.Figure,
    *,
    key: str,
    clickable: bool = False,
    files: bool = True,
    wide: Callable[[], go.Figure] | None = None,
) -> Any:
    """Returns the `customdata` of a clicked point. A figure that needs more width than there is scrolls sideways.

    If its `meta` has `names_rows`, the names in its left margin then stay in view. `wide` draws it for its files, if
    the page may have laid it out for a phone.
    """
    whole, meta, names = figure, figure.layout.meta or {}, None
    if least_width := meta.get("least_width"):
        if least_width > _LAPTOP_WIDTH:
            st.caption("This is wider than a laptop's screen: scroll it sideways for the rest.")
            if meta.get("names_rows"):
                names, figure = _names_apart(whole)
                least_width -= names.layout.width
        st.html(
            f"<style>.st-key-scroll_{key} {{overflow-x: auto}} "
            f".st-key-{key} {{min-width: {least_width}px}}</style>"
        )
    with st.container(gap=None):
        row = st.container(horizontal=names is not None, gap=None)
        if names:
            row.plotly_chart(names, width=names.layout.width, key=f"names_{key}", config=_TOOLBAR)
        chart, points = row.container(key=f"scroll_{key}"), []
        if clickable:
            event = chart.plotly_chart(
                figure, key=key, config=_TOOLBAR, on_select="rerun", selection_mode="points"
            )
            points = event.selection.points
        else:
            chart.plotly_chart(figure, key=key, config=_TOOLBAR)
        if files:
            offer_files(wide or (lambda: whole), Caption.read(whole), key=key)
    return next((point["customdata"] for point in points if "customdata" in point), None)


def _names_apart(figure: go.Figure) -> tuple[go.Figure, go.Figure]:
    """The names of its rows, which stay in view, and the rest, which scrolls."""
    layout = figure.layout
    names = go.Figure(go.Scatter(), {"yaxis": layout.yaxis, "xaxis_visible": False, "margin": layout.margin})
    names.update_layout(width=layout.margin.l + 2, height=layout.height, margin_r=0, dragmode=False)
    return names, go.Figure(figure).update_layout(margin_l=0, yaxis_showticklabels=False)


def offer_files(figure: Callable[[], go.Figure], caption: Caption, *, key: str) -> None:
    """Buttons under a figure, for its files. These are made at the click, and name what the page has picked by now."""
    course, facts = subject.picked(caption.of)
    if course is None:
        return
    source = [*(fact.words for fact in facts), *course_source(course.name, course.simulated, course.credit)]
    stem = file_stem(course.name, caption.title or key, *(fact.in_name for fact in facts))

    def content(kind: str) -> bytes:
        from ktmodels.plots import files  # Matplotlib is slow to import.

        return files.content(figure(), kind, source)

    with st.container(key=f"files_{key}", horizontal=True, horizontal_alignment="right", gap="small"):
        for kind, mime in _FILES.items():
            label = f"Figure as {kind.upper()}"
            downloads.button(label, partial(content, kind), f"{stem}.{kind}", mime=mime, key=f"{kind}_{key}")


def offer_graph(picture: "Picture", title: str, *, key: str) -> None:
    """The same for a picture of the graph, which a canvas shows."""

    def figure() -> go.Figure:
        from ktmodels.plots.graph_figure import graph_figure  # It measures names with Matplotlib.

        return graph_figure(picture, title)

    offer_files(figure, Caption(title, {}, picture.subject), key=key)


def download(
    table: pd.DataFrame | Callable[[], pd.DataFrame],
    course: Course,
    name: str,
    label: str = "Download this table",
) -> None:
    downloads.button(
        label,
        lambda: downloads.as_csv([table() if callable(table) else table]),
        file_name(course, name, "csv"),
        mime="text/csv",
        key=f"download_{name}",
    )


def download_by_students(
    table_of: Callable[[list[str]], pd.DataFrame], gateway: Gateway, name: str, label: str
) -> None:
    """A table with a row for each answer. It is made a few students at a time."""
    download_parts(
        lambda: map(table_of, gateway.student_batches()), gateway.answer_count, gateway.course, name, label
    )


def download_parts(
    parts: Callable[[], Iterable[pd.DataFrame]], rows: int, course: Course, name: str, label: str
) -> None:
    """A table of about so many `rows`, which is made in `parts`, and packed if it is long."""
    packed = rows > _ROWS_OF_A_SPREADSHEET
    downloads.button(
        label,
        lambda: downloads.as_csv(parts(), packed=packed),
        file_name(course, name, "csv.gz" if packed else "csv"),
        mime="application/gzip" if packed else "text/csv",
        key=f"download_{name}",
        help="It is too long for a spreadsheet, so it comes packed, after a minute or so."
        if packed
        else None,
    )


def file_name(course: Course, name: str, extension: str) -> str:
    return re.sub(r"\W+", "-", f"{course.name} {name}").strip("-").lower() + f".{extension}"
