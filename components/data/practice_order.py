"""Confirming which question of a practice quiz each column of its report is."""

import streamlit as st

from components.data.hidden_names import Discretion
from components.shell.text import plain
from ktmodels.data.matching.practice_order import ADDED, ANOTHER_QUIZ, KEPT, NO_PRACTICE, OrderError
from ktmodels.services.values import EVERY_FILE

_AS_SHOWN, _ALL_KEPT = "as shown", "all kept"


def ask_order(asked: OrderError, discretion: Discretion, *, several_files: bool, key: str) -> dict[str, str]:
    """The reply by file, as `Account.import_files` takes it. It is empty until the teacher has said."""
    labels = dict(enumerate(asked.questions, 1)) | {ADDED: "A question that I added"}
    choices = {_AS_SHOWN: "The quiz has them as shown here"}
    if several_files:
        choices[_ALL_KEPT] = "As shown here, and I changed none of the other files' quizzes"
    choices[NO_PRACTICE] = f"{ANOTHER_QUIZ}, or with random ones"
    with st.container(border=True, gap="xsmall"):
        reply = st.radio(
            f":orange-badge[Please check] {plain(discretion.shown(asked.doubt))} Compare this with the "
            "quiz's Questions page in Moodle, correct any that differ, and press Import again.",
            list(choices),
            None,
            choices.__getitem__,
            key=key,
            horizontal=True,
        )
        order = []
        for place, (column, number) in enumerate(zip(asked.columns, asked.likeliest, strict=True)):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(plain(column), width=130)
                order.append(
                    st.selectbox(
                        f"Question {place + 1}",
                        list(labels),
                        list(labels).index(number),
                        labels.__getitem__,
                        key=f"{key}_{place}",
                        label_visibility="collapsed",
                    )
                )
    if reply is None:
        return {}
    own = NO_PRACTICE if reply == NO_PRACTICE else ",".join(map(str, order))
    return {asked.file: own} | ({EVERY_FILE: KEPT} if reply == _ALL_KEPT else {})
