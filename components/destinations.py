"""The dashboard's pages, grouped by the person who uses them."""

from pathlib import Path

import streamlit as st

from ktmodels.locations import APP_FOLDER

# A file of our own: for an emoji or a Material icon the browser would fetch the tab's icon from outside.
ICON = Path(__file__).with_name("icon.svg")

_PAGES = APP_FOLDER / "pages"
HOME = _PAGES / "home.py"
DATA = _PAGES / "data.py"
CLASS = _PAGES / "classroom.py"
STUDENT = _PAGES / "student.py"
QUESTIONS = _PAGES / "questions.py"
PATH = _PAGES / "path.py"
GRAPH = _PAGES / "graph.py"
REVIEW = _PAGES / "review.py"
MODELS = _PAGES / "models.py"
COMPARE = _PAGES / "compare.py"
CASE_STUDY = _PAGES / "case_study.py"
LOAD = _PAGES / "load.py"
GATES = _PAGES / "gates.py"


def by_group() -> dict[str, list[st.Page]]:
    return {
        "Start": [
            st.Page(HOME, title="Home", icon=":material/home:", default=True),
            st.Page(DATA, title="Data", icon=":material/upload_file:"),
        ],
        "Teach": [
            st.Page(CLASS, title="Class", icon=":material/grid_on:", url_path="class"),
            st.Page(STUDENT, title="Student", icon=":material/person:"),
            st.Page(QUESTIONS, title="Questions", icon=":material/quiz:"),
            st.Page(PATH, title="Learning path", icon=":material/route:"),
        ],
        "Curriculum": [
            st.Page(GRAPH, title="Graph", icon=":material/account_tree:"),
            st.Page(REVIEW, title="Review edges", icon=":material/fact_check:"),
        ],
        "Research": [
            st.Page(MODELS, title="Models", icon=":material/model_training:"),
            st.Page(COMPARE, title="Compare", icon=":material/compare_arrows:"),
            st.Page(CASE_STUDY, title="Case study", icon=":material/troubleshoot:"),
            st.Page(LOAD, title="Cognitive load", icon=":material/psychology:"),
            st.Page(GATES, title="Modality gates", icon=":material/tune:"),
        ],
    }
