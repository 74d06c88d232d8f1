"""The course for the curriculum pages, which need concepts but no answers."""

import streamlit as st

from components import destinations, next_steps, pickers, viewing
from components.graph import concept_editor, exchange
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.grants import visible_courses
from ktmodels.store.graphs import StoredGraph, read_graph
from ktmodels.store.runs import published_run


def course_with_concepts(right: Right = Right.GRAPH) -> tuple[Gateway, StoredGraph]:
    gateway = pickers.course_if_any(right)
    if gateway is None and visible_courses(viewing.workspace(), viewing.viewer()):
        st.info("The graph of a shared course is reviewed by its curriculum experts. You can look at it.")
        st.page_link(destinations.GRAPH, label="See the graph", icon=destinations.icon_of(destinations.GRAPH))
        st.stop()
    if gateway is None:
        next_steps.stop_for_upload("Start with a list of concepts. You need no answers.", "Upload concepts")
    graph = read_graph(gateway.workspace, gateway.course.key)
    if graph.concepts.empty and not gateway.may(Right.CURATE):
        st.info("This course has no concepts yet.")
        st.stop()
    if graph.concepts.empty:
        st.info("This course has no concepts yet. Type them here, or bring them in.")
        concept_editor.adding_form(gateway)
        exchange.bring_in(gateway)
        st.stop()
    return gateway, graph


def offer_retraining(gateway: Gateway) -> None:
    if run := published_run(gateway.workspace, gateway.course):
        next_steps.offer_refresh(gateway, run)
