import streamlit as st

from components.shell import selection, text, viewing
from components.teach import path_practice, path_steps, path_tabs
from components.teach.briefings import briefing_of, explained, offer_tagging
from components.widgets import analysis, figure, pickers
from ktmodels.insights.research.load_estimate import ANALYSIS
from ktmodels.planning.class_plan import readable_path
from ktmodels.plots import paths

text.heading(
    "Learning path", "What should each student practise next, and why? Hand it out on paper or as a quiz."
)
gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
offer_tagging(gateway)
if estimator := gateway.planning.load_estimator():
    analysis.results(
        gateway, estimator, ANALYSIS, "Refining the estimate of load", students=(), for_teachers=True
    )
student, classmates = pickers.any_student(gateway)

with st.spinner("Learning from this course's answers…"):
    planning = gateway.planning.planner(run)
choices = st.expander("Goal and steps", type="compact") if viewing.on_phone() else st.container()
with choices.container(horizontal=True, vertical_alignment="bottom"):
    request = path_steps.choose_request(
        gateway, sorted(planning.planner.material.curriculum.concepts, key=str.casefold)
    )
with st.container(gap=None):
    path_steps.show_pins(request)
    own_path, practice = path_practice.views()
if practice.open:
    with practice:
        path_practice.show_practice(gateway, run, classmates, student, request)
    st.stop()

tried = path_steps.tried_results(
    gateway.course, run.key, planning.load_source, selection.chosen("student"), request
)
with own_path:
    with st.spinner("Planning…"):
        path = planning.path(student, request, tried)
    path_steps.show_ending(path)
    if path.steps.empty:
        st.stop()

    listing, projections = st.columns([6, 5], gap="large")
    with listing:
        st.subheader("Questions to set", anchor=False)
        path_steps.show_steps(gateway, path, tried)
        table = readable_path(student, path, gateway.planning.questions())
        figure.download(table, gateway.course, "learning path", "Download this path")
    with projections:
        st.subheader("What to expect", anchor=False)
        if paths.shown_concepts(path):
            figure.show(paths.projected_mastery(path, request.secure), key="projected_mastery")
            figure.download(paths.mastery_table(path), gateway.course, "projected mastery")
        figure.show(paths.projected_load(path), key="projected_load")
        loads = path.steps[["step", "question", "load", "feels"]].round(4)
        figure.download(loads, gateway.course, "projected load")
        st.caption(path_tabs.basis(planning.planner))

    st.subheader("On the graph", anchor=False)
    mastery = explained(briefing_of(gateway, run, classmates), (student,))
    path_tabs.show_on_graph(gateway.graph.read(), path, mastery)
    st.subheader("How good is this path?", anchor=False)
    path_tabs.show_quality(path)
