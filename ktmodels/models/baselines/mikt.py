"""MIKT, Multiscale-state-based Interpretable Knowledge Tracing (Sun et al., The Web Conference 2024).

It needs only questions, their concepts and results. Its "domain" is all that a student knows, not one of the
course's domains. docs/models/published-baselines.md gives its sources and lists its departures.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ktmodels.data.log import Log
from ktmodels.models.contract import Experiments
from ktmodels.models.histories import Histories
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, once_each
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.neural.outputs import LOGIT
from ktmodels.models.neural.unrolled import unrolled
from ktmodels.models.settings import setting

_GAPS = 200  # Longer ones share the last vector.
_DISCRIMINATION = 5


@dataclass(frozen=True)
class MIKTSettings(LoopSettings):
    learning_rate: float = loop_setting("learning_rate", 1e-2)
    batch_answers: int = loop_setting("batch_answers", 4096)
    width: int = setting(64, "The size of every embedding and state.", min=2, max=1024)
    dropout: float = setting(0.2, "The share of each layer's inputs that is dropped.", min=0.0, max=0.9)
    piece: int = setting(200, "The longest piece of a history in training.", min=2, max=10_000)


def gaps_of(histories: Histories) -> np.ndarray:
    """(answers, tags): the steps since the student last met each concept, or else since their first answer."""
    rows, concepts = histories.tagged
    step, keys = pd.Series(histories.step[rows]), [histories.student[rows], concepts]
    last_met = step.mask(histories.is_open[rows]).groupby(keys).ffill().groupby(keys).shift()
    gaps = np.zeros((len(histories), histories.curriculum.tag_table.shape[1]), int)
    tagged = histories.curriculum.tag_table[histories.question] >= 0
    gaps[tagged] = (step - last_met.fillna(0)).clip(upper=_GAPS - 1)
    return gaps


def shares(query: Tensor, keys: Tensor, tagged: Tensor, divisor: float) -> Tensor:
    """(..., tags, 1): attention over a question's concepts. `keys` is (..., tags, width)."""
    scores = (keys * query.unsqueeze(-2)).sum(-1).float() / divisor
    # Finite, since the padding of a piece has no concept at all.
    return torch.where(tagged, scores, -1e9).softmax(-1).unsqueeze(-1)


class ExtendedRasch(nn.Module):
    """Q_q = Σ_c α_qc C_c + difficulty_q · W mean(C_c), over the concepts c of question q."""

    def __init__(self, questions: int, concepts: int, width: int) -> None:
        super().__init__()
        self.question, self.concept = KnownEmbedding(questions, width), KnownEmbedding(concepts, width)
        self.query, self.key, self.variation = (nn.Linear(width, width) for _ in range(3))
        self.difficulty_logit = KnownEmbedding(questions, 1, scale=0.0)

    def difficulty(self, question: Tensor) -> Tensor:
        return self.difficulty_logit(question).sigmoid()

    def forward(self, tags: Tensor, question: Tensor) -> Tensor:
        concepts = tags[question]  # (questions, tags)
        vectors = self.concept(concepts)
        query = self.query(self.question(question))
        alpha = shares(query, self.key(vectors), concepts >= 0, query.shape[-1] ** 0.5)
        variation = self.variation(self.concept.mean(concepts))
        return (alpha * vectors).sum(-2) + self.difficulty(question) * variation


class MIKTNetwork(nn.Module):
    def __init__(self, questions: int, concepts: int, settings: MIKTSettings) -> None:
        super().__init__()
        width, self.piece = settings.width, settings.piece
        self.rasch, self.dropout = ExtendedRasch(questions, concepts, width), nn.Dropout(settings.dropout)
        self.result, self.gap = KnownEmbedding(2, width), nn.Parameter(torch.rand(_GAPS, width))
        self.initial_domain = nn.Parameter(torch.rand(width))
        self.initial_concepts = nn.Parameter(torch.rand(concepts, width))
        self.domain_forgetting = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.concept_forgetting = nn.Sequential(
            nn.Linear(3 * width, width), nn.ReLU(), self.dropout, nn.Linear(width, width)
        )
        self.balance = nn.Linear(3 * width, width)
        self.ability = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, 1))
        self.domain_gain = nn.Linear(width, width)
        self.concept_gain = nn.Sequential(
            nn.Linear(width, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh()
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        question, concepts, piece = batch["question"], batch.concepts, self.piece if self.training else None
        asked = self.dropout(once_each(partial(self.rasch, batch.tables["tags"]), question))  # Q_t
        answered = asked + self.result(batch["correct"].long())  # X_t: (students, steps, width)

        # The coarse scale reads nothing from the fine one, so it can run first.
        gain = self.domain_gain(self.dropout(answered)).tanh()
        domain = unrolled(self.domain_step, self.initial_domain, gain, piece=piece)  # H̃_t

        gain, tagged = self.concept_gain(self.dropout(answered)).tanh(), concepts >= 0
        initial, places = self._initial(batch)
        given = places, tagged, batch["gaps"], domain, gain
        states = unrolled(self.concept_step, initial, *given, piece=piece, each_own=True)
        focused = (shares(asked, states, tagged, asked.shape[-1]) * states).sum(-2)  # FHS_t

        # A gate weighs the two scales, and item response theory sets ability against difficulty.
        coarse = self.balance(self.dropout(torch.cat([focused, domain, asked], -1))).sigmoid()
        ability = self.ability(torch.cat([(1 - coarse) * focused, coarse * domain, asked], -1)).sigmoid()
        return {LOGIT: _DISCRIMINATION * (ability - self.rasch.difficulty(question)).squeeze(-1)}

    def domain_step(self, state: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
        """H̃_t = H_t ⊙ σ(MLP(H_t ⊕ gap_1)) and H_t+1 = H̃_t + gain, each (students, width)."""
        cause = torch.cat([state, self.gap[1].expand_as(state)], dim=-1)
        faded = state * self.domain_forgetting(self.dropout(cause)).sigmoid()
        return faded, faded + gain

    def concept_step(
        self, state: Tensor, concepts: Tensor, tagged: Tensor, gaps: Tensor, domain: Tensor, gain: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The question's concepts after forgetting, (students, tags, width), and the next state of all concepts.

        Only the question's concepts forget. They then share the gain, by how like it their states are.
        """
        rows = (concepts + state.shape[1] * torch.arange(len(state), device=state.device)[:, None]).flatten()
        flat = state.flatten(0, 1)  # (students × concepts, width)
        before = flat.index_select(0, rows).unflatten(0, concepts.shape)
        waited = nn.functional.embedding(gaps, self.gap)
        cause = torch.cat([before, waited, domain.unsqueeze(1).expand_as(before)], dim=-1)
        faded = before * self.concept_forgetting(self.dropout(cause)).sigmoid()
        after = faded + shares(gain, faded, tagged, gain.shape[-1]) * gain.unsqueeze(1)
        change = (after - before) * tagged.unsqueeze(-1)
        return faded, flat.index_add(0, rows, change.flatten(0, 1)).view_as(state)

    def _initial(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each student's first states, (students, concepts, width), and the place there of each of `batch.concepts`.

        A concept that training never met starts from the others' mean. Every step copies the states, so short
        histories in a large course have only those of their own concepts.
        """
        new = len(batch.tables["concepts"]) - len(self.initial_concepts)
        every = torch.cat([self.initial_concepts, self.initial_concepts.mean(0).expand(new, -1)])
        concepts = batch.concepts.clamp(min=0)
        if len(every) <= concepts[0].numel():
            return every.expand(len(concepts), -1, -1), concepts
        own = concepts.flatten(1).sort().values
        places = torch.searchsorted(own, concepts.flatten(1)).view_as(concepts)
        return nn.functional.embedding(own, every), places


class MIKT(NeuralModel):
    name = "mikt"
    summary = "A published baseline: a state for the whole course and one for each concept, read by IRT."
    Settings = MIKTSettings
    experiments = Experiments(
        search={"learning_rate": (2e-3, 5e-3, 1e-2, 2e-2), "width": (32, 64, 128), "dropout": (0.1, 0.2, 0.4)}
    )
    quick_settings: ClassVar[Mapping[str, object]] = {
        "epochs": 1,
        "learning_rate": 0.03,
        "width": 8,
        "piece": 3,
    }

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        concepts = np.arange(len(histories.curriculum.concepts))
        return Inputs(histories, {"gaps": gaps_of(histories)}, {"concepts": concepts})

    def build(self) -> nn.Module:
        return MIKTNetwork(self.curriculum.trained_questions, self.curriculum.trained_concepts, self.settings)
