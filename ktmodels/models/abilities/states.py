"""A model whose states can be read, with the load under which they arose."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log


class StatesUnderLoad(ABC):
    """A model whose student states can be set against the load of each answer."""

    @abstractmethod
    def states(self, log: Log) -> np.ndarray:
        """Return (answers, width): what the model holds of the student just before each answer in `log`."""

    def representations(self, log: Log) -> np.ndarray:
        """Return (answers, width): all that the prediction layer reads for each answer in `log`.

        By default that is the state. A model that also hands it the question and its load adds them here.
        """
        return self.states(log)

    @abstractmethod
    def load_index(self, log: Log) -> pd.DataFrame:
        """Return `LoadIndex.table` for `log`, scaled on this model's training students."""

    @property
    @abstractmethod
    def reads_load(self) -> bool:
        """Whether the load factors are among the model's inputs."""

    @abstractmethod
    def twin(self, *, reads_load: bool) -> Self:
        """Return an unfitted model with the same seed and settings, apart from whether it `reads_load`."""
