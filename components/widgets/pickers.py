"""Choosing what a page shows. A picker that finds nothing to choose draws the next step and ends the page."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd
import streamlit as st

from components.shell import bar, selection, viewing
from components.shell.text import plain, show_course_as
from components.widgets import downloads, editing, endings, progress, subject
from ktmodels.access.pseudonyms import HIDDEN, NAMES
from ktmodels.access.roles import Right, refusal
from ktmodels.insights.teaching.class_groups import Groups
from ktmodels.insights.teaching.student_mastery import weakest_concept
from ktmodels.models.contract import TracesMastery
from ktmodels.plots.captions import CLASS, DAY, STUDENT
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import Course, StoredRun
from ktmodels.wording import listed

_ALL_CLASSES, _SEVERAL_CLASSES = "all", "several"
_CLASSES_AT_FIRST = 6


def course_if_any(right: Right = Right.GRAPH) -> Gateway | None:
    """Among the courses in which the viewer has this right."""
    account = viewing.account()
    viewer = account.viewer
    if not viewer.could(right):
        raise refusal(right.value)
    courses = {course.key: course for course in account.courses(right)}
    if not courses:
        return None
    with bar.start():
        names = course_names(courses.values())
        course = courses[selection.pick("course", "Course", names, width=230)]
        show_course_as(course.name, names[course.key])
        course = replace(course, name=names[course.key])
        hidden = Right.NAMES in viewer.rights(course.key) and names_are_hidden()
        if course.simulated:
            st.container(key="simulated", width="content").badge(
                "Simulated course", color="violet", help="These are not real students."
            )
        if course.credit:
            st.container(key="credit").caption(plain(course.credit))
    linked = selection.chosen("course") or course.key
    if linked != course.key and all(each.key != linked for each in account.courses()):
        st.bottom.warning(
            f"The chosen course was deleted, or is not among yours. This is {plain(course.name)}."
        )
    selection.choose("course", course.key)
    gateway = account.open(course, HIDDEN if hidden else NAMES)
    gateway.runs.replace_old()
    endings.report(gateway)
    downloads.check_with(gateway.later_check())
    subject.start(course)
    return gateway


def course_names(courses: Iterable[Course]) -> dict[str, str]:
    """By key. A tutor's course may be called after its student."""
    return viewing.account().course_names(
        list(courses), HIDDEN if selection.chosen("names") == HIDDEN else NAMES
    )


def course_with_answers(right: Right = Right.STUDENTS) -> Gateway:
    gateway = course_if_any(right)
    with st.spinner("Opening the course…"):
        has_answers = gateway is not None and not gateway.active_students.empty
    if gateway and gateway.classes and not has_answers:
        st.info(
            f"Your role is for {plain(listed(gateway.own_classes))}, where no student has answers. "
            "If a class has been renamed, ask an owner of this server to give you the new one."
        )
        st.stop()
    if gateway is None or not has_answers:
        progress.stop_for_upload("There are no answers here yet.", "Upload answers")
    return gateway


def mastery_run(gateway: Gateway) -> StoredRun:
    """The published run, unless a researcher has picked another that gives mastery."""
    published = gateway.runs.published()
    runs = {run.key: run for run in gateway.runs.all(TracesMastery)}
    picked = runs.get(selection.chosen("run") or "")
    if picked and picked != published and gateway.may(Right.RESEARCH):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                f"Showing the run picked on the Models page ({plain(picked.label)}), not what teachers see."
            )
            st.button("Show what teachers see", on_click=selection.choose, args=("run", None))
        subject.note_run(picked)
        return picked
    if published is None:
        progress.stop_for_first_run(gateway)
    progress.offer_refresh(gateway, published)
    gateway.teaching.warm_up(published)
    subject.note_run(published)
    return published


def students_of_class(gateway: Gateway) -> pd.DataFrame:
    """The rows of `Groups.students` in the chosen class."""
    groups = gateway.groups
    return _class_among(gateway, groups, offer_all=groups.fit_together)


def any_student(gateway: Gateway) -> tuple[str, pd.DataFrame]:
    """A student, and the rows of `Groups.students` in their class."""
    groups = gateway.groups
    if (linked := selection.chosen("student")) and linked not in groups.students["key"].array:
        st.warning("The student who was chosen is not among yours in this course. This is someone else.")
    everyone = groups.students
    # The parts of a course's one class are no help in finding a student.
    has_classes = gateway.classes is not None or everyone["class"].nunique() > 1
    among = _class_among(gateway, groups, offer_all=True) if has_classes else everyone
    with bar.row():
        chosen = student(among)
    selection.choose("student", among.set_index("student").at[chosen, "key"])
    return chosen, everyone[everyone["group"] == everyone.loc[everyone["student"] == chosen, "group"].iloc[0]]


def student(students: pd.DataFrame) -> str:
    """Among these rows of `Groups.students`. It is drawn in place, for a page's section about one student.

    If the chosen student is not among them, another is shown, and the choice stays for the other pages.
    """
    names = dict(zip(students["key"].tolist(), students["student"].tolist(), strict=True))
    key = selection.pick("student", "Student", names, width=200)
    subject.note(STUDENT, names[key])
    return names[key]


def concept_of(mastery: pd.DataFrame, student: str) -> str:
    """Starts on the cell that was clicked in the class heat map, else on the student's weakest concept."""
    widget, concepts = f"concept_of_{student}", mastery["concept"].tolist()
    if (clicked := st.session_state.pop("clicked_concept", None)) in concepts:
        st.session_state[widget] = clicked
    elif st.session_state.get(widget) not in concepts:
        st.session_state[widget] = weakest_concept(mastery)
    return st.selectbox("Concept", concepts, key=widget)


def moment(gateway: Gateway) -> pd.Timestamp | None:
    """The end of the chosen day. None stands for now: the time of the course's latest answer."""
    if gateway.days is None:
        return None
    first, now = gateway.days
    day = bar.row().date_input(
        "As of",
        value=now,
        key=f"as_of_{gateway.course.key}_{gateway.course.data_version}_{first}_{now}",
        persist_state="session",
        width=130,
        min_value=first,
        max_value=now,
        format="YYYY-MM-DD",
        help=f"Pick an earlier day to see how things stood at its end, in {plain(gateway.course.zone)}.",
    )
    subject.note(DAY, f"As of {day or now}", "" if day in (None, now) else str(day))
    return None if day in (None, now) else gateway.syllabus.end_of(day)


def names_are_hidden() -> bool:
    """Draws the switch."""
    # In the URL, so that reloading the page in front of a class shows no names.
    st.session_state["hide_names"] = hidden = selection.chosen("names") == HIDDEN
    if st.session_state.setdefault("names_were_hidden", hidden) != hidden:
        # A box keeps what it was first given or was typed in it, and a table with a selected row holds still.
        st.session_state["names_were_hidden"] = hidden
        editing.start_afresh()
    return st.toggle(
        "Hide names",
        key="hide_names",
        on_change=lambda: selection.choose("names", HIDDEN if st.session_state["hide_names"] else None),
        help="For showing the screen to a class: students become numbers, in downloads too.",
    )


def _class_among(gateway: Gateway, groups: Groups, *, offer_all: bool) -> pd.DataFrame:
    students = groups.students
    if len(groups.names) == 1 and gateway.classes is None:
        return students
    names = {_class_key(gateway, name): name for name in groups.names}
    labels = names | ({_ALL_CLASSES: "All classes"} if offer_all and len(names) > 1 else {})
    if not offer_all and students["class"].nunique() > 1:
        labels[_SEVERAL_CLASSES] = "Several classes"
    cut = len(groups.names) > students["class"].nunique()
    about = f"A class of over {groups.largest:,} students is shown in parts." if cut else None
    # A link or a click that names a student leads to their class.
    own = students.loc[students["key"] == selection.chosen("student"), "group"]
    if len(own) and not (selection.chosen("class") == _ALL_CLASSES and _ALL_CLASSES in labels):
        selection.choose("class", _class_key(gateway, own.iloc[0]))
    with bar.row():
        key = selection.pick("class", "Class", labels, on_change=_leave_student, width=170, help=about)
    selection.choose("class", key)
    if key == _SEVERAL_CLASSES:
        several = _several_classes(gateway, groups)
        subject.note(CLASS, f"Classes: {', '.join(several)}", labels[key])
        return students[students["group"].isin(several)]
    subject.note(CLASS, labels[key] if key == _ALL_CLASSES else f"Class: {labels[key]}", labels[key])
    return students if key == _ALL_CLASSES else students[students["group"] == names[key]]


def _several_classes(gateway: Gateway, groups: Groups) -> list[str]:
    """In place of all, where those are too many to work out while someone waits."""
    with bar.row().popover("Choose classes"):
        wanted = st.multiselect(
            "Classes",
            groups.names,
            groups.fitting(groups.names[:_CLASSES_AT_FIRST]),
            key=f"classes_{gateway.course.key}_{len(groups.names)}",
            persist_state="session",
            select_all=False,
            width=420,
        )
        chosen = groups.fitting(wanted or groups.names[:1])
        if left_out := wanted[len(chosen) :]:
            st.warning(
                f"There is room for about {groups.largest:,} students. Left out: {plain(listed(left_out))}."
            )
    return chosen


def _leave_student() -> None:
    if selection.chosen("class") != _ALL_CLASSES:
        selection.choose("student", None)


def _class_key(gateway: Gateway, name: str) -> str:
    """The same while names are hidden. Whoever may see none gets no digest to guess one from."""
    name = gateway.aliases.stored(name) if gateway.may(Right.NAMES) else name
    return hashlib.sha256(f"{gateway.course.key}{name}".encode()).hexdigest()[:16]
