"""How good a path is, and what its projections rest on."""

import streamlit as st

from ktmodels.planning.path import Path
from ktmodels.planning.planner import Planner
from ktmodels.planning.quality import Quality
from ktmodels.wording import counted, duration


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
