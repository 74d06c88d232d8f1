"""What a teacher agent offers, and what it hands back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from ktmodels.graph.proposers import Batch, Cache, Estimate, Syllabus
from ktmodels.progress import Progress, silent


@dataclass(frozen=True)
class LevelProposal:
    concept: str
    level: int
    confidence: float
    reason: str


@dataclass
class LevelBatch(Batch):
    """A concept's parents are among `edges`, as prerequisites."""

    levels: list[LevelProposal] = field(default_factory=list)


class Teacher(Protocol):
    origin: str
    model: str

    def estimate(self, syllabus: Syllabus, cache: Cache) -> Estimate:
        """Loads no model and touches no network."""

    def propose(
        self, syllabus: Syllabus, cache: Cache, *, allow_download: bool = False, progress: Progress = silent
    ) -> Iterator[LevelBatch]:
        """Cached replies are proposed again. A round's prerequisites form no cycle."""
