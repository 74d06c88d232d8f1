"""Reading a large course before anyone asks, when the server starts and after new answers. It shows nothing."""

import threading
import time
from contextlib import suppress
from functools import cache
from itertools import islice

from ktmodels.access.material import course_aliases
from ktmodels.access.pseudonyms import NAMES
from ktmodels.caches import COURSES_CACHED, cached
from ktmodels.insights.teaching.class_mastery import concept_averages
from ktmodels.insights.teaching.differences import with_reasons
from ktmodels.insights.teaching.student_mastery import answer_trail, mastery_over_time
from ktmodels.plots.classes import class_heatmap
from ktmodels.plots.load import with_strip
from ktmodels.plots.students import history_heatmap, mastery_intervals
from ktmodels.services.gateway import Gateway
from ktmodels.services.teaching import LEAST_ANSWERS_TO_WARM_UP
from ktmodels.store.courses import Course, list_courses
from ktmodels.store.run_rows import StoredRun
from ktmodels.store.shown_runs import published_run
from ktmodels.store.workspace import Workspace

_MOST_COURSES = 3  # A district takes over a gigabyte.
_SECONDS_BETWEEN_LOOKS = 10


@cache
def keep_warm(workspace: Workspace) -> None:
    """Warm up the newest large courses. If there are any, do so again whenever answers or runs change."""
    if _catch_up(workspace):
        threading.Thread(target=_watch, args=[workspace], daemon=True).start()


def warm_first_pages(gateway: Gateway, run: StoredRun) -> None:
    """Work out one class and one student. That reads the course and the `run`, and loads the compiled loops."""
    gateway.runs.damage(run)
    briefing = gateway.teaching.briefing(run, frozenset(gateway.groups.names[:1]), None)
    students = briefing.work.log.students[:1].tolist()
    _ = briefing.alerts, briefing.trends
    cells = with_reasons(briefing, briefing.mastery[briefing.mastery["student"].isin(students)])
    class_heatmap(cells, concept_averages(cells), students).to_json()  # Plotly loads its parts on first use.
    mastery_intervals(cells[cells["answers"] > 0])
    log = gateway.log_for(students)
    timeline = gateway.tracer(run).timeline(log)
    trail = answer_trail(gateway.history(run, students), timeline, log)
    with_strip(
        history_heatmap(mastery_over_time(timeline, trail, log, range(1, 2))), gateway.load.table(students)
    )


def _watch(workspace: Workspace) -> None:
    while True:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        with suppress(Exception):  # A page that meets the same error will show it.
            _catch_up(workspace)


def _catch_up(workspace: Workspace) -> bool:
    """Returns whether there is any large course."""
    for course, run in (large := _large_courses(workspace)):
        _warm(workspace, course, run)
    return bool(large)


def _large_courses(workspace: Workspace) -> list[tuple[Course, StoredRun]]:
    """By the answers that their runs had, since counting the present ones would mean reading them."""
    published = ((course, published_run(workspace, course)) for course in list_courses(workspace))
    large = (
        (course, run) for course, run in published if run and run.report.answers >= LEAST_ANSWERS_TO_WARM_UP
    )
    return list(islice(large, _MOST_COURSES))


@cached(COURSES_CACHED, by=lambda workspace, course, run: (workspace, course.data_version, run.key))
def _warm(workspace: Workspace, course: Course, run: StoredRun) -> None:
    with suppress(Exception):  # In here, so that a damaged course is not read again and again.
        warm_first_pages(Gateway(workspace, course, NAMES), run)
        course_aliases(workspace, course)  # Every class's teacher needs them first.
