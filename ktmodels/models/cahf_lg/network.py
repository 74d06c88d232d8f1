"""CAHF-LG's network, in the order of the paper's section 3.1.

Step t holds what was recorded of answer t - 1, and of answer t only the question and its time.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ktmodels.data.signals import AFFECT, KNOWLEDGE, MODALITIES
from ktmodels.models.cahf_lg.model import CahfSettings
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, answers_before, previous, running_sum
from ktmodels.models.neural.transformer import CausalLayer, CrossModalAttention
from ktmodels.models.residuals import RESIDUAL_FEATURES

_LEAST_WEIGHT = 1e-12

# The paper divides a step by the history's length, which is not known until it ends.
PHASE_STEPS = 200
_SIGNAL_VIEWS = 4  # a column's score, that less the question's usual, its running mean, and its presence
_ESTIMATES = 2  # the filter's level, and its doubt
_OCCASION_FEATURES, _CONTEXT_FEATURES = 5, 5
# Results are never missing in use. Hiding them now and then makes the AUC lost without them a fair figure.
_KNOWLEDGE_DROPOUT_SHARE = 0.25


# Sections 3.1.1 and 3.1.2: the encoder of each modality, and of the context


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


# Section 3.1.3, level 1: fusion within a modality


class FeatureFusion(nn.Module):
    """Level 1, for one modality: its encoder, the gate sigmoid(W context) of Eq. 2, and self-attention."""

    def __init__(self, features: int, settings: CahfSettings) -> None:
        super().__init__()
        width, self.fuses = settings.width, settings.feature_fusion
        self.encoder = encoder(features, width)
        if self.fuses:
            self.gate = nn.Linear(width, width)
            self.attention = CausalLayer(
                width,
                settings.fusion_heads,
                settings.feature_window,
                settings.expansion,
                recency=settings.recency,
            )

    def forward(self, features: Tensor, present: Tensor, context: Tensor) -> Tensor:
        encoded = self.encoder(features)  # h_m: (students, steps, width)
        if not self.fuses:
            return encoded
        gate = self.gate(context).sigmoid()  # g_m
        return self.attention(encoded * gate, present)


# Section 3.1.3, level 2: fusion across modalities


class ModalityFusion(nn.Module):
    """Level 2: cross-modal attention, then a sum weighted by the adaptive gate. With neither, it is a mean."""

    def __init__(self, modalities: int, settings: CahfSettings) -> None:
        super().__init__()
        fuses, width = settings.modality_fusion, settings.width
        self.attention = CrossModalAttention(width, settings.fusion_heads) if fuses else None
        self.gate = (
            AdaptiveGate(modalities, width, settings.dropout) if fuses and settings.adaptive_gate else None
        )

    def forward(self, values: Tensor, present: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """(students, steps, modalities, width) -> (students, steps, width), and the weights."""
        weights = _equal_weights(present) if self.gate is None else self.gate(values, present, context)
        exchanged = values if self.attention is None else self.attention(values, present)
        return (exchanged * weights.unsqueeze(-1)).sum(-2), weights


def _equal_weights(present: Tensor) -> Tensor:
    return present / present.sum(-1, keepdim=True).clamp(min=1)


# Section 3.1.4: the adaptive gate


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
        preference = self.scores(torch.cat([pooled, context], -1))  # (students, steps, modalities)
        scores = (preference + self.base_weights) / self.log_temperature.exp()
        # Not minus infinity, which would give NaN at a step with no modality.
        return scores.masked_fill(~present, torch.finfo(scores.dtype).min).softmax(-1) * present


def imbalance(weights: Tensor, present: Tensor) -> Tensor:
    """KL(equal weights || these), over the modalities that are present."""
    equal = _equal_weights(present)
    return nn.functional.kl_div(weights.clamp(min=_LEAST_WEIGHT).log(), equal, reduction="none").sum(-1)


# The whole network


class CahfNetwork(nn.Module):
    """From a batch's columns to a logit and the gate's weights."""

    def __init__(self, signals: Mapping[str, int], concepts: int, settings: CahfSettings) -> None:
        """`signals` has the number of columns of each optional modality that the course has."""
        super().__init__()
        width = settings.width
        self.settings = settings
        self.concepts = KnownEmbedding(concepts, width)
        self.occasion = nn.Linear(_OCCASION_FEATURES, width)
        self.positions = KnownEmbedding(PHASE_STEPS, width, scale=0.0)
        self.context = encoder(_CONTEXT_FEATURES + signals.get(AFFECT, 0), width)
        knowledge = _ESTIMATES * settings.filter_estimate + RESIDUAL_FEATURES * settings.residuals + 1
        knowledge += settings.last_result * (1 + width) + settings.query * width
        views = _SIGNAL_VIEWS if settings.signal_views else 1
        features = {KNOWLEDGE: knowledge} | {name: views * columns for name, columns in signals.items()}
        self.within = nn.ModuleDict({name: FeatureFusion(size, settings) for name, size in features.items()})
        self.across = ModalityFusion(len(features), settings)
        self.time_gate = nn.Linear(width, width)
        self.over_time = nn.ModuleList(
            CausalLayer(width, settings.heads, settings.window, settings.expansion, recency=settings.recency)
            for _ in range(settings.layers * settings.temporal_fusion)
        )
        self.head = nn.Sequential(
            nn.Linear(2 * width, width), nn.GELU(), nn.Dropout(settings.dropout), nn.Linear(width, 1)
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        step = answers_before(batch.mask)
        settings, ease, topic = self.settings, batch["rate"].logit(), self.concepts.mean(batch.concepts)
        pause = settings.pauses * batch["pause"]
        # Told outright, or code would look useful just by showing that the last question was a coding one.
        switched = (batch["domain"] != previous(batch["domain"])) & (step > 0)
        occasion = [ease, pause, switched, batch["coding"], previous(batch["coding"])]
        query = settings.query * (
            topic + self.occasion(torch.stack(occasion, -1))
        )  # (students, steps, width)

        # Section 3.1.1: x_m, the features of each modality, (students, steps, features).
        shown = self._shown(batch)
        features, present = {KNOWLEDGE: self._knowledge(batch, topic, query)}, {KNOWLEDGE: shown[KNOWLEDGE]}
        running = {}
        for name in list(self.within)[1:]:
            recorded = previous(batch[f"{name}.present"]) & shown[name].unsqueeze(-1)
            score, unusual = (previous(batch[f"{name}.{view}"]) * recorded for view in ("score", "unusual"))
            total = running_sum(unusual if settings.signal_views else score)
            running[name] = total / (running_sum(recorded) + 1)
            views = [score, unusual, running[name], recorded]
            features[name] = torch.cat(views, -1) if settings.signal_views else score
            present[name] = recorded.any(-1)

        # Section 3.1.2: the context, (students, steps, width). Switched off, it is one learned vector.
        phase = (step / PHASE_STEPS).clamp(max=1)
        proficiency = batch["proficiency"] * shown[KNOWLEDGE]
        situation = torch.stack([batch["coding"], proficiency, phase, batch["difficulty"], pause], -1)
        situation = torch.cat([situation, running.get(AFFECT, situation[..., :0])], -1)
        context = self.context(settings.context * situation)

        # Section 3.1.3, levels 1 and 2.
        within = [level(features[name], present[name], context) for name, level in self.within.items()]
        available = torch.stack([*present.values()], -1)  # (students, steps, modalities)
        fused, weights = self.across(torch.stack(within, -2), available, context)

        # Level 3: fusion over time.
        state = fused + query
        if settings.temporal_fusion:
            position = self.positions(step.clamp(max=PHASE_STEPS - 1))
            state = fused * self.time_gate(context).sigmoid() + query + position
        for layer in self.over_time:
            state = layer(state, batch.mask)
        return {
            "logit": ease + self.head(torch.cat([state, query], -1)).squeeze(-1),
            "gates": weights,
            "extra_loss": settings.gate_balance * batch.mean(imbalance(weights, available)),
        }

    def _knowledge(self, batch: Batch, topic: Tensor, query: Tensor) -> Tensor:
        """The only way by which earlier results reach the network, apart from the context's proficiency.

        The paper has the running accuracy alone.
        """
        settings, surprise = self.settings, (batch["credit"] - batch["rate"]).unsqueeze(-1)
        parts = (
            (batch["estimates"], settings.filter_estimate),
            (batch["residuals"], settings.residuals),
            (batch["proficiency"].unsqueeze(-1), True),
            (previous(torch.cat([surprise, surprise * topic], -1)), settings.last_result),
            (query, settings.query),
        )
        return torch.cat([part for part, is_read in parts if is_read], -1)

    def _shown(self, batch: Batch) -> dict[str, Tensor]:
        """(students, steps) for each modality: False where the caller, or modality dropout, hides it."""
        shown = ~batch.tables["hidden"].expand(*batch.mask.shape, -1)
        if self.training:
            students, steps = batch.mask.shape
            shown = shown & modality_mask(students, steps, self.settings.modality_dropout, shown.device)
        return dict(zip(MODALITIES, shown.unbind(-1), strict=True))


def modality_mask(students: int, steps: int, dropout: float, device: torch.device | None = None) -> Tensor:
    """(students, steps, modalities): False where modality dropout hides one.

    An optional modality is hidden together with all the others, or alone, or for one answer.
    """
    optional = len(MODALITIES) - 1
    together, alone, briefly = (
        torch.rand(students, *shape, device=device) >= dropout
        for shape in ((1, 1), (1, optional), (steps, optional))
    )
    knowledge = torch.rand(students, 1, 1, device=device) >= _KNOWLEDGE_DROPOUT_SHARE * dropout
    return torch.cat([knowledge.expand(-1, steps, -1), together & alone & briefly], -1)
