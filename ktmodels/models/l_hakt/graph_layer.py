"""L-HAKT's relation-aware hyperbolic graph layer."""

import torch
from torch import Tensor, nn

from ktmodels.models.l_hakt.ball import Ball
from ktmodels.models.l_hakt.links import RELATIONS
from ktmodels.models.neural.precision import in_float32

# A layer starts by changing little, so that points don't begin at the rim.
_FIRST_WEIGHTS = 0.05


class GraphLayer(nn.Module):
    """h′ᵢ = exp₀(log₀ hᵢ + tanh(Σⱼ αᵢⱼ Wᵣ log₀ hⱼ)), where αᵢ = softmaxⱼ(bᵣ − d(hᵢ, hⱼ)), for relation r.

    points: (nodes, dimensions), on `ball`. links: (3, links), as `graph_links` gives them.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(_FIRST_WEIGHTS * torch.randn(dimensions, RELATIONS * dimensions))
        self.heed = nn.Parameter(torch.zeros(RELATIONS))

    @in_float32
    def forward(self, points: Tensor, links: Tensor, ball: Ball) -> Tensor:
        sender, receiver, relation = links
        tangent = ball.log(points)
        by_relation = (tangent @ self.weights).view(-1, points.shape[1])  # (nodes × relations, dimensions)
        messages = by_relation.index_select(0, sender * RELATIONS + relation)
        apart = ball.distance(points.index_select(0, receiver), points.index_select(0, sender))
        # Distances are bounded, so the softmax needs no shift.
        weight = (self.heed.index_select(0, relation) - apart).exp()
        totals = weight.new_zeros(len(points)).index_add(0, receiver, weight)
        attention = weight / totals.index_select(0, receiver)
        heard = torch.zeros_like(tangent).index_add(0, receiver, attention.unsqueeze(-1) * messages)
        return ball.exp(tangent + heard.tanh())
