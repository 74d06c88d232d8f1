"""The course for the curriculum pages, which need concepts but no answers."""

import streamlit as st

from components import next_steps, pickers
from components.graph import concept_editor, exchange
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.graphs import StoredGraph, read_graph
from ktmodels.store.runs import published_run


def course_with_concepts(right: Right = Right.GRAPH) -> tuple[Gateway, StoredGraph]:
    gateway = pickers.course_if_any(right)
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
