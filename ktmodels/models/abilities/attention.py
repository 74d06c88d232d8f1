"""A model that passes knowledge along the graph's edges, and can say how much."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

import pandas as pd

from ktmodels.data.log import Log

ATTENTION_COLUMNS = ["step", "layer", "sender", "receiver", "weight"]


class AttendsToEdges(ABC):
    @abstractmethod
    def attention(self, log: Log, steps: Sequence[int]) -> pd.DataFrame:
        """`ATTENTION_COLUMNS` for one student, just after each of these answers.

        A receiver's weights in one layer sum to 1. It may be its own sender.
        """

    @abstractmethod
    def without_edges(self, pairs: Iterable[Sequence[str]]) -> Self:
        """A copy with the same weights, in whose graph nothing joins any of these pairs of concepts."""
