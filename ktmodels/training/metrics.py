"""How good predictions are. A figure that the answers leave undefined is None."""

import numpy as np

CALIBRATION_BINS = 10
_RESAMPLES = 500
# Resampling stops short of this many answers in all, but never below the least number of resamples.
_RESAMPLED_ANSWERS, _LEAST_RESAMPLES = 50_000_000, 100
_LEAST_STUDENTS_TO_RESAMPLE = 5
_SUREST = 1e-7


def score(correct: np.ndarray, chance: np.ndarray) -> dict[str, float | None]:
    right, said_right = correct == 1, chance >= 0.5
    either = right.sum() + said_right.sum()
    return {
        "auc": auc(correct, chance),
        "accuracy": float((right == said_right).mean()),
        "rmse": float(np.sqrt(((correct - chance) ** 2).mean())),
        "f1": float(2 * (right & said_right).sum() / either) if either else None,
        "log_loss": log_loss(correct, chance),
        "calibration_error": calibration_error(correct, chance),
    }


def log_loss(correct: np.ndarray, chance: np.ndarray) -> float:
    return float(-np.log(np.where(correct == 1, chance, 1 - chance).clip(_SUREST)).mean())


def auc(correct: np.ndarray, chance: np.ndarray) -> float | None:
    """How often a right answer was given a higher chance than a wrong one; a tie counts half."""
    return _weighted_auc(correct, np.unique(chance, return_inverse=True)[1], np.ones(len(correct)))


def auc_interval(
    correct: np.ndarray, chance: np.ndarray, students: np.ndarray, seed: int
) -> tuple[float, float] | None:
    """95%, from resampling whole students, because one student's answers are not independent."""
    return _interval(_resampled_aucs(correct, chance, students, seed))


def auc_difference_interval(
    correct: np.ndarray, chance: np.ndarray, other: np.ndarray, students: np.ndarray, seed: int
) -> tuple[float, float] | None:
    """The same for the AUC of `chance` minus that of `other`, both on the same resampled students."""
    first, second = (_resampled_aucs(correct, each, students, seed) for each in (chance, other))
    return _interval(first - second)


def calibration(correct: np.ndarray, chance: np.ndarray) -> list[dict[str, float]]:
    """Bins with equal counts, lowest predictions first."""
    _, ranks, ties = np.unique(chance, return_inverse=True, return_counts=True)
    # Equal predictions share their mean result, so the order of the rows can't decide a bin's figure.
    observed = (np.bincount(ranks, correct) / ties)[ranks]
    return [
        {
            "predicted": float(chance[rows].mean()),
            "observed": float(observed[rows].mean()),
            "answers": len(rows),
        }
        for rows in np.array_split(np.argsort(chance), min(CALIBRATION_BINS, len(chance)))
    ]


def calibration_error(correct: np.ndarray, chance: np.ndarray) -> float:
    bins = calibration(correct, chance)
    return sum(each["answers"] * abs(each["predicted"] - each["observed"]) for each in bins) / len(chance)


def _weighted_auc(correct: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> float | None:
    right = np.bincount(ranks, weights * correct)
    wrong = np.bincount(ranks, weights) - right
    pairs = right.sum() * wrong.sum()
    return float(right @ (np.cumsum(wrong) - wrong / 2) / pairs) if pairs else None


def _resampled_aucs(correct: np.ndarray, chance: np.ndarray, students: np.ndarray, seed: int) -> np.ndarray:
    """Without the resamples whose answers are all alike, which `chance` has no part in choosing."""
    names, student = np.unique(students, return_inverse=True)
    if len(names) < _LEAST_STUDENTS_TO_RESAMPLE:
        return np.empty(0)
    order = np.argsort(chance)
    correct, student, ranks = correct[order], student[order], np.unique(chance[order], return_inverse=True)[1]
    resamples = int(np.clip(_RESAMPLED_ANSWERS // len(correct), _LEAST_RESAMPLES, _RESAMPLES))
    random, even = np.random.default_rng(seed), np.full(len(names), 1 / len(names))
    found = [
        _weighted_auc(correct, ranks, random.multinomial(len(names), even)[student]) for _ in range(resamples)
    ]
    return np.array([value for value in found if value is not None])


def _interval(resampled: np.ndarray) -> tuple[float, float] | None:
    if not resampled.size:
        return None
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
