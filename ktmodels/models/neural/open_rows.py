"""How a network predicts open rows in the same pass as the answers.

A student's open rows stand behind their answers, where they change none. Each has a moment: the number of answers
that came before it. The shared layers that look back along a history then look back from that moment. Like
autocast, this is a mode of those layers, so that a network's own equations need not mention it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ktmodels.models.neural.batches import LOOPS_OVER_STEPS, Batch
from ktmodels.models.neural.model import Inputs

# Takes a state and (students, steps, ...) inputs. Gives the steps' outputs and the last state.
Recurrence = Callable[..., tuple[Tensor, Tensor]]

_MOMENT = "open_rows.moment"
# Each open row of a recurrence needs its own copy of the state.
_STATE_NUMBERS_AT_ONCE = 2**18

_moments: ContextVar[Tensor | None] = ContextVar("moments", default=None)


def behind_the_answers(inputs: Inputs) -> tuple[Inputs, np.ndarray]:
    """Move the open rows there, with zeros for what is not known of them. Also return the rows' new order."""
    histories, order = inputs.histories, inputs.histories.open_rows_last
    is_open = histories.is_open[order]

    def moved(column: np.ndarray) -> np.ndarray:
        column = column[order]
        column[is_open] = np.nan_to_num(column[is_open])
        return column

    question, correct, credit, day = map(
        moved, (histories.question, histories.correct, histories.credit, histories.day)
    )
    columns = {name: moved(column) for name, column in {**inputs.columns, _MOMENT: histories.step}.items()}
    histories = replace(histories, question=question, correct=correct, credit=credit, day=day)
    return Inputs(histories, columns, inputs.tables), order


@contextmanager
def at_their_moments(batch: Batch) -> Iterator[None]:
    """Around a network's pass over `batch`. It changes nothing unless that is of `behind_the_answers`."""
    token = _moments.set(batch[_MOMENT] if _MOMENT in batch.columns else None)
    try:
        yield
    finally:
        _moments.reset(token)


def moments() -> Tensor | None:
    """(students, steps): the number of answers before each step. None in a pass without open rows."""
    return _moments.get()


def blocks(like: Tensor, size: int, reach: int) -> Iterator[tuple[slice, slice, Tensor]]:
    """For attention: `size` steps at a time, the steps in their `reach`, and how many answers back each of those is.

    `like` is (students, steps, ...). The last is (queries, keys), or with open rows (students, 1, queries, keys).
    """
    steps, answered = torch.arange(like.shape[1], device=like.device), moments()
    LOOPS_OVER_STEPS.set(True)
    for start in range(0, len(steps), size):
        block = slice(start, start + size)
        if answered is None:
            own, first, last = steps[block], start, start + size - 1
        else:
            own = answered[:, None, block]
            first, last = int(own.min()), int(own.max())
        visible = slice(max(first - reach, 0), last + 1)
        yield block, visible, own.unsqueeze(-1) - steps[visible]


def branching(run: Recurrence, state: Tensor, *inputs: Tensor) -> Tensor:
    """Run a recurrence along the answers. An open row takes one step from the state of its moment."""
    if (answered := moments()) is None:
        return run(state, *inputs)[0]
    # A step that stands at its own moment is read on the way. All others branch off.
    aside = answered != torch.arange(answered.shape[1], device=answered.device)
    when, order = answered[aside].sort()
    places = aside.nonzero()[order]  # (open rows, 2): student and step
    forks, counts = (values.tolist() for values in when.cpu().unique_consecutive(return_counts=True))

    line, branches, done = [], [], 0
    for fork, rows in zip(forks, places.split(counts), strict=True):
        if fork > done:
            found, state = run(state, *(values[:, done:fork] for values in inputs))
            line.append(found)
            done = fork
        for some in rows.split(max(_STATE_NUMBERS_AT_ONCE // state[0].numel(), 1)):
            student, step = some.unbind(1)
            branches.append(run(state[student], *(values[student, step, None] for values in inputs))[0][:, 0])
    line.append(run(state, *(values[:, done : int(answered.max()) + 1] for values in inputs))[0])

    found = at_steps(torch.cat(line, 1), answered)
    return found.index_put_(places.unbind(1), torch.cat(branches)) if branches else found


def at_steps(values: Tensor, steps: Tensor) -> Tensor:
    """(students, any steps, ...) -> (students, steps, ...): each student's `values` at their `steps`."""
    return values[torch.arange(len(values), device=values.device)[:, None], steps]
