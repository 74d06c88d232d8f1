"""What a teacher reads for the levels and drivers of the load estimate."""

from collections.abc import Iterable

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
    OWN_RATINGS: "Their ratings of earlier answers",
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
            f"**Learned from students' own ratings**, from {scale[0]:g} to {scale[1]:g}. It estimates how "
            "the student would rate each answer, from how they worked on it and how they rated earlier ones."
        )
    return (
        "**An index, not a measurement.** This is not based on students' ratings, but on how hard the "
        "questions are and how much they mix subjects. About a third of the course's answers fall in each "
        "level, so the upper third is no sign of overload."
    )


def check_note(check: pd.DataFrame) -> str:
    if check.empty:
        return "How often it is right is not known: too few students with ratings were set aside to check it."
    row, unrated = (check.set_index("earlier_ratings").loc[name] for name in ("with", "without"))
    ratings, students = (counted(int(row[f"{noun}s"]), noun) for noun in ("rating", "student"))
    return (
        f"In a check on {ratings} by {students} set aside for it, the level matched the student's own "
        f"{row['same_level']:.0%} of the time, or {unrated['same_level']:.0%} with no earlier ratings to go "
        f"on. Always guessing the commonest level matches {row['commonest_level']:.0%}."
    )


def changes_table(stretches: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """By stretch, the latest first."""
    rows = stretches.set_index("stretch").iloc[::-1]
    table = pd.DataFrame(
        {
            "Answers": [_span(f"{step:,}" for step in ends) for ends in rows[["first", "last"]].to_numpy()],
            "Dates": [
                _span(f"{time.day} {time:%b %Y}" for time in ends if pd.notna(time))
                for ends in zip(rows["began"], rows["ended"], strict=True)
            ],
            "Level": rows["level"].map(level_names(scale)),
            "Change": rows["direction"].map({1: "↑ up", -1: "↓ down"}),
            "What moved it most": [
                "; ".join(map(driver_name, drivers)) or None for drivers in rows["reasons"]
            ],
            "Main concept": rows["concept"],
        }
    )
    return table.dropna(axis="columns", how="all")


def _span(ends: Iterable[str]) -> str | None:
    return " to ".join(dict.fromkeys(ends)) or None
