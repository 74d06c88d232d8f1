"""What every proposer offers, and what it hands back."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from ktmodels.graph.proposers.syllabus import Syllabus
from ktmodels.progress import Progress, silent

Cache = MutableMapping[str, str]


@dataclass(frozen=True)
class EdgeProposal:
    source: str
    target: str
    kind: str
    confidence: float
    reason: str


@dataclass(frozen=True)
class TagProposal:
    question: str
    concept: str
    confidence: float
    reason: str


@dataclass
class Batch:
    """What came of one concept or question. `problems` counts what went wrong, under plain words."""

    edges: list[EdgeProposal] = field(default_factory=list)
    tags: list[TagProposal] = field(default_factory=list)
    problems: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Estimate:
    """What a round would do. `calls` are still to be made; `cached` more are answered already."""

    destination: str
    sent: str
    example: str
    calls: int
    cached: int
    download_bytes: int
    images: tuple[str, ...] = ()  # Those that would be sent, as data URIs.


class Proposer(Protocol):
    origin: str
    model: str

    def estimate(self, syllabus: Syllabus, cache: Cache, tags_only: bool = False) -> Estimate:
        """Loads no model and touches no network."""

    def propose(
        self,
        syllabus: Syllabus,
        cache: Cache,
        *,
        allow_download: bool = False,
        tags_only: bool = False,
        progress: Progress = silent,
    ) -> Iterator[Batch]:
        """Cached replies are proposed again. A round has no edge twice, and no cycle of prerequisites."""

    def score(
        self, pairs: pd.DataFrame, cache: Cache, *, allow_download: bool = False, progress: Progress = silent
    ) -> np.ndarray:
        """For each `domain, source, target` row, the confidence that source is a prerequisite of target.

        NaN where the model gave no usable reply.
        """


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
