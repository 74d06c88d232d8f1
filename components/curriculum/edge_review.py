"""Reviewing edges: an edge's reason, evidence and votes, and the queue of proposals."""

from functools import partial

import pandas as pd
import streamlit as st

from components.curriculum import reviewer
from components.shell.text import plain
from components.widgets.editing import confirm, edits_saved, explain, refuse, saving
from ktmodels.data.form import ACCEPTED, PREREQUISITE, PROPOSED, REJECTED, SET_ASIDE
from ktmodels.graph.evidence import describe
from ktmodels.graph.review import own_votes, review_queue, waiting_for
from ktmodels.graph.rules import DISPUTED, edge_name, shown_statuses
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import DRAWN, IMPORTED, SIMULATOR, StoredGraph
from ktmodels.wording import counted, percent, quoted

_ORIGINS = {
    DRAWN: "Added by a reviewer.",
    IMPORTED: "Imported from a file.",
    SIMULATOR: "The simulator's own: it was planted in the simulated answers.",
}
_REVERSE = "reverse"


def weighed(gateway: Gateway, edges: pd.DataFrame) -> pd.DataFrame:
    with st.spinner("Weighing the evidence in the answers…"):
        return gateway.evidence.of(edges)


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
        st.caption(
            "Set aside while the opposite direction is in dispute. It counts once that is rejected."
            if edge["accepts"]
            else "Set aside, not rejected: it would close a circle with firmer edges, and comes back if they go."
        )
    if edge["implied"]:
        st.caption(f"Already implied by {plain(' → '.join(edge['implied']))}.")


def show_grounds(gateway: Gateway, graph: StoredGraph, edge: pd.Series) -> None:
    origin = (
        f"Proposed by {edge['model']}."
        if edge["model"]
        else _ORIGINS.get(edge["origin"], f"Origin: {edge['origin']}.")
    )
    confidence = "" if pd.isna(edge["confidence"]) else f"Confidence {percent(edge['confidence'])}."
    st.markdown(f"**Reason.** {plain(origin)} {confidence} {plain(edge['reason'])}")
    evidence = weighed(gateway, graph.edges[graph.edges["key"] == edge["key"]]).iloc[0]
    st.markdown(
        f"**Evidence.** {plain(describe(evidence))}",
        help="It leaves out any students who are kept for testing models, so that your decision has not seen them.",
    )


def decision_buttons(gateway: Gateway, edge: pd.Series, *, shortcuts: bool = False) -> None:
    """The buttons are keyed by edge, so a press can't land on one that has just taken its place."""
    note = _note_key(edge["key"])
    st.text_input("Note (optional)", key=note, max_chars=1000)
    with st.container(horizontal=True, gap="xsmall"):
        for label, verdict, shortcut in (
            ("Accept", ACCEPTED, "A"),
            ("Reject", REJECTED, "X"),
            ("Reverse", _REVERSE, "V"),
        ):
            st.button(
                label,
                key=f"{label}_{edge['key']}",
                on_click=saving(partial(_decide, gateway, edge, verdict), note),
                shortcut=shortcut if shortcuts else None,
                disabled=verdict == _REVERSE and edge["kind"] != PREREQUISITE,
            )


def _note_key(edge: str) -> str:
    return f"note_{edge}_{edits_saved()}"


def _decide(gateway: Gateway, edge: pd.Series, verdict: str, note: str) -> None:
    review, name = reviewer.acting(gateway), edge_name(*edge[["source", "target", "kind"]])
    if verdict == _REVERSE:
        review.reverse_edge(edge["key"], note)
    else:
        review.decide([edge["key"]], verdict, note)
    confirm(f"{'Reversed' if verdict == _REVERSE else verdict.capitalize()} {name}")

    graph, own = gateway.graph.read(), REJECTED if verdict == _REVERSE else verdict
    rulings, against = (
        table[(table["edge"] == edge["key"]) & ~table["verdict"].isin([own, ""])]
        for table in (graph.rulings, graph.votes)
    )
    if len(rulings):
        owner, ruled = rulings.iloc[0][["reviewer", "verdict"]]
        explain(f"Your vote is on record, but {owner} has settled {name} as {ruled}. An owner can reopen it.")
    elif len(against) and edge["key"] not in graph.rulings["edge"].array:
        waiting = f" Until then {edge_name(*edge[['target', 'source', 'kind']])} is set aside." * (
            verdict == _REVERSE
        )
        explain(
            f"Your vote is saved. {' and '.join(against['reviewer'])} {against['verdict'].iloc[0]} {name}, so it is "
            f"now in dispute, until the votes agree or an owner settles it under Agreement.{waiting}"
        )


def show_progress(edges: pd.DataFrame) -> None:
    counts = shown_statuses(edges).value_counts()
    settled = int(edges["status"].isin([ACCEPTED, REJECTED]).sum())
    standings = (ACCEPTED, REJECTED, DISPUTED, PROPOSED, SET_ASIDE)
    tally = ", ".join(f"{counts[name]:,} {name}" for name in standings if name in counts)
    total = len(edges) - counts.get(SET_ASIDE, 0)
    st.progress(settled / total, f"{settled:,} of {counted(total, 'edge')} settled: {tally}")


def work_through(gateway: Gateway, graph: StoredGraph) -> None:
    second_opinion = st.toggle("Give a second opinion on edges that are already settled", on_change=_move_on)
    name = reviewer.acting(gateway).name()
    waiting = waiting_for(graph.edges, graph.votes, name, second_opinion=second_opinion)
    queue = review_queue(weighed(gateway, waiting), graph.edges)
    if not second_opinion:
        queue = gateway.proposals.likeliest_first(queue)
    edge = _current(graph.edges, queue, own_votes(graph.votes, name))
    about, choices = st.columns([3, 2], border=True)
    if edge is None:
        about.success("Nothing is waiting for you.", icon=":material/check:")
        if not second_opinion:
            about.button(
                "Suggest more",
                on_click=saving(partial(_suggest_more, gateway)),
                help="The next likeliest prerequisites, going by the decisions so far. Fewer of them will be right.",
            )
    else:
        with about:
            # A second opinion is worth most when it does not know the first.
            show_claim(edge, with_status=not second_opinion)
            _descriptions(edge, graph)
            show_grounds(gateway, graph, edge)
            if not second_opinion:
                reviewer.show_votes(graph, edge["key"])
        with choices:
            st.caption(
                f"{len(queue):,} left for you. This one bears on {counted(edge['affects'], 'concept')}."
                if "affects" in edge
                else f"Someone has just dealt with this one, but your vote still counts. {len(queue):,} more to go."
            )
            decision_buttons(gateway, edge, shortcuts=True)
    with choices.container(horizontal=True):
        if edge is not None and (len(queue) > 1 or "affects" not in edge):
            st.button("Skip for now", shortcut="S", on_click=_skip, args=(edge["key"],))
        _undo_button(gateway, graph)


def _suggest_more(gateway: Gateway) -> None:
    added = gateway.proposals.suggest_more()
    confirm(f"Added {counted(added, 'proposal')}" if added else "No other pair of concepts is worth a look")


def _current(edges: pd.DataFrame, queue: pd.DataFrame, own: pd.DataFrame) -> pd.Series | None:
    """The edge on show stays until this reviewer decides or skips it, whatever others do meanwhile."""
    waiting, everything = (table.set_index("key", drop=False) for table in (queue, edges))
    key = st.session_state.get("current_edge", "")
    note = st.session_state.get(_note_key(key))  # It is there only if the edge was on show just now.
    if key in waiting.index:
        return waiting.loc[key]
    if note is not None and key in everything.index and not own["verdict"].get(key):
        return everything.loc[key]
    if note:
        refuse(
            f"Someone has just removed, merged or voted in your name on that edge. Your note was {quoted(note)}."
        )
    skipped = [key for key in st.session_state.get("skipped_edges", []) if key in waiting.index]
    order = [*waiting.index.difference(skipped, sort=False), *skipped]
    st.session_state["current_edge"] = order[0] if order else ""
    return waiting.loc[order[0]] if order else None


def _move_on() -> None:
    st.session_state.pop("current_edge", None)


def _skip(edge: str) -> None:
    st.session_state["skipped_edges"] = [
        *(k for k in st.session_state.get("skipped_edges", []) if k != edge),
        edge,
    ]
    _move_on()


def _descriptions(edge: pd.Series, graph: StoredGraph) -> None:
    concepts = graph.concepts.set_index("concept").loc[[edge["source"], edge["target"]]]
    for column, (name, concept) in zip(st.columns(2), concepts.iterrows(), strict=True):
        if about := " · ".join(filter(None, concept[["domain", "description"]])):
            column.caption(f"**{plain(name)}**: {plain(about[:400])}{'…' * (len(about) > 400)}")


def _undo_button(gateway: Gateway, graph: StoredGraph) -> None:
    review, actions = reviewer.acting(gateway), graph.actions
    own = actions[(actions["person"].str.casefold() == review.name().casefold()) & (actions["undone"] == "")]
    if own.empty or not review.name():
        return
    key, summary = own.iloc[0][["key", "summary"]]

    def undo() -> None:
        review.undo(key)
        _move_on()

    st.button(
        "Undo my last", "undo_last", plain(summary), saving(undo, done=f"Undone: {summary}"), shortcut="U"
    )
