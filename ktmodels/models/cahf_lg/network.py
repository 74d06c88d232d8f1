"""The network, from a batch's columns to a logit and the gate's weights.

Step t holds what was recorded of answer t - 1, and of answer t only the question and its time.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ktmodels.data.signals import AFFECT, KNOWLEDGE, MODALITIES
from ktmodels.models.cahf_lg.attention import CausalLayer
from ktmodels.models.cahf_lg.fusion import FeatureFusion, ModalityFusion, encoder, imbalance
from ktmodels.models.cahf_lg.settings import CahfSettings
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, previous
from ktmodels.models.residuals import RESIDUAL_FEATURES

# The paper divides a step by the history's length, which is not known until it ends.
PHASE_STEPS = 200
_SIGNAL_VIEWS = 4  # a column's score, that less the question's usual, its running mean, and its presence
_KNOWLEDGE_FEATURES = RESIDUAL_FEATURES + 4  # and the level, its doubt, proficiency and the last surprise
_OCCASION_FEATURES, _CONTEXT_FEATURES = 5, 5
# Results are never missing in use. Hiding them now and then makes the AUC lost without them a fair figure.
_KNOWLEDGE_DROPOUT_SHARE = 0.25


class CahfNetwork(nn.Module):
    def __init__(self, signals: Mapping[str, int], concepts: int, settings: CahfSettings) -> None:
        """`signals` has the number of columns of each optional modality that the course has."""
        super().__init__()
        width = settings.width
        self.settings = settings
        self.concepts = KnownEmbedding(concepts, width)
        self.occasion = nn.Linear(_OCCASION_FEATURES, width)
        self.positions = KnownEmbedding(PHASE_STEPS, width, scale=0.0)
        self.context = encoder(_CONTEXT_FEATURES + signals.get(AFFECT, 0), width)
        features = {KNOWLEDGE: _KNOWLEDGE_FEATURES + 2 * width}
        features |= {name: _SIGNAL_VIEWS * columns for name, columns in signals.items()}
        self.within = nn.ModuleDict({name: FeatureFusion(size, settings) for name, size in features.items()})
        self.across = ModalityFusion(len(features), settings)
        self.time_gate = nn.Linear(width, width)
        self.over_time = nn.ModuleList(
            CausalLayer(width, settings.heads, settings.window, settings.expansion)
            for _ in range(settings.layers)
        )
        self.head = nn.Sequential(
            nn.Linear(2 * width, width), nn.GELU(), nn.Dropout(settings.dropout), nn.Linear(width, 1)
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        step = torch.arange(batch.mask.shape[1], device=batch.mask.device).expand_as(batch.mask)
        ease, topic = batch["rate"].logit(), self.concepts.mean(batch.concepts)
        # Told outright, or code would look useful just by showing that the last question was a coding one.
        switched = (batch["domain"] != previous(batch["domain"])) & (step > 0)
        occasion = [ease, batch["pause"], switched, batch["coding"], previous(batch["coding"])]
        query = topic + self.occasion(torch.stack(occasion, -1))  # (students, steps, width)

        shown = self._shown(batch)
        features, present = {KNOWLEDGE: _knowledge(batch, topic, query)}, {KNOWLEDGE: shown[KNOWLEDGE]}
        running = {}
        for name in list(self.within)[1:]:
            recorded = previous(batch[f"{name}.present"]) & shown[name].unsqueeze(-1)
            score, unusual = (previous(batch[f"{name}.{view}"]) * recorded for view in ("score", "unusual"))
            running[name] = unusual.cumsum(1) / (recorded.cumsum(1) + 1)
            features[name] = torch.cat([score, unusual, running[name], recorded], -1)
            present[name] = recorded.any(-1)

        phase = (step / PHASE_STEPS).clamp(max=1)
        proficiency = batch["proficiency"] * shown[KNOWLEDGE]
        situation = torch.stack([batch["coding"], proficiency, phase, 1 - batch["rate"], batch["pause"]], -1)
        context = self.context(torch.cat([situation, running.get(AFFECT, situation[..., :0])], -1))

        within = [level(features[name], present[name], context) for name, level in self.within.items()]
        available = torch.stack([*present.values()], -1)  # (students, steps, modalities)
        fused, weights = self.across(torch.stack(within, -2), available, context)

        position = self.positions(step.clamp(max=PHASE_STEPS - 1))
        state = fused * self.time_gate(context).sigmoid() + query + position
        for layer in self.over_time:
            state = layer(state, batch.mask)
        return {
            "logit": ease + self.head(torch.cat([state, query], -1)).squeeze(-1),
            "gates": weights,
            "extra_loss": self.settings.gate_balance * batch.mean(imbalance(weights, available)),
        }

    def _shown(self, batch: Batch) -> dict[str, Tensor]:
        """(students, steps) for each modality: False where the caller, or modality dropout, hides it."""
        shown = ~batch.tables["hidden"].expand(*batch.mask.shape, -1)
        if self.training:
            students, steps = batch.mask.shape
            shown = shown & kept_modalities(students, steps, self.settings.modality_dropout, shown.device)
        return dict(zip(MODALITIES, shown.unbind(-1), strict=True))


def kept_modalities(students: int, steps: int, dropout: float, device: torch.device | None = None) -> Tensor:
    """(students, steps, modalities). An optional one goes with all the others, alone, or for one answer."""
    optional = len(MODALITIES) - 1
    together, alone, briefly = (
        torch.rand(students, *shape, device=device) >= dropout
        for shape in ((1, 1), (1, optional), (steps, optional))
    )
    knowledge = torch.rand(students, 1, 1, device=device) >= _KNOWLEDGE_DROPOUT_SHARE * dropout
    return torch.cat([knowledge.expand(-1, steps, -1), together & alone & briefly], -1)


def _knowledge(batch: Batch, topic: Tensor, query: Tensor) -> Tensor:
    """The only way by which earlier results reach the network, apart from the context's proficiency."""
    surprise = (batch["credit"] - batch["rate"]).unsqueeze(-1)
    earlier = previous(torch.cat([surprise, surprise * topic], -1))
    return torch.cat([batch["estimates"], batch["proficiency"].unsqueeze(-1), earlier, query], -1)
