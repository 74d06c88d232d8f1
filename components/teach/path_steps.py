"""What a teacher asks of a learning path, and the path's steps, each with a result to try."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

import streamlit as st

from components.shell.text import plain
from components.widgets.editing import when_pressed
from ktmodels.access.roles import Right
from ktmodels.insights.teaching.answer_counts import NOT_MET
from ktmodels.planning.learner import HEAVY, TOO_HEAVY
from ktmodels.planning.path import BLOCKED, MET, NO_QUESTIONS, REACHED, Path
from ktmodels.planning.reasons import TEACH_FIRST
from ktmodels.planning.request import DEFAULT_STEPS, Request
from ktmodels.services.gateway import Gateway
from ktmodels.services.planning import EXCLUDED, PINNED
from ktmodels.wording import listed, percent

_MOST_STEPS = 30
_LONGEST_LABEL = 90

_RESULTS = {True: "Right", False: "Wrong"}
_BADGES: dict[str, Literal["orange", "red"]] = {HEAVY: "orange", TOO_HEAVY: "red"}
_LONGEST_ID, _LONGEST_TEXT = 30, 160
_DOUBLE_CLICK = 1.0  # seconds


def choose_request(gateway: Gateway, concepts: list[str]) -> Request:
    wishes = gateway.planning.wishes()
    goals = st.multiselect(
        "Goal",
        concepts,
        placeholder="The weakest concepts",
        select_all=False,
        width=340,
        **remembered(gateway, "goals", [goal for goal in wishes.get("goals", []) if goal in concepts]),
    )
    steps = st.number_input(
        "Steps",
        1,
        _MOST_STEPS,
        width=130,
        **remembered(gateway, "steps", wishes.get("steps", DEFAULT_STEPS)),
    )
    more = st.popover("Pin or exclude", key="path_more", on_change="rerun")
    # A district's list of questions is megabytes, so it is sent only when it is looked at.
    if more.open:
        with more:
            _pins_and_exclusions(gateway, wishes[PINNED])
    any_load = st.toggle(
        "Allow any load",
        help="Also use questions that are likely to be far too hard or too easy for the student.",
        **remembered(gateway, "any_load", wishes.get("any_load", False)),
    )
    return gateway.planning.request(
        goals=tuple(goals),
        steps=steps,
        pinned=tuple(wishes[PINNED]),
        excluded=wishes[EXCLUDED],
        bounded=not any_load,
    )


def remembered(gateway: Gateway, wish: str, saved: object) -> dict[str, Any]:
    """The arguments of a widget that starts on the `saved` value, and saves each change as this `wish`."""
    key = f"wish_{wish}_{gateway.course.key}_{gateway.anonymous}"  # A goal may go by an alias.
    st.session_state.setdefault(key, saved)
    save = when_pressed(lambda: gateway.planning.save_wishes(**{wish: st.session_state[key]}))
    return {"key": key, "on_change": save}


def _reach_of_exclusions(gateway: Gateway) -> str:
    return "every path in this course" if gateway.may(Right.MANAGE) else "your own paths"


def _all_exclusions(gateway: Gateway) -> set[str]:
    return {*gateway.planning.excluded_questions(), *gateway.planning.wishes()[EXCLUDED]}


def _change_exclusions(gateway: Gateway, added: Sequence[str], removed: Sequence[str] = ()) -> None:
    """The teacher of one class must not change the paths of the others."""
    if gateway.may(Right.MANAGE):
        gateway.planning.exclude_questions(added, removed)
        added = ()
    gateway.planning.change_list(EXCLUDED, added, removed)


def _exclude(gateway: Gateway, question: str) -> None:
    """A double click's second press may land on the button of the question that has taken this one's place."""
    if time.monotonic() - st.session_state.get("excluded_at", -math.inf) > _DOUBLE_CLICK:
        _change_exclusions(gateway, [question])
        st.session_state["excluded_at"] = time.monotonic()


def _question_texts(gateway: Gateway, questions: Iterable[str] | None = None) -> dict[str, str]:
    """A text is left out where the question's id has it already, as with a form's questions."""
    table = gateway.planning.questions()
    if questions is not None:
        table = table[table["question"].isin(list(questions))]
    pairs = zip(table["question"].tolist(), table["text"].tolist(), strict=True)
    return {question: "" if text in question else text for question, text in pairs}


def _pins_and_exclusions(gateway: Gateway, pinned: list[str]) -> None:
    texts, excluded = _question_texts(gateway), _all_exclusions(gateway)

    def label(question: str) -> str:
        return ": ".join(filter(None, [question, texts[question]]))[:_LONGEST_LABEL]

    def show_list(
        title: str, options: list[str], shown: list[str], change: Callable[..., None], hint: str
    ) -> None:
        def save() -> None:
            """Only what this viewer changed, since someone else may have changed the rest meanwhile."""
            now = st.session_state[key]
            change([each for each in now if each not in shown], [each for each in shown if each not in now])

        key = f"{title}_{gateway.course.key}"
        st.session_state[key] = shown
        st.multiselect(
            title,
            options,
            format_func=label,
            key=key,
            on_change=when_pressed(save),
            placeholder=hint,
            select_all=False,
            width=460,
        )

    show_list(
        "Pinned questions",
        [question for question in texts if question not in excluded],
        pinned,
        partial(gateway.planning.change_list, PINNED),
        "Asked as early as their prerequisites allow",
    )
    show_list(
        "Excluded questions",
        list(texts),
        sorted(excluded) if gateway.may(Right.MANAGE) else gateway.planning.wishes()[EXCLUDED],
        partial(_change_exclusions, gateway),
        f"Kept out of {_reach_of_exclusions(gateway)}",
    )


def tried_results(*basis: object) -> dict[int, bool]:
    """By step. They are forgotten when anything in `basis` changes, because the steps then do."""
    if st.session_state.get("tried_basis") != basis:
        st.session_state["tried_basis"] = basis
        _forget()
    return st.session_state["tried"]


def show_ending(path: Path) -> None:
    to_teach = [note for note in path.notes if note.startswith(TEACH_FIRST)]
    for note in to_teach:
        st.warning(f"**{TEACH_FIRST}**{plain(note.removeprefix(TEACH_FIRST))}", icon=":material/school:")
    box = {MET: st.success, REACHED: st.success, BLOCKED: st.warning, NO_QUESTIONS: st.warning}
    box.get(path.ending, st.info)(plain(" ".join(note for note in path.notes if note not in to_teach)))


def show_pins(request: Request) -> None:
    """They last from one visit to the next, so they must not be out of sight."""
    lists = {"Pinned": request.pinned, "Excluded": request.excluded}
    if parts := [f"{title}: {listed(questions, most=3)}." for title, questions in lists.items() if questions]:
        st.caption(plain(" ".join(parts)))


def show_steps(gateway: Gateway, path: Path, tried: dict[int, bool]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Press Right or Wrong to see how the path would change. No answer is stored.")
        if tried:
            st.button("Clear my tries", on_click=_forget, icon=":material/undo:")
    texts = _question_texts(gateway, path.steps["question"])
    firsts = path.steps.groupby("question")["step"].min().to_dict()
    for step in path.steps.itertuples():
        with st.container(border=True, gap="xsmall", key=f"step_{step.step}"):
            title, text = f"Step {step.step}", texts[step.question] or step.question
            if texts[step.question] or len(text) <= _LONGEST_ID:
                title, text = f"{title} · {plain(step.question)}", texts[step.question]
            shortened = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
            st.markdown(f"**{title}**  \n{plain(shortened)}")
            first = firsts[step.question]
            again = f" A repeat of step {first}." if first < step.step else " Answered before." * step.seen
            st.caption(plain(step.reason) + again)
            with st.container(horizontal=True, vertical_alignment="center"):
                _show_controls(gateway, step, tried)


def _show_controls(gateway: Gateway, step: Any, tried: dict[int, bool]) -> None:
    colour = _BADGES.get(step.feels, "gray")
    chance = NOT_MET.capitalize() if math.isnan(step.p) else f"{percent(step.p)} chance right"
    st.markdown(f":gray-badge[{chance}] :{colour}-badge[Load: {step.feels}]", width="stretch")
    widget = f"try_{step.step}"
    st.session_state[widget] = tried.get(step.step)
    st.segmented_control(
        f"Result of step {step.step}",
        list(_RESULTS),
        format_func=_RESULTS.__getitem__,
        key=widget,
        on_change=_try,
        args=(step.step, widget),
        label_visibility="collapsed",
    )
    # A press that comes late finds no button, and so can't exclude the question that is now at this step.
    st.button(
        "Exclude",
        key=f"exclude_{step.step}_{step.question}",
        on_click=when_pressed(lambda: _exclude(gateway, step.question)),
        type="tertiary",
        help=f"Keep this question out of {_reach_of_exclusions(gateway)}. Undo it under Pin or exclude.",
    )


def _try(step: int, widget: str) -> None:
    """Later tries go, because the questions after this step may change."""
    earlier = {number: result for number, result in st.session_state["tried"].items() if number < step}
    result = st.session_state[widget]
    st.session_state["tried"] = earlier if result is None else earlier | {step: result}


def _forget() -> None:
    st.session_state["tried"] = {}
