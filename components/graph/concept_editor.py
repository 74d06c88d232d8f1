"""Adding, renaming, describing and merging concepts."""

import streamlit as st

from components import reviewer
from components.attempts import attempt, edits_saved
from components.grid import edit_grid
from ktmodels.store import editing
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.graphs import StoredGraph

_COLUMNS = {"concept": "Concept", "domain": "Domain", "description": "Description"}


def concept_editor(gateway: Gateway, graph: StoredGraph) -> None:
    who = reviewer.acting(gateway)
    concepts = graph.concepts.set_index("key")
    st.caption(
        "Double-click a cell to edit it. A renamed concept keeps its edges, and files may use either name."
    )
    if edits := edit_grid(
        concepts, key=f"concepts_{gateway.course.key}", editable=list(_COLUMNS), columns=_COLUMNS
    ):
        with attempt("Saved."):
            editing.edit_concepts(*who, edits)

    names = concepts["concept"].to_dict()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        merged, kept = (
            st.selectbox(label, list(names), None, names.__getitem__, key=f"{label}_{edits_saved()}")
            for label in ("Merge this concept", "into this one")
        )
        merging = st.button(
            "Merge", disabled=not (merged and kept), help="Its questions, edges and votes move over."
        )
    if merging and merged and kept:
        with attempt("Merged. It can be undone under History."):
            editing.merge_concepts(*who, merged=merged, kept=kept)
    with st.expander("Add concepts"):
        adding_form(gateway)


def adding_form(gateway: Gateway) -> None:
    lines = st.text_area("Concepts, one to a line", key=f"new_concepts_{edits_saved()}")
    domain = st.text_input("Their domain (optional)", placeholder="Mathematics")
    if st.button("Add these concepts"):
        with attempt("Added."):
            names = [line for line in lines.splitlines() if line.strip()]
            editing.add_concepts(*gateway.permit(Right.CURATE), names, domain)
