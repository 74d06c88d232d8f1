"""The maps of a run and its twin: of all that the prediction layer reads, or of the student's state alone."""

import pandas as pd
import streamlit as st

from components.research import map_view
from components.widgets import analysis, figure, tables
from ktmodels.insights.research import load_map
from ktmodels.insights.research.load_map import BEFORE_PREDICTION, OWN, STATE, TWIN
from ktmodels.insights.research.maps import SEPARATION
from ktmodels.insights.research.runs import split_is_unknown
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.plots.captions import Caption, noted
from ktmodels.plots.load import state_maps
from ktmodels.services.gateway import Gateway

_INPUTS = {
    BEFORE_PREDICTION: "All that the model reads just before it predicts an answer, with every unit on one scale. "
    "With load, **the load factors are among these inputs**, so separation is no sign that it has learned them.",
    STATE: "The student's state just before an answer, without the question's load factors. It tests whether the "
    "model has learned anything about load.",
}
_CLUSTER_COLUMNS = {
    "high_load": st.column_config.NumberColumn("High load", format="percent", width=80),
    "profile": st.column_config.TextColumn("Profile", width=600),
}


def show_states(gateway: Gateway, layer: str) -> None:
    run = analysis.pick_run(gateway, StatesUnderLoad, model="lt-mkt")
    if run is None or not (own := analysis.results(gateway, run, OWN, "Laying out the run's map")):
        return
    colouring = map_view.pick_colouring("group")
    st.markdown(_INPUTS[layer])
    panels = st.columns(2, gap="medium")
    with panels[own["basis"]["reads_load"].item()]:
        twin = analysis.results(gateway, run, TWIN, "Training a twin with the opposite setting of load")
    found = load_map.side_by_side(own, twin, layer)
    points, scores = found["points"], found["separation"]
    maps = dict(list(points.groupby("map")))
    for place, name in enumerate((load_map.WITH_LOAD, load_map.WITHOUT_LOAD)):
        if name in maps:
            with panels[place]:
                drawn = state_maps(maps[name], scores[scores["map"] == name], colouring)
                map_view.draw(drawn.update_layout(height=440), maps[name], f"state_map_{place}")
    basis = load_map.basis_sentence(found)
    figure.offer_files(
        lambda: noted(state_maps(points, scores, colouring), basis), Caption.read(drawn), key="state_maps"
    )
    verdict = f"**{load_map.verdict(scores)}** " if twin else ""
    (st.warning if split_is_unknown(found) else st.markdown)(verdict + basis)
    for each in maps.values():
        map_view.show_looped(gateway, run, each)
    st.caption(
        f"{map_view.SMALL_MAPS} {SEPARATION} A model knows the question's concepts, which go with "
        "difficulty, so even one without load can beat chance. Its state may even do better, by keeping what the "
        "other is told directly."
    )
    with st.container(horizontal=True):
        figure.download(points, gateway.course, f"map of {layer}", "Download the points")
        figure.download(scores, gateway.course, f"separation of {layer}", "Download the separation")
    _show_clusters(gateway, points)


def _show_clusters(gateway: Gateway, points: pd.DataFrame) -> None:
    st.subheader("Clusters", anchor=False)
    st.caption("Found by k-means in what this run holds. They group moments: a student moves between them.")
    profiles = load_map.cluster_profiles(points)
    tables.show(profiles.drop(columns="right").round({"high_load": 2}), _CLUSTER_COLUMNS, row_height=56)
    figure.download(profiles, gateway.course, "state clusters")
