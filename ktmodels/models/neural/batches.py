"""Whole students in batches of similar length, cut from columns that stay on the device."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ktmodels.models.neural.inputs import Inputs

# Lengths are blurred by this share before sorting, so that a student's batch changes between epochs.
_BLUR = 0.1


@dataclass(frozen=True, eq=False)
class Batch:
    """Histories start at step 0. A shorter one is padded at its end with copies of its last row."""

    columns: Mapping[str, Tensor]
    tables: Mapping[str, Tensor]
    rows: Tensor  # (students, steps): each answer's row in the columns
    mask: Tensor  # (students, steps): False for padding

    def __getitem__(self, column: str) -> Tensor:
        """(students, steps, ...)"""
        return self.columns[column][self.rows]

    @property
    def concepts(self) -> Tensor:
        """(students, steps, most tags): each question's concepts, the primary first, then -1."""
        return self.tables["tags"][self["question"]]

    def padded(self, flat: Tensor) -> Tensor:
        """The inverse of `values[batch.mask]`, with zeros for padding."""
        return flat.new_zeros((*self.mask.shape, *flat.shape[1:])).index_put((self.mask,), flat)


class Batches:
    """Numbers become float32 or int64, and booleans stay as they are."""

    def __init__(self, inputs: Inputs, device: str) -> None:
        histories = inputs.histories
        columns = {"question": histories.question, "correct": histories.correct, **inputs.columns}
        tables = {"tags": histories.curriculum.tag_table, **inputs.tables}
        self.columns = {name: _tensor(values, device) for name, values in columns.items()}
        self.tables = {name: _tensor(values, device) for name, values in tables.items()}
        self.starts, self.lengths = histories.starts[:-1], np.diff(histories.starts)
        self.students = np.flatnonzero(self.lengths)
        self.device = device

    def groups(
        self, students: np.ndarray, answers: int, random: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Students for each batch: at most `answers` with padding, unless one history alone is longer."""
        blur = 1 if random is None else random.uniform(1 - _BLUR, 1 + _BLUR, len(students))
        ordered = students[np.argsort(self.lengths[students] * blur, kind="stable")]
        cuts, size, longest = [], 0, 0
        for place, length in enumerate(self.lengths[ordered].tolist()):
            size, longest = size + 1, max(longest, length)
            if size > 1 and size * longest > answers:
                cuts.append(place)
                size, longest = 1, length
        groups = np.split(ordered, cuts) if len(ordered) else []
        return groups if random is None else [groups[place] for place in random.permutation(len(groups))]

    def of(self, groups: list[np.ndarray]) -> Iterator[Batch]:
        for students in groups:
            lengths = self.lengths[students, None]
            steps = np.arange(lengths.max())
            rows = self.starts[students, None] + np.minimum(steps, lengths - 1)
            mask = steps < lengths
            yield Batch(self.columns, self.tables, _tensor(rows, self.device), _tensor(mask, self.device))


def _tensor(values: np.ndarray, device: str) -> Tensor:
    kind = {"f": np.float32, "b": np.bool_}.get(values.dtype.kind, np.int64)
    return torch.from_numpy(np.require(values, kind, ["C", "W"])).to(device)
