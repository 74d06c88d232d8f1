"""Supposed results. The mastery model reads them as it would real ones, in a copy of the student's log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.planning.attempts import level_of
from ktmodels.planning.planner import Planner


@dataclass(frozen=True, eq=False)
class Supposition:
    """`results` says whether a step, counted from 1, is answered right. `log` is one student's."""

    log: Log
    results: Mapping[int, bool]
    at: pd.Timestamp | None = None

    def evidence(self, planner: Planner, asked: list[int]) -> np.ndarray:
        """How far the supposed result of the last of these questions moves each concept's level."""
        return self._level(planner, asked) - self._level(planner, asked[:-1])

    def _level(self, planner: Planner, asked: list[int]) -> np.ndarray:
        names, at = planner.material.curriculum.questions, self.log.now if self.at is None else self.at
        dated = {} if at is None else {"timestamp": at}
        supposed = [
            {"student": self.log.students[0], "question": names[question], "correct": int(self.results[step])}
            for step, question in enumerate(asked, start=1)
            if step in self.results
        ]
        rows = [self.log.answers, *([pd.DataFrame(supposed).assign(**dated)] if supposed else [])]
        return level_of(planner.mastery(replace(self.log, answers=pd.concat(rows, ignore_index=True)), at)[0])
