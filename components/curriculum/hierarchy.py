"""The Graph page's hierarchy: a run's concepts on the Poincaré disk, and how tree-like the graph is."""

import pandas as pd
import streamlit as st

from components.widgets import analysis, figure
from ktmodels.access.roles import Right
from ktmodels.caches import cached
from ktmodels.data.log import Log
from ktmodels.graph.hyperbolicity import course_hyperbolicity
from ktmodels.models.abilities.hierarchy import Hierarchy, LearnsHierarchy
from ktmodels.plots.hierarchy import disk_figure
from ktmodels.services.gateway import Gateway

_MOST_NAMES = 30
_MEASURES = {
    "nodes": "Nodes",
    "links": "Links",
    "diameter": "Diameter",
    "worst": "Largest δ",
    "mean": "Mean δ",
    "random_mean": "Mean δ, random graph",
}


def show_hierarchy(gateway: Gateway) -> None:
    picture, side = st.columns([2, 1])
    with side:
        _show_hyperbolicity(gateway)
    with picture:
        if not gateway.may(Right.RESEARCH):
            st.info("Researchers also see the hierarchy that a model learns from the students' answers.")
        elif gateway.course.data_version:
            _show_disk(gateway)
        else:
            cure = " Add some under Data." if gateway.may(Right.MANAGE) else ""
            st.info(f"A hierarchy is learned from answers, and this course has none yet.{cure}")


def _show_disk(gateway: Gateway) -> None:
    run = analysis.pick_run(gateway, LearnsHierarchy, model="l-hakt")
    if run is None:
        return
    learned = gateway.model(run, LearnsHierarchy).hierarchy()
    names = st.toggle("Label the concepts", len(learned.places) <= _MOST_NAMES)
    figure.show(
        disk_figure(learned.places, gateway.graph.read().edges, curved=learned.curvature < 0, names=names),
        key="disk",
    )
    st.caption(_caption(learned))
    figure.download(learned.places, gateway.course, "hierarchy")


def _caption(learned: Hierarchy) -> str:
    space = (
        f"Learned curvature: {learned.curvature:.2f} for real answers, and "
        f"{learned.synthetic_curvature:.2f} for synthetic ones."
        if learned.curvature
        else "This run's space is flat, so this is an ordinary disk."
    )
    given = learned.places["given"]
    return (
        f"{space} Training draws lower levels toward the centre, so the rings don't confirm the levels; "
        f"{(~given).sum():,} of {len(given):,} came from depth in the graph. Distance from the "
        f"centre is exact. Directions are flattened and keep {learned.explained:.0%} of their spread, so "
        "neighbours here may be far apart."
    )


@cached(4)
def _hyperbolicity(syllabus: Log) -> pd.DataFrame:
    return course_hyperbolicity(syllabus)


def _show_hyperbolicity(gateway: Gateway) -> None:
    st.subheader("How tree-like is it?", anchor=False)
    measured = _hyperbolicity(gateway.syllabus)
    if measured.empty:
        cure = " Add edges under Review edges." if gateway.may(Right.CURATE) else ""
        st.info(f"This takes at least four connected concepts.{cure}")
        return
    shown = measured.set_index("graph")[list(_MEASURES)].rename(columns=_MEASURES)
    st.table(shown.T.map("{:,.2f}".format).map(lambda figures: figures.removesuffix(".00")))
    st.caption(
        "Hyperbolicity, Gromov's δ, is 0 for a tree and grows with wide loops. A curved space suits a "
        "graph whose δ is small beside its diameter and below that of a random graph of the same size. It is "
        "measured in links, on the largest connected part of the edges that are not rejected."
        + (
            ""
            if measured["exact"].all()
            else " Large graphs are sampled: the largest δ and diameter may be more."
        )
    )
    figure.download(measured, gateway.course, "hyperbolicity")
