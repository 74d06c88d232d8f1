"""The dashboard's pages, grouped by the person who uses them."""

from pathlib import Path
from typing import NamedTuple

import streamlit as st

from ktmodels.access.roles import Right, Viewer
from ktmodels.locations import APP_FOLDER

# A file of our own: for an emoji or a Material icon the browser would fetch the tab's icon from outside.
ICON = Path(__file__).with_name("icon.svg")
STYLE = Path(__file__).with_name("style.css")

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
PEOPLE = _PAGES / "people.py"


class _Entry(NamedTuple):
    """`right` is what makes the page of use. None is for an owner of a shared server."""

    group: str
    title: str
    icon: str
    right: Right | None


_ENTRIES = {
    HOME: _Entry("Start", "Home", "home", Right.GRAPH),
    DATA: _Entry("Start", "Data", "upload_file", Right.UPLOAD),
    PEOPLE: _Entry("Start", "People", "group", None),
    CLASS: _Entry("Teach", "Class", "grid_on", Right.STUDENTS),
    STUDENT: _Entry("Teach", "Student", "person", Right.STUDENTS),
    QUESTIONS: _Entry("Teach", "Questions", "quiz", Right.STUDENTS),
    PATH: _Entry("Teach", "Learning path", "route", Right.STUDENTS),
    GRAPH: _Entry("Curriculum", "Graph", "account_tree", Right.GRAPH),
    REVIEW: _Entry("Curriculum", "Review edges", "fact_check", Right.CURATE),
    MODELS: _Entry("Research", "Models", "model_training", Right.RESEARCH),
    COMPARE: _Entry("Research", "Compare", "compare_arrows", Right.RESEARCH),
    CASE_STUDY: _Entry("Research", "Case study", "troubleshoot", Right.RESEARCH),
    LOAD: _Entry("Research", "Cognitive load", "psychology", Right.RESEARCH),
    GATES: _Entry("Research", "Modality gates", "tune", Right.RESEARCH),
}


def is_for(viewer: Viewer, page: Path) -> bool:
    """Only for the menu. What a page shows is decided where its data is read."""
    right = _ENTRIES[page].right
    return viewer.could(right) if right else viewer.is_owner and viewer.person is not None


def icon_of(page: Path) -> str:
    return f":material/{_ENTRIES[page].icon}:"


def by_group(viewer: Viewer) -> dict[str, list[st.Page]]:
    groups: dict[str, list[st.Page]] = {}
    for page, entry in _ENTRIES.items():
        groups.setdefault(entry.group, []).append(
            st.Page(
                page,
                title=entry.title,
                icon=icon_of(page),
                url_path="class" if page == CLASS else None,
                default=page == HOME,
                visibility="visible" if is_for(viewer, page) else "hidden",
            )
        )
    return groups
