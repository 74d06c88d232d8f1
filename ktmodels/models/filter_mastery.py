"""Mastery for any model that holds a fitted filter."""

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.models.contract import TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.lens.filter import Filter
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table


class FilterMastery(TracesMastery):
    curriculum: Curriculum
    filter: Filter

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        day = day_of(log.now if at is None else at)
        histories = Histories.of(log, self.curriculum).until(day)
        return mastery_table(log, histories, *self.filter.mastery(histories, day))

    def history(self, log: Log) -> pd.DataFrame:
        histories = Histories.of(log, self.curriculum)
        return history_table(log, histories, *self.filter.moves(histories))

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        histories = Histories.of(log, self.curriculum)
        return timeline_table(log, histories, self.filter.steps(histories))
