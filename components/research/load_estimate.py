"""A model's estimate of load, as a section of the Cognitive load page and of the Student page."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from components.shell import bar
from components.widgets import analysis, figure, pickers, subject, tables
from ktmodels.insights.research import load_estimate
from ktmodels.insights.research.load_estimate import ANALYSIS, driver_effects, over_time, scale_of, stretches
from ktmodels.insights.research.runs import split_is_unknown
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.plots.load_estimate import driver_bars, load_over_time
from ktmodels.services.gateway import Gateway
from ktmodels.wording import counted

_WAITING = "Estimating the load of each answer"
_TABLE_ROWS, _TABLE_HEIGHT = 6, 265


def course_section(gateway: Gateway) -> None:
    """For researchers."""
    st.subheader("Load estimated from behaviour", anchor=False)
    run = analysis.pick_run(gateway, EstimatesLoad, model="dkt-cle", choice="load_run")
    if run is None or not (results := analysis.results(gateway, run, ANALYSIS, _WAITING, students=())):
        return
    scale, check = scale_of(results), results["check"]
    st.markdown(load_estimate.source_note(scale))
    if scale:
        st.caption(
            f"Light, moderate and heavy are the model's under, optimal and over. {load_estimate.check_note(results)}"
        )
    figure.download_by_students(
        lambda some: gateway.results(run, ANALYSIS, some)["answers"],
        gateway,
        "load estimates",
        "Download the estimate of every answer",
    )

    drivers, agreement = st.columns(2, gap="large")
    with drivers:
        st.markdown("**What the estimate rests on**")
        st.caption("How far an answer's estimate moves when one signal is replaced by its typical value.")
        effects = results["effects"]
        figure.show(driver_bars(effects, "size", scale), key="load_driver_sizes")
        figure.download(effects, gateway.course, "load drivers")
    if len(check):
        with agreement:
            _show_agreement(gateway, check, unknown=split_is_unknown(results))

    st.markdown("**One student**")
    bar.start("student_bar")
    student, _ = pickers.any_student(gateway)
    if results := gateway.results(run, ANALYSIS, [student]):
        _show_student(gateway, student, results)


def student_section(gateway: Gateway, student: str) -> None:
    """For teachers, from the latest run that estimates load. Nothing is drawn without one."""
    run = gateway.planning.load_estimator()
    if run is None:
        return
    subject.note_run(run)
    st.subheader("How demanding the work was", anchor=False)
    if results := analysis.results(gateway, run, ANALYSIS, _WAITING, [student], for_teachers=True):
        scale = scale_of(results)
        st.markdown(load_estimate.source_note(scale))
        if scale:
            st.caption(load_estimate.check_note(results))
        _show_student(gateway, student, results)


def _show_agreement(gateway: Gateway, check: pd.DataFrame, *, unknown: bool) -> None:
    st.markdown("**Agreement with ratings**")
    whom = (
        "the course's test students, whom this run may have been trained on"
        if unknown
        else "held-out students of the whole course"
    )
    st.caption(f"Rank correlation on {whom}. An answer's own rating is never used.")
    table = pd.DataFrame(
        {
            "Estimate": check["earlier_ratings"].str.capitalize() + " earlier ratings",
            "Correlation": check["correlation"].map("{:.2f}".format),
            "95% interval": [f"{row.low:.2f} to {row.high:.2f}" for row in check.itertuples()],
        }
    )
    tables.show(table)
    figure.download(check, gateway.course, "load agreement")


def _show_student(gateway: Gateway, student: str, results: Mapping[str, pd.DataFrame]) -> None:
    scale = scale_of(results)
    timeline = over_time(results["answers"], gateway.log_of(student))
    spans = stretches(timeline)
    if scale and timeline["rating"].isna().all():
        st.caption(
            "This student gave no ratings, so the estimate rests only on how they worked, and is less sure."
        )
    figure.show(load_over_time(timeline, spans, scale), key="load_over_time")
    figure.download(timeline, gateway.course, "load over time")

    changes = load_estimate.changes_table(spans, scale)
    st.markdown("**Where the level changed**")
    count = f"{counted(len(spans) - 1, 'change')}, the latest first" if len(spans) > 1 else "No change"
    st.caption(f"{count}. Brief or slight ups and downs don't count.")
    tables.show(changes, height=_TABLE_HEIGHT if len(spans) > _TABLE_ROWS else "auto")
    figure.download(changes, gateway.course, "load changes")

    st.markdown("**What drove the estimate**")
    labels = changes["Answers"] + ": " + changes["Level"].str.lower()
    choice, bars = st.columns((1, 2), gap="large")
    with choice:
        stretch = st.selectbox("For the answers", labels.index, format_func=labels.get)
        st.caption(
            "Each bar compares with what is typical in this course. These are signs, not proven causes."
        )
    with bars:
        effects = driver_effects(timeline[timeline["stretch"] == stretch])
        figure.show(driver_bars(effects, "effect", scale), key="load_driver_effects")
        figure.download(effects, gateway.course, "student load drivers")
