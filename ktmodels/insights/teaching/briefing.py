"""All the advice on one group at one moment. Each part is worked out when it is first asked for."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from ktmodels.insights.teaching.alerts import Alert, alert_table, class_alerts, student_alerts
from ktmodels.insights.teaching.answer_counts import with_answer_counts
from ktmodels.insights.teaching.changes import Changes, changes
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.levels import Thresholds, with_levels
from ktmodels.insights.teaching.trends import Trends
from ktmodels.models.contract import TracesMastery


@dataclass(frozen=True, eq=False)
class Briefing:
    """`work` holds the answers up to `at`, the moment for which mastery is given."""

    work: Classwork
    model: TracesMastery
    thresholds: Thresholds = field(default_factory=Thresholds)
    at: pd.Timestamp | None = None

    @cached_property
    def mastery(self) -> pd.DataFrame:
        log = self.work.log
        table = with_answer_counts(self.model.mastery(log, self.at), log, self.work.classes)
        return with_levels(table, self.thresholds)

    @cached_property
    def trends(self) -> Trends:
        return Trends.of(self.work, self.model)

    @cached_property
    def alerts(self) -> pd.DataFrame:
        of_class = class_alerts(self.work, self.mastery, lambda: self.trends, self.thresholds)
        return alert_table([*of_class, *self._student_alerts])

    def alerts_of(self, student: str) -> pd.DataFrame:
        """This `student`'s rows of `alerts`, without the work that only the class's own take."""
        found = alert_table(self._student_alerts)
        return found[found["student"] == student]

    @cached_property
    def _student_alerts(self) -> list[Alert]:
        return student_alerts(self.work, self.mastery)

    @cached_property
    def changes(self) -> Changes | None:
        """None until there are two rounds."""
        log, rounds = self.work.log, self.work.rounds
        if len(rounds.names) < 2:
            return None
        earlier = Classwork.of(replace(log, answers=log.answers[rounds.back > 0]))
        return changes(self.work, replace(self, work=earlier, at=None).mastery, self.mastery, self.trends)
