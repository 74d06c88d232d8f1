"""The answers behind one mastery figure."""

import pandas as pd
import streamlit as st

from components import figure
from ktmodels.store.courses import Course
from ktmodels.wording import percent


def show_trail(trail: pd.DataFrame, course: Course) -> None:
    latest_first = trail.iloc[::-1]
    table = pd.DataFrame(
        {
            "Date": latest_first["time"].dt.strftime("%Y-%m-%d"),
            "Result": latest_first["result"],
            "Mastery": latest_first["before"].map(percent) + " → " + latest_first["after"].map(percent),
            "Question": latest_first["text"].where(latest_first["text"] != "", latest_first["question"]),
        }
    )
    st.caption("The latest answer first, with mastery just before and after each.")
    st.dataframe(table.dropna(axis="columns", how="all"), hide_index=True, placeholder="")
    figure.download(trail, course, "answers behind the number")
