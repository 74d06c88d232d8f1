"""Expectation maximisation within bounds, for the whole course and then for each concept."""

import numpy as np

from ktmodels.models.bkt.chains import FORGET, GUESS, SLIP, Chains, expected_counts
from ktmodels.models.bkt.settings import BKTSettings
from ktmodels.progress import Progress, Step

# In the order of `PARAMETERS`. The course's own parameters are shrunk toward these.
_USUAL = np.array([0.5, 0.1, 0.02, 0.25, 0.1])
# No state is ever certain, so no history is impossible.
_LEAST = 1e-6
# Together under 1, or knowing now would make knowing next time less likely.
_MOST_LEARN, _MOST_FORGET = 0.6, 0.3
# Knowing raises the chance of a right answer by at least this.
_LEAST_ADVANTAGE = 0.05
_MOST_ROUNDS = 200
_LEAST_GAIN = 0.005  # in log likelihood


def fit_table(
    chains: Chains, concepts: int, settings: BKTSettings, seed: int, progress: Progress
) -> np.ndarray:
    """A row for each concept, then the course's row, which serves for concepts that nobody answered."""
    as_one = chains._replace(concept=np.zeros_like(chains.concept))
    course, _ = _climb(as_one, _USUAL[None], _USUAL, settings)
    random = np.random.default_rng(seed)
    best, best_score = course.repeat(concepts, axis=0), np.full(concepts, -np.inf)
    for finished in range(settings.starts):
        progress(Step((finished + 1) / (settings.starts + 1), "Fitting each concept"))
        start = random.uniform(0.1, 1.9, best.shape) * _USUAL if finished else best
        table, score = _climb(chains, start, course[0], settings)
        best, best_score = np.where((score > best_score)[:, None], table, best), np.maximum(score, best_score)
    return np.vstack([best, course])


def _climb(
    chains: Chains, start: np.ndarray, centre: np.ndarray, settings: BKTSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The mode nearest to `start`, under Beta priors around `centre`, and each concept's log posterior."""
    table, weight = _bounded(start, settings), settings.shrinkage
    score, moving = np.full(len(table), -np.inf), np.ones(len(table), bool)
    for _ in range(_MOST_ROUNDS):
        events, occasions, likelihood = expected_counts(chains, table, moving)
        reached = likelihood + weight * (centre * np.log(table) + (1 - centre) * np.log1p(-table)).sum(axis=1)
        score, moving = np.where(moving, reached, score), moving & (reached > score + _LEAST_GAIN)
        if not moving.any():
            break
        table[moving] = _bounded((events + weight * centre) / (occasions + weight), settings)[moving]
    return table, score


def _bounded(table: np.ndarray, settings: BKTSettings) -> np.ndarray:
    most = np.array([1 - _LEAST, _MOST_LEARN, _MOST_FORGET, settings.most_guess, settings.most_slip])
    if not settings.forgetting:
        most[FORGET] = _LEAST
    table = table.clip(_LEAST, most)
    table[:, GUESS] = np.minimum(table[:, GUESS], 1 - _LEAST_ADVANTAGE - table[:, SLIP])
    return table
