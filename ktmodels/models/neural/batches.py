"""Whole students in batches of similar length, which shrink if the device runs out of memory."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ktmodels.devices import is_out_of_memory
from ktmodels.errors import TrainingError
from ktmodels.models.neural.model import Inputs
from ktmodels.models.neural.precision import without_tf32

# Lengths are blurred by this share before sorting, so that a student's batch changes between epochs.
_BLUR = 0.1

_TIMES_A_CPU_S_READING = {"cuda": 16, "mps": 4}
_CURE = "Close other programs that use the GPU, make the model narrower, or choose the device cpu."

# Set by each layer that loops along a history. A turn of that loop costs about as much for one student as for many.
LOOPS_OVER_STEPS = ContextVar("loops_over_steps", default=False)


@dataclass(frozen=True, eq=False)
class Batch:
    """Histories start at step 0. A shorter one is padded at its end with copies of its last row."""

    columns: Mapping[str, Tensor]
    tables: Mapping[str, Tensor]
    rows: Tensor  # (students, steps): each answer's row in the columns
    mask: Tensor  # (students, steps): False for padding
    twin: "Batch | None" = None

    def __getitem__(self, column: str) -> Tensor:
        """(students, steps, ...)"""
        return self.columns[column][self.rows]

    @property
    def concepts(self) -> Tensor:
        """(students, steps, most tags): each question's concepts, the primary first, then -1."""
        return self.tables["tags"][self["question"]]

    @property
    def host(self) -> "Batch":
        """The same batch's `question` and tables on the CPU, for planning work whose size depends on them."""
        return self.twin or self

    def mean(self, values: Tensor) -> Tensor:
        """Return the mean of (students, steps) `values` without padding. `values[batch.mask]` makes a GPU wait."""
        return torch.where(self.mask, values.float(), 0).sum() / self.mask.sum()

    def log_loss(self, logits: Tensor, column: str) -> Tensor:
        """Return the mean log loss of (students, steps) `logits` against that `column`."""
        return self.mean(binary_cross_entropy_with_logits(logits.float(), self[column], reduction="none"))


class Batches:
    """Cuts batches from columns that stay on the device. Numbers become float32 or int64; booleans stay."""

    def __init__(self, inputs: Inputs, device: str | torch.device) -> None:
        histories = inputs.histories
        columns = {"question": histories.question, "correct": histories.correct, **inputs.columns}
        tables = {"tags": histories.curriculum.tag_table, **inputs.tables}
        self.device = torch.device(device)
        self._host_columns = {"question": _tensor(histories.question)}
        self._host_tables = {name: _tensor(values) for name, values in tables.items()}
        self.columns = {name: _tensor(values).to(device) for name, values in columns.items()}
        self.tables = {name: values.to(device) for name, values in self._host_tables.items()}
        self.starts, self.lengths = histories.starts[:-1], np.diff(histories.starts)
        self.students = np.flatnonzero(self.lengths)

    def rows_of(self, students: np.ndarray) -> np.ndarray:
        """For each row of the columns, whether it is one of these students'."""
        return np.isin(np.arange(len(self.lengths)), students).repeat(self.lengths)

    def groups(
        self,
        students: np.ndarray,
        answers: int,
        random: np.random.Generator | None = None,
        *,
        abreast: int = 1,
    ) -> list[np.ndarray]:
        """Students for each batch: at most `answers` with padding, unless one history alone is longer.

        A batch of up to `abreast` students may have that many times the `answers`.
        """
        blur = 1 if random is None else random.uniform(1 - _BLUR, 1 + _BLUR, len(students))
        ordered = students[np.argsort(self.lengths[students] * blur, kind="stable")]
        cuts, size, longest = [], 0, 0
        for place, length in enumerate(self.lengths[ordered].tolist()):
            size, longest = size + 1, max(longest, length)
            if not _fits(size, longest, answers, abreast):
                cuts.append(place)
                size, longest = 1, length
        groups = np.split(ordered, cuts) if len(ordered) else []
        return groups if random is None else [groups[place] for place in random.permutation(len(groups))]

    def of(self, groups: list[np.ndarray]) -> Iterator[Batch]:
        for students in groups:
            lengths = self.lengths[students, None]
            steps = np.arange(lengths.max())
            rows = _tensor(self.starts[students, None] + np.minimum(steps, lengths - 1))
            host = Batch(self._host_columns, self._host_tables, rows, _tensor(steps < lengths))
            yield Batch(
                self.columns, self.tables, send(rows, self.device), send(host.mask, self.device), host
            )


def _fits(students: int, longest: int, answers: int, abreast: int) -> bool:
    return students == 1 or students * longest <= answers * (abreast if students <= abreast else 1)


def send(values: Tensor, device: torch.device) -> Tensor:
    """Copy `values` from the CPU to `device`. CUDA copies pinned memory in its own time, so neither side waits."""
    if device.type == "cuda":
        values = values.contiguous().pin_memory()
    return values.to(device, non_blocking=device.type == "cuda")


def _tensor(values: np.ndarray) -> Tensor:
    kind = {"f": np.float32, "b": np.bool_}.get(values.dtype.kind, np.int64)
    return torch.from_numpy(np.require(values, kind, ["C", "W"]))


@dataclass
class BatchLimit:
    """The most answers in a batch. It halves whenever memory runs out, and stays there.

    `announce` is told each time. `abreast` is as in `Batches.groups`.
    """

    answers: int
    announce: Callable[[str], None] = logging.getLogger(__name__).warning
    notes: tuple[str, ...] = ()
    abreast: int = 1

    @classmethod
    def for_reading(cls, answers: int, batches: Batches) -> Self:
        """Where nothing is learned, a batch's size changes no result, so a GPU takes many times a CPU's."""
        return cls(answers * _TIMES_A_CPU_S_READING.get(batches.device.type, 1))

    @without_tf32()
    def work_through(
        self, batches: Batches, groups: list[np.ndarray], work: Callable[[np.ndarray, Batch], None]
    ) -> None:
        """`work` gets students and their batch. If it runs out of memory, it gets them again in smaller parts."""
        waiting = groups[::-1]
        while waiting:
            students = waiting.pop()
            longest = int(batches.lengths[students].max())
            size = len(students) * longest
            if not _fits(len(students), longest, self.answers, self.abreast):
                waiting += batches.groups(students, self.answers)[::-1]
                continue
            try:
                work(students, next(batches.of([students])))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(students) == 1:
                    raise TrainingError(
                        f"Memory ran out on one student's {size:,} answers, the smallest batch there is. {_CURE}"
                    ) from None
                self.answers, self.abreast = size // 2, 1
                self.notes = (f"Memory ran out, so batches were cut to {self.answers:,} answers.",)
                self.announce(self.notes[0])
                waiting.append(students)


@contextmanager
def enough_memory() -> Iterator[None]:
    """Turn running out of memory into a `TrainingError`, around work that no smaller batch would help."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise TrainingError(f"The answers and the model don't fit in the GPU's memory. {_CURE}") from None
