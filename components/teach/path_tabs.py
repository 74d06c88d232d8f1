"""A learning path's other views: on the graph, and its quality."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from components.widgets import figure
from components.widgets.canvas import show_canvas
from ktmodels.data.form import ACCEPTED, PREREQUISITE
from ktmodels.graph.views import READABLE, edges_among
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS, NO_ANSWERS, NOT_MET, describe
from ktmodels.planning.path import Path, Quality
from ktmodels.planning.planner import Planner
from ktmodels.plots.graph import Picture, concept_nodes, domain_colours, edge_lines
from ktmodels.plots.mastery import legend_html
from ktmodels.services.values import StoredGraph
from ktmodels.wording import counted, duration, out_of

_HEIGHT = 400


def show_on_graph(graph: StoredGraph, path: Path, mastery: pd.DataFrame) -> None:
    """`mastery` is the student's, from `with_reasons`."""
    edges = graph.edges[(graph.edges["kind"] == PREREQUISITE) & (graph.edges["status"] == ACCEPTED)]
    # Where most of a large graph is blocked, nearly all of it has been tried as a goal.
    left_out = set(path.goals[READABLE:]).difference(path.steps["concept"])
    shown = path.mastery.columns.difference(list(left_out))
    names = {*shown, *edges.loc[edges["target"].isin(shown), "source"]}
    concepts = graph.concepts[graph.concepts["concept"].isin(names)]
    if concepts.empty:
        st.info(
            "These questions have no concepts yet, so there is no graph to show. Tag them on the Data page."
        )
        return
    st.caption(
        "Each box has the student's mastery and marks now, and the steps that practise it. A → B: A comes first."
        if len(edges)
        else "This course has no accepted prerequisites, so the path may take its concepts in any order."
    )
    if hidden := len(left_out - names):
        st.caption(f"Not shown: {counted(hidden, 'further goal')} with no step.")
    known = mastery[mastery["answers"] >= ENOUGH_ANSWERS].set_index("concept")["mastery"]
    own = mastery[mastery["concept"].isin(names)]
    cells = {cell.concept: cell for cell in own.assign(lines=describe(own)).itertuples()}
    steps, nodes = path.steps.groupby("concept")["step"].agg(list), []
    for node, concept in zip(
        concept_nodes(concepts, domain_colours(concepts), known), concepts["concept"], strict=True
    ):
        label, title = "Goal: " * (concept in path.goals) + node.label, node.title
        if cell := cells.get(concept):
            title = "\n".join([concept, *cell.lines])
            if cell.answers:
                label += f"\nmarks {out_of(cell.marks, cell.out_of)}"
            else:
                label += f"\n{NOT_MET if pd.isna(cell.mastery) else NO_ANSWERS}"
        if concept in steps:
            label += f"\n{'Step' if len(steps[concept]) == 1 else 'Steps'} {_spans(steps[concept])}"
        nodes.append(replace(node, label=label, title=title, marked=concept in steps))
    picture = Picture.of(
        nodes, edge_lines(concepts, edges_among(edges, concepts["concept"])), {}, together=True
    )
    st.html(legend_html())
    show_canvas(picture, key="path_graph", view=repr(picture.items), height=_HEIGHT)
    figure.offer_graph(picture, "Learning path on the graph", key="path_graph")


def _spans(numbers: list[int]) -> str:
    """Such as "1–3, 7"."""
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    return ", ".join(str(a) if a == b else f"{a}–{b}" for a, b in zip(firsts, lasts, strict=True))


def show_quality(path: Path) -> None:
    quality = Quality.of(path.steps)
    unit = "question" if quality.minutes is None else "minute"
    shares = {
        "Path quality": (quality.overall, "The average of the next three."),
        "Prerequisites kept": (quality.prerequisites, "The share of steps whose prerequisites are ready."),
        "Variety": (quality.variety, "The share of steps that are not a repeat of an earlier one."),
        "Smoothness": (quality.smoothness, "100% if the chance of success never jumps from step to step."),
    }
    with st.container(horizontal=True):
        for label, (share, meaning) in shares.items():
            st.metric(label, f"{share:.0%}", help=meaning)
        st.metric(
            "Learning efficiency",
            f"{quality.efficiency:.1f}",
            help=f"Points of mastery expected for each {unit}, divided by the average load. "
            "Use it to compare paths in this course: higher is better.",
        )
    if quality.minutes is not None:
        st.caption(f"Students usually take about {duration(60 * quality.minutes)} over these questions.")


def basis(planner: Planner) -> str:
    low, gain, high = (f"{100 * share:.1f}" for share in planner.practice.typical_gain())
    source = (
        "is mostly an assumption, because this course's answers say little about it"
        if planner.practice.mostly_assumed
        else f"comes from {counted(planner.practice.pairs, 'answer')} in this course"
    )
    load = (
        "Load is how demanding a question should feel, estimated from how this course's answers were given."
        if planner.estimated
        else "Load is relative, not measured: it rises with how hard a question is for this student, "
        "with changes of subject, and with questions that span subjects."
    )
    return (
        f"These projections are estimates. One well-chosen question should add about {gain} points of "
        f"mastery (likely {low} to {high}); that {source}. {load}"
    )
