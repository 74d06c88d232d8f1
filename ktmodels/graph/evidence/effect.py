"""How much better students do on a target for having mastered a source, at equal ability.

Ability is only measured with noise. An ordinary regression therefore allows for too little of it, and
credits the rest to the source, so that any two concepts look linked. Here the noise is estimated from the
disagreement between two separate measures of ability, and taken out: an errors-in-variables regression.
"""

import numpy as np
from scipy import sparse

from ktmodels.graph.evidence.tries import Comparison

MASTERED = 0.8  # of the credit on the source's questions
MIN_STUDENTS = 10
MIN_GROUP = 3  # students who had mastered the source, and students who had not
MIN_DEGREES = 5  # of freedom, which classes use up
MAX_LEVERAGE = 0.9
POINTS = 100
EFFECT_COLUMNS = ["effect", "error", "degrees", "students"]

_TERMS = 3  # the source, ability and its square
_COIN_VARIANCE = 0.25
_ROUNDING = 1e-9


def estimate_effects(comparison: Comparison) -> np.ndarray:
    """(sources, EFFECT_COLUMNS): points, their standard error and its degrees of freedom, or NaN."""
    members = sparse.csr_array(
        (np.ones(len(comparison.classes)), (comparison.classes, np.arange(len(comparison.classes))))
    )
    measured = ~np.isnan(comparison.source + comparison.target + comparison.halves.sum(axis=0))
    class_sizes = measured @ members.T
    classmates = class_sizes.take(comparison.classes, axis=1)
    used = measured & (classmates > 1)  # (sources, students)
    students = used.sum(axis=1)
    degrees = students - (class_sizes > 1).sum(axis=1) - _TERMS
    mastered = used & (comparison.usual[:, None] + comparison.source > MASTERED - _ROUNDING)
    smaller_group = np.minimum(mastered.sum(axis=1), students - mastered.sum(axis=1))
    enough = (students >= MIN_STUDENTS) & (smaller_group >= MIN_GROUP) & (degrees >= MIN_DEGREES)

    effects = np.full((len(students), len(EFFECT_COLUMNS)), np.nan)
    effects[:, -1] = students
    used, mastered, degrees = used[enough], mastered[enough], degrees[enough]
    class_share = used / np.maximum(classmates[enough], 1)

    def within_class(values: np.ndarray) -> np.ndarray:
        values = np.where(used, values, 0)
        return values - (values @ members.T).take(comparison.classes, axis=1) * class_share

    source, halves = comparison.source[enough], comparison.halves[:, enough]
    known = within_class(source)
    # Results level off near full credit, so two easy concepts would share what a straight line leaves.
    one, other = (np.stack([known, within_class(half), within_class(half**2)], axis=1) for half in halves)
    target = within_class(comparison.target[enough])
    slope, error = _corrected_slope((one + other) / 2, (one - other) / 2, target, class_share, degrees)

    # The slope uses every student's exact result, which finds more than splitting them in two would.
    gap = POINTS * (source.mean(axis=1, where=mastered) - source.mean(axis=1, where=used & ~mastered))
    effects[enough, :-1] = np.column_stack([slope * gap, error * gap, degrees])
    return effects


def _corrected_slope(
    terms: np.ndarray, noise: np.ndarray, target: np.ndarray, class_share: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first term's slope in (terms termsᵀ − noise noiseᵀ) slopes = terms target, and its error.

    terms, noise: (sources, terms, students). target, class_share: (sources, students).
    """
    # In this basis the terms are orthonormal and the noise is diagonal, so each direction is solved alone.
    whitening = np.linalg.inv(np.linalg.cholesky(terms @ terms.mT + _ROUNDING * np.eye(_TERMS))).mT
    noise_share, directions = np.linalg.eigh(whitening.mT @ (noise @ noise.mT) @ whitening)
    basis = whitening @ directions
    # A direction that seems to be all noise keeps as much signal as chance could have hidden.
    most = 1 - 2 / np.sqrt(degrees[:, None])
    signal_share = 1 - np.minimum(noise_share, most)
    terms, noise = (
        basis.mT @ terms,
        (basis * np.sqrt(most / np.maximum(noise_share, most))[:, None]).mT @ noise,
    )

    slopes = np.matvec(terms, target) / signal_share
    residual = target - np.vecmat(slopes, terms)
    weights = basis[:, 0] / signal_share
    pull = np.vecmat(weights, terms)  # of each student's result on the slope

    # The larger of two variances: the robust one (HC3) is too small by luck when students are few, and
    # the classical one when their spread is uneven. One coin toss is added, so a perfect fit is not certain.
    leverage = np.minimum(class_share + (terms**2).sum(axis=1), MAX_LEVERAGE)
    influence = pull * residual / (1 - leverage) + np.vecmat(weights, noise) * np.vecmat(slopes, noise)
    classical = np.vecdot(pull, pull) * (np.vecdot(residual, residual) + _COIN_VARIANCE) / degrees
    error = np.sqrt(np.maximum(np.vecdot(influence, influence), classical))
    # Where the source varies only between classes, or only with ability, there is nothing to compare.
    comparable = np.vecdot(basis[:, 0], basis[:, 0]) < _ROUNDING**-0.5
    return np.where(comparable, np.vecdot(basis[:, 0], slopes), np.nan), error
