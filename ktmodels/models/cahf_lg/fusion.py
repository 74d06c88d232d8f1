"""The encoders, and the first two levels of fusion: within each modality, then across them."""

import torch
from torch import Tensor, nn

from ktmodels.models.cahf_lg.attention import CausalLayer, CrossModalAttention
from ktmodels.models.cahf_lg.settings import CahfSettings

_LEAST_WEIGHT = 1e-12


def encoder(features: int, width: int) -> nn.Module:
    """Eq. 1: LayerNorm(GELU(LayerNorm(W2 GELU(W1 x + b1) + b2)))."""
    return nn.Sequential(
        nn.Linear(features, width),
        nn.GELU(),
        nn.Linear(width, width),
        nn.LayerNorm(width),
        nn.GELU(),
        nn.LayerNorm(width),
    )


class FeatureFusion(nn.Module):
    """Level 1, for one modality: its encoder, the gate sigmoid(W context) of Eq. 2, and self-attention."""

    def __init__(self, features: int, settings: CahfSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder = encoder(features, width)
        self.gate = nn.Linear(width, width)
        self.attention = CausalLayer(
            width, settings.fusion_heads, settings.feature_window, settings.expansion
        )

    def forward(self, features: Tensor, present: Tensor, context: Tensor) -> Tensor:
        return self.attention(self.encoder(features) * self.gate(context).sigmoid(), present)


class AdaptiveGate(nn.Module):
    """Section 3.1.4: softmax((f([pooled modalities; context]) + base weights) / temperature)."""

    def __init__(self, modalities: int, width: int, dropout: float) -> None:
        super().__init__()
        self.scores = nn.Sequential(
            nn.Linear(2 * width, width),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(width, width // 2),
            nn.GELU(),
            nn.Linear(width // 2, modalities),
        )
        self.base_weights = nn.Parameter(torch.zeros(modalities))
        self.log_temperature = nn.Parameter(torch.zeros(1))

    def forward(self, values: Tensor, present: Tensor, context: Tensor) -> Tensor:
        """(students, steps, modalities): exactly 0 where absent. Pooling is over modalities, never time."""
        pooled = (values * present.unsqueeze(-1)).sum(-2) / present.sum(-1, keepdim=True).clamp(min=1)
        scores = (
            self.scores(torch.cat([pooled, context], -1)) + self.base_weights
        ) / self.log_temperature.exp()
        # Not minus infinity, which would give NaN at a step with no modality.
        return scores.masked_fill(~present, torch.finfo(scores.dtype).min).softmax(-1) * present


def imbalance(weights: Tensor, present: Tensor) -> Tensor:
    """KL(equal weights || these), over the modalities that are present."""
    equal = present / present.sum(-1, keepdim=True).clamp(min=1)
    return nn.functional.kl_div(weights.clamp(min=_LEAST_WEIGHT).log(), equal, reduction="none").sum(-1)


class ModalityFusion(nn.Module):
    """Level 2: cross-modal attention, then a sum weighted by the adaptive gate."""

    def __init__(self, modalities: int, settings: CahfSettings) -> None:
        super().__init__()
        self.attention = CrossModalAttention(settings.width, settings.fusion_heads)
        self.gate = AdaptiveGate(modalities, settings.width, settings.dropout)

    def forward(self, values: Tensor, present: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """(students, steps, modalities, width) -> (students, steps, width), and the weights."""
        weights = self.gate(values, present, context)
        return (self.attention(values, present) * weights.unsqueeze(-1)).sum(-2), weights
