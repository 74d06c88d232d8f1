"""The plan for a class, a small group or one student, and the practice to hand out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from components.shell.text import plain
from components.teach.briefings import briefing_of
from components.teach.path_steps import remembered
from components.widgets import downloads, figure, progress, tables
from ktmodels.data.lists import split_list
from ktmodels.insights.teaching.next_steps import small_groups
from ktmodels.planning.class_plan import concepts_in, readable, to_teach
from ktmodels.planning.handouts import paper
from ktmodels.planning.handouts.handout import MOODLE, PAPER, QTI, Handout
from ktmodels.planning.path import BLOCKED, MET, NO_QUESTIONS, REACHED, UNFINISHED
from ktmodels.planning.reasons import TEACH_FIRST
from ktmodels.planning.request import Request
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import PLAN, RUNNING, StoredRun
from ktmodels.wording import counted

_VIEWS = ["One student's path", "Practice to hand out"]
_EVERYONE, _STUDENT, _CHOSEN = "everyone", "student", "chosen"
_FORMATS = {PAPER: "On paper", MOODLE: "Moodle", QTI: "Canvas"}
_TITLE = "Planning for the class"
_OUTLOOKS = {
    MET: "Has met the goal",
    REACHED: "Should reach the goal",
    UNFINISHED: "Needs more practice",
    BLOCKED: "Runs out of questions",
    NO_QUESTIONS: "The goal has no questions",
}
_CONCEPTS_TO_TEACH, _NAMES_SHOWN = 3, 8


def views() -> Sequence[Any]:
    """The page's two tabs. The URL has the open one, so that a reload returns to it."""

    def moved() -> None:
        st.query_params["view"] = "practice" if st.session_state["path_view"] == _VIEWS[1] else "path"

    st.session_state.setdefault("path_view", _VIEWS[st.query_params.get("view") == "practice"])
    return st.tabs(_VIEWS, key="path_view", on_change=moved)


def show_practice(
    gateway: Gateway, run: StoredRun, classmates: pd.DataFrame, student: str, request: Request
) -> None:
    """`classmates` are the rows of `Groups.students` in this `student`'s class."""
    wishes = gateway.planning.wishes()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names, concept = _choose_students(gateway, run, classmates, student, wishes)
        kind = st.segmented_control(
            "Format",
            list(_FORMATS),
            format_func=_FORMATS.__getitem__,
            required=True,
            **remembered(gateway, "format", wishes.get("format", PAPER)),
        )
        wish = "same_sheet" if kind == PAPER else "same_quiz"
        together = len(names) > 1 and st.toggle(
            "The same questions for all",
            help="The ones that most of their paths have. Switched off, each student gets their own.",
            **remembered(gateway, wish, wishes.get(wish, kind != PAPER)),
        )
    if not names:
        st.info("Choose the students.")
        return
    if concept and not request.goals:
        request = replace(request, goals=(concept,))
    if plan := _plan(
        gateway, run, classmates.loc[classmates["student"].isin(names), "key"].tolist(), request
    ):
        handout = gateway.planning.handout(plan, kind, together=together)
        _offer_files(gateway, handout, plan)
        _show_plan(handout)


def _choose_students(
    gateway: Gateway, run: StoredRun, classmates: pd.DataFrame, student: str, wishes: dict[str, Any]
) -> tuple[list[str], str | None]:
    """And the concept that brings them together, if they are one of the Class page's small groups."""
    briefing, everyone = briefing_of(gateway, run, classmates), classmates["student"].tolist()
    groups = (
        small_groups(briefing.mastery, briefing.work.log).groupby(["group", "concept"])["student"].agg(list)
    )
    choices: dict[str, tuple[str, list[str], str | None]] = {
        _EVERYONE: (f"Everyone in the class ({len(everyone)})", everyone, None),
        _STUDENT: (f"Only {student}", [student], None),
        _CHOSEN: ("Students whom I choose", [], None),
    }
    for (number, concept), members in groups.items():
        choices[f"group {number}"] = (f"Group {number}: {concept} ({len(members)})", members, concept)
    widget = remembered(gateway, "audience", wishes.get("audience", _EVERYONE))
    if st.session_state[widget["key"]] not in choices:
        st.session_state[widget["key"]] = _EVERYONE
    chosen = st.selectbox("For", list(choices), format_func=lambda key: choices[key][0], width=320, **widget)
    if chosen == _CHOSEN:
        return st.multiselect("Students", everyone, key=f"practice_for_{gateway.course.key}"), None
    return choices[chosen][1:]


def _plan(gateway: Gateway, run: StoredRun, keys: list[str], request: Request) -> dict[str, pd.DataFrame]:
    name = gateway.planning.planner(run).job_arguments(keys, request)["name"]
    # The job is read first: one that ends in between then has its tables found.
    job = next((job for job in gateway.jobs.all(PLAN) if job.arguments["name"] == name), None)
    with st.spinner("Planning…"):
        if plan := gateway.planning.class_plan(run, keys, request):
            return plan
    if job and job.status == RUNNING:
        progress.watch(gateway, job, _TITLE)
        return {}
    if job:
        progress.show_ending(job, _TITLE)
    if st.button(f"Plan for {counted(len(keys), 'student')}", type="primary"):
        gateway.planning.start_class_plan(run, keys, request)
        st.rerun()
    return {}


def _offer_files(gateway: Gateway, handout: Handout, plan: dict[str, pd.DataFrame]) -> None:
    def offer(label: str, content: Callable[[], bytes], name: str, extension: str, **looks: Any) -> None:
        file = figure.file_name(gateway.course, f"{handout.title} {name}", extension)
        downloads.button(label, content, file, **{"type": "secondary"} | looks)

    def table() -> pd.DataFrame:
        return readable(
            plan["steps"], concepts_in(plan["students"], "teach_first"), gateway.planning.questions()
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        if handout.sheets and handout.format == PAPER:
            tip = "Open the file in your browser and print it. Each student's sheet starts a new page."
            offer(
                "Sheets to print", lambda: paper.sheets(handout), "sheets", "html", type="primary", help=tip
            )
        elif handout.sheets:
            refusal = gateway.planning.quiz_file_refusal(handout)
            offer(
                f"{'Quiz' if len(handout.sets) == 1 else 'Quizzes'} for {_FORMATS[handout.format]}",
                lambda: gateway.planning.quiz_file(handout),
                _FORMATS[handout.format],
                "xml" if handout.format == MOODLE else "zip",
                type="primary",
                disabled=bool(refusal),
                help=refusal or None,
            )
        if handout.sheets:
            offer("Answer key", lambda: paper.answer_key(handout), "key", "html")
        if handout.sheets and handout.format == PAPER:
            tip = (
                "Type the marks into it, and import it. It has the students' ids, so Hide names must be off."
            )
            offer(
                "Mark sheet",
                lambda: gateway.planning.mark_sheet(handout),
                "marks",
                "xlsx",
                disabled=gateway.anonymous,
                help=tip,
            )
        figure.download(table, gateway.course, "class plan", "Download the plan")
    st.caption(plain(handout.way_back))
    if handout.warnings:
        st.warning(plain(" ".join(handout.warnings)))


def _show_plan(handout: Handout) -> None:
    plans = handout.students
    if needs := to_teach(plans):
        lines = [f"**{TEACH_FIRST}.** For these students, practice alone is unlikely to help."]
        for concept, names in list(needs.items())[:_CONCEPTS_TO_TEACH]:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
            lines.append(f"**{plain(concept)}**: {plain(', '.join(names[:_NAMES_SHOWN]))}{more}")
        if len(needs) > _CONCEPTS_TO_TEACH:
            lines[0] += f" The table has {counted(len(needs) - _CONCEPTS_TO_TEACH, 'more concept')}."
        st.warning("  \n".join(lines), icon=":material/school:")
    sheets = [handout.sheets.get(student, ()) for student in plans["student"]]
    table = {
        "Student": plans["student"],
        TEACH_FIRST: [", ".join(split_list(cell)) for cell in plans["teach_first"]],
        "Goal": [", ".join(split_list(cell)) for cell in plans["goals"]],
        "Questions": list(map(len, sheets)),
        "Outlook": plans["ending"].map(_OUTLOOKS),
        "Note": plans["notes"],
    }
    if handout.format != PAPER and len(handout.sets) > 1:
        titles = [handout.title_for(name) if name in handout.sheets else "" for name in plans["student"]]
        table = {"Student": plans["student"], "Quiz": titles} | table
    tables.show(pd.DataFrame(table))
