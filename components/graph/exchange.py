"""Graphs in and out: files, and other courses."""

import streamlit as st

from components import destinations, downloading, figure
from components.attempts import attempt
from ktmodels.graph.graphml import to_graphml
from ktmodels.store.access import Right
from ktmodels.store.editing import copy_graph
from ktmodels.store.gateway import Gateway
from ktmodels.store.grants import visible_courses
from ktmodels.store.graphs import StoredGraph


def downloads(gateway: Gateway, graph: StoredGraph) -> None:
    with st.container(horizontal=True):
        figure.download(graph.exported_edges, gateway.course, "edges", "Download edges as CSV")
        downloading.button(
            "Download as GraphML",
            lambda: to_graphml(graph.concepts, graph.exported_edges),
            figure.file_name(gateway.course, "graph", "graphml"),
        )


def bring_in(gateway: Gateway) -> None:
    if not gateway.may(Right.MANAGE):
        st.caption("To bring in a file of concepts or edges, give it to an owner of this server.")
        return
    st.page_link(
        destinations.DATA,
        label="Upload concepts or edges (CSV, Excel, GraphML, 1EdTech CASE)",
        icon=":material/upload_file:",
    )
    courses = visible_courses(gateway.workspace, gateway.viewer)
    others = {course.key: course.name for course in courses if course != gateway.course}
    if not others:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = st.selectbox(
            "Or copy the concepts and edges of", list(others), None, others.__getitem__, width=360
        )
        copying = st.button("Copy", disabled=not source)
    if copying and source:
        with attempt("Copied. It can be undone on the Data page."):
            copy_graph(*gateway.permit(Right.MANAGE), source=source, person=gateway.viewer.email)
