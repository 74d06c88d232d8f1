"""Bringing files into a course, and saying what came of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from components.data import hidden_names, upload_review
from components.data.hidden_names import Discretion
from components.data.practice_order import ask_order
from components.shell import navigation, selection, viewing
from components.shell.text import plain, show_error
from components.widgets import figure, pickers, progress, tables
from ktmodels.access.roles import Right
from ktmodels.data.banks.bank import Bank
from ktmodels.data.matching.practice_order import OrderError
from ktmodels.data.matching.wordings import SAME_WORDS
from ktmodels.data.readers import Reading
from ktmodels.errors import AmbiguityError, UserError
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import MAX_NAME_LENGTH, RUNNING, Receipt

# A question bank has a note for each question that it matched.
_NOTES_IN_VIEW, _NOTES_PIXELS = 6, 150


def upload_form(current: Gateway | None) -> None:
    # A new key empties the uploader after an import.
    turn = st.session_state.get("imports_made", 0)
    hidden_names.hide_in_uploader()
    uploads = st.file_uploader(
        "A quiz export (Moodle, Canvas, Blackboard, Forms, Kahoot, ZipGrade and more), your own mark sheet, or a "
        "log with one answer to a row. Lists of students, questions, concepts and links between them can come too, "
        "and so can a question bank in Moodle XML or GIFT.",
        accept_multiple_files=True,
        key=f"uploads_{turn}",
    )
    if not uploads:
        return
    discretion = Discretion.of_uploads(uploads)
    choices = st.container()
    beside = choices.container(horizontal=True, vertical_alignment="bottom")
    with beside:
        name, is_new = _course_name(current, key=f"target_{turn}")
    remembered = [] if is_new else _earlier_layouts(name)
    readings = [upload_review.review(upload, discretion, remembered) for upload in uploads]
    ready = [reading for reading in readings if reading is not None]
    with choices:
        with beside:
            same_words = _same_words(ready, key=f"same_words_{turn}") if len(ready) > is_new else None
            importing = st.button(
                "Import",
                type="primary",
                disabled=len(ready) < len(readings),
                on_click=st.session_state.update,
                kwargs={"meant_course": None if is_new else name},
            )
        if len(ready) < len(readings):
            st.caption("Settle what is marked below, or take that file out, to import.")
        refusal = st.container()
        attempt = f"{name} {[upload.file_id for upload in uploads]}"
        questions = st.session_state.setdefault(f"questions_{attempt}", {})
        replies = {
            option: upload_review.ask(asked, discretion, key=f"{option}_{attempt}")
            for option, asked in questions.items()
        }
        # An order is of one practice quiz's questions.
        turn_of_order = f"{attempt} {replies.get('practice')}"
        unordered = st.session_state.setdefault(f"unordered_{turn_of_order}", {})
        replies["order"] = {}
        for file, asked in unordered.items():
            replies["order"] |= ask_order(
                asked, discretion, several_files=len(uploads) > 1, key=f"{file}_{turn_of_order}"
            )
        if importing:
            try:
                # The list falls back on another course when the chosen one has gone.
                meant = st.session_state["meant_course"]
                if meant and all(course.name != meant for course in viewing.account().courses(Right.UPLOAD)):
                    raise UserError("The chosen course has just been deleted. Choose another.")
                import_readings(name, ready, must_be_new=is_new, same_words=same_words, **replies)
            except OrderError as error:
                unordered[error.file] = error
                st.rerun()
            except AmbiguityError as error:
                questions[error.option] = error
                st.rerun()
            except UserError as error:
                with refusal:
                    show_error(f"{discretion.shown(error)} Nothing was imported.")


def show_receipts(gateway: Gateway) -> bool:
    """What the last import in this browser tab read, if it was into this course."""
    course, receipts = st.session_state.get("last_import", (None, []))
    if course != gateway.course.key:
        return False
    shown = Discretion.of_names(receipt.name for receipt in receipts).shown
    with st.container(border=True):
        outcome = Receipt.outcome(plain(gateway.course.name), receipts)
        if any(receipt.answers for receipt in receipts):
            st.success(outcome, icon=":material/check:")
        else:
            st.info(outcome)
        if gateway.days and gateway.may(Right.MANAGE):
            st.caption(
                f"Days and weeks are those of {plain(gateway.course.zone)}. To change that, see Time zone below."
            )
        for place, receipt in enumerate(receipts, 1):
            st.markdown(f"**{plain(shown(receipt.name))}**: {receipt.summary}")
            with st.container(
                height=_NOTES_PIXELS if len(receipt.notes) > _NOTES_IN_VIEW else "content", gap=None
            ):
                for note in receipt.notes:
                    st.caption(plain(shown(note)))
            for warning in receipt.warnings:
                st.warning(plain(shown(warning)))
            if len(receipt.skipped):
                skipped = receipt.skipped.assign(
                    reason=receipt.skipped["reason"].astype("category").map(shown)
                )
                tables.show(skipped, {"reason": "Why it was skipped"})
                figure.download(skipped, gateway.course, f"skipped rows {place}")
    return True


def way_on(gateway: Gateway) -> None:
    if refresh := progress.latest_refresh(gateway):
        if refresh.status == RUNNING:
            progress.watch(gateway, refresh, progress.WORKING)
        else:
            progress.show_ending(refresh, progress.WORKING)
    has_answers = bool(gateway.course.data_version)
    if st.button("See the class" if has_answers else "Review the graph", type="primary"):
        for step in ("last_import", "came_to_tag"):
            st.session_state.pop(step, None)
        st.switch_page(navigation.CLASS if has_answers else navigation.REVIEW)


def _course_name(current: Gateway | None, *, key: str) -> tuple[str, bool]:
    """And whether it is to be a new course."""
    own = viewing.account().courses(Right.UPLOAD)
    shown = pickers.course_names(own)
    # Real answers don't belong in a course that is labelled simulated.
    real = {course.key: course.name for course in own if not course.simulated}
    names = {"": "A new course"} | {name: shown[each] for each, name in real.items()}
    start = real.get(current.course.key, "") if current else ""
    if st.session_state.get(key, st.session_state.get(f"{key}_hidden", "")) not in names:
        start = ""  # The chosen course has been deleted, and its files must not fall to another.
    if name := hidden_names.choice(st.selectbox, "Add to", names, start, key=key, width=320):
        return name, False
    first = "" if len(names) > 1 else own_name("My class")
    return st.text_input("Name of the new course", first, MAX_NAME_LENGTH, f"{key}_name", width=320), True


def _earlier_layouts(name: str) -> list[str]:
    account = viewing.account()
    named = [course for course in account.courses(Right.UPLOAD) if course.name == name]
    return account.open(named[0]).imports.layouts() if named else []


def _same_words(readings: Sequence[Reading], *, key: str) -> str | None:
    tables = [each.questions for each in readings if each.answers is not None and each.questions is not None]
    if not any((table["question"] == table["text"]).any() for table in tables):
        return None
    return st.selectbox(
        "Questions worded like earlier ones",
        list(SAME_WORDS),
        None,
        SAME_WORDS.__getitem__,
        key=key,
        placeholder="Keep a quiz's own apart",
        width=260,
        help="Two forms can ask the same words about different pictures. Unless you say, they stay two "
        "questions. On your own sheet of marks, the same heading is the same question.",
    )


def own_name(name: str) -> str:
    """Courses' names are unique, and on a shared server others would suggest the same one."""
    person = viewing.viewer().person
    return f"{name} ({person.email.partition('@')[0]})" if person else name


def import_readings(
    name: str, readings: Sequence[Reading], assessment: str | None = None, **choices: Any
) -> None:
    """`assessment` is the quiz that a question bank is for."""
    readings = [replace(each, quiz=assessment) if isinstance(each, Bank) else each for each in readings]
    with st.spinner("Importing…"):
        course, receipts = viewing.account().import_files(
            name, readings, browser_zone=st.context.timezone, **choices
        )
    st.session_state["last_import"] = (course.key, receipts)
    st.session_state["imports_made"] = st.session_state.get("imports_made", 0) + 1
    selection.choose("course", course.key)
    st.rerun()
