"""A Poincaré ball whose curvature is learned, within bounds. At curvature 0 it is Euclidean space."""

import math
from collections.abc import Callable

import torch
from geoopt.manifolds.stereographic import math as geometry
from torch import Tensor, nn

from ktmodels.models.l_hakt.settings import FLATTEST, MOST_CURVED
from ktmodels.models.neural.precision import in_float32

# The longest tangent vector. At the most curved it lands at 97% of the radius, which float32 can bear.
REACH = 1.5
_FLAT, _UNIT = torch.tensor(0.0), torch.tensor(-1.0)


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

    @in_float32
    def exp(self, tangent: Tensor) -> Tensor:
        within_reach = tangent * REACH / tangent.norm(dim=-1, keepdim=True).clamp(min=REACH)
        return self._in_unit_ball(geometry.expmap0, within_reach)

    @in_float32
    def log(self, point: Tensor) -> Tensor:
        return self._in_unit_ball(geometry.logmap0, point)

    @in_float32
    def distance(self, one: Tensor, other: Tensor) -> Tensor:
        return self._in_unit_ball(geometry.dist, one, other)

    @in_float32
    def radius(self, point: Tensor) -> Tensor:
        return self._in_unit_ball(geometry.dist0, point)

    def _in_unit_ball(self, function: Callable[..., Tensor], *points: Tensor) -> Tensor:
        """geoopt branches on the curvature's sign, for which a GPU would wait. So it gets a constant on the CPU."""
        if not self.hyperbolic:
            return function(*points, k=_FLAT)
        scale = (-self.curvature).sqrt()
        return function(*(scale * each for each in points), k=_UNIT) / scale
