"""A GRU state for each student and concept (Eq. 12 to 15), without a loop over time.

Transferred states are only ever read out, never written back. So each student's answers on one concept are a
chain of their own, and all chains run in one call. Which state goes where is worked out on the CPU, from the
questions alone, so a GPU never has to report a size.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ktmodels.models.neural.batches import send
from ktmodels.models.neural.layers import KnownEmbedding
from ktmodels.models.neural.recurrent import GRU


@dataclass(frozen=True, eq=False)
class Memory:
    """Every state that a batch's students ever held. A moment is the number of answers given so far."""

    states: Tensor  # (concepts + updates, width): the initial states, then one for each update
    keys: Tensor  # (updates,) ascending: chain * moments + the moment at which the update took effect
    concepts: int
    moments: int

    def at(self, student: Tensor, moment: Tensor, concept: Tensor) -> Tensor:
        """(queries, width): the concept's latest state, or its initial one."""
        chain_start = (student * self.concepts + concept) * self.moments
        latest = torch.searchsorted(self.keys, chain_start + moment, right=True) - 1
        practised = (latest >= 0) & (self.keys[latest] >= chain_start)
        rows = torch.where(practised, self.concepts + latest, concept)
        return self.states.index_select(0, send(rows, self.states.device))


class Evolution(nn.Module):
    def __init__(self, known_concepts: int, input_width: int, width: int, *, learn_initial: bool) -> None:
        super().__init__()
        self.gru = GRU(input_width, width)
        self.learn_initial = learn_initial
        self.shared_initial = nn.Parameter(torch.zeros(width))
        self.own_initial = KnownEmbedding(known_concepts, width)

    def initial(self, concepts: int) -> Tensor:
        """(concepts, width). A concept that training never met starts from the shared part."""
        numbers = torch.arange(concepts, device=self.shared_initial.device)
        return (self.shared_initial + self.own_initial(numbers)) * self.learn_initial

    def forward(self, interactions: Tensor, updated: Tensor, concepts: int) -> Memory:
        """interactions: (students, steps, width). updated: (students, steps, tags), concepts or -1, on the CPU."""
        steps = updated.shape[1]
        student, step, _ = (updated >= 0).nonzero(as_tuple=True)
        keys, order = ((student * concepts + updated[updated >= 0]) * (steps + 1) + step + 1).sort()
        chains, lengths = (keys // (steps + 1)).unique_consecutive(return_counts=True)
        initial, reads = self.initial(concepts), (student * steps + step)[order]
        first = initial.index_select(0, send(chains % concepts, initial.device))
        states = self.gru.chains(interactions.flatten(0, 1), reads.numpy(), lengths.numpy(), first)
        return Memory(torch.cat([initial, states]), keys, concepts, steps + 1)
