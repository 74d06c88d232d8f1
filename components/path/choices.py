"""What a teacher asks of a path: its goals and length, and the questions to pin or exclude."""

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
        with st.popover("Pin or exclude", icon=":material/push_pin:"):
            pinned = _pins_and_exclusions(gateway)
            any_load = st.toggle(
                "Allow any load",
                key="any_load",
                help="Also use questions that are likely to be far too hard or too easy for the student.",
            )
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


def question_texts(gateway: Gateway) -> dict[str, str]:
    return dict(zip(gateway.syllabus.questions["question"], gateway.syllabus.questions["text"], strict=True))


def _pins_and_exclusions(gateway: Gateway) -> list[str]:
    """Returns the pins, which last for the visit."""
    texts, excluded = question_texts(gateway), {*excluded_questions(gateway), *_for_this_visit(gateway)}
    pins, exclusions = (f"{name}_{gateway.course.key}" for name in ("pins", "exclusions"))

    def label(question: str) -> str:
        return f"{question}: {texts[question]}"[:_LONGEST_LABEL] if texts[question] else question

    allowed = [question for question in texts if question not in excluded]
    st.session_state[pins] = [question for question in st.session_state.get(pins, []) if question in allowed]
    st.session_state[exclusions] = _own_exclusions(gateway)
    pinned = st.multiselect(
        "Pinned questions",
        allowed,
        format_func=label,
        key=pins,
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
    return pinned
