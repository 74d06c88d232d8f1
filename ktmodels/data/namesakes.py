"""Files that know students only by name: the same name in another class may be another student."""

from dataclasses import replace

import pandas as pd

from ktmodels.data.readers import Reading
from ktmodels.errors import AmbiguityError
from ktmodels.wording import listed

NAMESAKES = {
    "different": "Different students who share a name",
    "same": "The same students, who changed class",
}


def tell_apart(roster: pd.DataFrame, reading: Reading, namesakes: str | None) -> Reading:
    """A namesake's id becomes "Name (class)". Once there is such an id, it is used without asking."""
    if reading.students is None or reading.answers is None:
        return reading
    students = reading.students
    classes = students["student"].map(roster.set_index("student")["class"]).astype("str").fillna("")
    qualified = students["student"] + " (" + students["class"] + ")"
    by_name = (students["student"] == students["name"]) & (students["class"] != "")
    settled = by_name & qualified.isin(roster["student"])
    doubtful = (
        by_name & ~settled & (classes != "") & (classes.str.casefold() != students["class"].str.casefold())
    )
    if doubtful.any() and namesakes is None:
        raise AmbiguityError(
            f"{reading.name} has {listed(students.loc[doubtful, 'student'], most=5)} in another class than the "
            "course has them. Who are they?",
            option="namesakes",
            choices=NAMESAKES,
        )
    apart = settled | (doubtful & (namesakes == "different"))
    ids = {"student": dict(zip(students.loc[apart, "student"], qualified[apart], strict=True))}
    return replace(reading, answers=reading.answers.replace(ids), students=students.replace(ids))
