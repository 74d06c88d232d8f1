"""What a teacher asks of a path: its goals and length, and the questions to pin or exclude."""

import streamlit as st

from ktmodels.planning.request import DEFAULT_STEPS, Request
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
    return course_request(
        gateway, goals=tuple(goals), steps=steps, pinned=tuple(pinned), bounded=not any_load
    )


def exclude(gateway: Gateway, question: str) -> None:
    exclude_questions(gateway, [*excluded_questions(gateway), question])


def question_texts(gateway: Gateway) -> dict[str, str]:
    return dict(zip(gateway.log.questions["question"], gateway.log.questions["text"], strict=True))


def _pins_and_exclusions(gateway: Gateway) -> list[str]:
    """Returns the pins, which last for the visit. Exclusions are saved with the course."""
    texts, excluded = question_texts(gateway), excluded_questions(gateway)
    pins, exclusions = (f"{name}_{gateway.course.key}" for name in ("pins", "exclusions"))

    def label(question: str) -> str:
        return f"{question}: {texts[question]}"[:_LONGEST_LABEL] if texts[question] else question

    allowed = [question for question in texts if question not in excluded]
    st.session_state[pins] = [question for question in st.session_state.get(pins, []) if question in allowed]
    st.session_state[exclusions] = excluded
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
        on_change=lambda: exclude_questions(gateway, st.session_state[exclusions]),
        placeholder="Never asked, of anyone in this course",
        select_all=False,
        width=460,
    )
    return pinned
