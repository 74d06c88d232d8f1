"""A small LSTM that corrects the filter's logit. It starts at no correction."""

import torch
from torch import Tensor, nn

from ktmodels.models.curriculum import Curriculum
from ktmodels.models.lens.features import FEATURES
from ktmodels.models.neural.batches import Batch
from ktmodels.models.neural.layers import KnownEmbedding, previous

_DROPOUT = 0.2
# Brings a surprise, which is mostly small, near the size of the other inputs.
_SURPRISE_SCALE = 3.0
_TRAITS, _TRAIT_SCALE, _TRAIT_PENALTY = 8, 0.03, 8.0
# A trait's sum of evidence turns into a mean over about this many answers.
_TRAIT_ANSWERS = 100


class Network(nn.Module):
    """A question has two vectors, each its own plus its concepts': one when asked, and one when answered.

    It also calls on a few traits that no tag names. A student's traits are their earlier surprises, summed
    along those questions' traits, which reaches further back than the LSTM does.

    `penalty` weighs the squares of the questions' own vectors against one answer's log loss.
    """

    def __init__(self, curriculum: Curriculum, width: int, penalty: float = 0.0) -> None:
        super().__init__()
        half = width // 2
        self.penalty = penalty
        self.questions = KnownEmbedding(curriculum.trained_questions, 2 * half)
        self.concepts = KnownEmbedding(curriculum.trained_concepts, 2 * half)
        self.question_traits = KnownEmbedding(curriculum.trained_questions, _TRAITS, _TRAIT_SCALE)
        self.concept_traits = KnownEmbedding(curriculum.trained_concepts, _TRAITS, _TRAIT_SCALE)
        self.entry = nn.Linear(FEATURES + 2 * half, width)
        self.memory = nn.LSTM(width, width, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.hidden = nn.Linear(2 * width, width)
        self.head = nn.Linear(width + FEATURES, 1)
        self.match = nn.Linear(width, half)
        for weights in (*self.head.parameters(), *self.match.parameters()):
            nn.init.zeros_(weights)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        features, logit = batch["features"], batch["logit"]
        asked, answered = _vectors(batch, self.questions, self.concepts).chunk(2, -1)
        surprise = (batch["correct"] - logit.sigmoid()).unsqueeze(-1)  # (students, steps, 1)

        entry = self.entry(torch.cat([features, asked, previous(_SURPRISE_SCALE * surprise * answered)], -1))
        state = self.dropout(self.memory(entry)[0])  # (students, steps, width)
        hidden = self.hidden(torch.cat([state, entry], -1)).relu()
        general = self.head(torch.cat([hidden, features], -1)).squeeze(-1)
        correction = general + (self.match(state) * asked).sum(-1) + self._from_traits(batch, surprise)
        traits = self.question_traits.weight.square().sum() + self.concept_traits.weight.square().sum()
        return {
            "logit": logit + correction,
            "correction": correction,
            "extra_loss": self.penalty * (self.questions.weight.square().sum() + _TRAIT_PENALTY * traits),
        }

    def _from_traits(self, batch: Batch, surprise: Tensor) -> Tensor:
        needed = _vectors(batch, self.question_traits, self.concept_traits)
        steps = torch.arange(needed.shape[1], device=needed.device)
        return (needed * previous((needed * surprise).cumsum(1))).sum(-1) / (1 + steps / _TRAIT_ANSWERS)


def _vectors(batch: Batch, questions: KnownEmbedding, concepts: KnownEmbedding) -> Tensor:
    """(students, steps, width), worked out once for each distinct question."""
    distinct, places = batch["question"].unique(return_inverse=True)
    return nn.functional.embedding(
        places, questions(distinct) + concepts.mean(batch.tables["tags"][distinct])
    )
