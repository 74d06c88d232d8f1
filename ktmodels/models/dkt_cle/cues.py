"""What the load stream reads of a finished answer. Each cue is 0 where it is typical or missing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.signals import BEHAVIOUR, OPTIONAL_MODALITIES, SignalScale, modality_columns
from ktmodels.errors import TrainingError
from ktmodels.models.abilities.load import QUESTION, RESULTS, SITTING, SWITCHES
from ktmodels.models.histories import Histories
from ktmodels.models.residuals import pauses

# A longer pause, in seconds, starts a new sitting.
_LONGEST_PAUSE = 30 * 60
_DERIVED_DRIVERS = {
    "difficulty": QUESTION,
    "concept_count": QUESTION,
    "credit": RESULTS,
    "switch": SWITCHES,
    "in_sitting": SITTING,
}


@dataclass(frozen=True, eq=False)
class Cues:
    """Only the cues that varied in training are kept."""

    scale: SignalScale

    @classmethod
    def fit(cls, log: Log, histories: Histories, rate: np.ndarray) -> Self:
        # A rating is what the stream learns to estimate, and is never shown to it.
        names = [name for name in _signal_drivers(log.answers) if name != "reported_load"]
        scale = SignalScale.fit(_with_derived(log, histories, rate), [*_DERIVED_DRIVERS, *names])
        if not scale.columns:
            raise TrainingError(
                "These answers are all alike, so there is no load to learn. Import more first."
            )
        return cls(scale)

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Self:
        return cls(SignalScale.from_facts(facts))

    def of(self, log: Log, histories: Histories, rate: np.ndarray) -> np.ndarray:
        """(answers, cues)"""
        return self.scale.of(_with_derived(log, histories, rate))[0]

    @property
    def drivers(self) -> list[str]:
        """The driver that each cue counts toward."""
        named = _DERIVED_DRIVERS | _signal_drivers(pd.DataFrame(columns=list(self.scale.columns)))
        return [named[column] for column in self.scale.columns]


def _signal_drivers(answers: pd.DataFrame) -> dict[str, str]:
    """The columns of a modality move together and are one driver. Those of behaviour each stand alone."""
    columns = modality_columns(answers)
    return {
        name: name if modality == BEHAVIOUR else modality
        for modality in OPTIONAL_MODALITIES
        for name in columns[modality]
    }


def _with_derived(log: Log, histories: Histories, rate: np.ndarray) -> pd.DataFrame:
    curriculum, rows = histories.curriculum, np.arange(len(histories))
    domain = curriculum.concept_domains[curriculum.tag_table[histories.question, 0]]
    starts_sitting = (histories.step == 0) | (pauses(histories) > np.log1p(_LONGEST_PAUSE))
    in_sitting = rows - np.maximum.accumulate(rows * starts_sitting)
    return log.answers.assign(
        difficulty=np.log((1 - rate) / rate),
        concept_count=np.log(np.diff(curriculum.tag_starts))[histories.question],
        credit=histories.credit,
        switch=(domain != np.roll(domain, 1)) & ~starts_sitting,
        in_sitting=np.where(np.isnan(histories.day), np.nan, np.log1p(in_sitting)),
    )
