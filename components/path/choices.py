"""What a teacher asks of a path: its goals and length, and the questions to pin or exclude."""

from collections.abc import Iterable

import streamlit as st

from components.attempts import when_pressed
from ktmodels.planning.request import DEFAULT_STEPS, Request
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.planning import course_request, exclude_questions, excluded_questions

_MOST_STEPS = 30
_LONGEST_LABEL = 90


def choose_request(gateway: Gateway, concepts: list[str]) -> Request:
    course = gateway.course.key
    with st.container(horizontal=True, vertical_alignment="bottom"):
        goals = st.multiselect(
            "Goal",
            concepts,
            key=f"goals_{course}",
            placeholder="The student's weakest concepts",
            select_all=False,
        )
        steps = st.number_input("Steps", 1, _MOST_STEPS, DEFAULT_STEPS, key="path_steps", width=140)
        more = st.popover("Pin or exclude", icon=":material/push_pin:", key="path_more", on_change="rerun")
        # A district's list of questions is megabytes, so it is sent only when it is looked at.
        if more.open:
            with more:
                _pins_and_exclusions(gateway)
        any_load = st.toggle(
            "Allow any load",
            key="any_load",
            help="Also use questions that are likely to be far too hard or too easy for the student.",
        )
    pinned = _pins(gateway)
    wishes = {"goals": tuple(goals), "steps": steps, "pinned": tuple(pinned), "bounded": not any_load}
    return course_request(gateway, excluded=_for_this_visit(gateway), **wishes)


def exclude(gateway: Gateway, question: str) -> None:
    _exclude_only(gateway, [*_own_exclusions(gateway), question])


def reach_of_exclusions(gateway: Gateway) -> str:
    return (
        "every path in this course" if gateway.may(Right.MANAGE) else "your paths, until you close this tab"
    )


def _for_this_visit(gateway: Gateway) -> list[str]:
    """The teacher of one class must not change the paths of the others."""
    return st.session_state.setdefault(f"excluded_{gateway.course.key}", [])


def _own_exclusions(gateway: Gateway) -> list[str]:
    return excluded_questions(gateway) if gateway.may(Right.MANAGE) else _for_this_visit(gateway)


def _exclude_only(gateway: Gateway, questions: list[str]) -> None:
    if gateway.may(Right.MANAGE):
        exclude_questions(gateway, questions)
    else:
        _for_this_visit(gateway)[:] = questions


def question_texts(gateway: Gateway, questions: Iterable[str] | None = None) -> dict[str, str]:
    table = gateway.syllabus.questions
    if questions is not None:
        table = table[table["question"].isin(list(questions))]
    return dict(zip(table["question"].tolist(), table["text"].tolist(), strict=True))


def _pins(gateway: Gateway) -> list[str]:
    """They last for the visit, and end when their question is excluded or gone."""
    pins = st.session_state.setdefault(f"pinned_{gateway.course.key}", [])
    allowed = question_texts(gateway, pins).keys() - {*excluded_questions(gateway), *_for_this_visit(gateway)}
    pins[:] = [question for question in pins if question in allowed]
    return pins


def _pins_and_exclusions(gateway: Gateway) -> None:
    texts, excluded = question_texts(gateway), {*excluded_questions(gateway), *_for_this_visit(gateway)}
    pins, exclusions = (f"{name}_{gateway.course.key}" for name in ("pins", "exclusions"))

    def label(question: str) -> str:
        return f"{question}: {texts[question]}"[:_LONGEST_LABEL] if texts[question] else question

    def pin() -> None:
        _pins(gateway)[:] = st.session_state[pins]

    st.session_state[pins] = list(_pins(gateway))
    st.session_state[exclusions] = list(_own_exclusions(gateway))
    st.multiselect(
        "Pinned questions",
        [question for question in texts if question not in excluded],
        format_func=label,
        key=pins,
        on_change=pin,
        placeholder="Asked as early as their prerequisites allow",
        select_all=False,
        width=460,
    )
    st.multiselect(
        "Excluded questions",
        list(texts),
        format_func=label,
        key=exclusions,
        on_change=when_pressed(lambda: _exclude_only(gateway, st.session_state[exclusions])),
        placeholder=f"Kept out of {reach_of_exclusions(gateway)}",
        select_all=False,
        width=460,
    )
