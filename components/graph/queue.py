"""Reviewing edges one at a time, or many at once."""

import pandas as pd
import streamlit as st

from components import reviewer
from components.attempts import attempt
from components.graph import details
from components.text import plain
from ktmodels.data.form import ACCEPTED, PROPOSED, REJECTED
from ktmodels.graph.queue import review_queue
from ktmodels.graph.views import DISPUTED, standings
from ktmodels.store import reviewing
from ktmodels.store.gateway import Gateway
from ktmodels.store.graphs import StoredGraph
from ktmodels.wording import counted


def show_progress(edges: pd.DataFrame) -> None:
    counts = standings(edges).value_counts()
    settled = int((edges["status"] != PROPOSED).sum())
    tally = ", ".join(
        f"{counts[name]:,} {name}" for name in (ACCEPTED, REJECTED, DISPUTED, PROPOSED) if name in counts
    )
    st.progress(settled / len(edges), f"{settled:,} of {counted(len(edges), 'edge')} settled: {tally}")


def work_through(gateway: Gateway, graph: StoredGraph, edges: pd.DataFrame) -> None:
    second_opinion = st.toggle("Give a second opinion on edges that are already settled")
    queue = review_queue(edges, graph.votes, reviewer.name(), second_opinion=second_opinion)
    skipped = st.session_state.setdefault("skipped_edges", [])
    about, choices = st.columns([3, 2], border=True)
    if queue.empty:
        about.success("Nothing is waiting for you.", icon=":material/check:")
    else:
        edge = _current(queue, skipped)
        with about:
            # A second opinion is worth most when it does not know the first.
            details.show_claim(edge, with_status=not second_opinion)
            _descriptions(edge, graph)
            details.show_grounds(edge, graph.votes.iloc[:0] if second_opinion else graph.votes)
        with choices:
            st.caption(
                f"{len(queue):,} left for you. This one bears on {counted(edge['affects'], 'concept')}."
            )
            details.decision_buttons(gateway, edge, shortcuts=True)
    with choices.container(horizontal=True):
        if len(queue) > 1 and st.button("Skip for now", shortcut="S"):
            skipped[:] = [*(key for key in skipped if key != edge["key"]), edge["key"]]
            st.session_state.pop("current_edge")
            st.rerun()
        undoing = _undo_button(graph)
    if undoing is not None:
        with attempt(f"Undone: {plain(undoing['summary'])}"):
            reviewing.undo(*reviewer.acting(gateway), undoing["key"])
            st.session_state.pop("current_edge", None)


def _current(queue: pd.DataFrame, skipped: list[str]) -> pd.Series:
    """The edge on show stays until it is decided or skipped, however the queue is reordered meanwhile."""
    by_key = queue.set_index("key", drop=False)
    if st.session_state.get("current_edge") not in by_key.index:
        order = [
            *by_key.index.difference(skipped, sort=False),
            *(key for key in skipped if key in by_key.index),
        ]
        st.session_state["current_edge"] = order[0]
    return by_key.loc[st.session_state["current_edge"]]


def _descriptions(edge: pd.Series, graph: StoredGraph) -> None:
    concepts = graph.concepts.set_index("concept").loc[[edge["source"], edge["target"]]]
    for column, (name, concept) in zip(st.columns(2), concepts.iterrows(), strict=True):
        if about := " · ".join(filter(None, concept[["domain", "description"]])):
            column.caption(f"**{plain(name)}**: {plain(about[:400])}")


def _undo_button(graph: StoredGraph) -> pd.Series | None:
    actions = graph.actions
    own = actions[
        (actions["person"].str.casefold() == reviewer.name().casefold()) & (actions["undone"] == "")
    ]
    if own.empty or not st.button("Undo my last", shortcut="U", help=plain(own["summary"].iloc[0])):
        return None
    return own.iloc[0]
