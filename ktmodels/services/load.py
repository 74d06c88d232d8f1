"""A course's relative load, which needs no run. What is cached here holds nothing of any one student."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from ktmodels.access.roles import Right
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.data.aliases import Aliases
from ktmodels.data.cognitive_load import LoadIndex, domains_of
from ktmodels.errors import UserError
from ktmodels.insights.load_switching import SwitchEffect, switch_effect
from ktmodels.insights.research.relative_load import fit_index, group_profiles, load_distribution
from ktmodels.services.service import Service, requires
from ktmodels.store.courses import Course
from ktmodels.store.logs import course_log
from ktmodels.store.workspace import Workspace


class Load(Service):
    @requires(Right.STUDENTS)
    def table(self, students: Iterable[str] | None = None) -> pd.DataFrame:
        """The load of each answer of these `students`, or of all in view, as `LoadIndex.table` gives it."""
        log = self._gateway.log if students is None else self._gateway.log_for(students)
        index, domains = _as_shown(self._workspace, self._course, self._aliases)
        return index.table(log, domains)

    @requires(Right.RESEARCH)
    def overview(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The whole course's `group_profiles` and `load_distribution`."""
        return _overview(self._workspace, self._course)

    @requires(Right.RESEARCH)
    def tagging(self) -> str:
        """What a stored map of the kinds of load has as its `tagging`, unless it is out of date."""
        from ktmodels.insights.research.load_kinds import tagging_of  # Teachers' pages need no maps.

        return tagging_of(course_log(self._workspace, self._course))

    @requires(Right.RESEARCH)
    def switch_effect(self, window: int) -> SwitchEffect | None:
        """How results go with switching between domains within the last `window` answers."""
        return _switch_effect(self._workspace, self._course, window)


def _basis(workspace: Workspace, course: Course, *rest: object) -> tuple:
    return workspace, course.key, course.data_version, course.graph_version, *rest


@cached(4, by=_basis)
def _overview(workspace: Workspace, course: Course) -> tuple[pd.DataFrame, pd.DataFrame]:
    load = _index(workspace, course).tally(course_log(workspace, course))
    return group_profiles(load), load_distribution(load)


@cached(16, by=_basis)
def _switch_effect(workspace: Workspace, course: Course, window: int) -> SwitchEffect | None:
    return switch_effect(course_log(workspace, course), window)


@cached(COURSES_CACHED)
def _as_shown(workspace: Workspace, course: Course, aliases: Aliases) -> tuple[LoadIndex, pd.DataFrame]:
    """The index, and each question's domains."""
    index, domains = _index(workspace, course), domains_of(course_log(workspace, course))
    rates = {aliases.shown(question): rate for question, rate in index.error_rates.items()}
    return replace(index, error_rates=rates), aliases.in_table(domains).rename(aliases.shown)


@cached(COURSES_CACHED, by=_basis)
def _index(workspace: Workspace, course: Course) -> LoadIndex:
    log = course_log(workspace, course)
    if log.answers.empty:
        raise UserError(f"The course '{course.name}' has no answers, so it has no load. Import some first.")
    return fit_index(log)
