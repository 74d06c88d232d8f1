"""A part of a large log, for analyses whose cost must not grow with the course."""

import numpy as np

from ktmodels.data.log import Log


def some_students(log: Log, answers: int) -> Log:
    """Whole students at random until they have this many answers; the same ones every time."""
    if len(log.answers) <= answers:
        return log
    lengths = log.answers["student"].value_counts(sort=False)
    return log.of_students(lengths.index[draw_students(lengths.to_numpy(), answers, seed=0)])


def draw_students(lengths: np.ndarray, answers: int, seed: int) -> np.ndarray:
    """Places in `lengths`, at random, until their histories hold this many answers."""
    order = np.random.default_rng(seed).permutation(len(lengths))
    return order[np.cumsum(lengths[order]) - lengths[order] < answers]
