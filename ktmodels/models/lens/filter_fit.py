"""Fitting the filter: the questions and the dynamics in turn, each to predict the next answer."""

from collections.abc import Collection

import numpy as np

from ktmodels.models.curriculum import Renumbering
from ktmodels.models.histories import Histories
from ktmodels.models.lens.filter import Filter, run, wiring_of
from ktmodels.models.lens.questions import Questions
from ktmodels.models.lens.replay import Asked, Dynamics
from ktmodels.models.logistic import log_losses, sigmoid
from ktmodels.progress import Progress, Step

# The least variances keep a student's own answers in charge of their mastery, however alike the class is.
_LEAST = Dynamics(0.15, 0.01, 0.1, 1e-4, 1e-5, 1e-3, 1e-4, 1e-3, 1e-5, 0.01, 1e-3, 1e-3, 1e-3)
_MOST = Dynamics(4.0, 2.0, 4.0, 0.1, 0.1, 0.5, 1.0, 1.0, 0.5, 2.0, 0.7, 0.7, 0.7)
# The standard deviation of each log-normal prior.
_PRIOR_WIDTH = np.array(Dynamics(0.5, 0.7, 0.5, *[1.0] * 10))
# Thirteen numbers need no more answers than this.
_ANSWERS_FOR_DYNAMICS = 60_000
_ROUNDS, _QUESTION_STEPS, _DYNAMICS_STEPS = 2, 4, 5
_NUDGE = 1e-4
_LEAST_GAIN = 0.5  # in log likelihood


def fit_filter(
    histories: Histories, result: np.ndarray, *, switched_off: Collection[str], seed: int, progress: Progress
) -> tuple[Filter, Asked]:
    """The filter, and each training answer's question as estimated without its own student.

    `switched_off` names the dynamics to hold at zero.
    """
    dynamics = Dynamics()._replace(**dict.fromkeys(switched_off, 0.0))
    questions = Questions.unknown(histories.curriculum)
    ahead = np.zeros((3, len(histories)))
    ahead[2] = dynamics.ability_variance + dynamics.domain_variance + dynamics.concept_variance
    # Start from success rates: begun at zero, the levels would soak up what belongs to the questions.
    for _ in range(_QUESTION_STEPS):
        questions = questions.refined(histories, result, ahead)

    for finished in range(_ROUNDS + 1):
        progress(Step(finished / (_ROUNDS + 0.3), "Fitting the mastery filter"))
        questions, ahead = _fit_questions(Filter(questions, dynamics), histories, result)
        asked = questions.asked_without_own(histories, result, ahead)
        if finished < _ROUNDS:
            dynamics = _fit_dynamics(histories, result, asked, dynamics, seed)
    return Filter(questions, dynamics), asked


def update_filter(fitted: Filter, places: Renumbering, histories: Histories, result: np.ndarray) -> Filter:
    """With the same dynamics, and questions that are estimated again from where they stood."""
    start = Filter(fitted.questions.renumbered(places), fitted.dynamics)
    return Filter(_fit_questions(start, histories, result)[0], fitted.dynamics)


def _fit_questions(start: Filter, histories: Histories, result: np.ndarray) -> tuple[Questions, np.ndarray]:
    """The questions, and the `ahead` that their last step rests on."""
    questions = start.questions
    for _ in range(_QUESTION_STEPS):
        ahead = Filter(questions, start.dynamics).ahead(histories, result)
        questions = questions.refined(histories, result, ahead)
    return questions, ahead


def _fit_dynamics(
    histories: Histories, result: np.ndarray, asked: Asked, start: Dynamics, seed: int
) -> Dynamics:
    """Gauss-Newton steps on the logarithms, to the mode of the posterior."""
    keep = histories.sample(_ANSWERS_FOR_DYNAMICS, seed)
    sample, result, asked = histories.where(keep), result[keep], Asked(*(column[keep] for column in asked))
    wiring = wiring_of(histories.curriculum)
    free = np.array(start) > 0
    centre, least, most = (np.log(values)[free] for values in (Dynamics(), _LEAST, _MOST))
    precision = _PRIOR_WIDTH[free] ** -2.0

    def dynamics_at(point: np.ndarray) -> Dynamics:
        values = np.zeros(len(free))
        values[free] = np.exp(point)
        return Dynamics(*values.tolist())

    def logits_at(point: np.ndarray) -> np.ndarray:
        return run(sample, result, asked, wiring, dynamics_at(point)).ahead[0]

    def cost(point: np.ndarray, logits: np.ndarray) -> float:
        return log_losses(logits, result).sum() + precision @ (point - centre) ** 2 / 2

    point = np.log(np.array(start)[free])
    logits = logits_at(point)
    slopes, acting = np.zeros((len(point), len(result))), np.arange(len(point))
    for _ in range(_DYNAMICS_STEPS):
        for place in acting:
            slopes[place] = (logits_at(point + _NUDGE * np.eye(len(point))[place]) - logits) / _NUDGE
        # With no times or no edges, some do nothing wherever they stand.
        acting = np.flatnonzero(slopes.any(axis=1))
        chance = sigmoid(logits)
        downhill = slopes @ (result - chance) - precision * (point - centre)
        curvature = (slopes * chance * (1 - chance)) @ slopes.T + np.diag(precision)
        movable = np.where(downhill > 0, point < most, point > least)
        step = np.zeros(len(point))
        step[movable] = np.linalg.solve(curvature[movable][:, movable], downhill[movable])
        for length in (1.0, 0.5, 0.2):
            tried = (point + length * step.clip(-1, 1)).clip(least, most)
            tried_logits = logits_at(tried)
            gain = cost(point, logits) - cost(tried, tried_logits)
            if gain > 0:
                point, logits = tried, tried_logits
                break
        if gain < _LEAST_GAIN:
            break
    return dynamics_at(point)
