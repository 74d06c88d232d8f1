"""The latest round's changes in words, for the page and the report alike."""

import pandas as pd

from ktmodels.insights.teaching.changes import Changes
from ktmodels.wording import counted, percent


def marks_sentence(changes: Changes) -> str:
    latest, before = changes.marks.itertuples()
    return (
        f"In {latest.round}, {counted(latest.students, 'student')} earned {latest.marks:.0%} of the marks. "
        f"In {before.round}, {before.students:,} earned {before.marks:.0%}. "
        "A harder or an easier quiz moves that as much as learning does."
    )


def concept_rows(changes: Changes) -> pd.DataFrame:
    rows = [
        (
            row.concept,
            f"{row.marks:.0%} on {counted(row.answers, 'answer')}",
            ""
            if pd.isna(row.mastery_before)
            else f"{percent(row.mastery_before)} → {percent(row.mastery_now)}",
            row.verdict
            + ("" if pd.isna(row.change) else f": {points(row.change, row.low, row.high)} on repeats"),
        )
        for row in changes.concepts.itertuples()
    ]
    return pd.DataFrame(
        rows, columns=["Concept", "Latest marks", "Average mastery", "Has the class changed?"]
    )


def points(change: float, low: float, high: float) -> str:
    return f"{round(100 * change):+} points (likely {round(100 * low):+} to {round(100 * high):+})"
