"""Changing a key, correcting one mark, and the record of both with its undo."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from components.shell.text import plain
from components.widgets import figure
from components.widgets.editing import edits_saved, when_pressed
from components.widgets.paging import page_of
from ktmodels.access.roles import Right
from ktmodels.data.log import Log
from ktmodels.insights.teaching.choices import BLANK
from ktmodels.insights.teaching.student_mastery import marked_answers
from ktmodels.services.gateway import Gateway
from ktmodels.wording import out_of, quoted

_A_PAGE = 20
_REACH = "It regrades every class, and later files that were marked by the old key. You can undo it."


def saving(change: Callable[[], str | None], done: str = "") -> Callable[[], None]:
    """A callback that makes the `change`, says so, and has forms start afresh."""

    def save() -> None:
        st.toast(plain(change() or done), icon=":material/check:")
        st.session_state["edits_saved"] = edits_saved() + 1

    return when_pressed(save)


def offer_likely_key(gateway: Gateway, question: Any) -> None:
    """For a row of the question table."""
    if not question.likely_key:
        return
    if not gateway.may(Right.MANAGE):
        st.caption("A teacher of the whole course can change the key.")
        return
    st.button(
        plain(f"Make {quoted(question.likely_key)} the key, and regrade"),
        key=f"likely_{question.question}_{question.likely_key}",
        help=_REACH,
        type="primary",
        on_click=saving(partial(gateway.marking.change_key, question.question, question.likely_key)),
    )


def offer_any_key(gateway: Gateway, question: str, options: pd.DataFrame) -> None:
    wrong = options[(options["correct"] == 0) & (options["option"] != BLANK)].set_index("option")["wording"]
    if wrong.empty or options["varies"].any() or not gateway.may(Right.MANAGE):
        return
    key = f"rekey_{question}_{edits_saved()}"
    popover = st.popover("Change the key", icon=":material/key:", key=key, on_change="rerun")
    if not popover.open:
        return
    with popover:
        option = st.selectbox(
            "Which answer is right?",
            wrong.index,
            None,
            format_func=wrong.to_dict().__getitem__,
            key=f"{key}_option",
        )
        st.caption(_REACH)
        with st.container(horizontal=True):
            for label, keep_old in (("Make it the only key", False), ("Accept it too", True)):
                change = partial(gateway.marking.change_key, question, option or "", keep_old=keep_old)
                st.button(
                    label, key=f"{key}_{option}_{keep_old}", disabled=option is None, on_click=saving(change)
                )


def offer_correction(gateway: Gateway, student: str, log: Log) -> None:
    """`log` holds this student's answers."""
    if not gateway.may(Right.CORRECT):
        return
    own = gateway.roster.loc[gateway.roster["student"] == student, "key"].item()
    key = f"correct_{own}_{edits_saved()}"
    popover = st.popover("Correct a mark", icon=":material/edit:", key=key, on_change="rerun")
    if not popover.open:
        return
    answers = marked_answers(log).set_index("label")
    with popover:
        label = st.selectbox(
            "Answer", answers.index, None, placeholder="Type to search", key=f"{key}_answer", width=480
        )
        if label is None:
            return
        answer, box = answers.loc[label], f"{key}_{label}"
        given = f" The answer given was {plain(quoted(answer.response))}." if answer.response else ""
        st.caption(f"It has {out_of(answer.marks, answer.out_of)}.{given}")
        correct = partial(
            gateway.marking.correct, own, answer.question, attempt=answer.attempt, seen=answer.marks
        )
        with st.form(box, border=False):
            st.number_input(
                f"Marks, out of {answer.out_of:g}",
                0.0,
                answer.out_of,
                answer.marks,
                0.5,
                "%g",
                key=f"{box}_marks",
            )
            st.form_submit_button(
                "Save the mark",
                type="primary",
                on_click=saving(lambda: correct(st.session_state[f"{box}_marks"]), "The mark is corrected."),
            )


def show_changes(gateway: Gateway, changes: pd.DataFrame, *, place: str) -> None:
    """Rows of `Marking.changes`, as lines. `place` tells apart the lists of one page."""
    for change in changes.itertuples():
        made = _signed(gateway, change.created, change.author)
        if change.undone:
            made += f". Undone {_signed(gateway, change.undone, change.undone_by)}"
        elif not change.in_force:
            made += ". It has no effect now: its file was undone, or a later one has other marks"
        subject = " · ".join(filter(None, [change.student, change.question]))
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
            st.markdown(
                f":small[**{plain(subject)}** &ensp;{plain(change.change)} :gray[{plain(made)}.]]",
                width="stretch",
            )
            if change.undoable:
                undo = saving(partial(gateway.marking.undo, change.key), "Undone.")
                st.button(
                    "Undo",
                    key=f"undo_{place}_{change.key}",
                    on_click=undo,
                    type="tertiary",
                    icon=":material/undo:",
                )


def show_record(gateway: Gateway, changes: pd.DataFrame) -> None:
    if changes.empty:
        st.info("No key or mark has been changed here. To correct one mark, open the student.")
        return
    show_changes(gateway, changes.iloc[page_of(len(changes), _A_PAGE, "Changes")], place="record")
    figure.download(changes.drop(columns=["key", "undoable"]), gateway.course, "changes to marks")


def _signed(gateway: Gateway, when: str, who: str) -> str:
    return (
        f"{pd.Timestamp(when).tz_convert(gateway.course.zone):%Y-%m-%d %H:%M}{f', by {who}' if who else ''}"
    )
