import streamlit as st

from components.shell import navigation, text, viewing
from components.teach.briefings import briefing_of, offer_tagging
from components.teach.class_view import show_class
from components.widgets import pickers
from ktmodels.access.roles import Right

STARTS = {
    navigation.DATA: "Upload your own answers",
    navigation.CLASS: "See what needs attention",
    navigation.MODELS: "Check the model behind it",
}

text.heading(
    "Mastery Lens", "Who has mastered what, and how sure that is, from the answers your students gave."
)
viewer = viewing.viewer()
with st.container(horizontal=True, gap="xsmall"):
    for page, label in STARTS.items():
        if navigation.is_for(viewer, page):
            st.page_link(page, label=label, icon=navigation.icon_of(page))
if not viewer.could(Right.STUDENTS):
    st.page_link(navigation.GRAPH, label="See the graph", icon=navigation.icon_of(navigation.GRAPH))
    st.page_link(navigation.REVIEW, label="Review its edges", icon=navigation.icon_of(navigation.REVIEW))
    st.stop()

gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
students = pickers.students_of_class(gateway)
offer_tagging(gateway)
show_class(gateway, briefing_of(gateway, run, students), with_choices=False)
