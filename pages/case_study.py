import streamlit as st

from components.research import case_view
from components.shell import text
from components.widgets import analysis, pickers
from ktmodels.access.roles import Right
from ktmodels.insights.research.cases import ANALYSIS, training_note
from ktmodels.models.abilities.attention import AttendsToEdges

text.heading("Case study", "How did one student's knowledge move, answer by answer, and what moved it?")
gateway = pickers.course_with_answers(Right.RESEARCH)
run = analysis.pick_run(gateway, AttendsToEdges, model="lt-mkt")
if run is None:
    st.stop()

stored = analysis.results(gateway, run, ANALYSIS, "Looking for cases")
candidates = case_view.candidates_of(gateway, run, stored)
student, _ = pickers.any_student(gateway)
page = case_view.CasePage.of(gateway, run, student, candidates)
page.show_controls(training_note(stored, student))
page.show_figure()
page.show_answer()

st.subheader("What if", anchor=False)
page.show_what_if()
st.subheader("Compare with another run", anchor=False)
page.show_comparison()
st.subheader("Save this case", anchor=False)
page.show_saving()
if len(candidates):
    st.subheader("All found cases", anchor=False)
    case_view.show_found(gateway, candidates)
gateway.cases.warm_up(run, student)
