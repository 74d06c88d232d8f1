"""HawkesKT, from Temporal Cross-Effects in Knowledge Tracing (Wang et al., WSDM 2021).

It needs the answers' times. docs/models/published-baselines.md lists its departures.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ktmodels.data.log import Log
from ktmodels.models.contract import Experiments
from ktmodels.models.histories import Histories
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, previous
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.neural.open_rows import blocks, moments
from ktmodels.models.neural.outputs import LOGIT
from ktmodels.models.neural.precision import in_float32
from ktmodels.models.neural.unrolled import in_pieces, joined
from ktmodels.models.residuals import pause_seconds
from ktmodels.models.settings import setting

_UNDATED_PAUSE = 60  # seconds
_FASTEST_DECAY = 10


@dataclass(frozen=True)
class HawkesKTSettings(LoopSettings):
    epochs: int = loop_setting("epochs", 60)
    width: int = setting(64, "The size of the factors of each effect and decay.", min=1, max=1024)
    time_base: float = setting(5.0, "The base of the logarithm of the time since.", min=1.5, max=100.0)
    window: int = setting(200, "Earlier answers that have an effect.", min=1, max=2000)


class HawkesKTNetwork(nn.Module):
    """λ_i = λ0(q_i) + λ0(s_i) + Σ_j α_ji exp(−β_ji log(t_i − t_j)), over the earlier answers j.

    α and β are matrices from a concept and a result to a concept, each the product of two sets of factors.
    """

    def __init__(self, questions: int, concepts: int, settings: HawkesKTSettings) -> None:
        super().__init__()
        self.window, self.log_base = settings.window, math.log(settings.time_base)
        self.question_base = KnownEmbedding(questions, 1, scale=0.01)
        self.concept_base = KnownEmbedding(concepts, 1, scale=0.01)
        # The first half of a vector is α's factors, and the second is β's.
        self.source = KnownEmbedding(2 * concepts, 2 * settings.width, scale=0.01)
        self.target = KnownEmbedding(concepts, 2 * settings.width, scale=0.01)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        concepts = batch.concepts
        base = self.question_base(batch["question"]) + self.concept_base.mean(concepts)
        # A vector for each concept and result. Padding stays negative.
        source = self.source.mean(2 * concepts + batch["correct"].long().unsqueeze(-1))
        return {LOGIT: base.squeeze(-1) + self.effects(source, self.target.mean(concepts), batch["clock"])}

    @in_float32
    def effects(self, source: Tensor, target: Tensor, clock: Tensor) -> Tensor:
        """The sum, (students, steps). It is taken a piece at a time, so its cost grows in line with a history."""
        if moments() is not None:
            return self._effects_at_moments(source, target, clock)
        students, steps = clock.shape
        size = min(steps, self.window)
        back = size * (steps > size)

        def in_reach(values: Tensor) -> Tensor:
            """Each piece after the one before it: (pieces, back + size, ...)."""
            pieces = in_pieces(values, size).unflatten(0, (students, -1))
            return torch.cat([previous(pieces)[:, :, :back], pieces], dim=2).flatten(0, 1)

        effects = self.cross_effects(
            in_pieces(target, size), in_pieces(clock, size), in_reach(source), in_reach(clock)
        )  # (pieces, size, back + size)
        return joined(effects.tril(back - 1).triu(back - self.window).sum(-1), students, steps)

    def cross_effects(self, target: Tensor, asked_at: Tensor, source: Tensor, answered_at: Tensor) -> Tensor:
        """α_ji exp(−β_ji log(t_i − t_j)), for each question i that is asked and each answer j: (..., i, j)."""
        factors = zip(target.chunk(2, -1), source.chunk(2, -1), strict=True)
        alpha, beta = (asked @ answered.mT for asked, answered in factors)
        seconds = asked_at.unsqueeze(2) - answered_at.unsqueeze(1)
        elapsed = seconds.clamp(min=1).float().log() / self.log_base
        return alpha * torch.exp(-(1 + beta).clamp(0, _FASTEST_DECAY) * elapsed)

    def _effects_at_moments(self, source: Tensor, target: Tensor, clock: Tensor) -> Tensor:
        """The same sum where there are open rows, which don't stand next to the answers in their reach."""
        sums = []
        for block, visible, back in blocks(clock, self.window, self.window):
            effects = self.cross_effects(
                target[:, block], clock[:, block], source[:, visible], clock[:, visible]
            )
            sums.append((effects * ((back > 0) & (back <= self.window))[:, 0]).sum(-1))
        return torch.cat(sums, 1)


class HawkesKT(NeuralModel):
    name = "hawkes-kt"
    summary = "A published baseline: each answer has an effect on every concept, which fades with time."
    Settings = HawkesKTSettings
    experiments = Experiments(
        search={
            "learning_rate": (1e-3, 3e-3, 5e-3, 1e-2),
            "weight_decay": (0.0, 0.01, 0.1),
            "width": (16, 64, 128),
            "time_base": (2.0, 5.0, 10.0),
        }
    )
    quick_settings: ClassVar[Mapping[str, object]] = {
        "epochs": 1,
        "learning_rate": 0.02,
        "width": 4,
        "window": 8,
    }

    def prepare(self, log: Log, histories: Histories) -> None:
        if np.isnan(histories.day).all():
            self.notes = ("The answers have no times, so each counts as a minute after the one before.",)

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        # Whole numbers, since float32 would lose the seconds of a long course. Only differences are read.
        pauses = np.nan_to_num(pause_seconds(histories), nan=_UNDATED_PAUSE).round().astype(np.int64)
        # An open row's pause moves the clock for that row alone.
        own = pauses * histories.is_open
        return Inputs(histories, {"clock": (pauses - own).cumsum() + own})

    def build(self) -> nn.Module:
        known = self.curriculum
        return HawkesKTNetwork(known.trained_questions, known.trained_concepts, self.settings)
