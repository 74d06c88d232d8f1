"""The size of a simulated course, and the strength of each effect planted in it."""

from dataclasses import dataclass

from ktmodels.data.form import AFFECT_COLUMNS, CODE_COLUMNS

MAX_STRENGTH = 2.0
MODALITIES = {
    "code": CODE_COLUMNS,
    "hints": ("hints", "scaffolds"),
    "affect": AFFECT_COLUMNS,
    "behaviour": ("seconds", "attempts"),
    "ratings": ("reported_load",),
}

_COUNTS = ("students", "class_size", "weeks", "sitting_length")
_STRENGTHS = (
    *("learning", "prerequisites", "transfer", "forgetting"),
    *("switch_cost", "fatigue", "off_days", "load", "class_differences", "gaps"),
)


@dataclass(frozen=True, kw_only=True)
class SimulationSettings:
    """A strength runs from 0, which turns its effect off, to 2. The defaults give the sample course.

    known_edges: the share of the curriculum's edges that the log holds.
    noise: the `MODALITIES` that say nothing about the student or the answer. The results stay the same.
    """

    students: int = 300
    class_size: int = 30
    weeks: int = 12
    sitting_length: int = 9
    seed: int = 0

    learning: float = 1.0
    prerequisites: float = 1.0
    transfer: float = 1.0
    forgetting: float = 1.0
    switch_cost: float = 1.0
    fatigue: float = 1.0
    off_days: float = 1.0
    load: float = 1.0
    class_differences: float = 1.0
    gaps: float = 1.0

    known_edges: float = 0.5
    noise: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in _COUNTS:
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1, not {getattr(self, name)}.")
        for name in _STRENGTHS:
            if not 0 <= getattr(self, name) <= MAX_STRENGTH:
                raise ValueError(f"{name} must be from 0 to {MAX_STRENGTH:g}, not {getattr(self, name)}.")
        if not 0 <= self.known_edges <= 1:
            raise ValueError(f"known_edges must be from 0 to 1, not {self.known_edges}.")
        if not set(self.noise) <= set(MODALITIES):
            raise ValueError(f"noise must list some of {', '.join(MODALITIES)}, not {self.noise!r}.")
