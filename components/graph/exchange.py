"""Graphs in and out: files, and other courses."""

import streamlit as st

from components import destinations, figure
from components.attempts import attempt
from ktmodels.graph.graphml import to_graphml
from ktmodels.store.courses import list_courses
from ktmodels.store.editing import copy_graph
from ktmodels.store.gateway import Gateway
from ktmodels.store.graphs import StoredGraph


def downloads(gateway: Gateway, graph: StoredGraph) -> None:
    with st.container(horizontal=True):
        figure.download(graph.exported_edges, gateway.course, "edges", "Download edges as CSV")
        st.download_button(
            "Download as GraphML",
            lambda: to_graphml(graph.concepts, graph.exported_edges),
            file_name=figure.file_name(gateway.course, "graph", "graphml"),
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
        )


def bring_in(gateway: Gateway) -> None:
    st.page_link(
        destinations.DATA,
        label="Upload concepts or edges (CSV, Excel, GraphML, 1EdTech CASE)",
        icon=":material/upload_file:",
    )
    others = {
        course.key: course.name for course in list_courses(gateway.workspace) if course != gateway.course
    }
    if not others:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = st.selectbox(
            "Or copy the concepts and edges of", list(others), None, others.__getitem__, width=360
        )
        copying = st.button("Copy", disabled=not source)
    if copying and source:
        with attempt("Copied. It can be undone on the Data page."):
            copy_graph(gateway.workspace, gateway.course.key, source=source)
