"""A part of a large log, for analyses whose cost must not grow with the course."""

import numpy as np

from ktmodels.data.log import Log


def some_students(log: Log, answers: int) -> Log:
    """Whole students at random until they have this many answers; the same ones every time."""
    if len(log.answers) <= answers:
        return log
    lengths = log.answers["student"].value_counts(sort=False)
    shuffled = lengths.iloc[np.random.default_rng(0).permutation(len(lengths))]
    return log.of_students(shuffled.index[shuffled.cumsum() - shuffled < answers])
