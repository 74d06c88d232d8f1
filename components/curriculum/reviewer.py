"""Who is reviewing, whose name is stored with each decision; what reviewers have done, and how far they agree."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components.shell.text import plain
from components.widgets import figure, tables
from components.widgets.editing import confirm, saving, selectable_rows
from components.widgets.paging import page_of
from ktmodels.access.roles import Right
from ktmodels.data.form import ACCEPTED, REJECTED
from ktmodels.graph.review import agreement_by_model, fleiss_kappa
from ktmodels.graph.rules import DISPUTED, edge_name
from ktmodels.services.curriculum import Review
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import RATINGS, StoredGraph
from ktmodels.wording import counted

_DISPUTES_A_PAGE, _LONGEST_NAME = 10, 80
_BOX, _KEPT = "reviewer_box", "kept_reviewer"
_KEEPING = Path(__file__).with_suffix(".js").read_text("utf-8")
_RATINGS = {
    "rationality": ("Educational rationality", "Do its edges make sense for teaching?"),
    "consistency": (
        "Structural consistency",
        "Do they form a coherent whole, without invalid or circular edges?",
    ),
}


def acting(gateway: Gateway) -> Review:
    """The service that changes the curriculum. Without sign-in, it goes by the name that was typed."""
    # A click's callback may run before that of the box, which was left by the same click.
    typed = st.session_state.get(_BOX, st.session_state.get("reviewer", ""))
    return gateway.review(" ".join(typed.split()))


def ask_name(gateway: Gateway, **looks: Any) -> None:
    def remember() -> None:
        st.session_state["reviewer"] = acting(gateway).name()

    def restore() -> None:
        st.session_state[_BOX] = str(st.session_state[_KEPT]["name"])[:_LONGEST_NAME]
        remember()

    name = acting(gateway).name()
    if gateway.viewer.person:
        st.caption(f"Your decisions are kept under **{plain(name)}**.", width=260)
        return
    keeper = st.components.v2.component(_KEPT, js=_KEEPING)
    keeper(key=_KEPT, data={"typed": st.session_state.setdefault(_BOX, name)}, on_name_change=restore)
    st.text_input(
        "Your name",
        key=_BOX,
        on_change=remember,
        max_chars=_LONGEST_NAME,
        width=260,
        placeholder="Your name, to decide on edges",
        help="Each reviewer has one vote on an edge, kept with their name and the time.",
        **looks,
    )


def show_votes(graph: StoredGraph, edge: str) -> None:
    for decisions, verb in ((graph.votes, "{} it"), (graph.rulings, "settled it as {}")):
        for each in decisions[decisions["edge"] == edge].itertuples():
            deed = verb.format(each.verdict) if each.verdict else "wrote"
            st.caption(
                plain(f"{each.reviewer} {deed} on {each.created[:10]}{': ' if each.note else '.'}{each.note}")
            )


def votes_download(gateway: Gateway, graph: StoredGraph) -> None:
    figure.download(lambda: graph.exported_votes, gateway.course, "votes", "Download votes and notes")


def show_agreement(gateway: Gateway, graph: StoredGraph) -> None:
    edges = graph.edges
    kappa, twice = fleiss_kappa(edges), int((edges["accepts"] + edges["rejects"] >= 2).sum())
    with st.container(horizontal=True):
        st.metric("Reviewers", graph.votes.query("verdict != ''")["reviewer"].nunique())
        st.metric("Edges with two votes or more", twice)
        st.metric("In dispute", int(edges["disputed"].sum()))
        st.metric(
            "Fleiss' kappa",
            None if kappa is None else f"{kappa:.2f}",
            help="1 is full agreement; 0 is chance.",
        )
    if kappa is None:
        st.caption("Kappa needs edges that two reviewers have both voted on, with some of each verdict.")
    else:
        st.caption(f"Kappa rests on {counted(twice, 'edge')}; on fewer than about 30 it is rough.")
    _show_disputes(gateway, graph)
    votes_download(gateway, graph)

    models = agreement_by_model(edges, graph.ratings)
    if len(models):
        st.markdown("**Proposing models**")
        number = st.column_config.NumberColumn
        columns = {
            "accepted": number("Accepted of those", format="percent"),
            "kappa": number("Kappa", format="%.2f"),
            **{name: number(label, format="%.1f") for name, (label, _) in _RATINGS.items()},
        }
        tables.show(models, columns)
        figure.download(models, gateway.course, "proposing models")
        _rating_form(gateway, list(models["model"]))


def show_history(gateway: Gateway, graph: StoredGraph) -> None:
    actions = graph.actions
    if actions.empty:
        st.info("Decisions and edits will be listed here, each with who made it and when.")
        return
    table = actions.assign(
        created=actions["created"].str[:19].str.replace("T", " "),
        undone=(actions["undone_by"] + " " + actions["undone"].str[:19].str.replace("T", " ")).str.strip(),
    )
    columns = {"created": "When (UTC)", "person": "Who", "summary": "What", "undone": "Undone"}
    st.caption("Select a row to undo it. A vote can be undone only by the reviewer who cast it.")
    selected = selectable_rows(table, key=f"history_{gateway.course.key}", columns=columns)

    def undo() -> None:
        for key, summary in selected()[["key", "summary"]].to_numpy():
            acting(gateway).undo(key)
            confirm(f"Undone: {summary}")

    st.button("Undo the selected row", disabled=selected().empty, on_click=saving(undo))
    figure.download(table[list(columns)], gateway.course, "review history")


def _show_disputes(gateway: Gateway, graph: StoredGraph) -> None:
    edges, may_settle = graph.edges, gateway.may(Right.SETTLE)
    if len(disputes := edges[edges["disputed"]]):
        st.markdown(
            "**Disputes.** An edge in dispute does not count as accepted until its votes agree, or an owner of this "
            "server settles it."
        )
        for _, edge in disputes.iloc[page_of(len(disputes), _DISPUTES_A_PAGE, "Disputes")].iterrows():
            with _votes_beside(graph, edge):
                if may_settle:
                    _settling_form(gateway, edge)
        table = graph.exported_votes
        figure.download(table[table["status"] == DISPUTED], gateway.course, "disagreements")
    rulings = edges.merge(graph.rulings[["edge", "action"]], left_on="key", right_on="edge")
    if len(rulings):
        with st.expander("Settled by an owner"):
            for _, edge in rulings.iloc[page_of(len(rulings), _DISPUTES_A_PAGE, "Rulings")].iterrows():
                with _votes_beside(graph, edge):
                    if may_settle:
                        reopen = saving(
                            lambda key=edge["action"]: acting(gateway).undo(key), done="Reopened."
                        )
                        st.button("Reopen", key=f"reopen_{edge['key']}", on_click=reopen)


def _votes_beside(graph: StoredGraph, edge: pd.Series) -> DeltaGenerator:
    votes, beside = st.container(border=True, key=f"votes_{edge['key']}").columns([3, 2])
    with votes.container(gap="xsmall"):
        st.markdown(f"**{plain(edge_name(*edge[['source', 'target', 'kind']]))}**")
        show_votes(graph, edge["key"])
    return beside


def _settling_form(gateway: Gateway, edge: pd.Series) -> None:
    def settle(verdict: str, note: str) -> None:
        acting(gateway).settle_dispute(edge["key"], verdict, note)
        confirm(f"Settled {edge_name(*edge[['source', 'target', 'kind']])} as {verdict}")

    note = f"ruling_{edge['key']}_{gateway.anonymous}"
    with st.form(f"settle_{edge['key']}", border=False, enter_to_submit=False):
        st.text_input(
            "Why", key=note, max_chars=1000, placeholder="Why, for the record", label_visibility="collapsed"
        )
        with st.container(horizontal=True):
            for verdict in (ACCEPTED, REJECTED):
                st.form_submit_button(f"Settle as {verdict}", on_click=saving(partial(settle, verdict), note))


def _rating_form(gateway: Gateway, models: list[str]) -> None:
    def rate(model: str, rationality: int | None, consistency: int | None) -> None:
        acting(gateway).rate_model(model, rationality=rationality, consistency=consistency)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Rate the graph of", models, key="rated_model")
        for name, (label, meaning) in _RATINGS.items():
            st.segmented_control(label, RATINGS, key=name, help=f"{meaning} 5 is best.")
        st.button("Save my ratings", on_click=saving(rate, "rated_model", *_RATINGS, done="Saved."))
