"""The map of kinds of load, each kind's success rate, and the students who spend most time in each."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from components.research import map_view
from components.shell import selection
from components.shell.text import plain
from components.widgets import analysis, figure, subject, tables
from ktmodels.insights.research import load_kinds
from ktmodels.insights.research.load_kinds import PLAIN, REFITS, STABLE, WITH_ESTIMATE
from ktmodels.insights.research.maps import SEPARATION
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.registry import DEFAULT_MODEL
from ktmodels.plots.captions import Caption
from ktmodels.plots.load import kind_rates, kinds_map
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredRun

_STUDENTS_SHOWN = 10
_STUDENT_COLUMNS = {
    "student": st.column_config.TextColumn("Student"),
    "share": st.column_config.ProgressColumn("Share of their answers", format="percent", color="gray"),
    "answers": st.column_config.NumberColumn("Answers of this kind"),
    "all_answers": st.column_config.NumberColumn("All their answers"),
    "right": st.column_config.NumberColumn("Right", format="percent"),
    "minutes": st.column_config.NumberColumn("Minutes", format="%.0f"),
}


def show_kinds(gateway: Gateway) -> None:
    colouring = map_view.pick_colouring("cluster", "Kind")
    keeper = gateway.runs.published() or next(iter(gateway.runs.all()), None)
    if keeper is None:
        analysis.offer_training(gateway, DEFAULT_MODEL)
        return
    estimators = {run.key: run for run in gateway.runs.all(EstimatesLoad)}
    estimator = estimators.get(selection.chosen("load_run") or "") or next(iter(estimators.values()), None)
    tagging = gateway.load.tagging()

    def is_current(found: Mapping[str, pd.DataFrame]) -> bool:
        return bool(found) and found["basis"]["tagging"].item() == tagging

    if estimator and is_current(found := gateway.results(estimator, WITH_ESTIMATE)):
        analysis.show_device_note(found)
        _show(gateway, keeper, found, colouring, estimator)
    elif found := analysis.results(gateway, keeper, PLAIN, "Finding kinds of load", is_current=is_current):
        title = f"Adding the estimate of {plain(estimator.report.model)} to the map" if estimator else ""
        if estimator and analysis.results(gateway, estimator, WITH_ESTIMATE, title, is_current=is_current):
            st.rerun()
        _show(gateway, keeper, found, colouring, None)


def _show(
    gateway: Gateway,
    run: StoredRun,
    found: Mapping[str, pd.DataFrame],
    colouring: str,
    estimator: StoredRun | None,
) -> None:
    points, kinds = found["points"], found["kinds"]
    if estimator:
        subject.note_run(estimator)
    inputs = load_kinds.inputs_sentence(found, estimator.report.model if estimator else "")
    st.markdown(
        f"{plain(inputs)} Load is relative to this course, so none of the kinds is a sign of overload."
    )
    left, right = st.columns((3, 2), gap="medium")
    with left:
        # The figure beside it is the key to the kinds.
        drawn = kinds_map(found, colouring).update_layout(showlegend=colouring != "cluster")
        with st.container(gap=None):
            map_view.draw(drawn, points, "map_of_kinds")
            figure.offer_files(lambda: drawn, Caption.read(drawn), key="map_of_kinds")
    with right:
        figure.show(kind_rates(kinds), key="kind_rates")
    st.caption(map_view.SMALL_MAPS)
    map_view.show_looped(gateway, run, points)

    st.subheader("Who spends most time in each kind", anchor=False)
    _show_students(gateway, found)

    used = set(found["traits"].query("used")["trait"])
    follows_miss = " Hints and retries mostly follow a miss." * bool(used & {"hints", "attempts"})
    source = f" The estimate is that of the run {plain(estimator.label)}." if estimator else ""
    st.caption(
        f"{load_kinds.basis_sentence(found)}{source}\n\n"
        "A success rate, with its 95% interval, describes a kind and is no effect of it: difficulty comes from "
        f"this course's results.{follows_miss} Stability is the overlap of a kind with its nearest match when the "
        f"clustering is repeated with {REFITS} other seeds, each on redrawn students. From {STABLE} it is stable. "
        f"{SEPARATION} It proves little here, as the load factors are among the map's inputs."
    )
    with st.container(horizontal=True):
        figure.download(kinds, gateway.course, "kinds of load", "Download the kinds")
        figure.download(points, gateway.course, "map of kinds", "Download the points")
        figure.download(
            lambda: found["students"].merge(kinds[["cluster", "name"]]),
            gateway.course,
            "students by kind",
            "Download every student's kinds",
        )


def _show_students(gateway: Gateway, found: Mapping[str, pd.DataFrame]) -> None:
    kinds = found["kinds"].set_index("cluster")
    labels = {str(cluster): f"{cluster}. {name}" for cluster, name in kinds["name"].items()}
    cluster = int(selection.pick("kind", "Kind", labels, str(kinds.index[-1]), width=460))
    ranked = load_kinds.students_most_in(found["students"], cluster).head(_STUDENTS_SHOWN)
    shown = ranked.round({"share": 2, "right": 2})[list(_STUDENT_COLUMNS)].dropna(axis="columns", how="all")
    tables.show(shown, _STUDENT_COLUMNS, height="content")
    st.caption(
        f"This kind has {kinds.at[cluster, 'share']:.0%} of all answers. A share that rests on few answers is "
        "ranked lower. A student whose signals were not recorded is seldom in a kind that is named after them."
    )
