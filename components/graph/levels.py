"""The Review page's levels: have them proposed, then accept, change or reject each."""

import pandas as pd
import streamlit as st

from components import figure, reviewer
from components.attempts import attempt
from components.grid import edit_grid
from components.proposal_form import proposal_form
from ktmodels.data.form import PROPOSED
from ktmodels.graph.levels.scale import LEVELS, concept_levels, question_difficulty
from ktmodels.store.gateway import Gateway
from ktmodels.store.level_review import decide_levels, list_levels
from ktmodels.wording import counted

_ACCEPT, _REJECT = "Accept", "Reject"
_SETTING = {f"Level {level}": level for level in LEVELS}
_COLUMNS = {
    "concept": "Concept",
    "used": st.column_config.NumberColumn("Level", help="The level that training uses now."),
    "standing": "Status",
    "decision": st.column_config.SelectboxColumn("Your decision ✎", options=[_ACCEPT, *_SETTING, _REJECT]),
    "proposed": "Proposed",
    "confidence": st.column_config.NumberColumn("Confidence", format="%.2f"),
    "reason": st.column_config.TextColumn("Reason", width="medium"),
    "model": "Model",
    "reviewer": "Decided by",
    "when": "When (UTC)",
}


def review_levels(gateway: Gateway) -> None:
    scale = "; ".join(f"**{level}** is {meaning}" for level, meaning in LEVELS.items())
    st.markdown(
        f"A concept's level says how advanced it is: {scale}. Only the research model l-hakt reads levels. "
        "Where none stands, it goes by the concept's depth among the prerequisites. "
        "A language model can propose levels: see below the table."
    )
    _level_table(gateway, list_levels(gateway.workspace, gateway.course.key))
    if len(gateway.syllabus.questions):
        with st.expander("Each question's difficulty: the mean level of its concepts"):
            difficulty = question_difficulty(gateway.syllabus)
            st.dataframe(difficulty.round(2).rename(columns=str.capitalize), hide_index=True)
            figure.download(difficulty, gateway.course, "difficulty from levels")
    st.subheader("Have levels and parents proposed", anchor=False)
    proposal_form(gateway, levels=True)


def _level_table(gateway: Gateway, levels: pd.DataFrame) -> None:
    who, grid = reviewer.acting(gateway), f"levels_{gateway.course.key}"
    table = levels.set_index("key").assign(
        used=lambda rows: rows["concept"].map(concept_levels(gateway.syllabus)["level"]),
        standing=lambda rows: rows["status"].replace("", "from depth"),
        decision=pd.Series(dtype="str"),
        when=lambda rows: rows["decided"].str[:19].str.replace("T", " "),
    )
    # A click was meant for the table as it was last drawn, which a running job may have changed since.
    seen = st.session_state.get(f"seen_{grid}", table)
    if edits := edit_grid(table, key=grid, editable=["decision"], columns=_COLUMNS):
        with attempt("Saved."):
            chosen = {key: _chosen(edit.wanted, seen.loc[key]) for (key, _), edit in edits.items()}
            decide_levels(*who, chosen, seen.reset_index())
    waiting = seen[seen["status"] == PROPOSED]
    count = (table["status"] == PROPOSED).sum()
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = [
            verb
            for verb in (_ACCEPT, _REJECT)
            if st.button(f"{verb} all {count:,} proposed", disabled=not count, key=f"{verb}_{grid}")
        ]
        figure.download(levels.drop(columns="key"), gateway.course, "levels")
    st.caption("Each decision is listed under History, where it can be undone. Parents wait in the Queue.")
    for verb in pressed:
        with attempt(f"{verb}ed {counted(len(waiting), 'level')}."):
            decide_levels(
                *who, {key: _chosen(verb, row) for key, row in waiting.iterrows()}, seen.reset_index()
            )


def _chosen(decision: str, row: pd.Series) -> int | None:
    """Accepting where nothing was proposed settles on the level shown."""
    if decision == _ACCEPT:
        return int(row["used"] if pd.isna(row["proposed"]) else row["proposed"])
    return _SETTING.get(decision)
