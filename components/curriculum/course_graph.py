"""The graph that both curriculum pages open, which needs concepts but no answers, and its import and export."""

import streamlit as st

from components.curriculum import concepts, reviewer
from components.shell import navigation, viewing
from components.widgets import downloads, figure, pickers, progress
from components.widgets.editing import saving
from ktmodels.access.roles import Right
from ktmodels.graph.files.graphml import to_graphml
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredGraph


def course_with_concepts(right: Right = Right.GRAPH) -> tuple[Gateway, StoredGraph]:
    gateway = pickers.course_if_any(right)
    if gateway is None and viewing.account().courses():
        st.info("The graph of a shared course is reviewed by its curriculum experts. You can look at it.")
        st.page_link(navigation.GRAPH, label="See the graph", icon=navigation.icon_of(navigation.GRAPH))
        st.stop()
    if gateway is None:
        progress.stop_for_upload("Start with a list of concepts. You need no answers.", "Upload concepts")
    graph = gateway.graph.read()
    if graph.concepts.empty and not gateway.may(Right.CURATE):
        st.info("This course has no concepts yet.")
        st.stop()
    if graph.concepts.empty:
        st.info("This course has no concepts yet. Type them here, or bring them in.")
        reviewer.ask_name(gateway)
        concepts.adding_form(gateway)
        bring_in(gateway)
        st.stop()
    return gateway, graph


def offer_retraining(gateway: Gateway) -> None:
    if run := gateway.runs.published():
        progress.offer_refresh(gateway, run)


def download_buttons(gateway: Gateway, graph: StoredGraph) -> None:
    with st.container(horizontal=True):
        figure.download(graph.exported_edges, gateway.course, "edges", "Download edges as CSV")
        downloads.button(
            "Download as GraphML",
            lambda: to_graphml(graph.concepts, graph.exported_edges),
            figure.file_name(gateway.course, "graph", "graphml"),
        )
        reviewer.votes_download(gateway, graph)


def bring_in(gateway: Gateway) -> None:
    if not gateway.may(Right.MANAGE):
        st.caption("To bring in a file of concepts or edges, give it to an owner of this server.")
        return
    st.page_link(
        navigation.DATA,
        label="Upload concepts or edges (CSV, Excel, GraphML, 1EdTech CASE)",
        icon=":material/upload_file:",
    )
    courses = viewing.account().courses()
    others = pickers.course_names(course for course in courses if course.key != gateway.course.key)
    if not others:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = st.selectbox(
            "Or copy the concepts and edges of",
            list(others),
            None,
            others.__getitem__,
            key := f"copied_course_{gateway.anonymous}",
            width=360,
        )
        done = "Copied. It can be undone on the Data page."
        st.button(
            "Copy",
            disabled=not source,
            on_click=saving(gateway.imports.copy_graph, key, done=done),
        )
