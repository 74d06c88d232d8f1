import streamlit as st

from components import pickers, text
from components.class_view import show_class
from ktmodels.insights.class_mastery import BY_NAME, ORDERS, order_students

text.heading("Class", "Who has mastered which concept, and who needs help with what?")
gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)

with st.container(horizontal=True):
    students = pickers.students_of_class(gateway)
    table = gateway.mastery_with_evidence(run, students["student"], pickers.moment(gateway))
    domains = table["domain"].unique()
    if len(domains) > 1 and (domain := st.selectbox("Domain", domains, None, placeholder="All domains")):
        table = table[table["domain"] == domain]
    order = st.selectbox("Sort students", ORDERS)
    concept = st.selectbox(
        "Sort on", table["concept"].unique(), None, placeholder="All concepts", disabled=order == BY_NAME
    )

st.caption(
    "Mastery is the share of marks to expect on a typical question of the concept. "
    "Point at a cell to see how sure it is; click it to open the student."
)
show_class(gateway, table, order_students(table, order, concept))
