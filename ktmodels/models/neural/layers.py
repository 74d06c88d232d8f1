"""Layers that several networks use."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ktmodels.models.neural.open_rows import at_steps, moments


class KnownEmbedding(nn.Module):
    """A vector for each of the first `known` numbers. Any other, new or -1 for padding, gets zeros."""

    def __init__(self, known: int, width: int, scale: float = 0.1) -> None:
        super().__init__()
        self.weight = nn.Parameter(scale * torch.randn(known, width))

    def forward(self, numbers: Tensor) -> Tensor:
        known = (numbers >= 0) & (numbers < len(self.weight))
        return nn.functional.embedding(numbers * known, self.weight) * known.unsqueeze(-1)

    def mean(self, numbers: Tensor) -> Tensor:
        """(..., tags) -> (..., width): the mean over a question's concepts."""
        return self(numbers).sum(-2) / (numbers >= 0).sum(-1, keepdim=True).clamp(min=1)


def once_each(function: Callable[[Tensor], Tensor], numbers: Tensor) -> Tensor:
    """(...) -> (..., width): apply `function` to `numbers`, of which far fewer are distinct than there are steps.

    Only a CPU drops the repeats, since a GPU would wait to count them.
    """
    if not numbers.is_cpu:
        return function(numbers.flatten()).unflatten(0, numbers.shape)
    distinct, places = numbers.unique(return_inverse=True)
    return nn.functional.embedding(places, function(distinct))


def previous(values: Tensor) -> Tensor:
    """(students, steps, ...): each step gets the answer before it, and the first gets zeros."""
    shifted, answered = torch.cat([torch.zeros_like(values[:, :1]), values[:, :-1]], dim=1), moments()
    return shifted if answered is None else at_steps(shifted, answered)


def running_sum(values: Tensor) -> Tensor:
    """(students, steps, ...): each step's own value, plus those of the answers before it."""
    sums = values.cumsum(1)
    return sums if moments() is None else previous(sums) + values


def answers_before(like: Tensor) -> Tensor:
    """(students, steps): how many answers came before each step of `like`, which is (students, steps, ...)."""
    answered = moments()
    return (
        torch.arange(like.shape[1], device=like.device).expand(like.shape[:2])
        if answered is None
        else answered
    )


def marked(numbers: Tensor, known: int) -> Tensor:
    """(..., tags) -> (..., known): 1 for each of a question's concepts that training had, and 0 for the rest."""
    return (numbers.unsqueeze(-1) == torch.arange(known, device=numbers.device)).any(-2).float()


def shares_of(marks: Tensor) -> Tensor:
    """Weights for the mean over what is `marked`. Where nothing is, as for a new concept, over everything."""
    marks = marks + (marks.sum(-1, keepdim=True) == 0)
    return marks / marks.sum(-1, keepdim=True)
