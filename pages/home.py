import streamlit as st

from components import destinations, pickers, text
from components.class_view import show_class
from components.teaching.briefings import briefing_of, offer_tagging

text.heading(
    "Mastery Lens", "Who has mastered what, and how sure that is, from the answers your students gave."
)
with st.container(horizontal=True):
    st.page_link(destinations.DATA, label="Upload your own answers", icon=":material/upload_file:")
    st.page_link(destinations.CLASS, label="See what needs attention", icon=":material/grid_on:")
    st.page_link(destinations.MODELS, label="Check the model behind it", icon=":material/model_training:")

gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
students = pickers.students_of_class(gateway)
offer_tagging(gateway)
show_class(gateway, briefing_of(gateway, run, students), with_choices=False)
