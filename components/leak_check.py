"""A warning that a log can make a model look better than it is."""

import streamlit as st

from components.text import plain
from ktmodels.store.gateway import Gateway
from ktmodels.store.leaks import course_leaks
from ktmodels.wording import listed


def show_leaks(gateway: Gateway, *, only_harmful: bool = False) -> None:
    """The harmful kind is the one that also fools the models here."""
    with st.spinner("Checking for leaks…"):
        repeats, telling = course_leaks(gateway)
    columns = {finding.column: str(finding) for finding in telling}
    if repeats:
        st.warning(
            f"**Leak check.** {plain(repeats)} Each copy counts as a new answer that the one before it gives "
            "away, so every model, those here included, will look more accurate and more certain than it is. "
            "That import should be undone, and made again with one row for each answer and its concepts "
            "joined by `|`.",
            icon=":material/content_copy:",
        )
    if only_harmful:
        return
    if columns:
        title = f"Leak check: {plain(listed(columns, most=3))} can give away an answer's result"
        with st.expander(f"{title}. The models here are not fooled.", icon=":material/warning:"):
            st.warning("\n".join(f"- {plain(finding)}" for finding in columns.values()))
            st.markdown(
                "This is common: a second attempt, say, only follows a wrong first one. To predict a "
                "result, the models here never see that row's own columns, apart from its question and time, "
                "so you need change nothing. If you train another model on this data, give it these columns "
                "from earlier answers only, or it will score far better than it can predict."
            )
    if not repeats and not columns:
        st.caption(
            "Checked: no column gives away whether its answer was right, "
            "and no answer is repeated once for each concept."
        )
