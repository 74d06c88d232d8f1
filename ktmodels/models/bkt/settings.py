"""BKT's settings."""

from dataclasses import dataclass

from ktmodels.models.settings import setting


@dataclass(frozen=True)
class BKTSettings:
    forgetting: bool = setting(True, "Whether a known concept can be lost between two answers on it.")
    most_guess: float = setting(
        0.5, "The highest chance of a right answer without knowing.", min=0.05, max=0.9
    )
    most_slip: float = setting(
        0.5, "The highest chance of a wrong answer despite knowing.", min=0.05, max=0.5
    )
    shrinkage: float = setting(
        5.0, "For a concept, the whole course's parameters count as this many answers.", min=0.01, max=1000.0
    )
    starts: int = setting(3, "Starting points to fit from. Each concept keeps its best.", min=1, max=100)
