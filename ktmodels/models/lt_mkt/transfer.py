"""Knowledge transfer by graph attention: within domains (Eq. 17, 18), then across them (Eq. 19, 20).

A node is one student's concept at one moment. Only the nodes that are asked for and their neighbours are
made, so the cost follows the number of edges, not of pairs of concepts.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from ktmodels.models.lt_mkt.evolution import Memory
from ktmodels.models.lt_mkt.neighbours import EDGE_TYPES
from ktmodels.models.neural.batches import send


class Attention(NamedTuple):
    """One value for each message of a layer."""

    moment: Tensor
    sender: Tensor
    receiver: Tensor
    weight: Tensor


class Transfer(nn.Module):
    def __init__(self, layers: tuple[str, ...], width: int, *, self_term: bool) -> None:
        super().__init__()
        self.self_term = self_term
        self.layers = nn.ModuleDict(
            {
                name: GATConv(width, width, add_self_loops=False, edge_dim=len(EDGE_TYPES), bias=False)
                for name in layers
            }
        )

    def forward(
        self, memory: Memory, graph: Mapping[str, Tensor], student: Tensor, moment: Tensor, concept: Tensor
    ) -> tuple[Tensor, dict[str, Attention]]:
        """(queries, width) rows of H′, and each layer's attention.

        `graph` is from `neighbour_tables`. It and the queries are on the CPU.
        """
        size = memory.concepts
        nodes = (student * memory.moments + moment) * size + concept

        # From the last layer back: the nodes that each one reads.
        plans = []
        for name in reversed(list(self.layers)):
            receiver, messages = _received(nodes % size, graph[f"{name}.starts"], graph[f"{name}.messages"])
            if len(messages):
                sight = nodes[receiver] // size
                nodes, place = torch.cat([nodes, sight * size + messages[:, 1]]).unique(return_inverse=True)
                own, sender = place.split([len(place) - len(messages), len(messages)])
                plans.append((name, own, torch.stack([sender, receiver]), messages, sight % memory.moments))

        states = memory.at(nodes // size // memory.moments, nodes // size % memory.moments, nodes % size)
        attention = {}
        for name, own, edges, messages, moments in reversed(plans):
            states, weight = self._attend(name, states, own, edges, messages[:, 2])
            attention[name] = Attention(moments, messages[:, 1], messages[:, 0], weight)
        return states, attention

    def _attend(
        self, layer: str, senders: Tensor, own: Tensor, edges: Tensor, types: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A concept with no neighbour in this layer keeps its state."""
        own, edges, types = (send(numbers, senders.device) for numbers in (own, edges, types))
        kinds, own = nn.functional.one_hot(types, len(EDGE_TYPES)).float(), senders.index_select(0, own)
        gathered, (_, weight) = self.layers[layer](
            (senders, own), edges, kinds, return_attention_weights=True
        )
        if not self.self_term:
            own = own.index_fill(0, edges[1], 0)
        return own + nn.functional.elu(gathered), weight[:, 0]


def _received(concept: Tensor, starts: Tensor, messages: Tensor) -> tuple[Tensor, Tensor]:
    """For each message to one of these concepts: that concept's place in `concept`, and the message."""
    counts = starts[concept + 1] - starts[concept]
    receiver = torch.repeat_interleave(counts)
    shift = starts[concept] - (counts.cumsum(0) - counts)
    return receiver, messages[torch.arange(len(receiver)) + shift[receiver]]
