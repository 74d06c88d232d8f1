"""What a learning platform records beside the result: noisy, incomplete traces of load and knowledge."""

import numpy as np
import pandas as pd

from ktmodels.data.form import AFFECT_COLUMNS, CODE_COLUMNS
from ktmodels.data.simulator.cohort import BEST_LOAD, LOAD_TOLERANCE, Outcome
from ktmodels.data.simulator.curriculum import Curriculum
from ktmodels.data.simulator.settings import MODALITIES, SimulationSettings

MAX_SECONDS = 600
MAX_HINTS = 4
RATING_THRESHOLDS = (0.5, 0.9)
AFFECT_PRECISION = 7.0

# The share of classes, of students and of single answers for which each group of columns is missing.
GAPS = {
    ("seconds",): (0.0, 0.0, 0.02),
    ("hints", "scaffolds"): (0.1, 0.0, 0.02),
    ("attempts",): (0.0, 0.0, 0.01),
    CODE_COLUMNS: (0.1, 0.03, 0.03),
    AFFECT_COLUMNS: (0.2, 0.08, 0.1),
    ("reported_load",): (0.1, 0.05, 0.45),
}


class Sensors:
    """Each student has habits of their own, so the same load looks different on different students."""

    def __init__(self, curriculum: Curriculum, settings: SimulationSettings) -> None:
        self.curriculum = curriculum
        self.settings = settings
        self._random = random = np.random.default_rng([settings.seed, 3])
        self._slowness = random.lognormal(0, 0.22, settings.students)
        self._help_seeking = random.gamma(5, 1 / 5, settings.students)
        self._restlessness = random.gamma(4, 1 / 4, settings.students)
        self._rating_bias = random.normal(0, 0.15, settings.students)

    def observe(self, students: np.ndarray, questions: np.ndarray, outcome: Outcome) -> dict[str, np.ndarray]:
        """The number columns of these answers. `correct` is the first attempt; more may follow a miss."""
        random, load, lost, wrong = self._random, outcome.load, 1 - outcome.grasp, ~outcome.correct
        usual_seconds = (14 + 7 * self.curriculum.difficulty[questions]) * (0.5 + load + 0.25 * wrong)
        seconds = usual_seconds * self._slowness[students] * random.lognormal(0, 0.35, len(students))
        need = self._help_seeking[students] * (0.4 * lost + 0.6 * load**2) * np.where(wrong, 1.4, 0.7)
        hints = np.minimum(random.poisson(need), MAX_HINTS)
        attempts = 1 + wrong * random.poisson(0.6 + 1.2 * lost)
        felt = load + self._rating_bias[students] + random.normal(0, 0.18, len(students))
        return {
            "seconds": np.clip(seconds.round(), 3, MAX_SECONDS),
            "hints": hints,
            "scaffolds": random.binomial(hints + wrong, 0.1 + 0.45 * lost),
            "attempts": attempts,
            **self._code_events(questions, attempts, load, lost),
            **self._affect(students, load, lost, wrong),
            "reported_load": 1 + np.digitize(felt, RATING_THRESHOLDS),
        }

    def with_gaps(self, signals: pd.DataFrame, students: np.ndarray) -> pd.DataFrame:
        classes = students // self.settings.class_size
        gapped = signals.astype(float)
        for columns, shares in GAPS.items():
            missing = np.zeros(len(signals), bool)
            for owners, share in zip((classes, students, np.arange(len(signals))), shares, strict=True):
                # An exact share, so that a course of one class never loses a sensor altogether.
                count = owners.max(initial=0) + 1
                missing |= (self._random.permutation(count) < int(share * self.settings.gaps * count))[owners]
            gapped.loc[missing, list(columns)] = np.nan
        return gapped

    def with_noise(self, signals: pd.DataFrame) -> pd.DataFrame:
        """Deal a noisy modality's values out among the answers that have them, so it looks as it did."""
        random = np.random.default_rng([self.settings.seed, 6])
        noisy = signals.copy()
        for modality in sorted(self.settings.noise):
            columns = list(MODALITIES[modality])
            present = signals[columns].notna().all(axis=1)
            noisy.loc[present, columns] = random.permutation(signals.loc[present, columns].to_numpy())
        return noisy

    def _code_events(
        self, questions: np.ndarray, attempts: np.ndarray, load: np.ndarray, lost: np.ndarray
    ) -> dict[str, np.ndarray]:
        submits = attempts + self._random.poisson(0.3 * load)
        compiles = submits + self._random.poisson(0.5 + 2.5 * lost + load)
        edits = compiles + self._random.poisson(self._random.gamma(4, 0.5 + 1.5 * load))
        coding = self.curriculum.is_coding[questions]
        counts = {"submits": submits, "compiles": compiles, "edits": edits}
        return {name: np.where(coding, count, np.nan) for name, count in counts.items()}

    def _affect(
        self, students: np.ndarray, load: np.ndarray, lost: np.ndarray, wrong: np.ndarray
    ) -> dict[str, np.ndarray]:
        """A detector's confidence in each state, from 0 to 1."""
        idle = np.clip(1 - load / BEST_LOAD, 0, 1)
        strained = np.clip(load - BEST_LOAD, 0, 1)
        restless = self._restlessness[students]
        usual = {
            "bored": 0.12 + 0.6 * idle * restless,
            "concentrating": 0.3 + 0.45 * np.exp(-(((load - BEST_LOAD) / LOAD_TOLERANCE) ** 2)),
            "confused": 0.08 + 0.45 * lost + 0.1 * wrong,
            "frustrated": 0.07 + 0.55 * strained + 0.12 * wrong,
            "off_task": (0.08 + 0.2 * idle + 0.25 * strained) * restless,
            "gaming": (0.04 + 0.3 * strained * lost) * self._help_seeking[students],
        }
        means = np.clip([usual[name] for name in AFFECT_COLUMNS], 0.02, 0.95)
        detected = self._random.beta(AFFECT_PRECISION * means, AFFECT_PRECISION * (1 - means)).round(2)
        return dict(zip(AFFECT_COLUMNS, detected, strict=True))
