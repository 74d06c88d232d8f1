"""Giving words to a quiz whose questions are only numbers: from a question bank, or pasted in."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from components.curriculum.tags import tag_editor
from components.shell import viewing
from components.shell.text import plain, show_error
from components.widgets.editing import edits_saved, saving
from ktmodels.data.banks.bank import Bank, BankQuestion
from ktmodels.data.banks.files import read_bank
from ktmodels.data.banks.matching import BY_ORDER, Quiz, match_quiz, numbered_quizzes, same_questions
from ktmodels.data.banks.pasted import read_pasted_questions
from ktmodels.data.readers import Source
from ktmodels.errors import UserError
from ktmodels.services.gateway import Gateway
from ktmodels.wording import counted

_EXAMPLE = "1. What is 1/2 + 1/4?\nA) 2/6\nB) 3/4\n\n2. Solve 2x = 10.\nA) 5\nB) 20"
_LONGEST_LABEL = 160


def question_editor(gateway: Gateway) -> None:
    """Words come before tags, since concepts are suggested from them."""
    graph = gateway.graph.read()
    before, tags, after = st.container(), st.container(), st.container()
    with before if (graph.questions[["text", "concepts"]] == "").all(axis="columns").any() else after:
        _text_form(gateway, graph.questions)
    with tags:
        tag_editor(gateway, graph)


def _text_form(gateway: Gateway, questions: pd.DataFrame) -> None:
    quizzes = numbered_quizzes(questions)
    if not quizzes:
        return
    bare = {*questions.loc[questions["text"] == "", "question"]}
    # The newest quiz that lacks words comes first.
    names = sorted(quizzes, key=lambda name: not bare.isdisjoint(quizzes[name].values()))[::-1]
    key = f"{gateway.course.key}_{st.session_state.get('texts_saved', 0)}"
    title = "Add the questions' text: paste it, or choose a Moodle XML or GIFT file"
    section = st.expander(title, icon=":material/notes:", key=f"texts_{key}", on_change="rerun")
    if not section.open:
        return
    with section:
        name = st.selectbox(
            "Quiz", names, 0, lambda name: name or "Numbered questions", key=f"quiz_{key}", width=400
        )
        pasting, choosing = st.columns([3, 2])
        pasted = pasting.text_area(
            "The questions, in order", height=150, placeholder=_EXAMPLE, key=f"pasted_{key}"
        )
        upload = choosing.file_uploader("Or a question bank", key=f"bank_{key}")
        if not (upload or pasted.strip()):
            st.button("Match them")  # Leaving the box is what sends its text.
            return
        try:
            bank = (
                read_bank(Source(upload.name, upload.getvalue())) if upload else read_pasted_questions(pasted)
            )
        except UserError as error:
            show_error(error)
            return
        if bank is None:
            show_error("That file is neither Moodle XML nor GIFT. Export the question bank in one of them.")
            return
        own = questions[questions["question"].isin(quizzes[name].values())]
        chosen = _matching(
            bank, quizzes[name], own, key=f"{key}_{name}_{upload.file_id if upload else hash(pasted)}"
        )
        save = saving(partial(_save, gateway, replace(bank, chosen=chosen)), done="The text was saved.")
        label = f"Save the text of {counted(len(chosen), 'question')}"
        st.button(label, f"save_{key}", on_click=save, type="primary", disabled=not chosen)


def _save(gateway: Gateway, bank: Bank) -> None:
    account = viewing.account()
    # The gateway has the course under the name that is shown.
    names = {course.key: course.name for course in account.courses()}
    if gateway.course.key not in names:
        raise UserError("That course has been deleted.")
    course, receipts = account.import_files(names[gateway.course.key], [bank])
    st.session_state["last_import"] = (course.key, receipts)
    st.session_state["texts_saved"] = edits_saved() + 1


def _in_short(entry: BankQuestion) -> str:
    options = f" ({' / '.join(entry.options)})" if entry.options else ""
    return " ".join(f"{entry.text}{options}".split())[:_LONGEST_LABEL]


def _matching(bank: Bank, quiz: Quiz, questions: pd.DataFrame, *, key: str) -> dict[str, int]:
    """The matching, as the teacher has seen and corrected it."""
    entries = bank.entries
    matches = match_quiz(entries, quiz) | same_questions(entries, questions)
    labels = [f"{place + 1}. {_in_short(entry)}" for place, entry in enumerate(entries)]
    if len(entries) != len(quiz):
        st.warning(
            f"The quiz has {counted(len(quiz), 'question')}, and {len(entries):,} were read. Check each row."
        )
    for line, reason in bank.skipped.head(5).itertuples(index=False):
        st.caption(f"Skipped {bank.unit} {line}: {plain(reason)}")
    guessed = any(match.how == BY_ORDER for match in matches.values())
    st.caption(("They are matched by order. " if guessed else "") + "Double-click a text to choose another.")
    table = pd.DataFrame(
        {"Text": {question: labels[match.entry] for question, match in matches.items()}},
        index=pd.Index(quiz.values(), name="Question"),
        dtype="str",
    )
    edited = st.data_editor(
        table,
        key=f"matching_{key}",
        disabled=["_index"],
        placeholder="",
        column_config={
            "Text": st.column_config.SelectboxColumn(options=labels, width="large"),
        },
    )
    chosen = edited["Text"].dropna()
    if chosen.duplicated().any():
        st.warning("Two questions have the same text. Check that this is meant.")
    return {question: labels.index(label) for question, label in chosen.items()}
