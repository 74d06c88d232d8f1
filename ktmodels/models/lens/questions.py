"""What the filter knows of each question: how easy it is, and how well it tells students apart."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.models.contract import Learned
from ktmodels.models.curriculum import Curriculum, Renumbering, carried, padded
from ktmodels.models.histories import Histories
from ktmodels.models.lens.replay import PROBIT, Asked
from ktmodels.models.logistic import sigmoid

# Prior variances, in logits: easiness = the course's + the mean of its concepts' + the question's own.
_COURSE_VARIANCE = 2.0
_CONCEPT_VARIANCE = 0.4
_QUESTION_VARIANCE = 1.0
# The prior on that last variance counts for as much as this many questions.
_QUESTION_VARIANCE_WEIGHT = 10
_DISCRIMINATION_VARIANCE = 0.3**2
_DISCRIMINATION_RANGE = (0.3, 2.5)
_LARGEST_STEP = 1.5


@dataclass(frozen=True, eq=False)
class Questions:
    """Arrays over the trained questions and concepts. Any other question is as easy as its concepts."""

    easiness: np.ndarray
    discrimination: np.ndarray
    doubt: np.ndarray
    concept_easiness: np.ndarray  # relative to the course's
    concept_doubt: np.ndarray
    course_easiness: float = 0.0
    spread: float = _QUESTION_VARIANCE  # the variance of easiness within a concept

    @classmethod
    def unknown(cls, curriculum: Curriculum) -> Self:
        questions, concepts = np.zeros(curriculum.trained_questions), np.zeros(curriculum.trained_concepts)
        return cls(questions, questions + 1, questions, concepts, concepts)

    def renumbered(self, places: Renumbering) -> Self:
        """A start for `refined`, in which a new question is as easy as the course."""
        return replace(
            self,
            easiness=carried(self.easiness, places.questions, self.course_easiness),
            discrimination=carried(self.discrimination, places.questions, 1.0),
            doubt=carried(self.doubt, places.questions, self.spread),
            concept_easiness=carried(self.concept_easiness, places.concepts),
            concept_doubt=carried(self.concept_doubt, places.concepts, _CONCEPT_VARIANCE + self.spread),
        )

    def asked(self, histories: Histories) -> Asked:
        curriculum, size = histories.curriculum, len(histories.curriculum.questions)
        easiness = curriculum.question_means(self._by_concept(curriculum))
        easiness[: len(self.easiness)] = self.easiness
        doubt = padded(self.doubt, size, self.spread)
        tables = (easiness, padded(self.discrimination, size, 1.0), doubt)
        return Asked(*(table[histories.question] for table in tables))

    def typical(self, curriculum: Curriculum) -> Asked:
        """For each concept, the one curve that stands for the average over its questions."""
        easiness = curriculum.concept_means(self.easiness, self._by_concept(curriculum))
        variety = (
            curriculum.concept_means(self.easiness**2 + self.doubt, easiness**2 + self.spread) - easiness**2
        )
        damping = 1 / np.sqrt(1 + PROBIT * variety)
        slope = curriculum.concept_means(self.discrimination, 1.0)
        doubt = padded(self.concept_doubt, len(curriculum.concepts), _CONCEPT_VARIANCE + self.spread)
        return Asked(damping * easiness, damping * slope, damping**2 * doubt)

    def refined(self, histories: Histories, result: np.ndarray, ahead: np.ndarray) -> Self:
        """One Newton step, given each student's level just before each answer."""
        slope, information = self._sums(_easiness_terms, histories, result, ahead)
        pooled = self._pooled(histories.curriculum, self.easiness + slope / information, information)
        return pooled._with_discrimination(histories, result, ahead)

    def asked_without_own(self, histories: Histories, result: np.ndarray, ahead: np.ndarray) -> Asked:
        """For training answers: each question as it would look without that student, like a new student's."""
        easiness, discrimination, doubt = self.asked(histories)
        estimates = [
            (estimate, terms, self._sums(terms, histories, result, ahead)[1] + 1 / prior_variance)
            for estimate, terms, prior_variance in (
                (easiness, _easiness_terms, self.spread),
                (discrimination, _discrimination_terms, _DISCRIMINATION_VARIANCE),
            )
        ]
        for rows, part in histories.parts():
            pairs, _ = pd.factorize(part.student * len(self.easiness) + part.question)
            fit = self._fit(part.question, result[rows], ahead[:, rows])
            for estimate, terms, precision in estimates:
                slope, information = (np.bincount(pairs, values)[pairs] for values in terms(*fit))
                estimate[rows] -= slope / (precision[part.question] - information)
        return Asked(easiness, discrimination.clip(*_DISCRIMINATION_RANGE), doubt)

    def arrays(self) -> dict[str, np.ndarray]:
        return {entry.name: np.atleast_1d(getattr(self, entry.name)) for entry in fields(self)}

    @classmethod
    def restore(cls, learned: Learned, curriculum: Curriculum) -> Self:
        return cls(
            learned.array("easiness", curriculum.trained_questions),
            learned.array("discrimination", curriculum.trained_questions),
            learned.array("doubt", curriculum.trained_questions),
            learned.array("concept_easiness", curriculum.trained_concepts),
            learned.array("concept_doubt", curriculum.trained_concepts),
            learned.array("course_easiness", 1).item(),
            learned.array("spread", 1).item(),
        )

    def _by_concept(self, curriculum: Curriculum) -> np.ndarray:
        return self.course_easiness + padded(self.concept_easiness, len(curriculum.concepts))

    def _sums(
        self, terms: Callable[..., tuple], histories: Histories, result: np.ndarray, ahead: np.ndarray
    ) -> np.ndarray:
        """(2, questions): the slope and the information."""
        sums = np.zeros((2, len(self.easiness)))
        for rows, part in histories.parts():
            fit = self._fit(part.question, result[rows], ahead[:, rows])
            sums += [np.bincount(part.question, values, len(self.easiness)) for values in terms(*fit)]
        return sums

    def _fit(self, question: np.ndarray, result: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each answer's residual and its variance, and the logit's slopes in easiness and discrimination."""
        _, level, variance = ahead
        easiness, discrimination, doubt = (
            t[question] for t in (self.easiness, self.discrimination, self.doubt)
        )
        damping = 1 / np.sqrt(1 + PROBIT * (discrimination**2 * variance + doubt))
        logit = damping * (easiness + discrimination * level)
        chance = sigmoid(logit).clip(1e-6, 1 - 1e-6)
        leverage = damping * level - logit * damping**2 * PROBIT * discrimination * variance
        return result - chance, chance * (1 - chance), damping, leverage

    def _pooled(self, curriculum: Curriculum, observed: np.ndarray, information: np.ndarray) -> Self:
        """Shrink each question's `observed` easiness toward its concepts', and those toward the course's."""
        from scipy import sparse  # Slow to import, and browsing never fits.
        from scipy.sparse.linalg import cg

        questions, concepts = len(self.easiness), len(self.concept_easiness)
        tags = curriculum.tag_shares[:questions, :concepts].astype(float)
        design = sparse.hstack([sparse.csr_array(np.ones((questions, 1))), tags], format="csr")
        weight = 1 / (1 / information + self.spread)
        prior = sparse.diags_array(1 / np.r_[_COURSE_VARIANCE, np.full(concepts, _CONCEPT_VARIANCE)])
        effects, _ = cg(
            design.T @ (design * weight[:, None]) + prior, design.T @ (weight * observed), rtol=1e-9
        )

        expected = design @ effects
        doubt = 1 / (information + 1 / self.spread)
        own = doubt * information * (observed - expected)
        scatter = (own**2 + doubt).sum() + _QUESTION_VARIANCE_WEIGHT * _QUESTION_VARIANCE
        return replace(
            self,
            easiness=self.easiness + (expected + own - self.easiness).clip(-_LARGEST_STEP, _LARGEST_STEP),
            doubt=doubt,
            concept_easiness=effects[1:],
            concept_doubt=1 / (tags.sign().T @ information + 1 / (_CONCEPT_VARIANCE + self.spread)),
            course_easiness=float(effects[0]),
            spread=float(scatter / (questions + _QUESTION_VARIANCE_WEIGHT)),
        )

    def _with_discrimination(self, histories: Histories, result: np.ndarray, ahead: np.ndarray) -> Self:
        slope, information = self._sums(_discrimination_terms, histories, result, ahead)
        pull = (1 - self.discrimination) / _DISCRIMINATION_VARIANCE
        moved = self.discrimination + (slope + pull) / (information + 1 / _DISCRIMINATION_VARIANCE)
        # Only its product with the level matters, so the mean is held at 1.
        return replace(self, discrimination=(moved - moved.mean() + 1).clip(*_DISCRIMINATION_RANGE))


def _easiness_terms(*fit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    residual, variance, damping, _ = fit
    return damping * residual, damping**2 * variance


def _discrimination_terms(*fit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    residual, variance, _, leverage = fit
    return leverage * residual, leverage**2 * variance
