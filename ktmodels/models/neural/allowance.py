"""Working through batches within the device's memory."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from ktmodels.errors import TrainingError
from ktmodels.models.neural.batches import Batch, Batches

_CURE = "Close other programs that use the GPU, make the model narrower, or choose the device cpu."


@dataclass
class Allowance:
    """The most answers in a batch. It halves whenever memory runs out, and stays there.

    `announce` is told each time.
    """

    answers: int
    announce: Callable[[str], None] = logging.getLogger(__name__).warning
    notes: tuple[str, ...] = ()

    def work_through(
        self, batches: Batches, groups: list[np.ndarray], work: Callable[[np.ndarray, Batch], None]
    ) -> None:
        """`work` gets students and their batch. If it runs out of memory, it gets them again in smaller parts."""
        waiting = groups[::-1]
        while waiting:
            students = waiting.pop()
            size = len(students) * int(batches.lengths[students].max())
            if size > self.answers and len(students) > 1:
                waiting += batches.groups(students, self.answers)[::-1]
                continue
            try:
                work(students, next(batches.of([students])))
            except torch.OutOfMemoryError:
                if len(students) == 1:
                    raise TrainingError(
                        f"Memory ran out on one student's {size:,} answers, the smallest batch there is. {_CURE}"
                    ) from None
                self.answers = size // 2
                self.notes = (f"Memory ran out, so batches were cut to {self.answers:,} answers.",)
                self.announce(self.notes[0])
                waiting.append(students)


@contextmanager
def enough_memory() -> Iterator[None]:
    """Around what no smaller batch would help: putting the data and the network on the device."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise TrainingError(f"The answers and the model don't fit in the GPU's memory. {_CURE}") from None
