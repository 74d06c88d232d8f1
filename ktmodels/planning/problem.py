"""A decision, laid out in the arrays and numbers that the compiled search reads."""

from typing import NamedTuple

import numpy as np


class Search(NamedTuple):
    simulations: int = 100
    horizon: int = 6
    exploration: float = 1.0  # c
    discount: float = 0.9  # γ
    least_weight: float = 0.6  # λ
    load_penalty: float = 2.0  # β, for a load that is one tolerance from the best
    massing: float = 0.25  # a concept with n recent answers earns 1 / (1 + this × n)


class Terms(NamedTuple):
    """From `Chance`, `Load`, `Practice`, `Comfort` and `Aim`. Loads are less the best, in tolerances."""

    slope: float
    switching_chance: float
    seen_chance: float
    miss_load: float
    switching_load: float
    low: float
    high: float
    peak: float
    headroom: float
    hold: float
    curvature: float
    secondary: float
    least_gain: float
    middle: float
    firm: float
    shaky: float
    secure: float
    massing_decay: float
    window: int


class Options(NamedTuple):
    """The questions to choose from. `tags` and `gates` number the concepts involved, padded with -1."""

    easiness: np.ndarray
    base_load: np.ndarray
    domain: np.ndarray
    tags: np.ndarray
    gates: np.ndarray
    familiar: np.ndarray  # whether the student has met the question's primary concept
    importance: np.ndarray  # α, for each concept


class State(NamedTuple):
    """As in `Learner`. A concept's urgency is above 0 and below 1 while it is due for review."""

    concepts: np.ndarray  # rows: level, answers owed, urgency, massed, introduced
    questions: np.ndarray  # rows: idle, pinned
    sitting: np.ndarray  # domain, switches, overloaded
