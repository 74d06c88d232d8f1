"""A model that attends to the graph's edges."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self, cast

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.contract import TracesMastery

ATTENTION_COLUMNS = ["step", "layer", "sender", "receiver", "weight"]


class AttendsToEdges(ABC):
    """A model that passes knowledge along the graph's edges, and can say how much."""

    @abstractmethod
    def attention(self, log: Log, steps: Sequence[int]) -> pd.DataFrame:
        """Return `ATTENTION_COLUMNS` for the one student in `log`, just after each answer in `steps`.

        A receiver's weights in one layer sum to 1. It may be its own sender.
        """

    def mastery_after(self, log: Log, steps: np.ndarray, concepts: np.ndarray) -> np.ndarray:
        """Return the cell of the one student's `timeline` for each of `steps` and `concepts`, or NaN if it has none.

        A model does well to work out these alone: the whole timeline has a cell for each answer and concept.
        """
        timeline = cast(TracesMastery, self).timeline(log)
        return timeline.stack().reindex(pd.MultiIndex.from_arrays([steps, concepts])).to_numpy()

    @abstractmethod
    def without_edges(self, pairs: Iterable[Sequence[str]]) -> Self:
        """Return a copy with the same weights, in whose graph nothing joins any of these `pairs` of concepts."""
