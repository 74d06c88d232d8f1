"""The two streams, the attention between them, and the joint loss."""

import numpy as np
import torch
from torch import Tensor, nn

from ktmodels.models.curriculum import Curriculum
from ktmodels.models.dkt_cle.knowledge_stream import ConceptGraph, ConceptHeads, KnowledgeEncoder, LoadGate
from ktmodels.models.dkt_cle.load_stream import LoadEncoder, OrdinalHead
from ktmodels.models.dkt_cle.settings import DktCleSettings
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import once_each, previous
from ktmodels.models.neural.outputs import EXTRA_LOSS, LOGIT
from ktmodels.models.residuals import RESIDUAL_FEATURES

# The prior spread of a question's own offset to the load's logits.
_QUESTION_SPREAD = 0.4


class GatedAttention(nn.Module):
    """One stream weighs the units of the other's state h: α = softmax(g ⊙ s), with gate g and similarity s.

    The context is α ⊙ h, scaled so that even attention leaves h as it is. The paper sums it to one number.
    """

    def __init__(self, own_width: int, other_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(own_width, other_width)
        self.gate = nn.Linear(own_width + other_width, other_width)

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        gate = self.gate(torch.cat([own, other], -1)).sigmoid()
        return other.shape[-1] * (gate * self.query(own) * other).softmax(-1) * other


class DualStream(nn.Module):
    """Both streams hold the state just after an answer. Load is read from it, and the next result."""

    def __init__(
        self,
        settings: DktCleSettings,
        curriculum: Curriculum,
        cues: int,
        base_logits: np.ndarray,
        labels: float,
    ) -> None:
        """`labels` is the number of training answers whose load is known."""
        super().__init__()
        width, load_width, features = settings.width, settings.load_width, RESIDUAL_FEATURES + 1
        self.settings, self.labels = settings, labels
        self.graph = ConceptGraph(curriculum.trained_concepts, width)
        self.knowledge = KnowledgeEncoder(width, features)
        self.load = LoadEncoder(cues, load_width, settings.window)
        self.load_to_knowledge = GatedAttention(width, load_width)
        self.knowledge_to_load = GatedAttention(load_width, width)
        self.update = LoadGate(width, load_width)
        self.heads = ConceptHeads(width)
        # What a concept's head can't know: whether this question was seen before, the pause, and so on.
        self.correction = nn.Sequential(
            nn.Linear(2 * width + features, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.ordinal = OrdinalHead(
            load_width + width, cues, curriculum.trained_questions, torch.tensor(base_logits).float()
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        easiness, cues = batch["rate"].logit(), batch["cues"]
        features = torch.cat([batch["residuals"], easiness.unsqueeze(-1) / 2], -1)
        concept = self._question_vectors(batch)  # (students, steps, width)

        knowledge, load = self.knowledge(concept, batch["surprise"], features), self.load(cues)
        load_context = self.settings.exchange * self.load_to_knowledge(knowledge, load)
        knowledge_context = self.settings.exchange * self.knowledge_to_load(load, knowledge)

        # The shift keeps an answer's own result and behaviour out of its prediction.
        state = self.update(knowledge, load_context)
        before = previous(self.dropout(state))
        by_concept = self.heads(before, concept, batch["evidence"])
        correction = self.correction(torch.cat([before, concept, features], -1)).squeeze(-1)
        load_logits = self.ordinal(
            self.dropout(torch.cat([load, knowledge_context], -1)), cues, batch["asked"]
        )
        found = {LOGIT: easiness + by_concept + correction, "load_logits": load_logits, "state": state}
        if self.training:
            found[EXTRA_LOSS] = _credit_loss(by_concept, batch) + self._load_loss(load_logits, batch)
        return found

    @torch.no_grad()
    def concept_heads(self, concepts: np.ndarray, links: np.ndarray) -> list[np.ndarray]:
        """`ConceptHeads.of` for each concept."""
        device = self.heads.own.weight.device
        vectors = self.graph(torch.tensor(concepts, device=device), torch.tensor(links, device=device))
        return [values.cpu().numpy() for values in self.heads.of(vectors)]

    def _question_vectors(self, batch: Batch) -> Tensor:
        """The mean over each question's concepts."""
        vectors = self.graph(batch.tables["concepts"], batch.tables["links"])

        def means(questions: Tensor) -> Tensor:
            tags = batch.tables["tags"][questions]  # (questions, most tags)
            tagged = (tags >= 0).unsqueeze(-1)
            return (nn.functional.embedding(tags.clamp(min=0), vectors) * tagged).sum(1) / tagged.sum(1)

        return once_each(means, batch["question"])

    def _load_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """The ordinal loss of a labelled answer, on average, and the prior on questions' offsets."""
        losses = nn.functional.binary_cross_entropy_with_logits(
            logits.float(), batch["exceeded"].float(), reduction="none"
        )
        labelled_share = self.labels / len(batch.columns["labelled"])
        loss = batch.mean(losses.mean(-1) * batch["labelled"]) / labelled_share
        prior = self.ordinal.question_offsets().square().sum() / (2 * _QUESTION_SPREAD**2 * self.labels)
        return self.settings.load_weight * (loss + prior)


def _credit_loss(by_concept: Tensor, batch: Batch) -> Tensor:
    """The heads must also predict credit with no correction, which is what makes them mastery."""
    return batch.log_loss(batch["expected_credit"].logit() + by_concept, "credit")
