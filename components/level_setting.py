"""Setting the thresholds between levels."""

import streamlit as st

from components.attempts import attempt
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.store.access import Right
from ktmodels.store.gateway import Gateway
from ktmodels.store.levels import save_thresholds, saved_thresholds


def saved(gateway: Gateway) -> Thresholds:
    return saved_thresholds(gateway.workspace, gateway.course.key)


def show_setting(gateway: Gateway) -> None:
    if not gateway.may(Right.MANAGE):
        return
    now = saved(gateway)
    with (
        st.popover("Set levels", icon=":material/tune:"),
        st.form(f"levels_{gateway.course.key}", border=False),
    ):
        st.markdown("Below Shaky, a student **needs help**. The levels hold for the whole course.")
        shaky = st.number_input("Shaky from (%)", 1, 98, now.shaky, 5)
        secure = st.number_input("Secure from (%)", 2, 99, now.secure, 5)
        if st.form_submit_button("Save levels", type="primary"):
            with attempt("Levels saved."):
                save_thresholds(*gateway.permit(Right.MANAGE), Thresholds(shaky, secure))
