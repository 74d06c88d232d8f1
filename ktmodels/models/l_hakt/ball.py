"""A Poincaré ball whose curvature is learned, within bounds. At curvature 0 it is Euclidean space."""

import math

import torch
from geoopt.manifolds.stereographic import math as geometry
from torch import Tensor, nn

from ktmodels.models.l_hakt.settings import FLATTEST, MOST_CURVED

# The longest tangent vector. At the most curved it lands at 97% of the radius, which float32 can bear.
REACH = 1.5


class Ball(nn.Module):
    """As in geoopt, a tangent vector of length r lands at distance 2r from the origin, at any curvature."""

    def __init__(self, curvature: float, *, hyperbolic: bool = True) -> None:
        super().__init__()
        self.hyperbolic = hyperbolic
        self.log_curvature = nn.Parameter(torch.tensor(math.log(curvature)))

    @property
    def curvature(self) -> Tensor:
        if not self.hyperbolic:
            return torch.zeros_like(self.log_curvature)
        return -self.log_curvature.clamp(math.log(FLATTEST), math.log(MOST_CURVED)).exp()

    def exp(self, tangent: Tensor) -> Tensor:
        within_reach = tangent * REACH / tangent.norm(dim=-1, keepdim=True).clamp(min=REACH)
        return geometry.expmap0(within_reach, k=self.curvature)

    def log(self, point: Tensor) -> Tensor:
        return geometry.logmap0(point, k=self.curvature)

    def distance(self, one: Tensor, other: Tensor) -> Tensor:
        return geometry.dist(one, other, k=self.curvature)

    def radius(self, point: Tensor) -> Tensor:
        return geometry.dist0(point, k=self.curvature)
