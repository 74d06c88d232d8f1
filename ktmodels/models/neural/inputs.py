"""What a network reads, as NumPy arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ktmodels.models.histories import Histories


@dataclass(frozen=True, eq=False)
class Inputs:
    """`columns` have a row for each answer. `tables` are anything else, such as the graph's edges.

    The columns `question` and `correct`, and the table `tags` (`Curriculum.tag_table`), are always added.
    """

    histories: Histories
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    tables: Mapping[str, np.ndarray] = field(default_factory=dict)
