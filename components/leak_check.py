"""The Data page's warning that a log can make a model look better than it is."""

import streamlit as st

from components.text import plain
from ktmodels.data.leaks import repeated_per_concept, telling_columns
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.wording import listed


def show_leaks(gateway: Gateway) -> None:
    gateway.require(Right.MANAGE)
    course = gateway.course
    repeats, columns = _findings(gateway, course.key, course.data_version, course.graph_version)
    if repeats:
        st.warning(
            f"**Leak check.** {plain(repeats)} Each copy counts as a new answer that the one before it gives "
            "away, so every model, those here included, will look more accurate and more certain than it is. "
            "Undo the import and bring one row for each answer, with its concepts joined by `|`.",
            icon=":material/content_copy:",
        )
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


@st.cache_data(max_entries=16, show_spinner="Checking for leaks…")
def _findings(
    _gateway: Gateway, course: str, data_version: str, graph_version: str
) -> tuple[str, dict[str, str]]:
    """The course and its versions are the cache's key. What is kept names no student."""
    columns = {finding.column: str(finding) for finding in telling_columns(_gateway.log)}
    return str(repeated_per_concept(_gateway.log) or ""), columns
