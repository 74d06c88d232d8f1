"""A school's levels of mastery: their names, thresholds and colours, and the advice that each one gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale, unlabel_rgb

from ktmodels.errors import UserError
from ktmodels.insights.teaching.answer_counts import ENOUGH
from ktmodels.insights.teaching.class_mastery import natural
from ktmodels.wording import quoted

NEEDS_HELP, SHAKY, SECURE = LEVELS = ("Needs help", "Shaky", "Secure")
TEACH_AGAIN, PRACTISE, MOVE_ON = ADVICE = ("Teach it again", "Practise it", "Move on")
READY = "Ready to learn"
_FEWEST_LEVELS, _MOST_LEVELS, LONGEST_NAME = 3, 5, 30
# The stop at 0.62 keeps the way from yellow to blue out of grey, which means too few answers.
MASTERY_SCALE = [
    (0.0, "#8f2d04"),
    (0.25, "#e2772e"),
    (0.5, "#fde49a"),
    (0.62, "#bfe8f0"),
    (0.78, "#74b3e0"),
    (1.0, "#1f4e96"),
]
# Orange, yellow and blue from the mastery scale, each pale enough for black text, for one to three levels.
_SHADES = {
    TEACH_AGAIN: (["#e2772e"], ["#e2772e", "#f2b27a"], ["#e2772e", "#ed9d5c", "#f6c397"]),
    PRACTISE: (["#fde49a"], ["#fbd670", "#fef2c8"], ["#facd55", "#fde49a", "#fef6da"]),
    MOVE_ON: (["#74b3e0"], ["#bfe8f0", "#74b3e0"], ["#bfe8f0", "#8cc4e5", "#5598d4"]),
}


@dataclass(frozen=True)
class Thresholds:
    """Three to five levels of mastery, with their `names` from the lowest up.

    All advice rests on two whole percentages, at each of which a level begins: under `shaky` a concept should be
    taught again, and from `secure` the student can move on. Any further levels begin at the `others`.
    """

    shaky: int = 50
    secure: int = 75
    names: Sequence[str] = LEVELS
    others: Sequence[int] = ()

    def __post_init__(self) -> None:
        # As tuples, since caches are keyed by this.
        object.__setattr__(self, "names", tuple(" ".join(name.split()) for name in self.names))
        object.__setattr__(self, "others", tuple(self.others))
        if not _FEWEST_LEVELS <= len(self.names) <= _MOST_LEVELS or len(self.names) != len(self.starts):
            raise UserError("Give three to five levels, each with a name and, above the lowest, a threshold.")
        _require_rising([0, self.shaky, self.secure])
        _require_rising(self.starts)
        if not all(0 < len(name) <= LONGEST_NAME for name in self.names):
            raise UserError(f"Give each level a name of 1 to {LONGEST_NAME} characters.")
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise UserError("Two levels have the same name. Give each its own.")
        if READY in self.names:
            raise UserError(f"{quoted(READY)} is already the list of what comes next. Choose another name.")

    @classmethod
    def of(cls, names: Sequence[str], starts: Sequence[int], advice: Sequence[str]) -> Self:
        """Make the levels with these `names`, from the lowest up. They begin at `starts`, of which the first is 0,
        and each has its `advice`, from `ADVICE`.
        """
        _require_rising(starts)
        if set(advice) != set(ADVICE) or list(advice) != sorted(advice, key=ADVICE.index):
            raise UserError(
                f"From the lowest level up, the advice has to be {quoted(TEACH_AGAIN)}, then {quoted(PRACTISE)}, "
                f"then {quoted(MOVE_ON)}, each for at least one level."
            )
        shaky, secure = (starts[advice.index(step)] for step in (PRACTISE, MOVE_ON))
        return cls(shaky, secure, names, [start for start in starts[1:] if start not in (shaky, secure)])

    @property
    def starts(self) -> list[int]:
        """The whole percentage at which each level begins."""
        return [0, *sorted([self.shaky, self.secure, *self.others])]

    def level(self, mastery: pd.Series) -> np.ndarray:
        """Name the level of each share in `mastery`."""
        return np.array(self.names)[self._places(mastery)]

    def _places(self, mastery: pd.Series) -> np.ndarray:
        # Rounded as it is shown, so that a cell which reads 75% is never under a threshold of 75%.
        return np.digitize(np.round(100 * mastery), self.starts[1:])

    def spans(self) -> dict[str, str]:
        """Each level's range of mastery, in words."""
        starts = self.starts[1:]
        middle = (f"{start}% to {following - 1}%" for start, following in pairwise(starts))
        return dict(zip(self.names, [f"under {starts[0]}%", *middle, f"{starts[-1]}% or more"], strict=True))

    def advice(self) -> dict[str, str]:
        """What to do about a concept at each level: one of `ADVICE`."""
        steps = np.digitize(self.starts, [self.shaky, self.secure])
        return {name: ADVICE[step] for name, step in zip(self.names, steps, strict=True)}

    def colours(self) -> dict[str, str]:
        """Each level's colour, as `#rrggbb`. Levels with the same advice have shades of one colour."""
        advice = list(self.advice().values())
        shades = [shade for step in ADVICE for shade in _SHADES[step][advice.count(step) - 1]]
        return dict(zip(self.names, shades, strict=True))


def _require_rising(starts: Sequence[int]) -> None:
    if not all(start < following for start, following in pairwise([*starts, 100])):
        raise UserError("Each level has to begin above the one before, between 1% and 99%. Move them apart.")


def with_levels(table: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """Add to `with_answer_counts` the `level` and its `advice`, which are empty without enough answers."""
    place = np.where(table["evidence"] == ENOUGH, thresholds._places(table["mastery"]), -1)
    words = {"level": thresholds.names, "advice": thresholds.advice().values()}
    return table.assign(**{name: pd.array([*each, ""], "str").take(place) for name, each in words.items()})


def level_counts(table: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """From `with_levels`: the students at each level, with a row for each concept and a column for each level."""
    at_level = pd.DataFrame({level: table["level"] == level for level in thresholds.names})
    return at_level.groupby(table["concept"], sort=False).sum()


def level_grid(table: pd.DataFrame, roster: pd.DataFrame) -> pd.DataFrame:
    """From `with_levels`, for a gradebook: `student, name, class`, then a column of levels for each concept.

    `roster` has `student, id, name, class`. A student goes by their id, unless that is hidden.
    """
    grid = table.pivot(index="student", columns="concept", values="level")[table["concept"].unique()]
    listed = roster[roster["student"].isin(grid.index)].set_index("student", drop=False)
    people = listed[["student", "name", "class"]].assign(
        student=listed["id"].replace("", None).fillna(listed["student"])
    )
    headings = {*people, *grid}
    for concept in grid.columns[grid.columns.str.casefold().isin(people.columns)]:
        heading = concept
        while heading in headings:
            heading += " (concept)"
        grid = grid.rename(columns={concept: heading})
    return people.join(grid).reset_index(drop=True).sort_values(["class", "student"], key=natural)


def mastery_colours(mastery: float) -> tuple[str, bool]:
    """Its colour on the scale, and whether that is so dark that text on it must be white."""
    (colour,) = sample_colorscale([list(stop) for stop in MASTERY_SCALE], [mastery])
    return colour, sum(unlabel_rgb(colour)) < 375
