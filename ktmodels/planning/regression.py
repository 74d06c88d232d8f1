"""Logistic regression with a Gaussian prior on each weight, and an effect for each question."""

from dataclasses import dataclass

import numpy as np

from ktmodels.models.logistic import sigmoid

_QUESTION_VARIANCE = 1.0
_MOST_STEPS, _SETTLED = 25, 0.01


@dataclass(frozen=True, eq=False)
class Regression:
    """The mode of the posterior. `errors` are the weights' standard deviations in it."""

    weights: dict[str, float]
    errors: dict[str, float]
    effects: np.ndarray

    def logit(self, columns: dict[str, np.ndarray], question: np.ndarray) -> np.ndarray:
        return self.effects[question] + sum(weight * columns[name] for name, weight in self.weights.items())


def regress(
    columns: dict[str, np.ndarray],
    priors: dict[str, tuple[float, float]],
    question: np.ndarray,
    questions: int,
    target: np.ndarray,
    weight: np.ndarray | float = 1.0,
) -> Regression:
    """`priors` has each column's mean and standard deviation.

    Newton's method, with the questions' effects eliminated from each step: a page can wait for that.
    """
    design = np.array([columns[name] for name in priors], float)  # (columns, rows)
    centre, spread = np.array(list(priors.values())).T
    weights, effects = centre.copy(), np.zeros(questions)
    for _ in range(_MOST_STEPS):
        chance = sigmoid(weights @ design + effects[question])
        residual, information = weight * (target - chance), weight * chance * (1 - chance)
        weighted = design * information
        own = np.bincount(question, information, questions) + 1 / _QUESTION_VARIANCE
        shared = np.array([np.bincount(question, column, questions) for column in weighted])
        pull = np.bincount(question, residual, questions) - effects / _QUESTION_VARIANCE
        covariance = np.linalg.inv(weighted @ design.T + np.diag(spread**-2) - (shared / own) @ shared.T)
        step = covariance @ (design @ residual - (weights - centre) / spread**2 - shared @ (pull / own))
        shift = (pull - step @ shared) / own
        # A full step can overshoot where answers are all alike.
        weights, effects = weights + step.clip(-1, 1), effects + shift.clip(-1, 1)
        if max(np.abs(step).max(), np.abs(shift).max()) < _SETTLED:
            break
    errors = np.sqrt(np.diag(covariance))
    named_weights, named_errors = (dict(zip(priors, row.tolist(), strict=True)) for row in (weights, errors))
    return Regression(named_weights, named_errors, effects)
