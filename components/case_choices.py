"""Choosing a case: by hand, from those that were found, or from those that were saved."""

from dataclasses import replace
from functools import partial

import streamlit as st

from components import analysis, figure, selection
from components.attempts import when_pressed
from components.text import plain
from ktmodels.insights import case_finder
from ktmodels.insights.cases import View
from ktmodels.store.cases import delete_case, saved_cases
from ktmodels.store.gateway import Gateway
from ktmodels.store.runs import StoredRun

_MEANINGS = {
    case_finder.TRANSFER: "a concept rises without practice",
    case_finder.OVERLOAD: "a miss on a strong concept after switching",
    case_finder.SURPRISE: "the least expected results",
}


def open_case(gateway: Gateway, run: str, student: str, view: View) -> None:
    """Select all that the Case study page needs to show this view."""
    selection.choose("run", run)
    selection.choose("student", gateway.roster.set_index("student").at[student, "key"])
    st.session_state["opened_case"] = (selection.chosen("student"), view)
    st.session_state["cases_opened"] = st.session_state.get("cases_opened", 0) + 1


def widget_key(name: str) -> str:
    """Another student or an opened case starts the controls afresh."""
    return f"case_{name}_{selection.chosen('student')}_{st.session_state.get('cases_opened', 0)}"


def pick_view(answers: int) -> View:
    """The span and the step, starting from the case that was opened."""
    student, view = st.session_state.get("opened_case", (None, None))
    view = (view if student == selection.chosen("student") else View.around(1)).within(answers)
    if answers == 1:
        return view
    spanning, stepping = st.columns(2, gap="large", vertical_alignment="bottom")
    first, last = spanning.slider(
        "Answers shown", 1, answers, (view.first, view.last), key=widget_key(f"span_{answers}")
    )
    key = widget_key("step")
    step = st.session_state[key] = min(max(st.session_state.get(key, view.step), first), last)
    with stepping.container(horizontal=True, vertical_alignment="bottom"):
        st.button(
            "Previous", on_click=st.session_state.update, args=({key: step - 1},), disabled=step == first
        )
        st.number_input("Answer", first, last, key=key, width=130)
        st.button("Next", on_click=st.session_state.update, args=({key: step + 1},), disabled=step == last)
    return replace(view, first=first, last=last, step=step)


def show_found(gateway: Gateway, run: StoredRun) -> None:
    if not (tables := analysis.results(gateway, run, case_finder.ANALYSIS, "Looking for cases")):
        return
    kind = st.radio("Kind", list(_MEANINGS), horizontal=True, captions=list(_MEANINGS.values()))
    cases = tables["cases"][tables["cases"]["kind"] == kind].sort_values("size", ascending=False)
    if cases.empty:
        st.info("None of this kind was found. Transfer needs edges in the graph, and overload two domains.")
        return
    labels = cases["student"] + ", answer " + cases["step"].astype("str") + ": " + cases["finding"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        found = cases.loc[st.selectbox("Case", cases.index, format_func=labels.get)]
        view = View.around(int(found["step"]), found["concept"])
        st.button("Show this case", on_click=open_case, args=(gateway, run.key, found["student"], view))
    st.caption(
        "The most striking moments among held-out students, if the run has any. They illustrate what the "
        "model does and prove nothing: a miss after a switch may be chance."
    )
    figure.download(tables["cases"], gateway.course, "found cases")


def show_saved(gateway: Gateway) -> None:
    cases = saved_cases(gateway)
    if cases.empty:
        st.info("No case has been saved yet. Save one with a note, at the foot of this page.")
    for case in cases.itertuples():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container():
                st.markdown(
                    f"**{plain(case.student)}**, answers {case.view.first} to {case.view.last}, "
                    f"saved {case.created[:10]}"
                )
                st.text(case.note)
                if case.dated:
                    st.caption("The course's answers have changed since, so it may look different now.")
            arguments = (gateway, case.run, case.student, case.view)
            st.button("Reopen", key=f"open_{case.key}", on_click=open_case, args=arguments)
            with st.popover("Delete"):
                delete = when_pressed(partial(delete_case, gateway, case.key))
                st.button("Delete for good", key=f"delete_{case.key}", on_click=delete)
