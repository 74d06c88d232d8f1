"""The panel that lies over the Graph page's picture, with the details of an edge, a concept or a question."""

from collections.abc import Callable

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components.curriculum import edge_review, reviewer
from components.shell.text import plain
from ktmodels.access.roles import Right
from ktmodels.data.form import ACCEPTED, PREREQUISITE, STANDING
from ktmodels.data.lists import split_list
from ktmodels.data.log import split_tags
from ktmodels.graph.rules import shown_statuses
from ktmodels.insights.teaching.answer_counts import NO_DOMAIN
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredGraph
from ktmodels.wording import counted

STAGE = "graph_stage"  # the key of the container that holds the picture and the panel
WIDTH = 310


def panel(*, at_left: bool, on_close: Callable[[], None]) -> DeltaGenerator:
    """It lies over the picture, so that opening it moves nothing, and away from what was clicked."""
    st.html(
        f"""<style>.st-key-{STAGE} {{position: relative}}
        .st-key-graph_details {{
            position: absolute; top: 8px; {"left" if at_left else "right"}: 8px; width: {WIDTH - 16}px;
            max-height: calc(100% - 56px); overflow-y: auto; background: light-dark(#ffffff, #171614);
            box-shadow: 0 2px 10px #0004}}
        .st-key-graph_details p {{font-size: 14px}}
        .st-key-graph_details > :nth-child(2) {{padding-right: 14px}}
        .st-key-close_details {{position: absolute; top: 0; right: 8px; width: auto; z-index: 1}}</style>"""
    )
    container = st.container(key="graph_details", border=True, gap="xsmall")
    container.button("✕", key="close_details", on_click=on_close, type="tertiary")
    return container


def show_edge(gateway: Gateway, graph: StoredGraph, edges: pd.DataFrame, *, ask_name: bool) -> None:
    """`edges` has one row."""
    edge = edges.iloc[0]
    edge_review.show_claim(edge)
    if gateway.may(Right.CURATE):
        if ask_name:
            reviewer.ask_name(gateway, label_visibility="collapsed")
        edge_review.decision_buttons(gateway, edge)
    reviewer.show_votes(graph, edge["key"])
    edge_review.show_grounds(gateway, graph, edge)


def show_concept(concept: pd.Series, graph: StoredGraph) -> None:
    name, edges = concept["concept"], graph.edges
    st.markdown(f"**{plain(name)}**  \n:gray[{plain(concept['domain'] or NO_DOMAIN)}]")
    edges = edges[(edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING)]
    accepted, open_ = edges[edges["status"] == ACCEPTED], edges[edges["status"] != ACCEPTED]
    tags = split_tags(graph.questions)
    questions = graph.questions.loc[tags.index[tags["concept"] == name]]
    lists = {
        "Description": [concept["description"]] if concept["description"] else [],
        "prerequisite": _with_status(accepted[accepted["target"] == name], "source"),
        "proposed prerequisite": _with_status(open_[open_["target"] == name], "source"),
        "later concept": _with_status(accepted[accepted["source"] == name], "target"),
        "proposed later concept": _with_status(open_[open_["source"] == name], "target"),
        "question": (questions["question"] + ": " + questions["text"]).str.removesuffix(": ").tolist(),
    }
    for noun, lines in lists.items():
        if lines:
            with st.expander(noun if noun == "Description" else counted(len(lines), noun), type="compact"):
                st.text("\n".join(lines))


def show_question(question: pd.Series) -> None:
    st.markdown(f"**Question {plain(question['question'])}**")
    if question["text"]:
        st.text(question["text"])
    st.caption(f"It tests {plain(' and '.join(split_list(question['concepts'])))}.")


def _with_status(edges: pd.DataFrame, end: str) -> list[str]:
    return (edges[end] + " (" + shown_statuses(edges) + ")").tolist()
