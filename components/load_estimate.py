"""A model's estimate of load, as a section of the Cognitive load page and of the Student page."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from components import analysis, figure, pickers
from components import load_estimate_words as words
from components.load_estimate_figures import driver_bars, load_over_time
from ktmodels.insights.load_estimate import ANALYSIS, driver_effects, over_time, scale_of, stretches
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.store.gateway import Gateway
from ktmodels.wording import counted

_WAITING = "Estimating the load of each answer"


def course_section(gateway: Gateway, students: pd.DataFrame) -> None:
    """For researchers. `students` are rows of `gateway.students`."""
    st.subheader("Load estimated from behaviour", anchor=False)
    run = analysis.pick_run(gateway, EstimatesLoad, model="dkt-cle", choice="load_run")
    if run is None or not (results := analysis.results(gateway, run, ANALYSIS, _WAITING)):
        return
    scale, check = scale_of(results), results["check"]
    st.markdown(words.source_note(scale))
    if scale:
        st.caption(
            f"Light, moderate and heavy are the model's under, optimal and over. {words.check_note(check)}"
        )
    answers = results["answers"][results["answers"]["student"].isin(students["student"])]

    drivers, agreement = st.columns(2, gap="large")
    with drivers:
        st.markdown("**What the estimate rests on**")
        st.caption("How far an answer's estimate moves when one signal is replaced by its typical value.")
        effects = driver_effects(answers)
        figure.show(driver_bars(effects, "size", scale), key="load_driver_sizes")
        figure.download(effects, gateway.course, "load drivers")
    with agreement:
        if len(check):
            _show_agreement(gateway, check)
        figure.download(answers, gateway.course, "load estimates", "Download the estimate of every answer")

    st.markdown("**One student**")
    _show_student(gateway, pickers.student(students), results)


def student_section(gateway: Gateway, student: str) -> None:
    """For teachers, from the latest run that estimates load. Nothing is drawn without one."""
    runs = analysis.runs_offering(gateway, EstimatesLoad)
    if not runs:
        return
    st.subheader("How demanding the work was", anchor=False)
    if results := analysis.results(gateway, runs[0], ANALYSIS, _WAITING):
        scale = scale_of(results)
        st.markdown(words.source_note(scale))
        if scale:
            st.caption(words.check_note(results["check"]))
        _show_student(gateway, student, results)


def _show_agreement(gateway: Gateway, check: pd.DataFrame) -> None:
    row = check.iloc[0]
    st.markdown("**Agreement with ratings**")
    st.caption(
        "Rank correlation on held-out students of the whole course. An answer's own rating is never used."
    )
    estimates = {"With the student's earlier ratings": "load", "Without any of their ratings": "uncalibrated"}
    rows = [
        (label, f"{row[name]:.2f}", f"{row[f'{name}_low']:.2f} to {row[f'{name}_high']:.2f}")
        for label, name in estimates.items()
    ]
    st.dataframe(pd.DataFrame(rows, columns=["Estimate", "Correlation", "95% interval"]), hide_index=True)
    figure.download(check, gateway.course, "load agreement")


def _show_student(gateway: Gateway, student: str, results: Mapping[str, pd.DataFrame]) -> None:
    scale = scale_of(results)
    timeline = over_time(results["answers"], gateway.log_of(student))
    spans = stretches(timeline)
    figure.show(load_over_time(timeline, spans, scale), key="load_over_time")
    figure.download(timeline, gateway.course, "load over time")

    latest_first = spans.iloc[::-1].set_index("stretch")
    levels = latest_first["level"].map(words.level_names(scale))
    answers = latest_first.apply(words.span, axis="columns")
    changes, drivers = st.columns((3, 2), gap="large")
    with changes:
        st.markdown("**Where the level changed**")
        count = f"{counted(len(spans) - 1, 'change')}, the latest first" if len(spans) > 1 else "No change"
        st.caption(f"{count}. A level must last three answers or more.")
        table = pd.DataFrame(
            {
                "Answers": answers,
                "Level": levels,
                "What changed most": latest_first["reasons"].map(
                    lambda r: "; ".join(map(words.driver_name, r))
                ),
                "Main concept": latest_first["concept"],
                "Dates": latest_first.apply(words.dates, axis="columns"),
            }
        )
        st.dataframe(table.dropna(axis="columns", how="all"), hide_index=True, placeholder="")
        figure.download(table, gateway.course, "load changes")
    with drivers:
        labels = "Answers " + answers + ": " + levels.str.lower()
        stretch = st.selectbox("**What drove the estimate**", labels.index, format_func=labels.get)
        effects = driver_effects(timeline[timeline["stretch"] == stretch])
        figure.show(driver_bars(effects, "effect", scale), key="load_driver_effects")
        st.caption(
            "Each compared with what is typical in the course. These are signs of load, not proven causes."
        )
        figure.download(effects, gateway.course, "student load drivers")
