"""One edge with its reason, evidence and votes, and the decisions on it; or one concept with its questions."""

import pandas as pd
import streamlit as st

from components import reviewer
from components.attempts import attempt, edits_saved
from components.text import plain
from ktmodels.data.form import ACCEPTED, PREREQUISITE, REJECTED
from ktmodels.data.log import split_tags
from ktmodels.graph.evidence import describe
from ktmodels.graph.rules import edge_name
from ktmodels.graph.views import DISPUTED
from ktmodels.insights.evidence import NO_DOMAIN
from ktmodels.store import reviewing
from ktmodels.store.edges import DRAWN, IMPORTED, SIMULATOR
from ktmodels.store.evidence import with_evidence
from ktmodels.store.gateway import Gateway
from ktmodels.store.graphs import StoredGraph
from ktmodels.wording import counted, percent

_ORIGINS = {
    DRAWN: "Added by a reviewer.",
    IMPORTED: "Imported from a file.",
    SIMULATOR: "The simulator's own: it was planted in the simulated answers.",
}


def weighed(gateway: Gateway, edges: pd.DataFrame) -> pd.DataFrame:
    with st.spinner("Weighing the evidence in the answers…"):
        return with_evidence(gateway, edges)


def show_claim(edge: pd.Series, *, with_status: bool = True) -> None:
    source, target = (f"**{plain(edge[end])}**" for end in ("source", "target"))
    st.markdown(
        f"{source} must be learned before {target}"
        if edge["kind"] == PREREQUISITE
        else f"{source} and {target} are related"
    )
    with st.container(horizontal=True, gap="xsmall"):
        st.badge(edge["kind"], color="gray")
        if with_status:
            st.badge(DISPUTED if edge["disputed"] else edge["status"], color="violet")
    if edge["displaced"]:
        st.caption("Set aside without a vote: it would close a circle with an edge that a person accepted.")
    if edge["implied"]:
        st.caption(f"Already implied by {plain(' → '.join(edge['implied']))}.")


def show_grounds(edge: pd.Series, votes: pd.DataFrame) -> None:
    """`edge` is a row of `weighed`."""
    origin = (
        f"Proposed by {edge['model']}."
        if edge["model"]
        else _ORIGINS.get(edge["origin"], f"Origin: {edge['origin']}.")
    )
    confidence = "" if pd.isna(edge["confidence"]) else f"Confidence {percent(edge['confidence'])}."
    st.markdown(f"**Reason.** {plain(origin)} {confidence} {plain(edge['reason'])}")
    st.markdown(f"**Evidence.** {plain(describe(edge))}")
    for vote in votes[votes["edge"] == edge["key"]].itertuples():
        st.caption(plain(f"{vote.reviewer} {vote.verdict} it on {vote.created[:10]}. {vote.note}"))


def decision_buttons(gateway: Gateway, edge: pd.Series, *, shortcuts: bool = False) -> None:
    """The buttons are keyed by edge, so a press can't land on one that has just taken its place."""
    who = reviewer.acting(gateway)
    key, name = edge["key"], plain(edge_name(*edge[["source", "target", "kind"]]))
    note = st.text_input("Note (optional)", key=f"note_{key}_{edits_saved()}", max_chars=1000)

    def button(label: str, shortcut: str, *, possible: bool = True) -> bool:
        return st.button(
            label, key=f"{label}_{key}", shortcut=shortcut if shortcuts else None, disabled=not possible
        )

    with st.container(horizontal=True):
        accepting, rejecting = button("Accept", "A"), button("Reject", "X")
        reversing = button("Reverse", "V", possible=edge["kind"] == PREREQUISITE)
    if accepting or rejecting:
        verdict = ACCEPTED if accepting else REJECTED
        with attempt(f"{verdict.capitalize()} {name}"):
            reviewing.decide(*who, [key], verdict, note)
    if reversing:
        with attempt(f"Reversed {name}"):
            reviewing.reverse_edge(*who, key, note)


def show_concept(concept: pd.Series, graph: StoredGraph) -> None:
    st.markdown(f"**{plain(concept['concept'])}** :gray[{plain(concept['domain'] or NO_DOMAIN)}]")
    if concept["description"]:
        st.markdown(plain(concept["description"]))
    tags = split_tags(graph.questions)
    questions = graph.questions.loc[tags.index[tags["concept"] == concept["concept"]]]
    st.caption(counted(len(questions), "question"))
    if len(questions):
        with st.container(height=320, border=False):
            st.text("\n\n".join((questions["question"] + ": " + questions["text"]).str.removesuffix(": ")))
