import streamlit as st

from components import destinations, pickers, text, viewing
from components.class_view import show_class
from components.teaching.briefings import briefing_of, offer_tagging
from ktmodels.store.access import Right

STARTS = {
    destinations.DATA: "Upload your own answers",
    destinations.CLASS: "See what needs attention",
    destinations.MODELS: "Check the model behind it",
}

text.heading(
    "Mastery Lens", "Who has mastered what, and how sure that is, from the answers your students gave."
)
viewer = viewing.viewer()
with st.container(horizontal=True):
    for page, label in STARTS.items():
        if destinations.is_for(viewer, page):
            st.page_link(page, label=label, icon=destinations.icon_of(page))
if not viewer.could(Right.STUDENTS):
    st.page_link(destinations.GRAPH, label="See the graph", icon=destinations.icon_of(destinations.GRAPH))
    st.page_link(
        destinations.REVIEW, label="Review its edges", icon=destinations.icon_of(destinations.REVIEW)
    )
    st.stop()

gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
students = pickers.students_of_class(gateway)
offer_tagging(gateway)
show_class(gateway, briefing_of(gateway, run, students), with_choices=False)
