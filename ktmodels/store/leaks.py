"""Whether a course's answers can make a model look better than it is. The findings name no student."""

from ktmodels.data.leaks import RepeatedAnswers, TellingColumn, repeated_per_concept, telling_columns
from ktmodels.store.access import Right
from ktmodels.store.caches import COURSES_KEPT, kept
from ktmodels.store.courses import Course
from ktmodels.store.gateway import Gateway
from ktmodels.store.logs import course_log
from ktmodels.store.workspace import Workspace


def course_leaks(gateway: Gateway) -> tuple[RepeatedAnswers | None, list[TellingColumn]]:
    gateway.require(Right.RESEARCH if gateway.may(Right.RESEARCH) else Right.MANAGE)
    return _leaks(gateway.workspace, gateway.course)


@kept(COURSES_KEPT, by=lambda workspace, course: (workspace, course.data_version, course.graph_version))
def _leaks(workspace: Workspace, course: Course) -> tuple[RepeatedAnswers | None, list[TellingColumn]]:
    log = course_log(workspace, course)
    return repeated_per_concept(log), telling_columns(log)
