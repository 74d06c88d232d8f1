import streamlit as st

from components.research import load_estimate
from components.research.load_kinds import show_kinds
from components.research.load_map import show_states
from components.shell import selection, text
from components.widgets import figure, pickers, tables
from ktmodels.access.roles import Right
from ktmodels.data.cognitive_load import LEVELS, WINDOW
from ktmodels.insights.load_switching import LEAST_STUDENTS
from ktmodels.insights.research.load_map import BEFORE_PREDICTION, STATE
from ktmodels.insights.research.maps import too_small
from ktmodels.insights.research.relative_load import idle_factors
from ktmodels.plots.load import load_histogram, switch_curve

MAPS = {"kinds": "Kinds of load", "printed": "Paper's Figure 3", "state": "State alone"}
LAYERS = {"printed": BEFORE_PREDICTION, "state": STATE}
PROFILE_COLUMNS = {
    "group": st.column_config.TextColumn("Group"),
    "answers": st.column_config.NumberColumn("Answers", format="localized"),
    "difficulty": st.column_config.NumberColumn("Difficulty", format="%.1f"),
    "switches": st.column_config.NumberColumn("Switches", format="%.1f"),
    "coverage": st.column_config.NumberColumn("Coverage", format="%.2f"),
}

text.heading(
    "Cognitive load", "Which answers were demanding, and does switching between domains cost students?"
)
gateway = pickers.course_with_answers(Right.RESEARCH)


def change_map() -> None:
    selection.choose("map", st.session_state["pick_map"])
    selection.choose("colour", None)


st.session_state["pick_map"] = shown = next((key for key in MAPS if key == selection.chosen("map")), "kinds")
st.segmented_control(
    "Map",
    MAPS,
    format_func=MAPS.__getitem__,
    required=True,
    key="pick_map",
    on_change=change_map,
    label_visibility="collapsed",
)
profiles, distribution = gateway.load.overview()
with st.container():
    if reason := too_small(profiles["answers"].sum(), len(gateway.active_students)):
        st.info(reason)
    elif shown in LAYERS:
        show_states(gateway, LAYERS[shown])
    else:
        show_kinds(gateway)

st.subheader("Relative load", anchor=False)
spread, parts = st.columns(2, gap="large")
with spread:
    figure.show(load_histogram(distribution), key="load_histogram")
    figure.download_by_students(
        lambda some: gateway.load.table(some), gateway, "load", "Download the load of every answer"
    )
with parts:
    st.markdown(
        f"An answer's load is the sum of three parts, each scaled from 0 to 1 on the training students: the "
        f"question's **difficulty** (level 1 to {LEVELS}), the **switches** of domain in the last {WINDOW} "
        "answers, and **coverage**, the number of domains in the question. About a third of any course's "
        "answers are high, so high does not mean overloaded."
    )
    tables.show(profiles[list(PROFILE_COLUMNS)], PROFILE_COLUMNS)
    if idle := idle_factors(profiles):
        st.caption(f"No variation in this course, so no part in its load: {', '.join(idle)}.")
    figure.download(profiles, gateway.course, "load groups")

st.subheader("The cost of switching", anchor=False)
window = st.radio(
    "Count switches over the last", (5, 10, WINDOW, 40), 2, "{} answers".format, horizontal=True
)
if effect := gateway.load.switch_effect(window):
    st.markdown(f"**{effect.verdict}**")
    figure.show(switch_curve(effect.bands, window), key="switch_curve")
    st.caption(
        "Like with like: the same question (so the same difficulty), the same student, and the same amount "
        "and recency of practice. It shows an association, and needs the answers in their true order."
    )
    figure.download(effect.bands, gateway.course, "switching")
else:
    st.info(
        f"These answers can't tell. That takes {LEAST_STUDENTS} students, concepts in at least two domains, "
        "and students who met the questions in different orders."
    )

load_estimate.course_section(gateway)
