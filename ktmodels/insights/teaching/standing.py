"""How far each student is behind classmates on the same questions: on a concept, or on everything."""

import numpy as np
import pandas as pd


def standing(compared: pd.DataFrame) -> pd.DataFrame:
    """From `Classwork.compared` with a `concept` column: each student and concept, furthest behind first.

    `earned` and `classmates` are shares of the marks on its `answers`, and `gap` is their difference in
    standard deviations. `late_lag` is the share by which the student trails over the later half of them.
    `earlier_answers` counts those before the last round with any.
    """
    cell = compared.groupby(["student", "concept"], sort=False)
    late = cell.cumcount(ascending=False) < cell["credit"].transform("size") / 2
    answers = compared.assign(
        late_lag=(compared["classmates"] - compared["credit"]).where(late),
        earlier=compared["back"] > cell["back"].transform("min"),
    )
    table = answers.groupby(["student", "concept"], sort=False, as_index=False).agg(
        answers=("credit", "size"),
        earlier_answers=("earlier", "sum"),
        earned=("credit", "mean"),
        classmates=("classmates", "mean"),
        variance=("variance", "sum"),
        late_lag=("late_lag", "mean"),
    )
    difference = (table["earned"] - table["classmates"]) * table["answers"]
    return table.assign(gap=difference / np.sqrt(table.pop("variance"))).sort_values("gap")
