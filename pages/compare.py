import streamlit as st

from components.data.course_files import show_leaks
from components.research import forms, study_form, study_view
from components.research.study_form import NEW_STUDY, RESULTS
from components.shell import text
from components.widgets import pickers
from ktmodels.access.roles import Right

text.heading("Compare", "Which model predicts best on this course, and is the difference more than chance?")
gateway = pickers.course_with_answers(Right.RESEARCH)
show_leaks(gateway, only_harmful=True)
stored = study_view.pick_study(gateway)
study_view.show_damaged_studies(gateway)

results_tab, form_tab = forms.tabs("compare", [RESULTS, NEW_STUDY], RESULTS if stored else NEW_STUDY)
if form_tab.open:
    with form_tab:
        study_form.study_form(gateway)
        if not stored:
            st.info(
                "No studies yet. Choose models above and press Compare. Teachers' pages are not affected."
            )
    st.stop()

with results_tab:
    if not stored:
        st.info("No studies yet.")
        st.button(
            "Choose models to compare", on_click=forms.open_tab, args=("compare", NEW_STUDY), type="primary"
        )
        st.stop()
    with st.container():
        study_form.show(gateway, stored)
    results = study_view.stored_results(gateway, stored)
    study_view.scores(gateway, stored, results)
    study_view.details(gateway, stored, results)
    study_view.exports(gateway, stored, results)
    study_form.imported_predictions(gateway, stored)
