"""A model whose student states can be set against the load of each answer."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log


class StatesUnderLoad(ABC):
    @abstractmethod
    def states(self, log: Log) -> np.ndarray:
        """(answers, width): what the model holds of the student just before each answer."""

    @abstractmethod
    def load_index(self, log: Log) -> pd.DataFrame:
        """`LoadIndex.table`, scaled on this model's training students."""

    @property
    @abstractmethod
    def reads_load(self) -> bool:
        """Whether the load factors are among the model's inputs."""

    @abstractmethod
    def twin(self, *, reads_load: bool) -> Self:
        """An unfitted model of the same kind, with the same seed and otherwise the same settings."""
