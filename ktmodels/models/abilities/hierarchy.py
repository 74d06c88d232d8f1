"""A model that learns a place for each concept in a curved space."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import pandas as pd


class Hierarchy(NamedTuple):
    """A flat picture of the space.

    places: `concept, level, given, trained, distance, x, y`. A level that was not `given` came from depth in
        the graph. `distance` is from the origin, and `x, y` lie in the unit disk, which keeps that distance.
    curvature, synthetic_curvature: below 0, or 0 for a flat space.
    kept: the share of the spread of the concepts' directions that two dimensions hold.
    """

    places: pd.DataFrame
    curvature: float
    synthetic_curvature: float
    kept: float


class LearnsHierarchy(ABC):
    @abstractmethod
    def hierarchy(self) -> Hierarchy:
        """Worked out in training and kept in the run, so that showing it loads no torch."""
