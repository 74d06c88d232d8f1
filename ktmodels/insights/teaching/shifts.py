"""Who has lately fallen or risen against their classmates on the same questions.

Each student's earlier answers give their place in the class, and the class's recent answers give each recent
question's easiness. So a harder quiz lowers what is expected of everyone, and shifts nobody.
"""

import numpy as np
import pandas as pd
from scipy import special

from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.models.logistic import sigmoid

COLUMNS = ["student", "rounds", "answers", "earned", "expected", "shift"]
LEAST_ANSWERS = 5
# Three looks give three chances of a false alarm, so the longer spans have to show more.
_WEIGHT_OF_SPAN = {1: 1.0, 2: 0.85, 3: 0.85}
_OUTLYING = 1.8
# Prior variances, in logits.
_PLACE_VARIANCE, _EASINESS_VARIANCE, _SLOPE_VARIANCE = 1.0, 9.0, 0.25**2
# How much a student's form varies from round to round, with the topic and the day; and that guess's weight.
_FORM_VARIANCE, _FORM_WEIGHT = 0.1, 100.0
_NEWTON_STEPS = 8


def shifts(work: Classwork) -> pd.DataFrame:
    """For each student, the largest shift over the latest one, two or three `rounds`.

    `earned` and `expected` are shares of the marks on those `answers`, and `shift` is their difference in
    standard deviations. A shift that the student's own latest round has undone is left out.
    """
    answers = work.compared
    if not (answers["back"] > 0).any():
        return pd.DataFrame(columns=COLUMNS).astype({"student": "str"} | dict.fromkeys(COLUMNS[1:], float))
    student, names = pd.factorize(answers["student"])
    arrays = (student, *(answers[column].to_numpy() for column in ("item", "credit", "back")))
    table = pd.concat(
        _shifts_over(rounds, *arrays) for rounds in _WEIGHT_OF_SPAN if rounds <= answers["back"].max()
    )
    table["shift"] *= table["rounds"].map(_WEIGHT_OF_SPAN)
    table = table.assign(student=names[table.index]).sort_values("shift", key=abs, ascending=False)
    return table.drop_duplicates("student", ignore_index=True)[COLUMNS]


def _shifts_over(
    rounds: int, student: np.ndarray, item: np.ndarray, credit: np.ndarray, back: np.ndarray
) -> pd.DataFrame:
    """A row for each student who has enough answers both in the latest `rounds` and before them."""
    students, earlier = student.max() + 1, back >= rounds
    place, chance = _fit_places(student[earlier], item[earlier], credit[earlier], students)
    residual, information = credit[earlier] - chance, chance * (1 - chance)
    # Partial credit scatters less than right or wrong. The factor makes up for what the fit itself took out.
    scatter = min(1.0, 1.15 * (residual @ residual + 1) / (information.sum() + 1))
    doubt = 1 / (np.bincount(student[earlier], information, students) / scatter + 1 / _PLACE_VARIANCE)
    doubt += _form_variance(student[earlier], back[earlier], residual, information, scatter)

    least = np.minimum(*(np.bincount(student[part], minlength=students) for part in (earlier, ~earlier)))
    student, item, credit, back = (values[~earlier] for values in (student, item, credit, back))
    answers = np.bincount(student, minlength=students).clip(1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(student, values, students) / answers

    earned, shift = mean(credit), np.zeros(students)
    # The deviance overstates how rare no marks or full marks are, unless they are moved in by a quarter mark.
    tempered = earned.clip(0.25 / answers, 1 - 0.25 / answers)
    # Twice, so that those who shifted don't move the standard by which they are judged.
    for _ in range(2):
        chance = _expected(place[student], item, credit, counted=abs(shift[student]) < _OUTLYING)
        expected, weight = mean(chance).clip(1e-6, 1 - 1e-6), mean(chance * (1 - chance)).clip(1e-6)
        shift = _deviations(tempered, expected, scatter * weight / answers + weight**2 * doubt)

    latest = back == pd.Series(back).groupby(student).transform("min").to_numpy()
    lately = np.bincount(student, latest * (credit - chance - (earned - expected)[student] / 2), students)
    columns = {"rounds": rounds, "answers": answers, "earned": earned, "expected": expected, "shift": shift}
    return pd.DataFrame(columns)[(least >= LEAST_ANSWERS) & (lately * shift >= 0)]


def _fit_places(
    student: np.ndarray, item: np.ndarray, credit: np.ndarray, students: int
) -> tuple[np.ndarray, np.ndarray]:
    """A Rasch model: each student's place, and each answer's expected credit."""
    place, easiness = np.zeros(students), np.zeros(item.max() + 1)
    for _ in range(_NEWTON_STEPS):
        easiness += _step(easiness, _EASINESS_VARIANCE, item, credit, easiness[item] + place[student])
        place += _step(place, _PLACE_VARIANCE, student, credit, easiness[item] + place[student])
    return place, sigmoid(easiness[item] + place[student])


def _expected(place: np.ndarray, item: np.ndarray, credit: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The slope lets a quiz separate students less than earlier ones did, as where all must guess."""
    easiness, slope = np.zeros(item.max(initial=0) + 1), 1.0
    places, items, credits = place[counted], item[counted], credit[counted]
    for _ in range(_NEWTON_STEPS):
        easiness += _step(easiness, _EASINESS_VARIANCE, items, credits, easiness[items] + slope * places)
        chance = sigmoid(easiness[items] + slope * places)
        pull = places @ (credits - chance) - (slope - 1) / _SLOPE_VARIANCE
        slope += pull / (places**2 @ (chance * (1 - chance)) + 1 / _SLOPE_VARIANCE)
    return sigmoid(easiness[item] + slope * place)


def _step(
    values: np.ndarray, variance: float, owner: np.ndarray, credit: np.ndarray, logit: np.ndarray
) -> np.ndarray:
    chance = sigmoid(logit)
    pull = np.bincount(owner, credit - chance, len(values)) - values / variance
    return (pull / (np.bincount(owner, chance * (1 - chance), len(values)) + 1 / variance)).clip(-1, 1)


def _form_variance(
    student: np.ndarray, back: np.ndarray, residual: np.ndarray, information: np.ndarray, scatter: float
) -> float:
    """By moments: how much more the students' totals varied between earlier rounds than luck would give."""
    rounds = pd.DataFrame({"residual": residual, "information": information}).groupby([student, back]).sum()
    size, by_student = rounds["information"], rounds.groupby(level=0).transform("sum")
    share = size / by_student["information"]
    excess = (rounds["residual"] - share * by_student["residual"]) ** 2 - scatter * size * (1 - share)
    weight = (size**2 * (1 - share)).sum()
    return max(0.0, (excess.sum() + _FORM_WEIGHT * _FORM_VARIANCE) / (weight + _FORM_WEIGHT))


def _deviations(earned: np.ndarray, expected: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The signed root of the deviance: unlike difference / deviation, it holds near 0% and 100% too."""
    divergence = special.rel_entr(earned, expected) + special.rel_entr(1 - earned, 1 - expected)
    return np.sign(earned - expected) * np.sqrt(2 * divergence.clip(0) * expected * (1 - expected) / variance)
