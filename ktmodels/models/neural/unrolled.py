"""Running a recurrence for which torch has no layer, a step at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ktmodels.errors import TrainingError
from ktmodels.models.histories import Histories
from ktmodels.models.neural.batches import LOOPS_OVER_STEPS
from ktmodels.models.neural.open_rows import branching
from ktmodels.models.neural.precision import in_float32

# Takes the state and one step's inputs. Gives the step's output and the next state.
Cell = Callable[..., tuple[Tensor, Tensor]]

_MOST_GIGABYTES = 8


@in_float32
def unrolled(
    cell: Cell, initial: Tensor, *inputs: Tensor, piece: int | None = None, each_own: bool = False
) -> Tensor:
    """Each of `inputs`, and the result, is (students, steps, ...). `initial` is one student's first state.

    With `each_own`, it has a row for each student.

    With `piece`, the batch is cut into equal pieces of at most that many steps. Each starts from `initial`,
    and all run side by side, which is how these networks' authors train them.
    """
    students, steps = inputs[0].shape[:2]
    count = -(-steps // piece) if piece else 1
    cut = [in_pieces(values, -(-steps // count)) for values in inputs]
    state = initial.repeat_interleave(count, 0) if each_own else initial.expand(len(cut[0]), *initial.shape)
    LOOPS_OVER_STEPS.set(True)
    return joined(branching(partial(_step_by_step, cell), state, *cut), students, steps)


def _step_by_step(cell: Cell, state: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
    outputs = []
    for given in zip(*(values.unbind(1) for values in inputs), strict=True):
        output, state = cell(state, *given)
        outputs.append(output)
    return torch.stack(outputs, dim=1), state


def in_pieces(values: Tensor, size: int) -> Tensor:
    """(students, steps, ...) -> (students × pieces, size, ...). Zeros fill the last piece."""
    padding = (0, 0) * (values.dim() - 2) + (0, -values.shape[1] % size)
    return nn.functional.pad(values, padding).reshape(-1, size, *values.shape[2:])


def joined(pieces: Tensor, students: int, steps: int) -> Tensor:
    """Undo `in_pieces`."""
    return pieces.reshape(students, -1, *pieces.shape[2:])[:, :steps]


def require_room(model: str, histories: Histories, batch_answers: int, numbers: int) -> None:
    """Refuse a course too large for a `model` that keeps this many `numbers` for each concept at each step.

    A CPU that runs out of memory raises no error to recover from: the system ends the process.
    """
    concepts = histories.curriculum.trained_concepts
    answers = max(min(batch_answers, len(histories)), np.diff(histories.starts).max())
    if (gigabytes := 4e-9 * answers * concepts * numbers) > _MOST_GIGABYTES:
        raise TrainingError(
            f"{model} keeps a state for each of {concepts:,} concepts at each of {answers:,} answers in a batch, "
            f"which needs about {gigabytes:,.0f} GB; the limit is {_MOST_GIGABYTES}. Tag the questions with fewer "
            "concepts, lower width or batch_answers, or choose another model."
        )
