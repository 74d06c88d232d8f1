"""What a teacher reads for the levels and drivers of the load estimate."""

import pandas as pd

from ktmodels.data.form import SIGNAL_PREFIX
from ktmodels.data.signals import AFFECT, CODE, HINTS
from ktmodels.models.abilities.load import LEVELS, OWN_RATINGS, QUESTION, RESULTS, SITTING, SWITCHES
from ktmodels.wording import counted

Scale = tuple[float, float] | None

_DRIVERS = {
    QUESTION: "Difficulty of the questions",
    RESULTS: "Right and wrong answers",
    SWITCHES: "Changes of subject",
    SITTING: "Answers without a break",
    OWN_RATINGS: "The student's earlier ratings",
    HINTS: "Hints and help",
    CODE: "Edits and runs of code",
    AFFECT: "Signs of boredom or frustration",
    "seconds": "Time taken",
    "attempts": "Number of attempts",
}


def driver_name(driver: str) -> str:
    """A sensor's name is users' text."""
    return _DRIVERS.get(driver, f"Sensor: {driver.removeprefix(SIGNAL_PREFIX)}")


def level_names(scale: Scale) -> dict[str, str]:
    """A third of all answers is in the index's top level, so that must not read as a warning."""
    names = ("Light", "Moderate", "Heavy") if scale else ("Lower third", "Middle third", "Upper third")
    return dict(zip(LEVELS, names, strict=True))


def source_note(scale: Scale) -> str:
    if scale:
        return (
            f"**Learned from students' own ratings**, on a scale from {scale[0]:g} to {scale[1]:g}. "
            "It estimates how a student would rate each answer, from how they worked and rated before."
        )
    return (
        "**An index, not a measurement.** It was not learned from students' ratings, but from how hard the "
        "questions are and how much they mix subjects. A third of all answers falls in each level, so the "
        "upper third is no sign of overload."
    )


def check_note(check: pd.DataFrame) -> str:
    if check.empty:
        return "It is unchecked: too few ratings come from students that it did not learn from."
    row = check.iloc[0]
    ratings, students = (counted(int(row[f"{noun}s"]), noun) for noun in ("rating", "student"))
    return (
        f"Checked on {ratings} by {students} that it did not learn from: it gave the level that the student "
        f"gave {row['same_level']:.0%} of the time. Always naming the "
        f"commonest level would score {row['commonest_level']:.0%}."
    )


def span(stretch: pd.Series) -> str:
    """Of a row of `stretches`."""
    return " to ".join(dict.fromkeys(f"{stretch[end]:,}" for end in ("first", "last")))


def dates(stretch: pd.Series) -> str | None:
    known = stretch[["began", "ended"]].dropna()
    return " to ".join(dict.fromkeys(f"{time.day} {time:%b %Y}" for time in known)) or None
