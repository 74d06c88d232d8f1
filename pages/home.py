import streamlit as st

from components import destinations, pickers, text
from components.class_view import show_class
from ktmodels.insights.class_mastery import LOWEST_FIRST, order_students

text.heading(
    "Mastery Lens", "Who has mastered what, and how sure that is, from the answers your students gave."
)
with st.container(horizontal=True):
    st.page_link(destinations.DATA, label="Upload your own answers", icon=":material/upload_file:")
    st.page_link(destinations.CLASS, label="Sort and filter a class", icon=":material/grid_on:")
    st.page_link(destinations.MODELS, label="Check the model behind it", icon=":material/model_training:")

gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
with st.container(width=260):
    students = pickers.students_of_class(gateway)
st.caption(
    "Each row is a student and each column a concept. Mastery is the share of marks to expect on a typical "
    "question now. Point at a cell to see how sure it is; click it to open the student."
)
table = gateway.mastery_with_evidence(run, students["student"])
show_class(gateway, table, order_students(table, LOWEST_FIRST))
