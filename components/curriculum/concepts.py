"""Editing concepts: adding, renaming, describing, merging and deleting them, and reviewing their proposed levels."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
import streamlit as st

from components.curriculum import reviewer
from components.curriculum.proposal_form import proposal_form
from components.widgets import figure, tables
from components.widgets.editing import Edits, confirm, edits_saved, explain, saving, saving_grid
from ktmodels.data.form import PROPOSED
from ktmodels.data.log import split_tags
from ktmodels.graph.concept_levels import LEVELS, concept_levels, question_difficulty
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredGraph
from ktmodels.wording import counted, listed

_COLUMNS = {"concept": "Concept", "domain": "Domain", "description": "Description"}

_ACCEPT, _REJECT = "Accept", "Reject"
_SETTING = {f"Level {level}": level for level in LEVELS}
_LEVEL_COLUMNS = {
    "concept": "Concept",
    "used": st.column_config.NumberColumn("Level", help="The level that training uses now."),
    "standing": "Status",
    "decision": st.column_config.SelectboxColumn("Your decision ✎", options=[_ACCEPT, *_SETTING, _REJECT]),
    "proposed": "Proposed",
    "confidence": st.column_config.NumberColumn("Confidence", format="%.2f"),
    "reason": st.column_config.TextColumn("Reason", width="medium"),
    "model": "Model",
    "reviewer": "Decided by",
    "when": "When (UTC)",
}


def concept_editor(gateway: Gateway, graph: StoredGraph) -> None:
    concepts = graph.concepts.set_index("key")
    st.caption(
        "Double-click a cell to edit it: it is saved at once. A renamed concept keeps its edges, and files may use "
        "either name. Every edit can be undone under History."
    )
    saving_grid(
        concepts,
        lambda edits: reviewer.acting(gateway).edit_concepts(edits),
        key=f"concepts_{gateway.course.key}",
        editable=list(_COLUMNS),
        columns=_COLUMNS,
    )
    names = concepts["concept"].to_dict()
    _merging_form(gateway, names)
    _deleting_form(gateway, graph, names)
    with st.expander("Add concepts"):
        adding_form(gateway)


def _merging_form(gateway: Gateway, names: Mapping[str, str]) -> None:
    def merge(merged: str, kept: str) -> None:
        reviewer.acting(gateway).merge_concepts(merged=merged, kept=kept)

    keys = {label: f"{label}_{edits_saved()}" for label in ("Merge this concept", "into this one")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = [
            st.selectbox(label, list(names), None, names.__getitem__, key) for label, key in keys.items()
        ]
        st.button(
            "Merge",
            disabled=not all(chosen),
            help="Its questions, edges and votes move over.",
            on_click=saving(merge, *keys.values(), done="Merged. It can be undone under History."),
        )


def _deleting_form(gateway: Gateway, graph: StoredGraph, names: Mapping[str, str]) -> None:
    key = f"deleted_concept_{edits_saved()}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox("Delete this concept", list(names), None, names.__getitem__, key)
        done = "Deleted. It can be undone under History."
        deleting = saving(lambda concept: reviewer.acting(gateway).delete_concept(concept), key, done=done)
        st.button("Delete", disabled=not chosen, on_click=deleting)
    if chosen:
        edges = (graph.edges[["source", "target"]] == names[chosen]).to_numpy().sum()
        questions = (split_tags(graph.questions)["concept"] == names[chosen]).sum()
        st.caption(
            f"It has {counted(edges, 'edge')}, which go with it, and is the tag of {counted(questions, 'question')}, "
            "which stay. If it is another concept misspelt, merge the two instead."
            if edges or questions
            else "It has no edges and no questions."
        )


def adding_form(gateway: Gateway) -> None:
    def add(lines: str, domain: str) -> None:
        added, there = reviewer.acting(gateway).add_concepts(lines.splitlines(), domain)
        confirm(f"Added {counted(len(added), 'concept')}.")
        if there:
            explain(
                f"Not added, since the course has {'it' if len(there) == 1 else 'them'}: {listed(there)}."
            )

    lines = f"new_concepts_{edits_saved()}"
    with st.form("new_concepts", border=False):
        st.text_area("Concepts, one to a line", key=lines)
        st.text_input("Their domain (optional)", key="new_domain", placeholder="Mathematics")
        st.form_submit_button("Add these concepts", on_click=saving(add, lines, "new_domain"))


def review_levels(gateway: Gateway) -> None:
    scale = "; ".join(f"**{level}** is {meaning}" for level, meaning in LEVELS.items())
    st.markdown(
        f"A concept's level says how advanced it is: {scale}. Only the research model l-hakt reads levels. "
        "Where none stands, it goes by the concept's depth among the prerequisites. "
        "A language model can propose levels: see below the table."
    )
    _level_table(gateway, gateway.graph.concept_levels())
    if len(gateway.syllabus.questions):
        with st.expander("Each question's difficulty: the mean level of its concepts"):
            difficulty = question_difficulty(gateway.syllabus)
            tables.show(difficulty.round(2))
            figure.download(difficulty, gateway.course, "difficulty from levels")
    st.subheader("Have levels and parents proposed", anchor=False)
    proposal_form(gateway, levels=True)


def _level_table(gateway: Gateway, levels: pd.DataFrame) -> None:
    table = levels.set_index("key").assign(
        used=lambda rows: rows["concept"].map(concept_levels(gateway.syllabus)["level"]),
        standing=lambda rows: rows["status"].replace("", "from depth"),
        decision=pd.Series(dtype="str"),
        when=lambda rows: rows["decided"].str[:19].str.replace("T", " "),
    )

    def decide(decisions: Mapping[str, str]) -> None:
        seen = table.reindex(list(decisions))
        chosen = {key: _chosen(decision, seen.loc[key]) for key, decision in decisions.items()}
        reviewer.acting(gateway).decide_levels(chosen, levels)

    def save(edits: Edits) -> None:
        decide({key: edit.wanted for (key, _), edit in edits.items() if edit.wanted})

    saving_grid(
        table, save, key=f"levels_{gateway.course.key}", editable=["decision"], columns=_LEVEL_COLUMNS
    )
    waiting = table.index[table["status"] == PROPOSED]
    with st.container(horizontal=True, vertical_alignment="center"):
        for verb in (_ACCEPT, _REJECT):
            done = f"{verb}ed {counted(len(waiting), 'level')}."
            deciding = saving(partial(decide, dict.fromkeys(waiting, verb)), done=done)
            st.button(
                f"{verb} all {len(waiting):,} proposed",
                f"{verb}_levels",
                on_click=deciding,
                disabled=waiting.empty,
            )
        figure.download(levels.drop(columns="key"), gateway.course, "levels")
    st.caption("Each decision is saved at once, and can be undone under History. Parents wait in the Queue.")


def _chosen(decision: str, row: pd.Series) -> int | None:
    """Accepting where nothing was proposed settles on the level shown."""
    if decision == _ACCEPT and pd.notna(row["used"]):
        return int(row["used"] if pd.isna(row["proposed"]) else row["proposed"])
    return _SETTING.get(decision)
