"""The network's compiled loop over answers, forward and back.

    correction[t] = reading[question] · features[t] + asked[question] · memory[t]
    memory[t + 1] = decay × memory[t] + surprise[t] × answered[question]

A surprise is the result minus the filter's chance. The memory is linear, so its slopes follow the same
recurrence backward, and no autograd library has to be imported.
"""

import math
from typing import NamedTuple

import numpy as np

from ktmodels.models.compiled import compiled


class Tables(NamedTuple):
    """Float32, with a row for each question that is needed."""

    reading: np.ndarray  # (questions, features)
    asked: np.ndarray  # (questions, width)
    answered: np.ndarray


class Answers(NamedTuple):
    starts: np.ndarray
    question: np.ndarray
    correct: np.ndarray
    logit: np.ndarray  # the filter's
    features: np.ndarray


@compiled(fastmath={"reassoc", "contract"})
def recall(
    answers: Answers,
    students: np.ndarray,
    places: np.ndarray,
    tables: Tables,
    decay: np.ndarray,
    corrections: np.ndarray,
    slopes: Tables,
) -> None:
    """Write these students' `corrections`. Unless `slopes` are empty, add to them those of the summed log loss.

    `places` gives each question's row of the tables.
    """
    starts, question, correct, logit, features = answers
    reading, asked, answered = tables
    reading_slope, asked_slope, answered_slope = slopes
    width, longest = len(decay), 0
    for student in students:
        longest = max(longest, starts[student + 1] - starts[student])
    memory, surprise = np.zeros((longest + 1, width), np.float32), np.zeros((longest + 1, 1), np.float32)

    for student in students:
        first, last = starts[student], starts[student + 1]
        for row in range(first, last):
            own, step, total = places[question[row]], row - first, np.float32(0)
            surprise[step, 0] = correct[row] - 1 / (1 + math.exp(-logit[row]))
            for column in range(features.shape[1]):
                total += reading[own, column] * features[row, column]
            for unit in range(width):
                total += asked[own, unit] * memory[step, unit]
            before, after, surprised = memory[step], memory[step + 1], surprise[step, 0]
            for unit in range(width):
                after[unit] = decay[unit] * before[unit] + surprised * answered[own, unit]
            corrections[row] = total
        if not len(asked_slope):
            continue

        later = np.zeros((1, width), np.float32)[0]  # The loss's slope in the next step's memory.
        for row in range(last - 1, first - 1, -1):
            own, step = places[question[row]], row - first
            error = np.float32(1 / (1 + math.exp(-logit[row] - corrections[row])) - correct[row])
            surprised = surprise[step, 0]
            for column in range(features.shape[1]):
                reading_slope[own, column] += error * features[row, column]
            for unit in range(width):
                asked_slope[own, unit] += error * memory[step, unit]
            for unit in range(width):
                answered_slope[own, unit] += surprised * later[unit]
            for unit in range(width):
                later[unit] = decay[unit] * later[unit] + error * asked[own, unit]
