"""The knowledge stream: graph attention, a causal encoder, the load-gated update and per-concept heads."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from ktmodels.models.dkt_cle.links import LINK_KINDS
from ktmodels.models.neural.layers import KnownEmbedding
from ktmodels.models.neural.recurrent import LSTM


class ConceptGraph(nn.Module):
    """A vector for each concept: e_i + ELU(Σ α_ij W e_j), over the concept and its neighbours j."""

    def __init__(self, known: int, width: int) -> None:
        super().__init__()
        self.own = KnownEmbedding(known, width)
        self.attention = GATConv(width, width, edge_dim=LINK_KINDS, add_self_loops=False, bias=False)

    def forward(self, concepts: Tensor, links: Tensor) -> Tensor:
        """`links` is (3, links): sender, receiver and kind."""
        own = self.own(concepts)
        # Each concept's link to itself has no kind. GATConv's own way of adding them would make a GPU wait.
        ends = torch.cat([links[:2], concepts.expand(2, -1)], 1)
        kinds = nn.functional.pad(
            nn.functional.one_hot(links[2], LINK_KINDS).float(), (0, 0, 0, len(concepts))
        )
        return own + nn.functional.elu(self.attention(own, ends, kinds))


class KnowledgeEncoder(nn.Module):
    """The state just after each answer. The paper's LSTM also runs backwards, which reads later answers."""

    def __init__(self, width: int, features: int) -> None:
        super().__init__()
        self.embed = nn.Linear(2 * width + 1 + features, width)
        self.memory = LSTM(width, width)

    def forward(self, concept: Tensor, surprise: Tensor, features: Tensor) -> Tensor:
        surprise = 2 * surprise.unsqueeze(-1)
        return self.memory(self.embed(torch.cat([concept, concept * surprise, surprise, features], -1)))


class LoadGate(nn.Module):
    """g ⊙ h + (1 − g) ⊙ h̃, where the gate g and the candidate h̃ both read the load context."""

    def __init__(self, width: int, load_width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width + load_width, width)
        self.candidate = nn.Linear(width + load_width, width)

    def forward(self, state: Tensor, load_context: Tensor) -> Tensor:
        both = torch.cat([state, load_context], -1)
        return torch.lerp(self.candidate(both).float().tanh(), state, self.gate(both).float().sigmoid())


class ConceptHeads(nn.Module):
    """w_j · h + b_j + a × evidence_j, added to a question's logit. Concept j's vector gives w_j and b_j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, 1 + width)
        self.log_evidence_weight = nn.Parameter(torch.tensor([0.5]))

    def forward(self, state: Tensor, concept: Tensor, evidence: Tensor) -> Tensor:
        """It is linear, so the mean of a question's concepts gives the mean of their heads."""
        weights, biases, evidence_weight = self.of(concept)
        return (weights * state).sum(-1) + biases + evidence_weight * evidence

    def of(self, concept: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        own = self.own(concept)
        return own[..., 1:], own[..., 0], self.log_evidence_weight.exp()
